#pragma once

#include <statigrad/ops/arithmetic.hpp>

namespace statigrad {
namespace detail::ir {

struct Exp {
  static constexpr const char* name = "exp";
  static auto apply(auto x) { return cpu::exp(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient * d.output; }
};

struct Log {
  static constexpr const char* name = "log";
  static auto apply(auto x) { return cpu::log(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient / d.input[0]; }
};

constexpr Value exp(Value x) { return unary<Exp>(x); }
constexpr Value log(Value x) { return unary<Log>(x); }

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

}  // namespace statigrad
