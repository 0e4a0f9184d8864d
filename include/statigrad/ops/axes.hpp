#pragma once

#include <statigrad/expr/expr.hpp>
#include <statigrad/plan/lowering.hpp>

// Axes as ops take them: a negative one counts from the last.
namespace statigrad::detail::ir {

using Axes = Small<int, max_rank>;

/// A bit for each axis.
using AxisSet = unsigned;

constexpr bool has_axis(AxisSet set, int axis) { return ((set >> static_cast<unsigned>(axis)) & 1U) != 0; }
constexpr AxisSet only_axis(int axis) { return 1U << static_cast<unsigned>(axis); }
constexpr AxisSet all_axes(int rank) { return only_axis(rank) - 1; }

/// The attributes of an op that works along one axis, which is not negative.
struct AlongAxis {
  int axis = 0;

  constexpr bool operator==(const AlongAxis&) const = default;
  [[nodiscard]] constexpr Numbers numbers() const { return {axis}; }
};

/// The same with a negative axis, which stays right whatever batch axes are put in front.
struct AlongAxisFromEnd {
  int axis = -1;

  constexpr bool operator==(const AlongAxisFromEnd&) const = default;
  [[nodiscard]] constexpr Numbers numbers() const { return {axis}; }
};

struct AlongAxes {
  AxisSet axes = 0;

  constexpr bool operator==(const AlongAxes&) const = default;
  [[nodiscard]] constexpr Numbers numbers() const { return {Index{axes}}; }
};

constexpr int checked_axis(Graph& graph, int axis, int rank) {
  return graph.require(is_axis(axis, rank), "the axis is out of range") ? wrap_axis(axis, rank) : 0;
}
constexpr int checked_axis(Value x, int axis) { return checked_axis(x.graph(), axis, x.rank()); }

/// No axes stand for all of them.
constexpr AxisSet axis_set(Value x, const Axes& axes) {
  AxisSet set = axes.size == 0 ? all_axes(x.rank()) : 0;
  for (const int axis : axes) {
    x.graph().require(!has_axis(set, checked_axis(x, axis)), "an axis is repeated");
    set |= only_axis(checked_axis(x, axis));
  }
  return set;
}

/// Makes errors quote a shape that is an option of the op, after its operands' shapes.
constexpr void quote_shape(Graph& graph, DType dtype, const Dims& dims) {
  if (graph.context.operands.size < max_inputs) graph.context.operands.push(constant(graph, dtype, 0, dims).node);
}

/// The extents of a shape that is an option of an op on `x`. Errors quote it.
constexpr Dims quoted_shape(Value x, ShapeSpec shape) {
  const Dims dims = resolve(x.graph(), shape);
  quote_shape(x.graph(), x.dtype(), dims);
  return dims;
}

constexpr Dims without(const Dims& dims, AxisSet set) {
  Dims result;
  for (int axis = 0; axis < dims.size; ++axis) {
    if (!has_axis(set, axis)) result.push(dims.items[axis]);
  }
  return result;
}

}  // namespace statigrad::detail::ir
