#pragma once

#include <statigrad/ops/linalg/decomposition.hpp>

// What the solvers of `a * x = b` share: the shapes that they accept, and their lowering.
namespace statigrad::detail {
namespace ir::linalg {

/// Whom an error about a singular matrix names.
enum class Caller : Index { solve, solve_triangular, inv, slogdet, cholesky, qr };

constexpr const char* name_of(Caller caller) {
  constexpr const char* names[] = {
      "solve", "solve_triangular", "inv", "the gradient of slogdet", "the gradient of cholesky", "the gradient of qr"};
  return names[static_cast<Index>(caller)];
}

/// Checks right-hand sides against the matrix `a`, and returns them as the columns of a matrix. With `is_left` false,
/// the system is `x * a = b`, and they are the rows of `b`.
constexpr Value right_hand_sides(Value a, Value b, bool is_vector, bool is_left = true) {
  Graph& graph = a.graph();
  if (graph.failure.happened || !require_same_floating(a, b) ||
      !graph.require(b.rank() > 0, "the right-hand side must be a vector or a matrix")) {
    return b;
  }
  const Value columns = is_vector ? as_column(b) : transposed_if(!is_left, b);
  graph.require_equal(a[-2], columns[-2],
                      is_left ? "the right-hand side must have as many rows as the matrix"
                              : "the right-hand side must have as many columns as the matrix");
  const Dims batch = broadcast_dims(graph, batch_of(a), batch_of(columns));
  if (graph.failure.happened) return b;
  return with_rank(relabel(columns, join(batch, {a[-2], columns[-1]})), batch.size + 2);
}

/// Undoes what `right_hand_sides` has done to the shape.
constexpr Value shaped_as_given(Value x, bool is_vector, bool is_left = true) {
  return is_vector ? reshape(x, part(x.dims(), 0, x.rank() - 1)) : transposed_if(!is_left, x);
}

constexpr Dims solution_dims(Value a, Value b) {
  return join(broadcast_dims(a.graph(), batch_of(a), batch_of(b)), {a[-1], b[-1]});
}

/// The solvers' inputs have one rank. They broadcast along batch axes of extent 1.
constexpr BatchStrides<Extent> batch_strides(const Node* matrices, const Place& place) {
  const Dims all = broadcast_strides(*matrices->dims, place.strides, matrices->dims->size);
  BatchStrides<Extent> strides{{0, 0, 0, 0, 0, 0}};
  for (int axis = 0; axis < all.size - 2; ++axis) strides.items[axis] = all[axis];
  return strides;
}

/// Whether each matrix is packed, wherever the batch puts it.
constexpr bool has_packed_matrices(const Node* matrices, const Place& place, const AxisOrder& order) {
  const int first = matrices->dims->size - 2;
  return is_packed(part(*matrices->dims, first), part(place.strides, first), order);
}

constexpr Place packed_matrices(Lowering& lowering, const Node* matrices) {
  const Place own = lowering.place(matrices);
  return has_packed_matrices(matrices, own, c_order(2)) ? own : lowering.packed(matrices);
}

/// How a system is stored: see SystemGeometry.
struct System {
  Factor form = Factor::lu;
  bool is_transposed = false;
  Caller caller = Caller::solve;

  constexpr bool operator==(const System&) const = default;
  [[nodiscard]] constexpr Numbers numbers() const { return {static_cast<Index>(form), Index{is_transposed}}; }
};

/// What the ops share that solve systems.
struct SystemKernel {
  static constexpr Form form = Form::kernel;
  using Attributes = System;

  /// A matrix that all examples share stays one matrix, and so does its gradient.
  static constexpr Value batch(const Batching& b) {
    Inputs inputs;
    for (int i = 0; i < b.node.inputs.size; ++i) inputs.push(with_rank(b.input[i], b.dims().size).node);
    Graph& graph = *b.node.graph;
    return graph.add(b.node.kind, b.node.dtype, graph.intern(b.dims()), inputs, b.node.attributes);
  }
};

/// The right-hand sides are input 1. `factors` are the matrices, and then any pivots, and lie at `places`.
template <class Op>
constexpr void lower_system(Lowering& lowering, const Node& node, const System& system, const Inputs& factors,
                            const Places& places) {
  const Node* b = node.inputs[1];
  const Place of_b = lowering.place(b);
  const Dims b_strides = broadcast_strides(*b->dims, of_b.strides, b->dims->size);
  const SystemGeometry<Extent> geometry{.batch = batch_geometry(*node.dims),
                                        .size = (*node.dims)[-2],
                                        .columns = (*node.dims)[-1],
                                        .form = static_cast<Index>(system.form),
                                        .is_transposed = Index{system.is_transposed},
                                        .caller = static_cast<Index>(system.caller),
                                        .factor = batch_strides(factors[0], places[0]),
                                        .pivots = batch_strides(factors[-1], places[-1]),
                                        .b = batch_strides(b, of_b),
                                        .b_row = b_strides[-2],
                                        .b_column = b_strides[-1]};
  Places operands{of_b};
  for (const Place& place : places) operands.push(place);
  lowering.emit<Op>(node.dtype, operands, {lowering.allocate(node, column_major(node.dims->size))},
                    flattened(geometry));
}

}  // namespace ir::linalg

/// PyTorch's rule: `b` holds vectors if it has one axis, or the shape of `a` without its last axis. Where only run-time
/// extents could tell, it holds matrices if its rows are spelled as those of `a`.
template <Array A, Array B>
constexpr bool holds_vectors() {
  constexpr auto rank = static_cast<std::size_t>(ShapeOf<B>::rank);
  if (rank < 2 || rank + 1 != ShapeOf<A>::rank) return rank == 1;
  const Axis* a = axes_of<ShapeOf<A>>.data();
  const Axis* b = axes_of<ShapeOf<B>>.data();
  bool is_same = true;
  for (std::size_t i = 0; i < rank; ++i) {
    if (a[i] == b[i]) continue;
    // Vectors of a wrong length must not pass for a matrix whose rows happen to be as many as the batch.
    if (i + 1 == rank && is_same && b[i - 1].is_named() && b[i - 1] != a[i]) return true;
    if ((a[i].is_static && b[i].is_static) || (a[i].is_named() && b[i].is_named())) return false;
    is_same = false;
  }
  return is_same || b[rank - 2] != a[rank - 1];
}

}  // namespace statigrad::detail
