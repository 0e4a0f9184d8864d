#pragma once

#include <statigrad/ops/exponential.hpp>
#include <statigrad/ops/reduce.hpp>

namespace statigrad {
namespace detail::ir {

/// `x` less its maximum along the axes, so that `exp` cannot overflow. The shift cancels, and needs no gradient.
constexpr Value below_maximum(Value x, AxisSet axes) {
  x = as_floating(x);
  return x - reduce<Extreme<true>>(stop_gradient(x), axes);
}

/// The gradient of the logits, from the softmax and its gradient.
constexpr Value softmax_gradient(Value output, Value gradient, AxisSet axes) {
  return output * (gradient - sum(gradient * output, axes));
}

/// Inputs: the softmax, and its logits. This derivative is shorter than that of its parts, and stores only the output.
struct Softmax {
  static constexpr const char* name = "softmax";
  static constexpr Form form = Form::alias;
  using Attributes = AlongAxis;

  static constexpr Value derive(const Derivation& d, int input) {
    if (input == 0) return {};
    return softmax_gradient(d.output, d.gradient, only_axis(attributes_of<Softmax>(d.node).axis));
  }
};

constexpr Value softmax(Value x, int axis) {
  const AxisSet axes = only_axis(checked_axis(x, axis));
  const Value powers = exp(below_maximum(x, axes));
  const Value shares = powers * (1 / sum(powers, axes));
  return record<Softmax>(x.dims(), {shares.node, x.node}, {checked_axis(x, axis)});
}

constexpr Value log_softmax(Value x, int axis) {
  const AxisSet axes = only_axis(checked_axis(x, axis));
  const Value shifted = below_maximum(x, axes);
  return shifted - log(sum(exp(shifted), axes));
}

/// Keeps the reduced axes.
constexpr Value logsumexp(Value x, AxisSet axes) {
  x = as_floating(x);
  const Value largest = reduce<Extreme<true>>(stop_gradient(x), axes);
  // An infinity less itself would be NaN.
  const double most = largest_finite(x.dtype());
  const Value shift = clamp(largest, number(x, -most), number(x, most));
  return log(sum(exp(x - shift), axes)) + shift;
}

}  // namespace detail::ir

/// exp(x), scaled to sum to 1 along an axis.
template <int Axis = -1, detail::Array X>
constexpr auto softmax(X&& x) {
  return detail::apply<detail::Op<"softmax", detail::ir::softmax, Axis>>(std::forward<X>(x));
}

/// The logarithm of `softmax`, without its underflow.
template <int Axis = -1, detail::Array X>
constexpr auto log_softmax(X&& x) {
  return detail::apply<detail::Op<"log_softmax", detail::ir::log_softmax, Axis>>(std::forward<X>(x));
}

/// log(sum(exp(x))) over these axes, or over all, without overflow.
template <int... Axes, detail::Array X, bool Keep = false>
constexpr auto logsumexp(X&& x, std::bool_constant<Keep> /*keepdim*/ = {}) {
  return detail::apply<detail::ReductionOp<"logsumexp", detail::ir::logsumexp, Keep, Axes...>>(std::forward<X>(x));
}

}  // namespace statigrad
