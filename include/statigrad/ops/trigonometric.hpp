#pragma once

#include <statigrad/ops/arithmetic.hpp>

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
  static constexpr Value partial(const Derivation& d, int input) {
    const Value y = d.input[0];
    const Value x = d.input[1];
    return d.gradient / (x * x + y * y) * (input == 0 ? x : -y);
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
