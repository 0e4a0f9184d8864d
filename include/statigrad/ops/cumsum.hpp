#pragma once

#include <statigrad/backend/cpu/running_sum.hpp>
#include <statigrad/backend/launch.hpp>
#include <statigrad/ops/pointwise.hpp>
#include <statigrad/ops/slice.hpp>

namespace statigrad {
namespace detail::ir {

/// Its attribute is the axis.
struct Cumsum {
  static constexpr const char* name = "cumsum";
  static constexpr Form form = Form::kernel;

  /// An element counts towards every later sum, so its gradient is summed from the other end.
  static constexpr Value derive(const Derivation& d, int /*input*/) {
    const Axes axis{static_cast<int>(d.node.attribute(0))};
    return flip(record<Cumsum>(d.gradient.dims(), {flip(d.gradient, axis).node}, d.node.attributes), axis);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Dims& dims = *node.dims;
    const int axis = static_cast<int>(node.attribute(0));
    const Places operands{lowering.packed(node.inputs[0])};
    lowering.emit<Cumsum>(node.dtype, operands, lowering.allocate(node),
                          {product(dims, 0, axis), dims[axis], product(dims, axis + 1)});
  }

  template <class T, Index... Known>
  static void run(const cpu::Launch& launch) {
    cpu::running_sum(launch.sizes[0], launch.sizes[1], launch.sizes[2], launch.operand<T>(0), launch.operand<T>(1));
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
