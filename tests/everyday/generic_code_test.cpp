// Code that was written for plain numbers finds the library's functions through their arguments.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "support/gradient.hpp"

namespace generic_code {

constexpr auto potential(const auto& x, const auto& y) {
  using std::abs, std::atan2, std::cosh, std::exp, std::floor, std::fmod, std::hypot, std::max, std::min, std::pow;
  using std::sin, std::sqrt;
  const auto r = hypot(x, y);
  return sin(atan2(y, x)) * exp(-r) + pow(abs(x), 1.5) / sqrt(cosh(y)) + floor(3 * x) * fmod(y, 0.4) + max(x, y) +
         min(r, 0.75);
}

constexpr auto drag(const auto& vx, const auto& vy, const auto& height) {
  using std::exp, std::hypot, std::max;
  return -0.5 * exp(-max(height, 0.0) / 8500) * hypot(vx, vy) * vx;
}

template <class X>
concept HasEveryFunction = requires(X x) {
  sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), atan2(x, x), sinh(x), cosh(x), tanh(x), asinh(x), acosh(x);
  atanh(x), exp(x), expm1(x), log(x), log1p(x), log2(x), log10(x), pow(x, 2), sqrt(x), hypot(1, x), erf(x), lgamma(x);
  floor(x), ceil(x), trunc(x), round(x), fmod(x, 2), abs(x), fabs(x), fmax(x, 0), fmin(0, x), max(x, x), min(x, 0.5);
};

template <class X>
concept HasRemainder = requires(X x) { remainder(x, x); };

using Points = sg::Tensor<double, 5>;

static_assert(HasEveryFunction<const sg::Weight<double, 5>&>);
static_assert(HasEveryFunction<sg::detail::Invalid>);
// It would not be the standard library's remainder.
static_assert(!HasRemainder<Points>);

TEST_CASE("generic code gives on tensors, weights, expressions and placeholders what it gives on numbers") {
  Points x;
  sg::Weight<double, 5> y;
  randomize(1, x, y);
  const auto check = [&](const Points& actual) {
    for (int i = 0; i < 5; ++i) CHECK_THAT(actual(i), WithinAbs(potential(x(i), y(i)), 1e-14));
  };
  check(sg::predict(potential(x, y.value())));
  const auto traced = sg::compile([](auto a, auto b) { return potential(a, b); });
  check(traced.predict(x, y));
  check_gradients(traced(x, y), x, y);
  CHECK_THAT(sg::predict(drag(x, y, x * 9000))(0), WithinAbs(drag(x(0), y(0), x(0) * 9000), 1e-14));
}

TEST_CASE("fmax and fmin let NaN lose") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const sg::Tensor<double, 3> a{nan, 1, 2};
  const sg::Tensor<double, 3> b{4, nan, 3};
  CHECK(values(sg::predict(sg::concat(fmax(a, b), fmin(a, b)))) == std::vector<double>{4, 1, 3, 4, 1, 2});
}

}  // namespace generic_code
