#pragma once

#include <statigrad/ops/overloading.hpp>
#include <statigrad/ops/piecewise.hpp>
#include <statigrad/ops/power.hpp>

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

struct Tan {
  static constexpr const char* name = "tan";
  static auto apply(auto math, auto x) { return math.tan(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient * (1 + d.output * d.output); }
};

struct Atan {
  static constexpr const char* name = "atan";
  static auto apply(auto math, auto x) { return math.atan2(x, math.constant(x, 1)); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient / (1 + d.input[0] * d.input[0]);
  }
};

/// The angle of a point on the unit circle. As a product, 1 - x * x keeps its digits near 1.
template <bool IsSine>
struct Arc {
  static constexpr const char* name = IsSine ? "asin" : "acos";

  static auto apply(auto math, auto x) {
    const auto other = math.sqrt((1 - x) * (1 + x));
    return IsSine ? math.atan2(x, other) : math.atan2(other, x);
  }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    const Value slope = d.gradient * rsqrt((1 - d.input[0]) * (1 + d.input[0]));
    return IsSine ? slope : -slope;
  }
};

/// Scaled by the longer side, so that the squares stay in range.
struct Hypot {
  static constexpr const char* name = "hypot";

  static auto apply(auto math, auto a, auto b) {
    const auto longer = Choice<true>::apply(math, math.abs(a), math.abs(b));
    const auto shorter = Choice<false>::apply(math, math.abs(a), math.abs(b));
    const auto ratio = math.select(shorter == longer, math.constant(a, 1), math.divide(shorter, longer));
    return longer * math.sqrt(1 + ratio * ratio);
  }
  static constexpr Value partial(const Derivation& d, int input) {
    const Value is_origin = d.output <= 0;
    return where(is_origin, 0, d.gradient * (d.input[input] / where(is_origin, 1, d.output)));
  }
};

constexpr Value hypot(Value a, Value b) { return binary<Hypot>(a, b, floating_type); }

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

/// The tangent of an angle in radians.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto tan(const X&... x) {
  return detail::apply<detail::UnaryOp<"tan", detail::ir::Tan, X...>>(x...);
}

/// The inverse of `sin`, from -pi / 2 to pi / 2.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto asin(const X&... x) {
  return detail::apply<detail::UnaryOp<"asin", detail::ir::Arc<true>, X...>>(x...);
}

/// The inverse of `cos`, from 0 to pi.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto acos(const X&... x) {
  return detail::apply<detail::UnaryOp<"acos", detail::ir::Arc<false>, X...>>(x...);
}

/// The inverse of `tan`, from -pi / 2 to pi / 2.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto atan(const X&... x) {
  return detail::apply<detail::UnaryOp<"atan", detail::ir::Atan, X...>>(x...);
}

/// `hypot(a, b)` is `sqrt(a * a + b * b)` without overflow. Its gradient at the origin is 0.
template <class... X>
  requires detail::OwnOperands<2, X...>
constexpr auto hypot(const X&... operands) {
  return detail::apply<detail::Op<"hypot", detail::ir::hypot>>(operands...);
}
STATIGRAD_DETAIL_TAKE_MIXED(hypot)

}  // namespace statigrad
