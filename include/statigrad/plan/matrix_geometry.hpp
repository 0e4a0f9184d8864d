#pragma once

#include <statigrad/support/index.hpp>

// The geometries of the kernels of linear algebra. See geometry.hpp.
namespace statigrad::detail::ir {

inline constexpr int max_batch_rank = max_rank - 2;

template <class N>
struct BatchStrides {
  N items[max_batch_rank];
};

/// The axes in front of a matrix's own. They stay apart, so that an error can name a place in them.
template <class N>
struct BatchGeometry {
  N rank;
  N extents[max_batch_rank];  ///< 1 beyond the rank.

  [[nodiscard]] constexpr N count() const {
    N matrices = 1;
    for (const N extent : extents) matrices = matrices * extent;
    return matrices;
  }

  /// Where a matrix starts, given its number in C order.
  [[nodiscard, gnu::always_inline]] constexpr N offset(N matrix, const BatchStrides<N>& strides) const {
    N sum = 0;
    for (N axis = rank - 1; axis > 0; matrix /= extents[axis--]) sum += matrix % extents[axis] * strides.items[axis];
    return sum + matrix * strides.items[0];
  }
};

/// A packed batch of matrices.
template <class N>
struct MatrixGeometry {
  BatchGeometry<N> batch;
  N rows, columns;
  N is_full;  ///< Whether orthogonal factors are completed to square ones.
};

/// What the matrix of a linear system holds.
enum class Factor : Index { lu, lower, upper, unit_lower, unit_upper };

/// Systems of `size` equations with `columns` right-hand sides each. Each factor is a packed matrix, and the solutions
/// lie one after another.
template <class N>
struct SystemGeometry {
  BatchGeometry<N> batch;
  N size, columns;
  N form;           ///< A Factor: what the matrix holds as it lies, row by row.
  N is_transposed;  ///< Whether the system has the transpose of that matrix.
  N caller;         ///< For errors.
  BatchStrides<N> factor, pivots, b;
  N b_row, b_column;
};

}  // namespace statigrad::detail::ir
