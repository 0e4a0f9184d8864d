#pragma once

#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/overloading.hpp>
#include <statigrad/ops/permute.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/ops/strided.hpp>

// Diagonals and triangles of matrices. The main diagonal has the offset 0, and those above it positive ones.
namespace statigrad {
namespace detail::ir {

/// A diagonal of matrices whose rows have been joined into one axis.
struct FlatDiagonal {
  Dims flat;
  Dims diagonal;
  Striding striding;

  constexpr FlatDiagonal(Symbols& symbols, const Dims& matrices, Index offset)
      : flat(part(matrices, 0, matrices.size - 1)), diagonal(flat), striding(Striding::identity(flat.size)) {
    const Extent rows = matrices[-2];
    const Extent columns = matrices[-1];
    const Extent length =
        symbols.minimum(symbols.add(rows, offset < 0 ? offset : 0), symbols.add(columns, offset > 0 ? -offset : 0));
    flat[-1] = rows * columns;
    diagonal[-1] = offset == 0 ? length : symbols.maximum(length, 0);
    striding.step[-1] = symbols.add(columns, 1);
    if (diagonal[-1] != 0) striding.start[-1] = offset < 0 ? columns * -offset : Extent(offset);
  }
};

/// The two axes give way to a last one.
constexpr Value diagonal(Value x, Index offset = 0, int first = -2, int second = -1) {
  Graph& graph = x.graph();
  if (!graph.require(x.rank() >= 2, "the input must have at least two axes")) return x;
  first = checked_axis(x, first);
  second = checked_axis(x, second);
  if (!graph.require(first != second, "the two axes must differ")) return x;
  // In their own order, the axes can mostly be joined without a copy.
  if (first > second) return diagonal(x, -offset, second, first);
  Axes order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != first && axis != second) order.push(axis);
  }
  order.push(first);
  order.push(second);
  x = permute(x, order);
  const FlatDiagonal view(graph.symbols, x.dims(), offset);
  return strided(reshape(x, view.flat), view.diagonal, view.striding);
}

constexpr Value diag_embed(Value x, Index offset = 0) {
  Graph& graph = x.graph();
  if (!graph.require(x.rank() >= 1 && x.rank() < max_rank, "the input must have from 1 to 7 axes")) return x;
  const Extent side = graph.symbols.add(x[-1], offset < 0 ? -offset : offset);
  const Dims matrices = join(part(x.dims(), 0, x.rank() - 1), {side, side});
  const FlatDiagonal view(graph.symbols, matrices, offset);
  return reshape(embed(x, view.flat, view.striding), matrices);
}

constexpr Value diag(Value x, Index offset) {
  if (!x.graph().require(x.rank() == 1 || x.rank() == 2,
                         "the input must be a vector or a matrix; for a batch, see diagonal and diag_embed"))
    return x;
  return x.rank() == 1 ? diag_embed(x, offset) : diagonal(x, offset);
}

constexpr Value trace(Value x) {
  if (!x.graph().require(x.rank() == 2, "the input must be a matrix; for a batch, write einsum<\"...ii\">(x)"))
    return x;
  return reshape(sum(diagonal(x), only_axis(0)), {});
}

/// The offset of the diagonal on which each element of a matrix lies.
constexpr Value diagonal_offsets(Graph& graph, Extent rows, Extent columns) {
  return positions(graph, DType::int64, columns, 1, 2) - positions(graph, DType::int64, rows, 0, 2);
}

constexpr Value triangle(Value x, Value (*is_kept)(Value, Value), Index offset) {
  Graph& graph = x.graph();
  if (!graph.require(x.rank() >= 2, "the input must have at least two axes")) return x;
  const Value mask = is_kept(diagonal_offsets(graph, x[-2], x[-1]), constant(graph, DType::int64, offset));
  return where(mask, x, constant(graph, x.dtype(), 0));
}

constexpr Value tril(Value x, Index offset = 0) { return triangle(x, less_equal, offset); }
constexpr Value triu(Value x, Index offset = 0) { return triangle(x, greater_equal, offset); }

}  // namespace detail::ir

namespace outside_adl {

/// A diagonal of the matrices in two axes, which it replaces by a last one.
template <Index Offset = 0, int First = 0, int Second = 1, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto diagonal(const X&... x) {
  return detail::apply<detail::Op<"diagonal", detail::ir::diagonal, Offset, First, Second>>(x...);
}

/// Square matrices in place of the last axis, which lies on one of their diagonals, among zeros.
template <Index Offset = 0, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto diag_embed(const X&... x) {
  return detail::apply<detail::Op<"diag_embed", detail::ir::diag_embed, Offset>>(x...);
}

/// `diag_embed` of a vector, or `diagonal` of a matrix.
template <Index Offset = 0, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto diag(const X&... x) {
  return detail::apply<detail::Op<"diag", detail::ir::diag, Offset>>(x...);
}

/// The sum of a matrix's main diagonal.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto trace(const X&... x) {
  return detail::apply<detail::Op<"trace", detail::ir::trace>>(x...);
}

/// The matrices in the last two axes, with zeros above a diagonal.
template <Index Offset = 0, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto tril(const X&... x) {
  return detail::apply<detail::Op<"tril", detail::ir::tril, Offset>>(x...);
}

/// The same with zeros below it.
template <Index Offset = 0, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto triu(const X&... x) {
  return detail::apply<detail::Op<"triu", detail::ir::triu, Offset>>(x...);
}

}  // namespace outside_adl
}  // namespace statigrad
