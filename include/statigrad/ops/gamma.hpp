#pragma once

#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/overloading.hpp>

namespace statigrad {
namespace detail::ir {

/// Inputs: x, and which derivative of the digamma function is wanted.
struct Polygamma {
  static constexpr const char* name = "polygamma";
  static auto apply(auto math, auto x, auto order) { return math.polygamma(order, x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * binary<Polygamma>(d.input[0], d.input[1] + 1, floating_type);
  }
};

constexpr Value digamma(Value x) { return binary<Polygamma>(x, number(x, 0), floating_type); }

struct Lgamma {
  static constexpr const char* name = "lgamma";
  static auto apply(auto math, auto x) { return math.lgamma(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient * digamma(d.input[0]); }
};

}  // namespace detail::ir

/// The logarithm of the absolute value of the gamma function.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto lgamma(const X&... x) {
  return detail::apply<detail::UnaryOp<"lgamma", detail::ir::Lgamma, X...>>(x...);
}

namespace outside_adl {

/// The derivative of `lgamma`.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto digamma(const X&... x) {
  return detail::apply<detail::Op<"digamma", detail::ir::digamma>>(x...);
}

}  // namespace outside_adl
}  // namespace statigrad
