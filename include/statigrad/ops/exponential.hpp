#pragma once

#include <numbers>

#include <statigrad/ops/arithmetic.hpp>

namespace statigrad {
namespace detail::ir {

struct Exp {
  static constexpr const char* name = "exp";
  static auto apply(auto math, auto x) { return math.exp(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient * d.output; }
};

struct Log {
  static constexpr const char* name = "log";
  static auto apply(auto math, auto x) { return math.log(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient / d.input[0]; }
};

struct Log1p {
  static constexpr const char* name = "log1p";
  static auto apply(auto math, auto x) { return math.log1p(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient / (d.input[0] + 1); }
};

constexpr Value exp(Value x) { return unary<Exp>(x); }
constexpr Value log(Value x) { return unary<Log>(x); }
constexpr Value log1p(Value x) { return unary<Log1p>(x); }

struct Erf {
  static constexpr const char* name = "erf";
  static auto apply(auto math, auto x) { return math.erf(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * (2 * std::numbers::inv_sqrtpi * exp(-(d.input[0] * d.input[0])));
  }
};

constexpr Value erf(Value x) { return unary<Erf>(x); }

}  // namespace detail::ir

/// e to the power of each element.
template <detail::Array X>
constexpr auto exp(X&& x) {
  return detail::apply<detail::Op<"exp", detail::ir::exp>>(std::forward<X>(x));
}

/// The natural logarithm.
template <detail::Array X>
constexpr auto log(X&& x) {
  return detail::apply<detail::Op<"log", detail::ir::log>>(std::forward<X>(x));
}

/// log(1 + x), accurate near 0.
template <detail::Array X>
constexpr auto log1p(X&& x) {
  return detail::apply<detail::Op<"log1p", detail::ir::log1p>>(std::forward<X>(x));
}

/// The error function.
template <detail::Array X>
constexpr auto erf(X&& x) {
  return detail::apply<detail::Op<"erf", detail::ir::erf>>(std::forward<X>(x));
}

}  // namespace statigrad
