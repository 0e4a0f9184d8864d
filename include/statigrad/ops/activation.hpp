#pragma once

#include <numbers>
#include <string_view>

#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/exponential.hpp>
#include <statigrad/ops/piecewise.hpp>

namespace statigrad {
namespace detail::ir {

// These three derivatives read the output, which the next layer keeps anyway, so the input need not be stored.

struct Relu {
  static constexpr const char* name = "relu";
  static auto apply(auto math, auto x) { return math.select(x < 0, math.constant(x, 0), x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return where(d.output <= 0, 0, d.gradient); }
};

struct Tanh {
  static constexpr const char* name = "tanh";
  static auto apply(auto math, auto x) { return math.tanh(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient * (1 - d.output * d.output); }
};

struct Sigmoid {
  static constexpr const char* name = "sigmoid";
  static auto apply(auto math, auto x) { return math.sigmoid(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * (d.output * (1 - d.output));
  }
};

constexpr Value relu(Value x) { return unary<Relu>(x); }
constexpr Value tanh(Value x) { return unary<Tanh>(x); }
constexpr Value sigmoid(Value x) { return unary<Sigmoid>(x); }

/// x times the normal distribution function. As one op it stores nothing but its input for the derivative.
struct Gelu {
  static constexpr const char* name = "gelu";
  static constexpr double slope = 1 / std::numbers::sqrt2;

  static auto apply(auto math, auto x) { return x * math.polynomial(math.erf(x * math.constant(x, slope)), 0.5, 0.5); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    const Value x = d.input[0];
    const Value density = exp(x * x * -0.5) * (slope * std::numbers::inv_sqrtpi);
    return d.gradient * (0.5 + 0.5 * erf(x * slope) + x * density);
  }
};

/// The same, with tanh(linear * x + cubic * x^3) for the error function.
struct GeluTanh {
  static constexpr const char* name = "gelu_tanh";
  static constexpr double linear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double cubic = 0.044715 * linear;

  static auto apply(auto math, auto x) {
    return x * math.polynomial(math.tanh(x * math.polynomial(x * x, linear, cubic)), 0.5, 0.5);
  }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    const Value x = d.input[0];
    const Value t = tanh(x * (linear + cubic * (x * x)));
    // Far from 0 the slope is 0 or 1, and the powers of x could overflow.
    const Value bend = where(x * x > 256, 0, x * (1 - t) * (linear + 3 * cubic * (x * x)));
    return d.gradient * (0.5 * (1 + t) * (1 + bend));
  }
};

/// x times its sigmoid, which is the second input. The rule for products would multiply the gradient by x first, and
/// could overflow where the slope is 0 or 1.
struct Silu {
  static constexpr const char* name = "silu";
  static auto apply(auto /*math*/, auto x, auto share) { return x * share; }
  static constexpr Value partial(const Derivation& d, int input) {
    const Value share = d.input[1];
    return input == 0 ? d.gradient * (share * (1 + d.input[0] * (1 - share))) : Value{};
  }
};

/// log(1 + exp(x)), which neither overflows nor has the kink at 0 that its parts have.
struct Softplus {
  static constexpr const char* name = "softplus";
  static auto apply(auto math, auto x) { return Relu::apply(math, x) + math.log1p(math.exp(-math.abs(x))); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient * sigmoid(d.input[0]); }
};

constexpr Value gelu(Value x, bool by_tanh) { return by_tanh ? unary<GeluTanh>(x) : unary<Gelu>(x); }
constexpr Value silu(Value x) { return binary<Silu>(x, sigmoid(x), floating_type); }
constexpr Value leaky_relu(Value x, Value slope) { return where(x > 0, x, x * slope); }
constexpr Value elu(Value x, Value alpha) { return where(x > 0, x, unary<Expm1>(where(x > 0, 0, x)) * alpha); }

constexpr Value softplus(Value x, Value beta, Value threshold) {
  const Value scaled = x * beta;
  return where(greater(scaled, threshold), x, unary<Softplus>(scaled) / beta);
}

struct Hardsigmoid {
  static constexpr const char* name = "hardsigmoid";

