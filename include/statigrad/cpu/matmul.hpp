// Batched matrix multiplication of strided operands.
#pragma once

#include <statigrad/cpu/kernel.hpp>
#include <statigrad/cpu/matvec.hpp>
#include <statigrad/cpu/product.hpp>
#include <statigrad/cpu/scratch.hpp>
#include <statigrad/cpu/threads.hpp>

namespace statigrad::detail::cpu {

/// `a` is `[outer, inner, m, k]` and `b` is `[outer, inner, k, n]`, with these strides in elements, which may be zero
/// or negative. The result is packed `[outer, inner, m, n]`.
struct MatmulShape {
  Index outer, inner, m, n, k;
  Index a_outer, a_inner, a_row, a_column;
  Index b_outer, b_inner, b_row, b_column;

  [[nodiscard]] constexpr Index matrices() const { return outer * inner; }
  [[nodiscard]] constexpr Index a_offset(Index matrix) const {
    return matrix / inner * a_outer + matrix % inner * a_inner;
  }
  [[nodiscard]] constexpr Index b_offset(Index matrix) const {
    return matrix / inner * b_outer + matrix % inner * b_inner;
  }
};

/// The most rows that go into one product: with a panel's depth, they fit the second-level cache.
inline constexpr Index most_block_rows = 192;

/// Whether a block of `a` should be copied before use. Contiguous runs that start a multiple of a large power of two
/// apart compete for a few of the cache's sets, which every panel would pay for again.
template <class T>
bool crowds_cache(const MatmulShape& shape) {
  constexpr Index size = sizeof(T);
  const bool much_reused = shape.n >= 96 && shape.m >= 96 && shape.k >= 96;
  return much_reused &&
         (shape.a_row == 1 ? shape.a_column * size % 2048 == 0 : shape.a_column == 1 && shape.a_row * size % 4096 == 0);
}

/// The distance between runs in such a copy: an odd number of cache lines.
template <class T>
inline constexpr Index copy_pitch =
    (divide_up(greater(most_panel_depth, most_block_rows), line_elements<T>) | 1) * line_elements<T>;

/// Computes the product from copies of `a`, one panel deep each.
template <class T>
[[gnu::noinline]] void multiply_from_copy(const MatmulShape& shape, const Product<T>& product, T* copy) {
  const bool by_rows = shape.a_row != 1;
  const Index stride = by_rows ? shape.a_row : shape.a_column;
  Index rows[most_block_rows];
  Index depths[most_panel_depth];
  fill_offsets(rows, product.rows, 0, by_rows ? copy_pitch<T> : 1);
  fill_offsets(depths, most_panel_depth, 0, by_rows ? 1 : copy_pitch<T>);
  Product<T> part = product;
  part.a = copy;
  part.a_rows = rows;
  part.a_depths = depths;
  for (Index k = 0; k < product.depth; k += part.depth) {
    part.depth = even_block(product.depth - k, most_panel_depth);
    part.b = product.b + k * product.b_row;
    part.accumulate = k > 0;
    const Index run_length = by_rows ? part.depth : part.rows;
    for (Index run = 0; run < (by_rows ? part.rows : part.depth); ++run) {
      copy_elements(product.a + k * shape.a_column + run * stride, run_length, copy + run * copy_pitch<T>);
    }
    multiply<T, Pairing::broadcast>(part);
  }
}

/// The general case, in register tiles.
template <class T>
[[gnu::noinline]] void multiply_matrices(const MatmulShape& shape, const T* a, const T* b, T* c, Finish finish) {
  constexpr Index ample_rows = 48;
  const Index block_rows = lesser(shape.m, most_block_rows);
  const Scratch<Index> tables(2 * block_rows + shape.k);
  Index* const a_rows = tables.data();
  Index* const c_rows = a_rows + block_rows;
  Index* const a_depths = c_rows + block_rows;
  fill_offsets(a_rows, block_rows, 0, shape.m > 1 ? shape.a_row : 0);
  fill_offsets(c_rows, block_rows, 0, shape.n);
  fill_offsets(a_depths, shape.k, 0, shape.k > 1 ? shape.a_column : 0);

  const Index all_rows = shape.matrices() * shape.m;
  const Shares shares(threads_for(2 * all_rows * shape.n * shape.k), all_rows, ample_rows, shape.n);
  const Index copy_size = crowds_cache<T>(shape) ? copy_pitch<T> * copy_pitch<T> : 0;
  const Scratch<T> copies(shares.count() * copy_size);
  parallel_for(shares.count(), shares.count(), [&](Index, Index, int share) {
    const Interval rows = shares.rows(share);
    const Interval columns = shares.columns(share);
    for (Index row = rows.begin; row < rows.end;) {
      const Index matrix = row / shape.m;
      const Index first = row % shape.m;
      const Index height = even_block(lesser(shape.m - first, rows.end - row), most_block_rows);
      const Product<T> product{.rows = height,
                               .columns = columns.size(),
                               .depth = shape.k,
                               .a = a + shape.a_offset(matrix) + first * shape.a_row,
                               .a_rows = a_rows,
                               .a_depths = a_depths,
                               .b = b + shape.b_offset(matrix) + columns.begin * shape.b_column,
                               .b_row = shape.k > 1 ? shape.b_row : 0,
                               .b_column = shape.n > 1 ? shape.b_column : 1,
                               .c = c + row * shape.n + columns.begin,
                               .c_rows = c_rows,
                               .accumulate = false};
      if (copy_size > 0) {
        multiply_from_copy(shape, product, copies.data() + share * copy_size);
      } else {
        multiply<T, Pairing::broadcast>(product);
      }
      if (!shares.splits_columns()) {
        finish(row * shape.n, (row + height) * shape.n);
      }
      row += height;
    }
  });
  if (shares.splits_columns()) {
    finish(0, all_rows * shape.n);
  }
}

/// The same product with `a` and `b` transposed and swapped. Its result has the same layout if `n` is 1.
constexpr MatmulShape transposed(const MatmulShape& s) {
  return {s.outer,    s.inner, s.n,       s.m,       s.k,        s.b_outer, s.b_inner,
          s.b_column, s.b_row, s.a_outer, s.a_inner, s.a_column, s.a_row};
}

/// Multiplies a row of `a` by `count` columns of `b`.
template <class T>
using RowKernel = void (*)(const MatmulShape& shape, const T* a, const T* b, Index count, T* c);

template <class T, Index KnownDepth>
void row_by_dots(const MatmulShape& shape, const T* a, const T* b, Index count, T* c) {
  dot_rows<T, KnownDepth>(b, shape.b_column, count, shape.k, a, c);
}

template <class T>
void row_by_combination(const MatmulShape& shape, const T* a, const T* b, Index count, T* c) {
  combine_rows(b, shape.b_row, count, shape.k, a, shape.a_column, c);
}

/// A product with one row, such as a layer's at batch 1, cannot repay packing. This picks the kernel that reads its `b`
/// in place, if there is one.
template <class T, Index KnownDepth, Index KnownAColumn, Index KnownBRow, Index KnownBColumn>
[[gnu::always_inline]] inline RowKernel<T> row_kernel(const MatmulShape& shape) {
  if constexpr (may_be(KnownAColumn, 1) && may_be(KnownBRow, 1)) {
    if (shape.a_column == 1 && shape.b_row == 1) {
      return row_by_dots<T, KnownDepth>;
    }
  }
  if constexpr (may_be(KnownBColumn, 1)) {
    if (shape.b_column == 1) {
      return row_by_combination<T>;
    }
  }
  return nullptr;
}

/// Runs `kernel` on a batch of products that have one row each.
template <class T>
[[gnu::noinline]] void multiply_single_rows(const MatmulShape& shape, const T* a, const T* b, T* c,
                                            RowKernel<T> kernel) {
  constexpr Index work_per_element = 8;  // Memory sets the pace, not arithmetic.
  const Index outputs = shape.matrices() * shape.n;
  const int threads = threads_for(work_per_element * outputs * shape.k);
  if (threads == 1 && outputs == shape.n) {
    kernel(shape, a, b, shape.n, c);
    return;
  }
  parallel_for(outputs, threads, [&](Index begin, Index end, int) {
    while (begin < end) {
      const Index matrix = begin / shape.n;
      const Index column = begin % shape.n;
      const Index count = lesser(shape.n - column, end - begin);
      kernel(shape, a + shape.a_offset(matrix), b + shape.b_offset(matrix) + column * shape.b_column, count, c + begin);
      begin += count;
    }
  });
}

/// `c = a * b`. The fields of `Known` that are not `unknown` repeat those of `shape`, and rule out kernels that then
/// need not be compiled.
template <class T, MatmulShape Known>
void matmul(const MatmulShape& shape, const T* a, const T* b, T* c, Finish finish = {}) {
  const Index outputs = shape.matrices() * shape.m * shape.n;
  if (outputs == 0) {
    return;
  }
  if (known_or<Known.k>(shape.k) == 0) {
    clear(c, outputs);
    finish(0, outputs);
    return;
  }
  if constexpr (may_be(Known.m, 1)) {
    const RowKernel<T> kernel = row_kernel<T, Known.k, Known.a_column, Known.b_row, Known.b_column>(shape);
    if (known_or<Known.m>(shape.m) == 1 && kernel != nullptr) {
      multiply_single_rows(shape, a, b, c, kernel);
      finish(0, outputs);
      return;
    }
  }
  if constexpr (may_be(Known.n, 1)) {
    const MatmulShape swapped = transposed(shape);
    const RowKernel<T> kernel = row_kernel<T, Known.k, Known.b_row, Known.a_column, Known.a_row>(swapped);
    if (known_or<Known.n>(shape.n) == 1 && kernel != nullptr) {
      multiply_single_rows(swapped, b, a, c, kernel);
      finish(0, outputs);
      return;
    }
  }
  multiply_matrices(shape, a, b, c, finish);
}

}  // namespace statigrad::detail::cpu
