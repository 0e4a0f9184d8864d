#pragma once

#include <numbers>

#include <statigrad/ops/trigonometric.hpp>

// For tanh, see activation.hpp.
namespace statigrad {
namespace detail::ir {

/// (exp(x) - exp(-x)) / 2, or with a sum, in forms that do not cancel near 0.
template <bool IsOdd>
struct Hyperbolic {
  static constexpr const char* name = IsOdd ? "sinh" : "cosh";

  static auto apply(auto math, auto x) {
    const auto half = math.constant(x, 0.5);
    const auto size = math.abs(x);
    // Far out exp(-x) adds nothing, and exp(x) is a square, because it overflows before its half does.
    const auto is_far = size > 40;
    const auto less_one = math.expm1(math.select(is_far, half * size, size));
    const auto power = less_one + 1;
    const auto share = math.divide(less_one, power);
    const auto near = IsOdd ? half * (less_one + share) : 1 + half * (less_one * share);
    const auto y = math.select(is_far, math.polynomial(power, 0, 0.5) * power, near);
    return IsOdd ? math.copysign(y, x) : y;
  }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * unary<Hyperbolic<!IsOdd>>(d.input[0]);
  }
};

/// log(1 + excess), where 1 + excess is near 2 * size. It does without that for a size that could overflow it.
auto log_of_about_twice(auto math, auto size, auto excess) {
  const auto is_far = size > math.constant(size, 1e17);
  return math.log1p(math.select(is_far, size, excess)) +
         math.select(is_far, math.constant(size, std::numbers::ln2), math.constant(size, 0));
}

struct Asinh {
  static constexpr const char* name = "asinh";

  static auto apply(auto math, auto x) {
    const auto size = math.abs(x);
    const auto excess = size + math.divide(x * x, 1 + math.sqrt(1 + x * x));
    return math.copysign(log_of_about_twice(math, size, excess), x);
  }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient / hypot(d.input[0], number(d.input[0], 1));
  }
};

struct Acosh {
  static constexpr const char* name = "acosh";

  static auto apply(auto math, auto x) {
    const auto root = math.sqrt(x - 1);
    return log_of_about_twice(math, x, root * (root + math.sqrt(x + 1)));
  }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * rsqrt(d.input[0] - 1) * rsqrt(d.input[0] + 1);
  }
};

struct Atanh {
  static constexpr const char* name = "atanh";

  static auto apply(auto math, auto x) {
    const auto size = math.abs(x);
    return math.copysign(math.constant(x, 0.5) * math.log1p(2 * math.divide(size, 1 - size)), x);
  }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient / ((1 - d.input[0]) * (1 + d.input[0]));
  }
};

}  // namespace detail::ir

/// The hyperbolic sine.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto sinh(const X&... x) {
  return detail::apply<detail::UnaryOp<"sinh", detail::ir::Hyperbolic<true>, X...>>(x...);
}

/// The hyperbolic cosine.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto cosh(const X&... x) {
  return detail::apply<detail::UnaryOp<"cosh", detail::ir::Hyperbolic<false>, X...>>(x...);
}

/// The inverse of `sinh`.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto asinh(const X&... x) {
  return detail::apply<detail::UnaryOp<"asinh", detail::ir::Asinh, X...>>(x...);
}

/// The inverse of `cosh`, from 0 up.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto acosh(const X&... x) {
  return detail::apply<detail::UnaryOp<"acosh", detail::ir::Acosh, X...>>(x...);
}

/// The inverse of `tanh`.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto atanh(const X&... x) {
  return detail::apply<detail::UnaryOp<"atanh", detail::ir::Atanh, X...>>(x...);
}

}  // namespace statigrad
