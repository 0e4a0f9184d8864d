#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "support/gradient.hpp"

namespace {

constexpr auto error_function = sg::pointwise<"error_function">(
    [](auto x) { return std::erf(x); },
    [](auto x) { return 2 * std::numbers::inv_sqrtpi * sg::exp(-x * x); });

constexpr auto angle = sg::pointwise<"angle">(
    [](double y, double x) { return std::atan2(y, x); },
    [](auto y, auto x) { return std::pair{x / (x * x + y * y), -y / (x * x + y * y)}; });

constexpr auto binarize = sg::custom_gradient<"binarize">(
    [](auto x) { return sg::cast<sg::ElementOf<decltype(x)>>(x > 0); },
    [](auto gradient, auto /*output*/, auto /*x*/) { return gradient; });

constexpr auto reverse_gradient = sg::custom_gradient<"reverse_gradient">(
    [](auto x, auto /*strength*/) { return x; },
    [](auto gradient, auto /*output*/, auto /*x*/, auto strength) { return std::pair{-gradient * strength, 0}; });

// The running sum of a vector, from its first element or from its last.
template <bool FromLast>
struct RunningSum {
  static constexpr auto name = "running_sum";

  static constexpr sg::SymbolicShape shape(sg::ShapeCheck check, sg::SymbolicShape x) {
    check.that(x.rank() == 1, "the operand must be a vector");
    return x;
  }

  template <class T>
  static void kernel(std::span<const T> x, std::span<T> y) {
    T total = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const std::size_t at = FromLast ? x.size() - 1 - i : i;
      y[at] = total += x[at];
    }
  }

  static constexpr auto derivative(auto gradient, auto /*output*/, auto /*x*/) {
    return sg::Primitive<RunningSum<!FromLast>>{}(gradient);
  }
};

constexpr sg::Primitive<RunningSum<false>> running_sum;

}  // namespace

TEST_CASE("a pointwise op has the values of its lambda, and broadcasts") {
  sg::Tensor<double, 3, 1> y{{1.0}, {-2.0}, {0.5}};
  sg::Tensor<double, batch> x{0.3, -0.7, 1.5, 2.0, -1.0};
  const auto expression = angle(y, error_function(x));
  const auto value = sg::predict(expression);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 5; ++j) CHECK(value(i, j) == std::atan2(y(i, 0), std::erf(x(j))));
  }
  check_gradients(expression, x, y);
}

TEST_CASE("a custom gradient replaces that of a composite") {
  const sg::Tensor<float, 3> x{-1, 2, 3};
  const auto [y, dx] = sg::value_and_grad(reverse_gradient(binarize(x), 0.5) * 4, x);
  CHECK(values(y) == std::vector<float>{0, 4, 4});
  CHECK(values(dx) == std::vector<float>{-2, -2, -2});
}

TEST_CASE("a primitive runs its kernel and its derivative") {
  sg::Tensor<double, batch> x{1, 2, 3, 4};
  const sg::GradcheckResult result = sg::gradcheck(running_sum(x * x), x);
  INFO(result.message);
  CHECK(result);
  CHECK(result.checked == 4);
  CHECK(values(sg::predict(running_sum(x * x))) == std::vector<double>{1, 5, 14, 30});
}
