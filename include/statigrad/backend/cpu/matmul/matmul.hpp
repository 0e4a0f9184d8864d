// Batched matrix multiplication of strided operands.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/matmul/dot_products.hpp>
#include <statigrad/backend/cpu/matmul/large_product.hpp>
#include <statigrad/backend/cpu/matmul/matvec.hpp>
#include <statigrad/backend/cpu/matmul/narrow_product.hpp>
#include <statigrad/backend/cpu/matmul/panels.hpp>
#include <statigrad/backend/cpu/matmul/product.hpp>
#include <statigrad/backend/cpu/matmul/small_product.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/geometry.hpp>

#define STATIGRAD_KERNELS "matmul/matmul.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Threads' shares of the rows of all matrices, and of their columns.
inline Shares share_out(const MatmulShape& shape, Finish finish) {
  // Each thread reads all of the operand that is not split, so the larger one should be. But split columns put off the
  // epilogue until the result has left the cache, which matters if that outweighs `b`.
  constexpr Index fewest_rows = 48;
  const Index rows = shape.matrices() * shape.m;
  const bool wants_whole_rows = finish.function != nullptr && shape.k < rows;
  return {threads_for(2 * rows * shape.n * shape.k), rows,
          wants_whole_rows ? fewest_rows : greater(fewest_rows, shape.n / 2), shape.n};
}

/// A thread's part of one matrix: `a * b` goes to the result from offset `first` on.
template <class T>
struct MatmulPart {
  MatrixView<T> a, b;
  const T* next_b;  ///< Where `b` starts in the thread's next part, if it has one with another `b`.
  Index first;
  Finish finish;
  int share;
};

/// Calls `compute` on each thread for each of its parts.
template <class T, class Compute>
void for_each_part(const MatmulShape& shape, const Shares& shares, const T* a, const T* b, Finish finish,
                   const Compute& compute) {
  parallel_for(shares.count(), shares.count(), [&](Index, Index, int share) __attribute__((noinline)) {
    const Interval rows = shares.rows(share);
    const Interval columns = shares.columns(share);
    for (Index row = rows.begin; row < rows.end;) {
      const Index matrix = row / shape.m;
      const Index top = row % shape.m;
      const Index height = lesser(shape.m - top, rows.end - row);
      const T* const own_b = b + shape.b_offset(matrix) + columns.begin * shape.b_column;
      const Index step = row + height < rows.end ? shape.b_offset(matrix + 1) - shape.b_offset(matrix) : 0;
      compute(MatmulPart<T>{
          .a = {a + shape.a_offset(matrix) + top * shape.a_row, height, shape.k, shape.a_row, shape.a_column},
          .b = {own_b, shape.k, columns.size(), shape.b_row, shape.b_column},
          .next_b = step != 0 ? own_b + step : nullptr,
          .first = row * shape.n + columns.begin,
          .finish = shares.splits_columns() ? Finish{} : finish,
          .share = share});
      row += height;
    }
  });
  shares.finish_split_rows(finish, {0, shape.matrices() * shape.m * shape.n}, shape.n);
}

/// The general case, in register tiles.
template <class T>
[[gnu::noinline]] void multiply_matrices(const MatmulShape& shape, const T* a, const T* b, T* c, Finish finish) {
  constexpr Index most_block_rows = 192;  // With a panel's depth, they fit the second-level cache.
  constexpr Index fewest_rows_that_look_ahead = 32;
  const Index block_rows = lesser(shape.m, most_block_rows);
  const Scratch<Index> tables(2 * block_rows + shape.k);
  Index* const a_rows = tables.data();
  Index* const c_rows = a_rows + block_rows;
  Index* const a_depths = c_rows + block_rows;
  fill_offsets(a_rows, block_rows, 0, shape.m > 1 ? shape.a_row : 0);
  fill_offsets(c_rows, block_rows, 0, shape.n);
  fill_offsets(a_depths, shape.k, 0, shape.k > 1 ? shape.a_column : 0);

  for_each_part(shape, share_out(shape, finish), a, b, finish, [&](const MatmulPart<T>& part) {
    MatrixView<T> next = part.b;
    next.data = part.next_b;
    const bool looks_ahead = next.data != nullptr && part.a.rows >= fewest_rows_that_look_ahead;
    Lookahead<T> lookahead = looks_ahead ? next.look_ahead(tiles_in<T>(part.a.rows, part.b.columns)) : Lookahead<T>();
    for (Index row = 0; row < part.a.rows;) {
      const Index height = even_block(part.a.rows - row, most_block_rows);
      const Index first = part.first + row * shape.n;
      multiply<T, Pairing::broadcast>({.rows = height,
                                       .columns = part.b.columns,
                                       .depth = shape.k,
                                       .a = part.a.data + row * shape.a_row,
                                       .a_rows = a_rows,
                                       .a_depths = a_depths,
                                       .b = part.b.data,
                                       .b_row = shape.k > 1 ? shape.b_row : 0,
                                       .b_column = shape.n > 1 ? shape.b_column : 1,
                                       .c = c + first,
                                       .c_rows = c_rows,
                                       .accumulate = false,
                                       .lookahead = looks_ahead ? &lookahead : nullptr});
      part.finish(first, first + height * shape.n);
      row += height;
    }
  });
}

