// Cutting a product into register tiles, cache blocks and threads' shares.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/matmul/tile.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/backend/cpu/transpose.hpp>

#define STATIGRAD_KERNELS "matmul/product.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// The width of a panel of the right operand, in vectors: the usual one, and the most that the last panel may take so
/// as not to leave a single vector over.
template <Pairing How>
inline constexpr int usual_panel_vectors = How == Pairing::broadcast && vector_registers >= 32 ? 4 : 2;
template <Pairing How>
inline constexpr int most_panel_vectors =
    How == Pairing::broadcast ? static_cast<int>(greater(usual_panel_vectors<How>, 3)) : 2;

/// The usual width of a panel, in elements.
template <class T>
inline constexpr Index panel_width = Index{usual_panel_vectors<Pairing::broadcast>} * lanes<T>;

/// The depth of a panel, which stays in the first-level cache while all rows pass by.
inline constexpr Index most_panel_depth = vector_bytes == 64 ? 160 : 320;

/// The height of a tile: as many sums as leave registers for the operands, and no more rows than have a register for
/// their address.
constexpr int tile_rows(int vectors) { return static_cast<int>(lesser(8, (vector_registers - vectors - 1) / vectors)); }

/// About how many tiles a matrix product takes.
template <class T>
constexpr Index tiles_in(Index rows, Index columns) {
  return divide_up(rows, tile_rows(usual_panel_vectors<Pairing::broadcast>)) * divide_up(columns, panel_width<T>);
}

/// Computes a product that is `Vectors` wide. For `Step`, see `multiply_tiles`.
template <class T, Pairing How, int Vectors, Index Step = unknown>
void multiply_in_tiles(const Product<T>& panel) {
  constexpr int tall = tile_rows(Vectors);
  Index tall_end = panel.rows;
  if constexpr (tall == 6) {
    // One or two tiles of four make any even number of rows exact.
    const Index over = panel.rows % tall;
    if (over >= 1 && over <= 4) {
      tall_end = greater(0, panel.rows - over - (over <= 2 ? tall : 0));
    }
    multiply_tiles<T, How, tall, Vectors, Step>(panel, {0, tall_end});
    multiply_tiles<T, How, 4, Vectors>(panel, {tall_end, panel.rows});
  } else {
    multiply_tiles<T, How, tall, Vectors, Step>(panel, {0, tall_end});
  }
}

/// Computes a product that is one panel wide.
template <class T, Pairing How, int Vectors = most_panel_vectors<How>>
void multiply_panel(const Product<T>& panel) {
  if constexpr (Vectors > 1) {
    if (panel.columns <= (Vectors - 1) * lanes<T>) {
      multiply_panel<T, How, Vectors - 1>(panel);
      return;
    }
  }
  multiply_in_tiles<T, How, Vectors>(panel);
}

/// Whether tiles need a packed copy of the panel, or gain by one: rows that lie far apart evict each other.
template <class T>
bool wants_packing(const Product<T>& panel) {
  constexpr Index cache_elements = 32768 / sizeof(T);
  constexpr Index rows_that_repay_a_copy = 24;
  const Index reach = panel.depth * greater(panel.b_row, -panel.b_row);
  return panel.b_column != 1 || panel.columns % lanes<T> != 0 ||
         (panel.rows > rows_that_repay_a_copy && reach > cache_elements) ||
         (panel.rows > 3 * rows_that_repay_a_copy && reach > cache_elements / 2 && panel.b_row > panel.columns);
}

/// Copies the panel's right operand into rows of whole vectors, and points the panel at the copy.
template <class T>
[[gnu::noinline]] void pack_panel(Product<T>& panel, T* packed) {
  const Index width = round_up(panel.columns, lanes<T>);
  const Index last = width - lanes<T>;
  const Product<T> from = panel;
  if (from.b_column == 1) {
    for (Index k = 0; k < from.depth; ++k) {
      const T* row = from.b + k * from.b_row;
#pragma GCC unroll 4
      for (int j = 0; j < most_panel_vectors<Pairing::broadcast> - 1; ++j) {
        if (j * lanes<T> < last) {
          store(packed + k * width + j * lanes<T>, load(row + j * lanes<T>));
        }
      }
      store(packed + k * width + last, load_first(row + last, from.columns - last));
    }
  } else {
    // Spare lanes are never stored, but stale denormals in them would slow the arithmetic.
    for (Index k = 0; from.columns < width && k < from.depth; ++k) {
      store(packed + k * width + last, Vector<T>{});
    }
    if (from.b_row == 1) {
      transpose_block(from.b, from.b_column, from.columns, from.depth, packed, width);
    } else {
      for (Index k = 0; k < from.depth; ++k) {
        for (Index j = 0; j < from.columns; ++j) {
          packed[k * width + j] = from.b[k * from.b_row + j * from.b_column];
        }
      }
    }
  }
  panel.b = packed;
  panel.b_row = width;
  panel.b_column = 1;
}

