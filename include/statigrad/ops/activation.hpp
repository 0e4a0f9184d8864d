#pragma once

#include <numbers>
#include <string_view>
#include <type_traits>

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

/// The slope of tanh or of the sigmoid where that has the value y. As one cheap op it is never stored beside y.
template <bool OfTanh>
struct SlopeAtValue : Cheap {
  static constexpr const char* name = OfTanh ? "tanh_slope" : "sigmoid_slope";
  static auto apply(auto /*math*/, auto y) { return OfTanh ? 1 - y * y : y * (1 - y); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * (OfTanh ? d.input[0] * -2 : 1 - 2 * d.input[0]);
  }
};

struct Tanh {
  static constexpr const char* name = "tanh";
  static auto apply(auto math, auto x) { return math.tanh(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * unary<SlopeAtValue<true>>(d.output);
  }
};

struct Sigmoid {
  static constexpr const char* name = "sigmoid";
  static constexpr bool is_repeatable = true;
  static auto apply(auto math, auto x) { return math.sigmoid(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return d.gradient * unary<SlopeAtValue<false>>(d.output);
  }
};

constexpr Value relu(Value x) { return unary<Relu>(x); }
constexpr Value tanh(Value x) { return unary<Tanh>(x); }
constexpr Value sigmoid(Value x) { return unary<Sigmoid>(x); }

/// x times the normal distribution function, or a derivative of that. As one op it stores nothing but its input. The
/// derivatives share one exponential: the normal density, which is their second input.
template <int Order>
struct Gelu {
  static constexpr const char* name = Order == 0 ? "gelu" : Order == 1 ? "gelu_slope" : "gelu_curvature";
  static constexpr double scale = 1 / std::numbers::sqrt2;

  static auto distribution(auto math, auto x) {
    return math.polynomial(math.erf(x * math.constant(x, scale)), 0.5, 0.5);
  }
  static auto apply(auto math, auto x) { return x * distribution(math, x); }
  static auto apply(auto math, auto x, auto density) {
    if constexpr (Order == 1) {
      return distribution(math, x) + x * density;
    } else {
      return 2 * density - x * (x * density);
    }
  }
  static constexpr Value partial(const Derivation& d, int input) {
    if (input == 1) return {};
    const Value x = d.input[0];
    const Value density = Order > 0 ? d.input[1] : exp(x * x * -0.5) * (scale * std::numbers::inv_sqrtpi);
    if constexpr (Order < 2) {
      return d.gradient * pointwise<Gelu<Order + 1>>(x.dtype(), {x.node, density.node});
    } else {
      return d.gradient * (x * (-2 * density - d.output));
    }
  }
};

/// The same, with tanh(linear * x + cubic * x^3) for the error function. That is the second input of the slope. Far
/// from 0 the slope is 0 or 1, and the powers of x could overflow.
template <int Order>
struct GeluTanh {
  static constexpr const char* name = Order == 0 ? "gelu_tanh" : "gelu_tanh_slope";
  static constexpr double linear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double cubic = 0.044715 * linear;

  static auto apply(auto math, auto x) {
    return x * math.polynomial(math.tanh(x * math.polynomial(x * x, linear, cubic)), 0.5, 0.5);
  }
  static auto apply(auto math, auto x, auto t) {
    const auto bend = x * (1 - t) * math.polynomial(x * x, linear, 3 * cubic);
    return math.polynomial(t, 0.5, 0.5) * (1 + math.select(x * x > 256, math.constant(x, 0), bend));
  }
  static constexpr Value partial(const Derivation& d, int input) {
    if (input == 1) return {};
    const Value x = d.input[0];
    if constexpr (Order == 0) {
      return d.gradient *
             pointwise<GeluTanh<Order + 1>>(x.dtype(), {x.node, tanh(x * (linear + cubic * (x * x))).node});
    } else {
      const Value t = d.input[1];
      const Value near = where(x * x > 256, 0, x);
      const Value rate = linear + 3 * cubic * (near * near);
      return d.gradient * ((1 - t * t) * (2 * rate - linear - near * t * (rate * rate)));
    }
  }
};

/// x times its sigmoid, which is the second input, or a derivative of that. The rule for products would multiply the
/// gradient by x first, and could overflow where the slope is 0 or 1. As single ops, the first two derivatives keep a
/// loss on forces from storing their parts.
template <int Order>
struct Silu : Cheap {
  static constexpr const char* name = Order == 0 ? "silu" : Order == 1 ? "silu_slope" : "silu_curvature";

  static auto apply(auto /*math*/, auto x, auto share) {
    if constexpr (Order == 0) {
      return x * share;
    } else if constexpr (Order == 1) {
      return share * (1 + x * (1 - share));
    } else {
      return share * (1 - share) * (2 + x * (1 - 2 * share));
    }
  }
  static constexpr Value partial(const Derivation& d, int input) {
    const Value x = d.input[0];
    const Value share = d.input[1];
    if (input == 1) return {};
    if constexpr (Order < 2) {
      return d.gradient * pointwise<Silu<Order + 1>>(x.dtype(), {x.node, share.node});
    } else {
      const Value bell = share * (1 - share);
      return d.gradient * (bell * (3 * (1 - 2 * share) + x * (1 - 6 * bell)));
    }
  }
};

/// log(1 + exp(x)), which neither overflows nor has the kink at 0 that its parts have.
struct Softplus {
  static constexpr const char* name = "softplus";
  static auto apply(auto math, auto x) { return Relu::apply(math, x) + math.log1p(math.exp(-math.abs(x))); }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient * sigmoid(d.input[0]); }
};

template <class Unused = void>
constexpr Value silu(Value x) {
  return binary<Deferred<Silu<0>, Unused>>(x, sigmoid(x), floating_type);
}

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
  using Rule = std::conditional_t<by_tanh, detail::ir::GeluTanh<0>, detail::ir::Gelu<0>>;
  return detail::apply<detail::UnaryOp<"gelu", Rule>>(std::forward<X>(x));
}

/// x * sigmoid(x).
template <detail::Array X>
constexpr auto silu(X&& x) {
  return detail::apply<detail::Op<"silu", detail::ir::silu<detail::Deferred<void, X>>>>(std::forward<X>(x));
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
