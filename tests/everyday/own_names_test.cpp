// A program keeps its own functions, those of <cmath> and those of Eigen, though the library has their names too.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <Eigen/Core>

#include "support/gradient.hpp"

namespace own_names_that_convert {

using Vector = sg::Tensor<const float, 3>;

int sign(const Vector& /*x*/) { return 1; }
int cross(const Vector& /*a*/, const Vector& /*b*/) { return 2; }
int roll(const Vector& /*x*/, long /*shift*/) { return 3; }

TEST_CASE("without a using-directive, a program's own functions win even if they convert their arguments") {
  const sg::Tensor<float, 3> x;
  CHECK(sign(x) + cross(x, x) + roll(x, 1) == 6);
}

}  // namespace own_names_that_convert

namespace own_names {

struct Own {};
using Triple = std::array<double, 3>;

// They stand in a namespace of their own so that they meet the library's on equal terms, as global functions would.
namespace functions {

Own sign(auto /*x*/) { return {}; }
Own hardswish(const auto& /*x*/) { return {}; }
Own tril(auto&& /*x*/) { return {}; }
Own tan(auto /*x*/, double /*scale*/ = 1) { return {}; }
Own prod(const auto& /*x*/) { return {}; }
Own outer(const auto& /*a*/, const auto& /*b*/) { return {}; }
Own roll(const auto& /*x*/, int /*shift*/) { return {}; }
inline Own topk(std::span<const float> /*x*/, int /*k*/) { return {}; }
inline Own diag(const sg::Tensor<float, 3>& /*x*/) { return {}; }
inline Own cross(const Triple& /*a*/, const Triple& /*b*/) { return {}; }
template <int Classes>
Own one_hot(const auto& /*labels*/) {
  return {};
}
template <class D>
Own trace(const Eigen::MatrixBase<D>& /*matrix*/) {
  return {};
}
template <class T>
Own linspace(T /*start*/, T /*end*/, std::size_t /*count*/) {
  return {};
}
template <class T, int N>
Own eye() {
  return {};
}

}  // namespace functions

using namespace functions;
using namespace statigrad;

template <class... Result>
constexpr bool are_own(Result... /*results*/) {
  return (std::is_same_v<Result, Own> && ...);
}

TEST_CASE("a program's own functions win, however they take their arguments") {
  const auto check = [](auto&& x) {
    using X = decltype(x);
    CHECK(are_own(sign(static_cast<X>(x)), hardswish(static_cast<X>(x)), tril(static_cast<X>(x)),
                  tan(static_cast<X>(x)), prod(static_cast<X>(x)), outer(static_cast<X>(x), x),
                  roll(static_cast<X>(x), 1), one_hot<3>(static_cast<X>(x))));
  };
  Tensor<float, 3> x;
  check(x);
  check(std::as_const(x));
  check(x * 2);
  Triple triple{};
  Eigen::Matrix2d matrix = Eigen::Matrix2d::Zero();
  const std::vector<float> scores(3);
  CHECK(are_own(diag(x), cross(triple, Triple{}), trace(matrix), trace(matrix * 2), topk(scores, 2), sign(-2.5),
                linspace(0.0, 1.0, 5), linspace<double>(0, 1, 5), eye<float, 3>()));
}

TEST_CASE("plain numbers and other libraries' arrays keep their functions") {
  using namespace std;
  float number = -2.5F;
  CHECK(floor(number) + ceil(number) + trunc(number) + round(number) == -10);
  CHECK(floor(7) + hypot(3, 4.0) + fmod(7, 4) + remainder(7, 4) + log2(8) + fabs(number) + lgamma(1) == 19.5);
  CHECK(max(number, 1.F) + min(2, 3) + fmax(1, 2) == 5);

  Eigen::Array2d array(1.5, -0.5);
  CHECK((floor(array) + sinh(array * 0)).matrix() == Eigen::Vector2d(1, -1));
  int numbers[] = {3, 1, 2};
  sort(numbers, numbers + 3);
  CHECK(is_sorted(numbers, numbers + 3));
}

constexpr int sort = 2;

TEST_CASE("variables and members hide the functions") {
  struct Camera {
    int eye = 3;
    [[nodiscard]] int twice() const { return 2 * eye; }
  };
  const auto round = [](int x) { return x + 1; };
  const int trace = 4;
  CHECK(round(Camera().twice()) + trace + sort == 13);
}

TEST_CASE("beside an operand of the library's, a temporary array is copied and any other is borrowed") {
  const Tensor<double, 3> x{1, 0, 0};
  std::vector<double> axis{0, 1, 0};
  const auto copied = sg::cross(x, std::vector(axis));
  const auto borrowed = sg::cross(x, axis);
  axis = {0, 0, 1};
  CHECK(values(predict(copied)) == std::vector<double>{0, 0, 1});
  CHECK(values(predict(borrowed)) == std::vector<double>{0, -1, 0});
}

}  // namespace own_names