/// Computes a product on the calling thread. Each panel is packed just before its use, which costs as much as a few
/// rows do, so callers pass a few hundred rows at a time.
template <class T, Pairing How>
[[gnu::noinline]] void multiply(const Product<T>& product) {
  constexpr Index most_columns = Index{most_panel_vectors<How>} * lanes<T>;
  alignas(64) T packed[most_panel_depth * most_columns];
  const Index depth_block = even_block(product.depth, most_panel_depth);
  Index k = 0;
  do {  // A depth of zero still has zeros to write.
    for (Index column = 0; column < product.columns;) {
      const bool accumulates = product.accumulate || k > 0;
      // Computing some columns twice is quicker than storing part of a vector.
      if (column > 0 && !accumulates) column = lesser(column, product.columns - lanes<T>);
      const Index remaining = product.columns - column;
      Product<T> panel = product;
      panel.columns = remaining <= most_columns ? remaining : Index{usual_panel_vectors<How>} * lanes<T>;
      panel.depth = lesser(depth_block, product.depth - k);
      panel.c += column;
      panel.accumulate = accumulates;
      if (panel.depth > 0) {
        panel.a += How == Pairing::lanewise ? column : 0;
        panel.a_depths += k;
        panel.b += k * product.b_row + column * product.b_column;
        if (wants_packing(panel)) {
          pack_panel(panel, packed);
        }
      }
      multiply_panel<T, How>(panel);
      column += panel.columns;
    }
    k += depth_block;
  } while (k < product.depth);
}

/// Fills a table with `first`, `first + step` and so on.
[[gnu::noinline]] inline void fill_offsets(Index* table, Index count, Index first, Index step) {
  constexpr int width = lanes<Index>;
  Vector<Index> offsets{};
#pragma GCC unroll 8
  for (int lane = 0; lane < width; ++lane) {
    offsets[lane] = first + lane * step;
  }
  Index i = 0;
  for (; i + width <= count; i += width, offsets += width * step) {
    store(table + i, offsets);
  }
  store_first(table + i, offsets, count - i);
}

/// Threads' shares of a product, as a grid over its rows and columns.
class Shares {
 public:
  /// Rows are split first, since the epilogue wants them whole. But all threads that share a column pack it, so where
  /// a share would have under `ample_rows`, columns are split instead.
  Shares(int threads, Index rows, Index ample_rows, Index columns) : rows_(rows), columns_(columns) {
    if (threads > 1) {
      const Index ample_shares = greater(1, lesser(threads, rows / ample_rows));
      across_ = greater(1, lesser(threads / ample_shares, columns / column_unit));
      down_ = greater(1, lesser(threads / across_, rows));
    }
  }

  [[nodiscard]] int count() const { return static_cast<int>(down_ * across_); }
  [[nodiscard]] Index down() const { return down_; }
  [[nodiscard]] bool splits_columns() const { return across_ > 1; }
  [[nodiscard]] Index row_share(int share) const { return share / across_; }

  [[nodiscard]] Interval rows(int share) const {
    return {rows_ * row_share(share) / down_, rows_ * (row_share(share) + 1) / down_};
  }

  [[nodiscard]] Interval columns(int share) const {
    const Index units = divide_up(columns_, column_unit);
    const Index part = share % across_;
    return {units * part / across_ * column_unit, lesser(columns_, units * (part + 1) / across_ * column_unit)};
  }

  /// Where columns are split, no share can run the epilogue, so this does afterwards, on all their threads.
  void finish_split_rows(Finish finish, Interval offsets, Index row_size) const {
    if (splits_columns() && finish.function != nullptr) {
      constexpr Index work_per_element = 32;
      parallel_for(offsets.size() / row_size, threads_for(work_per_element * offsets.size()),
                   [=](Index begin, Index end, int) {
                     finish(offsets.begin + begin * row_size, offsets.begin + end * row_size);
                   });
    }
  }

 private:
  static constexpr Index column_unit = panel_width<float>;

  Index rows_, columns_;
  Index down_ = 1, across_ = 1;
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