  static auto apply(auto math, auto x) {
    const auto six = math.constant(x, 6);
    return math.divide(Clamp::apply(math, x + 3, math.constant(x, 0), six), six);
  }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return where(abs(d.input[0]) < 3, d.gradient / 6, 0);
  }
};

struct Hardswish {
  static constexpr const char* name = "hardswish";

  static auto apply(auto math, auto x) {
    return math.select(x < -3, math.constant(x, 0), x * Hardsigmoid::apply(math, x));
  }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    const Value x = d.input[0];
    return d.gradient * where(x <= -3, 0, where(x >= 3, 1, x / 3 + 0.5));
  }
};

constexpr Value prelu(Value x, Value weight) {
  constexpr const char* rule = "the weight must have one element, or one for each channel of an input [N, C, ...]";
  if (!x.graph().require(weight.rank() <= 1, rule) || weight.rank() == 0) return leaky_relu(x, weight);
  if (is_one(weight[0])) return leaky_relu(x, reshape(weight, {}));
  if (!x.graph().require(x.rank() >= 2, rule)) return x;
  Dims dims{x.graph().require_equal(weight[0], x[1], rule)};
  while (dims.size < x.rank() - 1) dims.push(1);
  return leaky_relu(x, reshape(weight, dims));
}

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

/// x times the normal distribution function. `gelu<"tanh">` is its usual approximation.
template <detail::Text Approximate = "none", detail::Array X>
constexpr auto gelu(X&& x) {
  constexpr bool by_tanh = std::string_view(Approximate.data()) == "tanh";
  static_assert(by_tanh || std::string_view(Approximate.data()) == "none", "gelu: the approximation is none or tanh");
  return detail::apply<detail::Op<"gelu", detail::ir::gelu, by_tanh>>(std::forward<X>(x));
}

/// x * sigmoid(x).
template <detail::Array X>
constexpr auto silu(X&& x) {
  return detail::apply<detail::Op<"silu", detail::ir::silu>>(std::forward<X>(x));
}

/// x above 0, and otherwise x * negative_slope.
template <detail::Array X, detail::Array S = double>
constexpr auto leaky_relu(X&& x, S&& negative_slope = 0.01) {
  return detail::apply<detail::Op<"leaky_relu", detail::ir::leaky_relu>>(std::forward<X>(x),
                                                                         std::forward<S>(negative_slope));
}

/// x above 0, and otherwise alpha * (exp(x) - 1).
template <detail::Array X, detail::Array A = double>
constexpr auto elu(X&& x, A&& alpha = 1.0) {
  return detail::apply<detail::Op<"elu", detail::ir::elu>>(std::forward<X>(x), std::forward<A>(alpha));
}

/// log(1 + exp(beta * x)) / beta, or x itself where beta * x is above the threshold.
template <detail::Array X, detail::Array B = double, detail::Array T = double>
constexpr auto softplus(X&& x, B&& beta = 1.0, T&& threshold = 20.0) {
  return detail::apply<detail::Op<"softplus", detail::ir::softplus>>(std::forward<X>(x), std::forward<B>(beta),
                                                                     std::forward<T>(threshold));
}

namespace outside_adl {

/// clamp(x / 6 + 1 / 2, 0, 1).
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto hardsigmoid(const X&... x) {
  return detail::apply<detail::UnaryOp<"hardsigmoid", detail::ir::Hardsigmoid, X...>>(x...);
}

/// x * hardsigmoid(x).
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto hardswish(const X&... x) {
  return detail::apply<detail::UnaryOp<"hardswish", detail::ir::Hardswish, X...>>(x...);
}

/// `prelu(x, weight)` is `leaky_relu` with one slope, or with one for each position along axis 1.
template <class... X>
  requires detail::OwnOperands<2, X...>
constexpr auto prelu(const X&... operands) {
  return detail::apply<detail::Op<"prelu", detail::ir::prelu>>(operands...);
}
STATIGRAD_DETAIL_TAKE_MIXED(prelu)

}  // namespace outside_adl
}  // namespace statigrad
