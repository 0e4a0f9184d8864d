#pragma once

#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/ops/slice.hpp>

// What the rules of linear algebra are written with. A matrix is the last two axes of a value.
namespace statigrad::detail::ir::linalg {

constexpr bool require_matrix(Value a) {
  return a.graph().require(is_floating(a.dtype()), "the matrix must be float or double") &&
         a.graph().require(a.rank() >= 2, "a matrix has at least two axes, [..., rows, columns]");
}

/// `a` with one extent for its rows and columns. The caller looks for a failure.
constexpr Value checked_square(Value a) {
  if (!require_matrix(a)) return a;
  const Extent size = a.graph().require_equal(a[-2], a[-1], "the matrix must be square");
  return a.graph().failure.happened ? a : relabel(a, join(batch_of(a), {size, size}));
}

constexpr Value transposed(Value x) { return transpose(x, -2, -1); }
constexpr Value transposed_if(bool condition, Value x) { return condition ? transposed(x) : x; }

/// One number for each matrix, ready to broadcast over it.
constexpr Value per_matrix(Value x) { return reshape(x, join(x.dims(), {1, 1})); }
constexpr Value as_row(Value vector) { return unsqueeze(vector, -2); }
constexpr Value as_column(Value vector) { return unsqueeze(vector, -1); }

/// `x` with leading axes of extent 1.
constexpr Value with_rank(Value x, int rank) {
  Dims ones;
  while (ones.size < rank - x.rank()) ones.push(1);
  return reshape(x, join(ones, x.dims()));
}

constexpr Value leading_rows(Value x, Extent count) { return narrow(x, x.rank() - 2, 0, count); }
constexpr Value leading_columns(Value x, Extent count) { return narrow(x, x.rank() - 1, 0, count); }

constexpr Value row_numbers(Value x) { return positions(x.graph(), DType::int32, x[-2], 0, 2); }
constexpr Value column_numbers(Value x) { return positions(x.graph(), DType::int32, x[-1], 1, 2); }
constexpr Value on_diagonal(Value x) { return equal(row_numbers(x), column_numbers(x)); }

/// The transpose takes the place of the upper triangle.
constexpr Value mirror_lower(Value x) { return where(less(row_numbers(x), column_numbers(x)), transposed(x), x); }

/// The sum of `left * right'` over the batch axes along which `dims` has been broadcast. Those axes join the inner
/// extent of one product, so a matrix that many systems share gets its gradient without a copy for each.
constexpr Value summed_product(Value left, Value right, const Dims& dims) {
  const int rank = left.rank();
  const auto is_summed = [&](int axis) { return rank - axis > dims.size || is_one(dims[axis - rank]); };
  Axes order;
  for (int axis = 0; axis < rank - 2; ++axis) {
    if (!is_summed(axis)) order.push(axis);
  }
  order.push(rank - 2);
  const int kept = order.size;
  for (int axis = 0; axis < rank - 2; ++axis) {
    if (is_summed(axis)) order.push(axis);
  }
  order.push(rank - 1);
  const auto fold = [&](Value x) {
    const Value moved = permute(x, order);
    return reshape(moved, join(part(moved.dims(), 0, kept), {product(moved.dims(), kept)}));
  };
  return reshape(matmul(fold(left), transposed(fold(right))), dims);
}

/// The sum of two terms of a gradient, either of which may be no Value.
constexpr Value plus(Value a, Value b) { return a && b ? a + b : a ? a : b; }

}  // namespace statigrad::detail::ir::linalg
