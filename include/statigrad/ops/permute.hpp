#pragma once

#include <statigrad/ops/axes.hpp>

namespace statigrad {
namespace detail::ir {

constexpr Value permute(Value x, const Axes& axes);

struct Permute {
  static constexpr const char* name = "permute";
  static constexpr Form form = Form::view;

  struct Attributes {
    Axes order;  ///< For each axis, the input's axis that it was.

    constexpr bool operator==(const Attributes&) const = default;
    [[nodiscard]] constexpr Numbers numbers() const { return numbers_in(order); }
  };

  static constexpr const Axes& order_of(const Node& node) { return attributes_of<Permute>(node).order; }

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    Axes inverse = c_order(d.gradient.rank());
    for (int axis = 0; axis < inverse.size; ++axis) inverse[order_of(d.node)[axis]] = axis;
    return permute(d.gradient, inverse);
  }

  static constexpr Value batch(const Batching& b) {
    Axes order{0};
    for (const int axis : order_of(b.node)) order.push(axis + 1);
    return permute(b.input[0], order);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Place source = lowering.place(node.inputs[0]);
    Place place = source;
    for (int axis = 0; axis < node.dims->size; ++axis)
      place.strides.items[axis] = source.strides.items[order_of(node).items[axis]];
    lowering.set_place(node, place);
  }
};

constexpr Value permute(Value x, const Axes& axes) {
  if (!x.graph().require(axes.size == x.rank(), "the order must name every axis once")) return x;
  if (axis_set(x, axes) != all_axes(x.rank())) return x;
  const bool follows_permute = is<Permute>(x.node);
  const Value source = follows_permute ? Value{x.node->inputs[0]} : x;
  Dims dims;
  Axes order;
  bool moves = false;
  for (int i = 0; i < axes.size; ++i) {
    const int axis = checked_axis(x, axes.items[i]);
    dims.push(x[axis]);
    order.push(follows_permute ? Permute::order_of(*x.node).items[axis] : axis);
    moves = moves || order.items[i] != i;
  }
  if (!moves) return source;
  return is_constant(x) ? recast(x, x.dtype(), dims) : record<Permute>(dims, {source.node}, {order});
}

constexpr Value transpose(Value x, int first, int second) {
  Axes axes = c_order(x.rank());
  first = checked_axis(x, first);
  second = checked_axis(x, second);
  axes[first] = second;
  axes[second] = first;
  return permute(x, axes);
}

}  // namespace detail::ir

/// Axis i of the result is the i-th of `Axes`.
template <int... Axes, detail::Array X>
constexpr auto permute(X&& x) {
  return detail::apply<detail::Op<"permute", detail::ir::permute, detail::Ints<Axes...>{}>>(std::forward<X>(x));
}

/// Swaps two axes, by default the last two.
template <int First = -2, int Second = -1, detail::Array X>
constexpr auto transpose(X&& x) {
  return detail::apply<detail::Op<"transpose", detail::ir::transpose, First, Second>>(std::forward<X>(x));
}

}  // namespace statigrad