template <class T>
[[gnu::noinline]] void multiply_large_matrices(const MatmulShape& shape, const T* a, const T* b, T* c, Finish finish) {
  constexpr Index room_size = LargeProduct<T>::room_size();
  const Shares shares = share_out(shape, finish);
  const Scratch<T> rooms(shares.count() * room_size);
  for_each_part(shape, shares, a, b, finish, [&](const MatmulPart<T>& part) {
    LargeProduct<T>(rooms.data() + part.share * room_size, shape.n).compute(part.a, part.b, c, part.first, part.finish);
  });
}

template <class T>
[[gnu::noinline]] void multiply_by_dots(const MatmulShape& shape, const T* a, const T* b, T* c, Finish finish) {
  const Shares shares = share_out(shape, finish);
  const Index room_size = DotProducts<T>::room_size(shape.m, shape.k);
  const Scratch<T> rooms(shares.count() * room_size);
  for_each_part(shape, shares, a, b, finish, [&](const MatmulPart<T>& part) {
    DotProducts<T>(rooms.data() + part.share * room_size, shape.n).compute(part.a, part.b, c, part.first, part.finish);
  });
}

/// One product whose `b` comes from `pack_panels`.
template <class T>
[[gnu::noinline]] void multiply_by_panels(const MatmulShape& shape, const T* a, const T* panels, T* c, Finish finish) {
  constexpr Index most_block_rows = 96;
  const Scratch<Index> a_depths(shape.k);
  Index a_rows[most_block_rows];
  Index c_rows[most_block_rows];
  fill_offsets(a_rows, lesser(shape.m, most_block_rows), 0, shape.a_row);
  fill_offsets(c_rows, lesser(shape.m, most_block_rows), 0, shape.n);
  fill_offsets(a_depths.data(), shape.k, 0, shape.a_column);

  // A share starts at a whole panel, so this stride finds it.
  MatmulShape packed = shape;
  packed.b_column = shape.k;
  for_each_part(packed, share_out(shape, finish), a, panels, finish, [&](const MatmulPart<T>& part) {
    for (Index row = 0; row < part.a.rows;) {
      const MatrixView<T> block = part.a.block(row, 0, even_block(part.a.rows - row, most_block_rows), shape.k);
      const Index first = part.first + row * shape.n;
      Index column = 0;
      for (; block.rows <= 2 && column + panel_width<T> <= part.b.columns; column += panel_width<T>) {
        multiply_thin(block, part.b.data + column * shape.k, c + first + column, shape.n);
      }
      multiply_panels<T>({block.rows, part.b.columns - column, shape.k, block.data, a_rows, a_depths.data(),
                          part.b.data + column * shape.k, 0, 0, c + first + column, c_rows, false},
                         shape.k);
      part.finish(first, first + block.rows * shape.n);
      row += block.rows;
    }
  });
}

/// The same product with `a` and `b` transposed and swapped. Its result has the same layout if `n` is 1.
constexpr MatmulShape transposed(const MatmulShape& s) {
  return {s.outer,    s.inner, s.n,       s.m,       s.k,        s.b_outer, s.b_inner,
          s.b_column, s.b_row, s.a_outer, s.a_inner, s.a_column, s.a_row};
}

/// Whether it is like the gradient of a weight with few inputs and many outputs. Each step of a tile's sum would read
/// a part of another cache line of `a`, far from the last, and too few columns would repay that.
constexpr bool has_distant_terms(const MatmulShape& known) {
  return known.a_row == 1 && known.b_column == 1 && known.m > 256 && known.n < LargeProduct<float>::least_side;
}

/// Whether it has those, or its rows fill vectors better than its columns, as those of a narrow weight's gradient may.
template <class T>
constexpr bool prefers_transposed(const MatmulShape& known) {
  if (known.outer != 1 || known.inner != 1 || known.a_row != 1 || known.m < 2 || known.n < 2) return false;
  const auto cost = [](Index rows, Index columns) {
    return round_up(rows, 4) * cost_of_vectors(divide_up(columns, lanes<T>));
  };
  return has_distant_terms(known) || 9 * cost(known.n, known.m) < 8 * cost(known.m, known.n);
}

template <class T, bool PacksSlabs>
[[gnu::noinline]] void multiply_transposed(const MatmulShape& shape, const T* a, const T* b, T* c, Finish finish) {
  const Scratch<T> swapped(shape.m * shape.n);
  if constexpr (PacksSlabs) {
    multiply_large_matrices(transposed(shape), b, a, swapped.data(), {});
  } else {
    multiply_matrices(transposed(shape), b, a, swapped.data(), {});
  }
  transpose_block(swapped.data(), shape.m, shape.n, shape.m, c, shape.n);
  finish(0, shape.m * shape.n);
}

