// Gradients for variables that are no models.
#include <numeric>
#include <tuple>
#include <vector>

#include "support/gradient.hpp"

namespace variables {

struct Copied {
  double x = 1;
};

struct Phase {
  double position = 2;
  double velocity = 3;
};

struct Called {
  sg::Linear<1, 1, double> layer;
  sg::Tensor<double, 1> input;
};

}  // namespace variables

template <>
struct sg::DeepLearning<variables::Copied> {
  using Data = sg::Tensor<double>;
  using Delta = Data;
  static auto forward(const variables::Copied& copied) { return Data::full(copied.x); }
};

template <>
struct sg::DeepLearning<variables::Phase> {
  using Data = variables::Phase;
  using Delta = Data;
  using Part = sg::Tensor<const double>;
  static auto forward(const Data& phase) {
    return std::tuple{Part::borrow(&phase.position, {}), Part::borrow(&phase.velocity, {})};
  }
  static Data to_data(const auto& parts) { return {std::get<0>(parts).item(), std::get<1>(parts).item()}; }
  static Data to_delta(const auto& parts) { return to_data(parts); }
};

template <>
struct sg::DeepLearning<variables::Called> {
  using Data = sg::Tensor<double, 1>;
  using Delta = Data;
  static auto forward(const variables::Called& called) { return called.layer(called.input); }
};

TEST_CASE("what a forward makes anew each time is found again, unless it is a copy") {
  const variables::Phase phase;
  const auto product = sg::share(phase, [](auto parts) { return std::get<0>(parts) * std::get<1>(parts); });
  const auto [slope] = sg::grad(product, phase);
  CHECK(slope.position == 3);
  CHECK(slope.velocity == 2);
  CHECK(sg::predict(sg::check_finite(phase)).velocity == 3);

  const variables::Called called;
  CHECK(std::get<0>(sg::grad(sg::sum(called) * 2 + sg::sum(called), called)).item() == 3);

  const variables::Copied copied;
  CHECK_THROWS_WITH(sg::grad(sg::exp(copied), copied), ContainsSubstring("copies its elements"));
}

TEST_CASE("the gradient of borrowed memory gathers all views of it") {
  const Eigen::Matrix<double, 2, 3> a{{1, 2, 3}, {4, 5, 6}};
  const std::vector<double> unused{1, 2};
  const sg::Tensor<double, 3, 2> weights{{1, 2}, {3, 4}, {5, 6}};
  const auto loss = sg::sum(weights * a.transpose()) + 10 * sg::sum(a.row(1)) + 1000 * sg::sum(a.col(0));
  const auto [whole, row, none] = sg::grad(loss, a, a.row(0), unused);
  CHECK(values(whole) == std::vector<double>{1001, 3, 5, 1012, 14, 16});
  CHECK(values(row) == std::vector<double>{1001, 3, 5});
  CHECK(values(none) == std::vector<double>{0, 0});
}

TEST_CASE("the gradient at an expression is that of its own uses") {
  const sg::Tensor<double, batch> x{1, 2};
  const sg::Tensor<double, batch> other{3, 5};
  const auto h = x * 2;
  const auto alike = other * 2;
  const auto loss = h * h + h * alike + 100 * x;
  const auto [at_h, at_alike, at_x] = sg::grad(loss, h, alike, x);
  CHECK(values(at_h) == std::vector<double>{2 * 2 + 6, 2 * 4 + 10});
  CHECK(values(at_alike) == std::vector<double>{2, 4});
  CHECK(values(at_x) == std::vector<double>{2 * 10 + 100, 2 * 18 + 100});
  CHECK_THROWS_WITH(sg::grad(loss, x * 3), ContainsSubstring("does not use"));
}

TEST_CASE("the gradient at a layer's output, and at a part of it, passes through the calls after it") {
  sg::Linear<2, 2, double> layer;
  std::iota(layer.weight.data(), layer.weight.data() + 4, 1.0);
  const auto x = sg::transpose(sg::Tensor<double, 2, 1>{{5}, {6}});
  const auto hidden = layer(x);
  const auto [at_hidden, at_x] = sg::grad(layer(hidden) + hidden, hidden, x);
  CHECK(values(at_hidden) == std::vector<double>{1 + 3 + 1, 2 + 4 + 1});
  CHECK(values(at_x) == std::vector<double>{5 * 1 + 7 * 3, 5 * 2 + 7 * 4});
}

TEST_CASE("the gradient at an AnyExpr, and of memory inside one") {
  const std::vector<double> x{1, 2};
  const sg::AnyExpr<double, sg::dynamic> inner = sg::relu(x) * 3;
  const sg::AnyExpr<double, sg::dynamic> outer = inner * inner;
  const auto [at_inner] = sg::grad(outer + inner, inner);
  CHECK(values(at_inner) == std::vector<double>{7, 13});
  CHECK(values(std::get<0>(sg::grad(outer, x))) == std::vector<double>{18, 36});
  CHECK_THROWS_WITH(sg::grad(inner * 2, outer), ContainsSubstring("does not use"));
}

TEST_CASE("read_in_place reads a tensor through its strides") {
  const double memory[] = {1, 2, 3, 4, 5, 6, 7, 8};
  const auto odd = sg::Tensor<const double, 2, 1, 2>::borrow(memory, {2, 1, 2}, {4, 4, 2});
  CHECK(values(sg::predict(sg::read_in_place(odd) + 0)) == std::vector<double>{1, 3, 5, 7});
  CHECK_THROWS_WITH(sg::read_in_place<1>(odd), ContainsSubstring("must be 1, not 2"));
}
