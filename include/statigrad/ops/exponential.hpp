#pragma once

#include <numbers>

#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/overloading.hpp>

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

struct Expm1 {
  static constexpr const char* name = "expm1";
  static auto apply(auto math, auto x) { return math.expm1(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient * exp(d.input[0]); }
};

/// A multiple of the natural logarithm would not be whole at the powers of the base.
template <int Base>
struct LogToBase {
  static constexpr const char* name = Base == 2 ? "log2" : "log10";
  static auto apply(auto math, auto x) { return Base == 2 ? math.log2(x) : math.log10(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * (Base == 2 ? std::numbers::log2e : std::numbers::log10e) / d.input[0];
  }
};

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

/// exp(x) - 1, accurate near 0.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto expm1(const X&... x) {
  return detail::apply<detail::UnaryOp<"expm1", detail::ir::Expm1, X...>>(x...);
}

/// The logarithm to the base 2.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto log2(const X&... x) {
  return detail::apply<detail::UnaryOp<"log2", detail::ir::LogToBase<2>, X...>>(x...);
}

/// The logarithm to the base 10.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto log10(const X&... x) {
  return detail::apply<detail::UnaryOp<"log10", detail::ir::LogToBase<10>, X...>>(x...);
}

/// The error function.
template <detail::Array X>
constexpr auto erf(X&& x) {
  return detail::apply<detail::Op<"erf", detail::ir::erf>>(std::forward<X>(x));
}

}  // namespace statigrad
