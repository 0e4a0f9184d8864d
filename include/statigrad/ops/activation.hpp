#pragma once

#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/compare.hpp>

// These derivatives read the output, which the next layer keeps anyway, so the input need not be stored.
namespace statigrad {
namespace detail::ir {

struct Relu {
  static constexpr const char* name = "relu";
  static auto apply(auto x) { return x < 0 ? decltype(x){} : x; }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return where(d.output <= 0, 0, d.gradient); }
};

struct Tanh {
  static constexpr const char* name = "tanh";
  static auto apply(auto x) { return cpu::tanh(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient * (1 - d.output * d.output); }
};

struct Sigmoid {
  static constexpr const char* name = "sigmoid";
  static auto apply(auto x) { return 1 / (1 + cpu::exp(-x)); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * (d.output * (1 - d.output));
  }
};

constexpr Value relu(Value x) { return unary<Relu>(x); }
constexpr Value tanh(Value x) { return unary<Tanh>(x); }
constexpr Value sigmoid(Value x) { return unary<Sigmoid>(x); }

}  // namespace detail::ir

/// max(x, 0).
template <detail::Array X>
constexpr auto relu(X&& x) {
  return detail::apply<detail::Op<"relu", detail::ir::relu>>(std::forward<X>(x));
}

/// The hyperbolic tangent.
template <detail::Array X>
constexpr auto tanh(X&& x) {
  return detail::apply<detail::Op<"tanh", detail::ir::tanh>>(std::forward<X>(x));
}

/// 1 / (1 + exp(-x)).
template <detail::Array X>
constexpr auto sigmoid(X&& x) {
  return detail::apply<detail::Op<"sigmoid", detail::ir::sigmoid>>(std::forward<X>(x));
}

}  // namespace statigrad