/// Multiplies a row of `a` by `count` columns of `b`.
template <class T>
using RowKernel = void (*)(const MatmulShape& shape, const T* a, const T* b, Index count, T* c);

template <class T, Index KnownDepth, Index KnownBColumn>
void row_by_dots(const MatmulShape& shape, const T* a, const T* b, Index count, T* c) {
  dot_rows<T, KnownDepth, KnownBColumn>(b, shape.b_column, count, shape.k, a, c);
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
      return row_by_dots<T, KnownDepth, KnownBColumn>;
    }
  }
  if constexpr (may_be(KnownBColumn, 1)) {
    if (shape.b_column == 1) {
      return row_by_combination<T>;
    }
  }
  return nullptr;
}

template <class T>
[[gnu::noinline]] void share_single_rows(const MatmulShape& shape, const T* a, const T* b, T* c, RowKernel<T> kernel,
                                         int threads) {
  parallel_for(shape.matrices() * shape.n, threads, [&](Index begin, Index end, int) {
    while (begin < end) {
      const Index matrix = begin / shape.n;
      const Index column = begin % shape.n;
      const Index count = lesser(shape.n - column, end - begin);
      kernel(shape, a + shape.a_offset(matrix), b + shape.b_offset(matrix) + column * shape.b_column, count, c + begin);
      begin += count;
    }
  });
}

/// Runs `kernel` on a batch of products that have one row each. For one small product, this folds to a direct call.
template <class T>
[[gnu::always_inline]] inline void multiply_single_rows(const MatmulShape& shape, const T* a, const T* b, T* c,
                                                        RowKernel<T> kernel) {
  constexpr Index work_per_element = 8;  // Memory sets the pace, not arithmetic.
  const int threads = threads_for(work_per_element * shape.matrices() * shape.n * shape.k);
  if (threads == 1 && shape.matrices() == 1) {
    kernel(shape, a, b, shape.n, c);
  } else {
    share_single_rows(shape, a, b, c, kernel, threads);
  }
}

/// `matmul` by the kernels for any size.
template <class T, MatmulShape Known>
[[gnu::always_inline]] inline void general_matmul(const MatmulShape& shape, const T* a, const T* b, T* c,
                                                  Finish finish) {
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
  if constexpr (constexpr int terms = lanes_per_column<T>(Known); terms > 1) {
    using Narrow = NarrowProduct<T, terms, static_cast<int>(divide_up(Known.n * terms, lanes<T>))>;
    if (shape.m >= Narrow::fewest_rows) return Narrow::compute(shape, a, b, c, finish);
  }
  if constexpr (prefers_transposed<T>(Known)) {
    constexpr Index depth_that_repays_transposing = 64;
    // A panel of a single cache line would read distant rows no better than the tiles did.
    constexpr bool packs_slabs = has_distant_terms(Known) && panel_width<T> <= line_elements<T>;
    if (shape.k >= depth_that_repays_transposing) return multiply_transposed<T, packs_slabs>(shape, a, b, c, finish);
  }
  if constexpr (DotProducts<T>::suits(Known)) {
    if (DotProducts<T>::suits(shape)) {
      multiply_by_dots(shape, a, b, c, finish);
      return;
    }
  }
  if constexpr (LargeProduct<T>::suits(Known.m, Known.n, Known.k)) {
    if (LargeProduct<T>::suits(shape.m, shape.n, shape.k)) {
      multiply_large_matrices(shape, a, b, c, finish);
      return;
    }
  }
  multiply_matrices(shape, a, b, c, finish);
}

/// One product with many rows as a batch of products with one row each.
constexpr MatmulShape row_by_row(const MatmulShape& s) {
  return {1, s.m, 1, s.n, s.k, 0, s.a_row, 0, s.a_column, 0, 0, s.b_row, s.b_column};
}

/// `c = a * b`. The fields of `Known` that are not `unknown` repeat those of `shape`, and rule out kernels that then
/// need not be compiled.
template <class T, MatmulShape Known>
[[gnu::always_inline]] inline void matmul(const MatmulShape& shape, const T* a, const T* b, T* c, Finish finish = {}) {
  // The columns of such an `a` can be read as vectors.
  constexpr bool combines_columns = Known.n == 1 && Known.a_row == 1;
  if constexpr (Known.b_is_packed == 1) {
    multiply_by_panels(shape, a, b, c, finish);
  } else if constexpr (combines_columns && is_small_product(transposed(Known))) {
    SmallProducts<T, transposed(Known)>::compute(transposed(shape), b, a, c, finish);
  } else if constexpr (is_small_product(Known)) {
    SmallProducts<T, Known>::compute(shape, a, b, c, finish);
  } else if constexpr (!combines_columns && Known.outer == 1 && Known.inner == 1 && has_tiny_b(Known)) {
    SmallProducts<T, row_by_row(Known)>::compute(row_by_row(shape), a, b, c, finish);
  } else {
    general_matmul<T, Known>(shape, a, b, c, finish);
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
