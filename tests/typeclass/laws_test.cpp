// Every instance of DeepLearning keeps its laws, and check_laws finds those that do not.
#include <array>
#include <cstdint>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/gradient.hpp"

namespace laws {

template <class A, class B>
struct Both {
  A first;
  B second;
  STATIGRAD_STRUCT(Both, first, second);
};

enum class Flaw : std::uint8_t { none, data, delta, borrow, data_type, delta_type };

template <Flaw>
struct Point {
  std::array<double, 2> xy{1, 2};
  std::array<double, 2> other{3, 4};
};

}  // namespace laws

template <laws::Flaw F>
struct sg::DeepLearning<laws::Point<F>> {
  using Flaw = laws::Flaw;
  using Plain = laws::Point<Flaw::none>;
  using Data = std::conditional_t<F == Flaw::data_type, double, Plain>;
  using Delta = std::conditional_t<F == Flaw::delta_type, sg::Tensor<float, 2>, Plain>;

  static const auto& forward(const laws::Point<F>& point) { return point.xy; }
  static auto borrow(const laws::Point<F>& point) {
    return sg::Tensor<const double, 2>::borrow((F == Flaw::borrow ? point.other : point.xy).data(), {2});
  }
  static Plain to_data(const sg::Tensor<double, 2>& t) { return {{t(F == Flaw::data ? 1 : 0), t(1)}}; }
  static Plain to_delta(const sg::Tensor<double, 2>& t) { return {{t(F == Flaw::delta ? 1 : 0), t(1)}}; }
};

TEST_CASE("numbers, leaves, expressions and models keep the laws") {
  const sg::Tensor<double, 2, 2> tensor{{1, 2}, {3, 4}};
  const sg::Linear<2, 2, double> layer;
  CHECK_NOTHROW(sg::check_laws(2.5F));
  CHECK_NOTHROW(sg::check_laws(sg::Tensor<std::int32_t, 2>{1, 2}));
  CHECK_NOTHROW(sg::check_laws(sg::Scalar<double>(3)));
  CHECK_NOTHROW(sg::check_laws(sg::Generator()));
  CHECK_NOTHROW(sg::check_laws(tensor));
  CHECK_NOTHROW(sg::check_laws(layer.weight));
  CHECK_NOTHROW(sg::check_laws(layer));
  CHECK_NOTHROW(sg::check_laws(tensor + 1));
  CHECK_NOTHROW(sg::check_laws(layer(tensor)));
  CHECK_NOTHROW(sg::check_laws(sg::AnyExpr<double, 2, 2>(tensor + 1)));
}

TEST_CASE("other libraries' arrays, tuples and structs keep the laws") {
  const std::vector<double> vector{1, 2, 3};
  const double plain[] = {4, 5};
  const Eigen::Matrix2d matrix{{1, 2}, {3, 4}};
  const sg::Linear<2, 2, double> layer;
  CHECK_NOTHROW(sg::check_laws(vector));
  CHECK_NOTHROW(sg::check_laws(std::span(vector).subspan(1)));
  CHECK_NOTHROW(sg::check_laws(plain));
  CHECK_NOTHROW(sg::check_laws(matrix));
  CHECK_NOTHROW(sg::check_laws(matrix.row(1)));
  CHECK_NOTHROW(sg::check_laws(std::pair{std::array<double, 2>{6, 7}, std::tie(layer, vector)}));
  CHECK_NOTHROW(sg::check_laws(laws::Both{layer.weight + 1, laws::Point<laws::Flaw::none>{}}));
  CHECK_NOTHROW(sg::check_laws(laws::Both{sg::Weight<double, 2>{1, 2}, sg::Tensor<double, 2>{3, 4}}));
}

TEST_CASE("check_laws names the law that an instance breaks") {
  using laws::Flaw, laws::Point;
  static_assert(!sg::Lawful<Point<Flaw::data_type>> && !sg::Lawful<Point<Flaw::delta_type>> && !sg::Lawful<float*>);
  CHECK_NOTHROW(sg::check_laws(Point<Flaw::none>{}));
  CHECK_THROWS_WITH(sg::check_laws(Point<Flaw::data>{}), ContainsSubstring("the Data from predict"));
  CHECK_THROWS_WITH(sg::check_laws(Point<Flaw::delta>{}), ContainsSubstring("the gradient of half"));
  CHECK_THROWS_WITH(sg::check_laws(Point<Flaw::borrow>{}), ContainsSubstring("borrow must give"));
}
