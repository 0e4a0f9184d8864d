#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <string_view>

#include "exact.hpp"

// Functions of two numbers and their slopes, from their definitions. A long double holds the square of any double.
namespace exact {

using Real = long double;

/// As a result: there is no right one, or PyTorch does not give it either.
inline constexpr Real any = std::numeric_limits<Real>::quiet_NaN();

/// A right result. Where the usual formula is a difference, PyTorch's too, it keeps the rounding errors of `terms`.
struct Expected {
  Real number = 0;
  Real terms = 0;

  Expected(Real exact = 0, Real size_of_terms = 0) : number(exact), terms(std::abs(size_of_terms)) {}
};

struct Point {
  Expected value{}, slope_a{}, slope_b{};
};

/// The range of the type under test.
struct Range {
  Real least, most;

  [[nodiscard]] bool overflows(Real x) const { return !(std::abs(x) <= most); }
  [[nodiscard]] bool holds(Real x) const { return x == 0 || (std::abs(x) >= least && !overflows(x)); }
};

inline const Point unjudged{any, any, any};

inline Real sigmoid(Real x) { return 1 / (1 + std::exp(-x)); }
inline Real softplus(Real x) { return std::max(x, 0.L) + std::log1p(std::exp(-std::abs(x))); }
inline Real sign(Real x) { return x > 0 ? 1 : x < 0 ? -1 : 0; }

inline Point power(Real x, Real n) { return {std::pow(x, n), n * std::pow(x, n - 1)}; }

/// The first of a pair's softmax. It inherits the rounding of their difference.
inline Point share(Real a, Real b) {
  if (std::isinf(std::max(a, b))) return unjudged;
  const Real p = sigmoid(a - b);
  const Real slope = p * sigmoid(b - a);
  const Real terms = p == 0 ? 0 : p * (1 + std::clamp(b - a, 0.L, 1000.L));
  return {{p, terms}, {slope, terms}, {-slope, terms}};
}

inline Point surprise(Real a, Real b) {
  if (std::isinf(std::max(a, b))) return unjudged;
  return {{softplus(b - a), 1}, {-sigmoid(b - a), 1}, {sigmoid(b - a), 1}};
}

/// Defined beside the judge, which alone needs Boost's header for it.
Real digamma(Real x);

/// Both remainders. The number of whole divisors is the slope for the divisor.
inline Point rest(Real a, Real b, Range range, bool has_sign_of_divisor) {
  Real y = std::fmod(a, b);
  if (!range.holds(y)) return unjudged;
  if (has_sign_of_divisor && y != 0 && (y < 0) != (b < 0)) y += b;
  return {y, 1, -std::round((a - y) / b)};
}

using Formula = Point (*)(Real a, Real b, Range range);

// clang-format off
inline const std::map<std::string_view, Formula> formulas{
  {"exp", [](Real x, Real, Range) -> Point { return {std::exp(x), std::exp(x)}; }},
  {"log", [](Real x, Real, Range) -> Point { return {std::log(x), 1 / x}; }},
  {"log1p", [](Real x, Real, Range) -> Point { return {std::log1p(x), 1 / (1 + x)}; }},
  {"sqrt", [](Real x, Real, Range) -> Point { return {std::sqrt(x), 0.5L / std::sqrt(x)}; }},
  {"rsqrt", [](Real x, Real, Range) { return x < 0 ? unjudged : power(x, -0.5L); }},
  {"inverse square", [](Real x, Real, Range) { return power(x, -2); }},
  {"sin", [](Real x, Real, Range) -> Point { return {std::sin(x), std::cos(x)}; }},
  {"expm1", [](Real x, Real, Range) -> Point { return {std::expm1(x), std::exp(x)}; }},
  {"log2", [](Real x, Real, Range) -> Point { return {std::log2(x), 1 / (x * std::log(2.L))}; }},
  {"log10", [](Real x, Real, Range) -> Point { return {std::log10(x), 1 / (x * std::log(10.L))}; }},
  {"tan", [](Real x, Real, Range) -> Point { return {std::tan(x), std::pow(std::cos(x), -2.L)}; }},
  {"asin", [](Real x, Real, Range) -> Point { return {std::asin(x), 1 / std::sqrt((1 - x) * (1 + x))}; }},
  {"acos", [](Real x, Real, Range) -> Point { return {std::acos(x), -1 / std::sqrt((1 - x) * (1 + x))}; }},
  {"atan", [](Real x, Real, Range) -> Point { return {std::atan(x), 1 / (1 + x * x)}; }},
  {"sinh", [](Real x, Real, Range) -> Point { return {std::sinh(x), std::cosh(x)}; }},
  {"cosh", [](Real x, Real, Range) -> Point { return {std::cosh(x), std::sinh(x)}; }},
  {"asinh", [](Real x, Real, Range) -> Point { return {std::asinh(x), 1 / std::sqrt(x * x + 1)}; }},
  {"acosh", [](Real x, Real, Range) { return x < 1 ? unjudged : Point{std::acosh(x), 1 / std::sqrt((x - 1) * (x + 1))}; }},
  {"atanh", [](Real x, Real, Range) -> Point { return {std::atanh(x), 1 / ((1 - x) * (1 + x))}; }},
  {"lgamma", [](Real x, Real, Range) -> Point {
     if (x <= 0 && x == std::floor(x)) return {std::lgamma(x), any};
     return {std::lgamma(x), {digamma(x), 2 + (x < 0 ? std::log(1 - x) : 0)}};
   }},
  {"floor", [](Real x, Real, Range) -> Point { return {std::floor(x)}; }},
  {"ceil", [](Real x, Real, Range) -> Point { return {std::ceil(x)}; }},
  {"trunc", [](Real x, Real, Range) -> Point { return {std::trunc(x)}; }},
  {"round", [](Real x, Real, Range) -> Point { return {std::nearbyint(x)}; }},
  {"sign", [](Real x, Real, Range) -> Point { return {sign(x)}; }},
  {"hardsigmoid", [](Real x, Real, Range) -> Point {
     return {std::clamp(x / 6 + 0.5L, 0.L, 1.L), std::abs(x) < 3 ? 1.L / 6 : 0};
   }},
  {"hardswish", [](Real x, Real, Range) {
     return x <= -3 ? Point{} : x >= 3 ? Point{x, 1} : Point{x * (x + 3) / 6, {x / 3 + 0.5L, 1}};
   }},
  {"erf", [](Real x, Real, Range) -> Point {
     const Real slope = 2 * std::numbers::inv_sqrtpi_v<Real> * std::exp(-x * x);
     return {std::erf(x), {slope, slope == 0 ? 0 : slope * x * x}};
   }},
  {"tanh", [](Real x, Real, Range) -> Point { return {std::tanh(x), {std::pow(std::cosh(x), -2.L), 1}}; }},
  {"sigmoid", [](Real x, Real, Range) -> Point { return {sigmoid(x), {sigmoid(x) * sigmoid(-x), sigmoid(x)}}; }},
  {"silu", [](Real x, Real, Range range) -> Point {
     if (std::isinf(x)) return {x > 0 ? x : any, any};
     const Real p = range.holds(sigmoid(x)) ? sigmoid(x) : 0;
     return {x * p, {p * (1 + x * sigmoid(-x)), p * (1 + std::min(std::abs(x), 40.L))}};
   }},
  {"gelu", [](Real x, Real, Range) -> Point {
     const Real p = std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2;
     const Real density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi_v<Real>);
     return {{x * p, std::min(std::abs(x), 8.L)}, {p + x * density, 1}};
   }},
  {"gelu by tanh", [](Real x, Real, Range) -> Point {
     const Real scale = 2 * std::sqrt(2 / std::numbers::pi_v<Real>);
     const Real u = scale * (x + 0.044715L * x * x * x);
     const Real slope = sigmoid(u) * (1 + x * sigmoid(-u) * scale * (1 + 3 * 0.044715L * x * x));
     return {{x * sigmoid(u), std::min(std::abs(x), 8.L)}, {slope, 8}};
   }},
  {"elu", [](Real x, Real, Range) -> Point { return x > 0 ? Point{x, 1} : Point{std::expm1(x), std::exp(x)}; }},
  {"softplus", [](Real x, Real, Range) { return x > 20 ? Point{x, 1} : Point{softplus(x), sigmoid(x)}; }},

