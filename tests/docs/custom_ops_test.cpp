#include <cmath>
#include <numbers>
#include <span>
#include <stdexcept>
#include <utility>

#include "support/gradient.hpp"

namespace {

constexpr auto error_function = sg::pointwise<"error_function">(
    [](auto x) { return std::erf(x); }, [](auto x) { return 2 * std::numbers::inv_sqrtpi * sg::exp(-x * x); });

constexpr auto angle =
    sg::pointwise<"angle">([](double y, double x) { return std::atan2(y, x); },
                           [](auto y, auto x) { return std::pair{x / (x * x + y * y), -y / (x * x + y * y)}; });

constexpr auto binarize =
    sg::custom_gradient<"binarize">([](auto x) { return sg::cast<sg::ElementOf<decltype(x)>>(x > 0); },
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

// The full convolution of two vectors, whose length is a formula of theirs. It has no derivative.
struct PolynomialProduct {
  static constexpr auto name = "polynomial_product";
  using value_type = double;

  static constexpr sg::SymbolicShape shape(sg::ShapeCheck check, sg::SymbolicShape a, sg::SymbolicShape b) {
    check.at_least(a[0], 1, "a polynomial must have a coefficient");
    return {a[0] + b[0] - 1};
  }
  static void kernel(auto a, auto b, auto product) {
    for (sg::Index i = 0; i < a.size(); ++i) {
      for (sg::Index j = 0; j < b.size(); ++j) product(i + j) += double{a(i)} * b(j);
    }
  }
};

// The identity, whose kernel throws when it is armed for its direction.
template <bool IsBackward>
struct Fuse {
  static constexpr auto name = "fuse";
  static inline bool is_armed = false;

  static constexpr auto shape(sg::ShapeCheck /*check*/, sg::SymbolicShape x) { return x; }
  static void kernel(auto x, auto y) {
    if (is_armed) throw std::domain_error("blown");
    y.copy_from(x);
  }
  static constexpr auto derivative(auto gradient, auto /*y*/, auto /*x*/) {
    return sg::Primitive<Fuse<true>>{}(gradient);
  }
};

// It throws on the zeros that fill a vector past the end of a row.
constexpr auto strict_log =
    sg::pointwise<"strict_log">([](double x) { return x > 0 ? std::log(x) : throw std::domain_error("not positive"); },
                                [](double x) { return x > 1e-3 ? 1 / x : throw std::range_error("too steep"); });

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

TEST_CASE("a pointwise op has higher derivatives, and fuses") {
  const sg::Tensor<double, 3> x{0.3, -0.7, 1.5};
  constexpr auto cube = sg::pointwise<"cube">([](auto v) { return sg::pow(v, 3); }, [](auto v) { return 3 * v * v; });
  const auto second =
      sg::predict(sg::grad_of(sg::grad_of([](auto v) { return sg::sum(error_function(v) + decltype(cube){}(v)); }))(x));
  for (int i = 0; i < 3; ++i) {
    CHECK_THAT(second(i), WithinAbs(6 * x(i) - 4 * std::numbers::inv_sqrtpi * x(i) * std::exp(-x(i) * x(i)), 1e-12));
  }

  sg::Profile profile;
  sg::predict(sg::profiled(sg::relu(error_function(-x)), profile));
  REQUIRE(profile.entries().size() == 1);
  CHECK(profile.entries()[0].ops == "negate, error_function, relu");
}

TEST_CASE("a shape rule computes with run-time extents, and is checked before the kernel runs") {
  const auto product = [](const sg::Tensor<float, batch>& a) {
    const sg::Tensor<std::int16_t, 4> every_second{1, 9, -1, 9};
    return sg::predict(sg::Primitive<PolynomialProduct>{}(a, every_second.slice<0, 0, 4, 2>()));
  };
  CHECK(values(product({1, 2, 3})) == std::vector<double>{1, 1, 1, -3});
  CHECK(values(product({5})) == std::vector<double>{5, -5});
  CHECK_THROWS_WITH(product({}), "polynomial_product: a polynomial must have a coefficient; got [0] and [2]");
}

TEST_CASE("gradcheck says where a derivative is wrong") {
  constexpr auto wrong_above_two =
      sg::pointwise<"square">([](double x) { return x * x; }, [](double x) { return x > 2 ? x : 2 * x; });
  const sg::Tensor<double, 2, 2> x{{1, 3}, {5, 0}};
  const sg::Weight<double> w = 1.0;
  const auto result = sg::gradcheck(wrong_above_two(x) * w, w, x);
  CHECK(!result);
  CHECK(result.checked == 5);
  CHECK(result.differing == 2);
  CHECK_THAT(result.message, ContainsSubstring("variable 1, element [1, 0]: the derivative gives"));
  CHECK(values(x) == std::vector<double>{1, 3, 5, 0});
}

TEST_CASE("an exception from a kernel reaches the caller, and changes neither weights nor optimizer") {
  // Enough rows for threads, and a width that leaves lanes unused. The op is the epilogue of the product.
  const auto x = sg::Tensor<double, batch, 3>::ones(100'001);
  sg::Linear<3, 3, double> layer;
  layer.weight.value().fill(1);
  layer.bias.value().fill(0);
  auto untroubled = sg::clone(layer);
  const auto loss = [&](const auto& model) { return sg::mean(sg::Primitive<Fuse<false>>{}(strict_log(model(x)))); };
  auto optimizer = sg::adam();
  auto other_optimizer = sg::adam();

  sg::train(loss(layer), optimizer);
  for (bool* is_armed : {&Fuse<false>::is_armed, &Fuse<true>::is_armed}) {
    *is_armed = true;
    CHECK_THROWS_WITH(sg::train(loss(layer), optimizer), "blown");
    *is_armed = false;
  }
  x(100'000, 0) = -5;
  CHECK_THROWS_AS(sg::train(loss(layer), optimizer), std::domain_error);
  x(100'000, 0) = -2 + 1e-4 - layer.bias(0) / layer.weight(0, 0);
  CHECK_THROWS_AS(sg::train(loss(layer), optimizer), std::range_error);
  x(100'000, 0) = 1;
  sg::train(loss(layer), optimizer);

  for (int step = 0; step < 2; ++step) sg::train(loss(untroubled), other_optimizer);
  CHECK(values(layer.weight.value()) == values(untroubled.weight.value()));
  CHECK(values(layer.bias.value()) == values(untroubled.bias.value()));
}
