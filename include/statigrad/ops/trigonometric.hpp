#pragma once

#include <statigrad/ops/piecewise.hpp>

namespace statigrad {
namespace detail::ir {

constexpr Value cos(Value x);

struct Sin {
  static constexpr const char* name = "sin";
  static auto apply(auto math, auto x) { return math.sin(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient * cos(d.input[0]); }
};

constexpr Value sin(Value x) { return unary<Sin>(x); }

struct Cos {
  static constexpr const char* name = "cos";
  static auto apply(auto math, auto x) { return math.cos(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return -(d.gradient * sin(d.input[0])); }
};

constexpr Value cos(Value x) { return unary<Cos>(x); }

struct Atan2 {
  static constexpr const char* name = "atan2";
  static auto apply(auto math, auto y, auto x) { return math.atan2(y, x); }

  /// (x, -y) / (x * x + y * y), scaled so that the squares stay in range. It is 0 at the origin and at infinity.
  static constexpr Value partial(const Derivation& d, int input) {
    const Value size = stop_gradient(maximum(abs(d.input[0]), abs(d.input[1])));
    const Value is_flat = logical_or(size <= 0, size > largest_finite(size.dtype()));
    const Value unit = where(is_flat, 1, size);
    const Value y = where(is_flat, 1, d.input[0]) / unit;
    const Value x = where(is_flat, 1, d.input[1]) / unit;
    return where(is_flat, 0, d.gradient * ((input == 0 ? x : -y) / (x * x + y * y) / unit));
  }
};

constexpr Value atan2(Value y, Value x) { return binary<Atan2>(y, x, floating_type); }

}  // namespace detail::ir

/// The sine of an angle in radians.
template <detail::Array X>
constexpr auto sin(X&& x) {
  return detail::apply<detail::Op<"sin", detail::ir::sin>>(std::forward<X>(x));
}

/// The cosine of an angle in radians.
template <detail::Array X>
constexpr auto cos(X&& x) {
  return detail::apply<detail::Op<"cos", detail::ir::cos>>(std::forward<X>(x));
}

/// The angle of the point (x, y), from -pi to pi.
template <detail::Array Y, detail::Array X>
constexpr auto atan2(Y&& y, X&& x) {
  return detail::apply<detail::Op<"atan2", detail::ir::atan2>>(std::forward<Y>(y), std::forward<X>(x));
}

}  // namespace statigrad