  {"divide", [](Real a, Real b, Range range) -> Point {
     return {a / b, 1 / b, range.holds(a / b) && range.holds(incoming / b) ? -a / b / b : any};
   }},
  {"pow", [](Real a, Real b, Range range) -> Point {
     const Real y = std::pow(a, b);
     if (!(a > 0) || std::isinf(a) || !range.holds(y) || y == 0) return {y, any, any};
     const Real below = std::pow(a, b - 1);
     // Rounding b - 1 changes the power by this share.
     const Real spread = std::abs((b - 1) * std::log(a));
     return {y, {range.holds(below) && below != 0 ? b * below : any, b * below * spread}, y * std::log(a)};
   }},
  {"atan2", [](Real y, Real x, Range) -> Point {
     const Real square = x * x + y * y;
     if (square == 0 || std::isinf(square)) return {std::atan2(y, x), 0, 0};
     return {std::atan2(y, x), x / square, -y / square};
   }},
  {"hypot", [](Real a, Real b, Range range) -> Point {
     const Real y = std::hypot(a, b);
     return y == 0 ? Point{} : range.overflows(y) ? Point{y, any, any} : Point{y, a / y, b / y};
   }},
  {"fmod", [](Real a, Real b, Range range) { return rest(a, b, range, false); }},
  {"remainder", [](Real a, Real b, Range range) { return rest(a, b, range, true); }},
  {"huber_loss", [](Real a, Real b, Range range) -> Point {
     const Real error = a - b;
     const Real slope = range.holds(error) || std::abs(error) > 1 ? std::clamp(error, -1.L, 1.L) : 0;
     return {std::abs(error) < 1 ? error * error / 2 : std::abs(error) - 0.5L, std::isnan(error) ? any : slope,
             std::isnan(error) ? any : -slope};
   }},
  {"kl_div of logarithms", [](Real input, Real target, Range range) -> Point {
     const Real p = std::exp(target);
     if (p < range.least) return std::isinf(target - input) && std::isfinite(target) ? unjudged : Point{0, 0, 0};
     if (range.overflows(incoming * p) || range.overflows(incoming * (target - input))) return unjudged;
     return {p * (target - input), -p, {p * (target - input + 1), p}};
   }},
  {"binary_cross_entropy", [](Real logit, Real b, Range) -> Point {
     const Real side = b > 0 ? -1 : 1;
     return {side * logit < 0 && std::isinf(logit) ? any : softplus(side * logit), side * sigmoid(side * logit)};
   }},

