#pragma once

#include <statigrad/ops/overloading.hpp>
#include <statigrad/ops/piecewise.hpp>

// Functions that are constant between their steps, and so give no gradient. Integers stay as they are.
namespace statigrad {
namespace detail::ir {

struct Flat {
  static constexpr Value partial(const Derivation& /*d*/, int /*input*/) { return {}; }
};

struct Floor : Flat {
  static constexpr const char* name = "floor";
  static auto apply(auto math, auto x) { return math.floor(x); }
};

struct Ceil : Flat {
  static constexpr const char* name = "ceil";
  static auto apply(auto math, auto x) { return -math.floor(-x); }
};

struct Trunc : Flat {
  static constexpr const char* name = "trunc";
  static auto apply(auto math, auto x) { return math.copysign(math.floor(math.abs(x)), x); }
};

struct Round : Flat {
  static constexpr const char* name = "round";
  static auto apply(auto math, auto x) { return math.round(x); }
};

template <class Rule>
constexpr Value to_whole(Value x) {
  return is_floating(x.dtype()) ? unary<Rule>(x) : x;
}

constexpr Value floor(Value x) { return to_whole<Floor>(x); }
constexpr Value round(Value x) { return to_whole<Round>(x); }

constexpr Value sign(Value x) {
  const auto whole = [x](int number) { return constant(x.graph(), x.dtype(), number); };
  return where(x > 0, whole(1), where(x < 0, whole(-1), whole(0)));
}

}  // namespace detail::ir

/// The largest whole number that is not above each element.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto floor(const X&... x) {
  return detail::apply<detail::Op<"floor", detail::ir::floor>>(x...);
}

/// The least whole number that is not below each element.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto ceil(const X&... x) {
  return detail::apply<detail::Op<"ceil", detail::ir::to_whole<detail::Deferred<detail::ir::Ceil, X...>>>>(x...);
}

/// The whole part, which lies towards 0.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto trunc(const X&... x) {
  return detail::apply<detail::Op<"trunc", detail::ir::to_whole<detail::Deferred<detail::ir::Trunc, X...>>>>(x...);
}

/// The nearest whole number. Unlike `std::round`, it takes a half to the even one.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto round(const X&... x) {
  return detail::apply<detail::Op<"round", detail::ir::round>>(x...);
}

namespace outside_adl {

/// 1, -1, or for 0 and NaN, 0.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto sign(const X&... x) {
  return detail::apply<detail::Op<"sign", detail::ir::sign>>(x...);
}

}  // namespace outside_adl
}  // namespace statigrad
