#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/exponential.hpp>

namespace statigrad {
namespace detail::ir {

constexpr Value pow(Value base, Value exponent);

struct Sqrt {
  static constexpr const char* name = "sqrt";
  static auto apply(auto math, auto x) { return math.sqrt(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient / (2 * d.output); }
};

struct Rsqrt {
  static constexpr const char* name = "rsqrt";
  static auto apply(auto math, auto x) { return math.divide(math.constant(x, 1), math.sqrt(x)); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * (-0.5 * (d.output * d.output * d.output));
  }
};

/// Where the power is constant, in x to the 0 and in 0 to the x, the formulas would give NaN in place of 0.
struct Pow {
  static constexpr const char* name = "pow";
  static auto apply(auto math, auto base, auto exponent) { return math.pow(base, exponent); }
  static constexpr Value partial(const Derivation& d, int input) {
    const Value base = d.input[0];
    const Value exponent = d.input[1];
    const Value zero = number(base, 0);
    if (input == 1) return d.gradient * where(logical_and(equal(base, zero), exponent >= 0), 0, d.output * log(base));
    if (is_constant(exponent))
      return d.gradient * (exponent * pow(base, full_like(exponent, exponent.node->number - 1)));
    return where(equal(exponent, zero), 0, d.gradient * (exponent * pow(base, exponent - 1)));
  }
};

constexpr Value sqrt(Value x) { return unary<Sqrt>(x); }
constexpr Value rsqrt(Value x) { return unary<Rsqrt>(x); }

constexpr Value pow(Value base, Value exponent) {
  const Value general = binary<Pow>(base, exponent, floating_type);
  const Value x{general.node->inputs[0]};
  const Value power{general.node->inputs[1]};
  if (!is_constant(power)) return general;
  const double n = power.node->number;
  if (n == 0) return full_like(general, 1);
  if (x.dims() != general.dims()) return general;
  if (n == 1) return x;
  if (n == 2) return x * x;
  if (n == 3) return x * x * x;
  if (n == -1) return 1 / x;
  if (n == -2) return (1 / x) * (1 / x);  // The derivative of 1 / (x * x) would pass through the fourth power.
  if (n == 0.5) return sqrt(x);
  return n == -0.5 ? rsqrt(x) : general;
}

}  // namespace detail::ir

namespace detail {

/// Newton's method, which falls steadily towards the root.
constexpr long double constant_sqrt(long double x) {
  if (x < 0) return std::numeric_limits<long double>::quiet_NaN();
  if (!(x > 0 && x <= std::numeric_limits<long double>::max())) return x;
  for (long double root = x > 1 ? x : 1;;) {
    const long double next = (root + x / root) / 2;
    if (next >= root) return root;
    root = next;
  }
}

}  // namespace detail

/// The square root. That of a plain number is a plain number, and unlike `std::sqrt` can be taken inside `forward`.
template <detail::Array X>
constexpr auto sqrt(X&& x) {
  if constexpr (std::is_arithmetic_v<std::remove_cvref_t<X>>) {
    using Real = decltype(std::sqrt(x));
    return std::is_constant_evaluated() ? static_cast<Real>(detail::constant_sqrt(x)) : std::sqrt(x);
  } else {
    return detail::apply<detail::Op<"sqrt", detail::ir::sqrt>>(std::forward<X>(x));
  }
}

/// 1 / sqrt(x).
template <detail::Array X>
constexpr auto rsqrt(X&& x) {
  return detail::apply<detail::Op<"rsqrt", detail::ir::rsqrt>>(std::forward<X>(x));
}

/// `base` to the power of `exponent`. Integers become floats.
template <detail::Array B, detail::Array E>
constexpr auto pow(B&& base, E&& exponent) {
  return detail::apply<detail::Op<"pow", detail::ir::pow>>(std::forward<B>(base), std::forward<E>(exponent));
}

}  // namespace statigrad