  {"max", [](Real a, Real b, Range) -> Point { return {std::max(a, b), a == b ? 0.5L : a > b, a == b ? 0.5L : a < b}; }},
  {"sort", [](Real a, Real b, Range) -> Point { return {std::min(a, b), a <= b ? 1 : 0, a > b ? 1 : 0}; }},
  {"prod", [](Real a, Real b, Range) -> Point { return {a * b, b, a}; }},
  {"max_pool", [](Real a, Real b, Range) -> Point { return {std::max(a, b), a >= b ? 1 : 0, a < b ? 1 : 0}; }},
  {"softmax", [](Real a, Real b, Range) { return share(a, b); }},
  {"attention", [](Real a, Real b, Range) { return std::isinf(a) || std::isinf(b) ? unjudged : share(a, b); }},
  {"cross_entropy", [](Real a, Real b, Range) { return surprise(a, b); }},
  {"logsumexp", [](Real a, Real b, Range range) -> Point {
     const Real top = std::max(a, b);
     if (std::isinf(top)) return {top, top > 0 && !range.overflows(a) ? 0 : any, top > 0 && !range.overflows(b) ? 0 : any};
     return {{top + softplus(-std::abs(a - b)), 1}, {sigmoid(a - b), 1}, {sigmoid(b - a), 1}};
   }},
  {"var", [](Real a, Real b, Range range) -> Point {
     if (range.overflows(incoming * (a - b))) return unjudged;
     return {(a - b) * (a - b) / 2, {a - b, 0}, {b - a, 0}};
   }},
  {"norm", [](Real a, Real b, Range range) -> Point {
     const Real norm = std::hypot(a, b);
     if (norm == 0) return {0, 0, 0};
     if (range.overflows(norm * norm) || norm * norm < range.least * 1e20L) return unjudged;
     return {norm, a / norm, b / norm};
   }},
};
// clang-format on

}  // namespace exact
