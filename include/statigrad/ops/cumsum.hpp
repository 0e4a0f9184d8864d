#pragma once

#include <statigrad/ops/pointwise.hpp>
#include <statigrad/ops/slice.hpp>

namespace statigrad {
namespace detail::ir {

struct Cumsum {
  static constexpr const char* name = "cumsum";
  static constexpr Form form = Form::kernel;
  using Attributes = AlongAxis;

  /// An element counts towards every later sum, so its gradient is summed from the other end.
  static constexpr Value derive(const Derivation& d, int /*input*/) {
    const int axis = attributes_of<Cumsum>(d.node).axis;
    return flip(record<Cumsum>(d.gradient.dims(), {flip(d.gradient, {axis}).node}, {axis}), {axis});
  }

  static constexpr Value batch(const Batching& b) {
    return record<Cumsum>(b.dims(), {b.input[0].node}, {attributes_of<Cumsum>(b.node).axis + 1});
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Dims& dims = *node.dims;
    const int axis = attributes_of<Cumsum>(node).axis;
    const Places operands{lowering.packed(node.inputs[0])};
    const AxisGeometry<Extent> geometry{product(dims, 0, axis), dims[axis], product(dims, axis + 1)};
    lowering.emit<Cumsum>(node.dtype, operands, {lowering.allocate(node)}, flattened(geometry));
  }
};

constexpr Value cumsum(Value x, int axis) {
  if (!is_floating(x.dtype())) x = cast(x, DType::int64);
  return record<Cumsum>(x.dims(), {x.node}, {checked_axis(x, axis)});
}

}  // namespace detail::ir

/// The sum of each element and those before it along an axis. Integers and bools sum to int64.
template <int Axis, detail::Array X>
constexpr auto cumsum(X&& x) {
  return detail::apply<detail::Op<"cumsum", detail::ir::cumsum, Axis>>(std::forward<X>(x));
}

}  // namespace statigrad
