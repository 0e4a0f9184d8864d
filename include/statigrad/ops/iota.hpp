#pragma once

#include <statigrad/backend/launch.hpp>
#include <statigrad/ops/axes.hpp>

// Arrays made of extents, which may be known only at run time.
namespace statigrad {
namespace detail::ir {

/// Consecutive integers from its attribute on.
struct Count {
  static constexpr const char* name = "count";
  static constexpr Form form = Form::kernel;

  static constexpr void lower(Lowering& lowering, const Node& node) {
    lowering.emit<Count>(node.dtype, {}, lowering.allocate(node), {node.attributes[0], product(*node.dims)});
  }

  template <class T, Index... Known>
  static void run(const cpu::Launch& launch) {
    for (Index i = 0; i < launch.sizes[1]; ++i) launch.operand<T>(0)[i] = static_cast<T>(launch.sizes[0] + i);
  }
};

/// An extent as a value of rank 0.
constexpr Value value_of(Graph& graph, DType dtype, Extent extent) {
  if (extent.is_static()) return constant(graph, dtype, extent.factor);
  return graph.add(kind_of<Count>(), dtype, graph.intern({}), {}, {extent});
}

/// Each element's position along one axis of a shape of this rank, ready to broadcast.
constexpr Value positions(Graph& graph, DType dtype, Extent length, int axis, int rank) {
  Dims dims{length};
  while (dims.size < rank - axis) dims.push(1);
  return graph.add(kind_of<Count>(), dtype, graph.intern(dims), {}, {0});
}

constexpr Value size(Value x, int axis) { return value_of(x.graph(), DType::int64, x[checked_axis(x, axis)]); }

}  // namespace detail::ir

/// An extent of `x`, as an int64 of rank 0. Unlike `extent_of`, it also gives the value of a run-time extent.
template <int Axis, detail::Array X>
constexpr auto size(X&& x) {
  return detail::apply<detail::Op<"size", detail::ir::size, Axis>>(std::forward<X>(x));
}

}  // namespace statigrad
