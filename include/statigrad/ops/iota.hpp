#pragma once

#include <statigrad/ops/axes.hpp>

// Arrays made of extents, which may be known only at run time.
namespace statigrad {
namespace detail::ir {

/// Consecutive integers from the first on.
struct Count {
  static constexpr const char* name = "count";
  static constexpr Form form = Form::kernel;

  struct Attributes {
    Extent first;

    constexpr bool operator==(const Attributes&) const = default;
    [[nodiscard]] constexpr Numbers numbers() const { return {first}; }
  };

  static constexpr Value of(Graph& graph, DType dtype, const Dims& dims, Extent first) {
    return graph.add(kind_of<Count>(), dtype, graph.intern(dims), {}, graph.keep(Attributes{first}));
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const CountGeometry<Extent> geometry{attributes_of<Count>(node).first, product(*node.dims)};
    lowering.emit<Count>(node.dtype, {}, {lowering.allocate(node)}, flattened(geometry));
  }
};

/// An extent as a value of rank 0.
constexpr Value value_of(Graph& graph, DType dtype, Extent extent) {
  if (extent.is_static()) return constant(graph, dtype, extent.factor);
  return Count::of(graph, dtype, {}, extent);
}

/// Each element's position along one axis of a shape of this rank, ready to broadcast.
constexpr Value positions(Graph& graph, DType dtype, Extent length, int axis, int rank) {
  Dims dims{length};
  while (dims.size < rank - axis) dims.push(1);
  return Count::of(graph, dtype, dims, 0);
}

constexpr Value size(Value x, int axis) { return value_of(x.graph(), DType::int64, x[checked_axis(x, axis)]); }

}  // namespace detail::ir

/// An extent of `x`, as an int64 of rank 0. Unlike `extent_of`, it also gives the value of a run-time extent.
template <int Axis, detail::Array X>
constexpr auto size(X&& x) {
  return detail::apply<detail::Op<"size", detail::ir::size, Axis>>(std::forward<X>(x));
}

}  // namespace statigrad
