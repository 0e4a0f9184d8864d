// A matrix product whose operands outgrow the cache, blocked after Goto and van de Geijn.
//
// A *slab* of the right operand is packed once, and stays in the second-level cache while the left operand passes by in
// *strips* of rows. The tiles of each strip fetch the next strip, and their share of the next slab.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/matmul/product.hpp>
#include <statigrad/backend/cpu/matmul/tile.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>

#define STATIGRAD_KERNELS "matmul/large_product.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// A strided matrix.
template <class T>
struct MatrixView {
  const T* data;
  Index rows, columns, row_stride, column_stride;

  /// As much of the block at this position as exists.
  [[nodiscard]] MatrixView block(Index row, Index column, Index most_rows, Index most_columns) const {
    if (row >= rows || column >= columns) {
      return {data, 0, 0, 0, 0};
    }
    return {data + row * row_stride + column * column_stride, lesser(most_rows, rows - row),
            lesser(most_columns, columns - column), row_stride, column_stride};
  }

  /// Its contiguous rows or columns, if it has any, spread over some tiles.
  [[nodiscard]] Lookahead<T> look_ahead(Index tiles) const {
    if (column_stride == 1) {
      return {tiles, data, columns, rows, row_stride};
    }
    return {tiles, data, rows, row_stride == 1 ? columns : 0, column_stride};
  }
};

/// One thread's means to compute such products.
template <class T>
class LargeProduct {
 public:
  static constexpr Index least_side = 96;

  /// Whether a product of these extents repays packing, or with `unknown` ones, whether it may.
  static constexpr bool suits(Index rows, Index columns, Index depth) {
    const auto may_reach = [](Index extent, Index least) { return extent == unknown || extent >= least; };
    return may_reach(rows, least_side) && may_reach(columns, least_side) && may_reach(depth, 64);
  }

  /// How many elements of memory it needs.
  static constexpr Index room_size() { return most_panels * panel_size + strip_rows / tall * group_size; }

  /// The rows of results lie `c_row` apart.
  LargeProduct(T* room, Index c_row) : panels_(room), strip_copy_(room + most_panels * panel_size), c_row_(c_row) {}

  /// Writes `a * b` at `c + first`.
  [[gnu::noinline]] void compute(const MatrixView<T>& a, const MatrixView<T>& b, T* c, Index first, Finish finish) {
    list_offsets(a);
    const Index depth = even_block(b.rows, most_depth);
    const Index columns = round_up(even_block(b.columns, most_panels * width), width);
    for (Index column = 0; column < b.columns; column += columns) {
      for (Index k = 0; k < b.rows; k += depth) {
        const MatrixView<T> slab = b.block(k, column, depth, columns);
        pack_slab(slab);
        const bool deepest = k + depth >= b.rows;
        const Index next_k = deepest ? 0 : k + depth;
        const Index half_the_tiles = divide_up(tiles_in<T>(strip_rows, slab.columns), 2);
        Lookahead<T> next_slab =
            b.block(next_k, deepest ? column + columns : column, depth, columns).look_ahead(half_the_tiles);
        for (Index row = 0; row < a.rows; row += strip_rows) {
          const MatrixView<T> strip = a.block(row, k, strip_rows, depth);
          const Index below = row + strip_rows;
          Lookahead<T> next_strip =
              (below < a.rows ? a.block(below, k, strip_rows, depth) : a.block(0, next_k, strip_rows, depth))
                  .look_ahead(half_the_tiles);
          const bool slab_ends_soon = below + strip_rows >= a.rows;
          const Index start = first + row * c_row_;
          multiply_strip(strip, slab.columns, c + start + column, k > 0,
                         {slab_ends_soon ? &next_slab : nullptr, &next_strip});
          if (deepest && column + columns >= b.columns) {
            finish(start, start + strip.rows * c_row_);
          }
        }
      }
    }
  }

 private:
  static constexpr Index width = panel_width<T>;
  static constexpr Index tall = tile_rows(usual_panel_vectors<Pairing::broadcast>);
  static constexpr Index strip_rows = 16 * tall;
  static constexpr Index most_depth = 128;
  static constexpr Index most_panels = Index{256} * 1024 / Index{sizeof(T)} / (most_depth * width);
  static constexpr Index panel_size = odd_lines<T>(most_depth * width);
  static constexpr Index group_size = odd_lines<T>(most_depth * tall);

  /// A left operand with contiguous columns would cost a tile one cache line for each step of its sum. So its strips
  /// are copied, as `[group of a tile's rows][depth][row]`.
  static bool wants_copy(const MatrixView<T>& a) { return a.row_stride == 1; }

  void list_offsets(const MatrixView<T>& a) {
#pragma GCC unroll 1
    for (Index i = 0; i < strip_rows; ++i) {
      a_rows_[i] = wants_copy(a) ? i / tall * group_size + i % tall : i * a.row_stride;
    }
    fill_offsets(a_depths_, most_depth, 0, wants_copy(a) ? tall : a.column_stride);
    fill_offsets(c_rows_, strip_rows, 0, c_row_);
  }

  [[gnu::noinline]] void copy_strip(const MatrixView<T> strip) const {
    T* const copy = strip_copy_;
    for (Index k = 0; k < strip.columns; ++k) {
      const T* const column = strip.data + k * strip.column_stride;
      T* target = copy + k * tall;
      Index i = 0;
      for (; i + tall <= strip.rows; i += tall, target += group_size) {
        copy_elements(column + i, tall, target);
      }
      if (i < strip.rows) {
        copy_elements(column + i, strip.rows - i, target);
      }
    }
  }

  /// Contiguous rows are read from end to end, which the processor foresees, and not a panel at a time.
  [[gnu::noinline]] void pack_slab(const MatrixView<T> slab) const {
    T* const panels = panels_;
    const Index whole = slab.column_stride == 1 ? slab.columns / width : 0;
    for (Index k = 0; k < slab.rows; ++k) {
      const T* const row = slab.data + k * slab.row_stride;
      for (Index panel = 0; panel < whole; ++panel) {
#pragma GCC unroll 4
        for (Index j = 0; j < width; j += lanes<T>) {
          store(panels + panel * panel_size + k * width + j, load(row + panel * width + j));
        }
      }
    }
    for (Index j = whole * width; j < slab.columns; j += width) {
      Product<T> panel{};
      panel.columns = lesser(width, slab.columns - j);
      panel.depth = slab.rows;
      panel.b = slab.data + j * slab.column_stride;
      panel.b_row = slab.row_stride;
      panel.b_column = slab.column_stride;
      pack_panel(panel, panels + j / width * panel_size);
    }
  }

  /// Multiplies a strip by the packed slab, whose panels take turns at the two lookaheads.
  void multiply_strip(const MatrixView<T>& strip, Index columns, T* c, bool accumulate,
                      Lookahead<T>* const (&lookaheads)[2]) const {
    if (wants_copy(strip)) {
      copy_strip(strip);
    }
    for (Index panel = 0; panel * width < columns; ++panel) {
      const Index panel_columns = lesser(width, columns - panel * width);
      multiply_packed(strip, {.rows = strip.rows,
                              .columns = panel_columns,
                              .depth = strip.columns,
                              .a = wants_copy(strip) ? strip_copy_ : strip.data,
                              .a_rows = a_rows_,
                              .a_depths = a_depths_,
                              .b = panels_ + panel * panel_size,
                              .b_row = round_up(panel_columns, lanes<T>),
                              .b_column = 1,
                              .c = c + panel * width,
                              .c_rows = c_rows_,
                              .accumulate = accumulate,
                              .lookahead = lookaheads[panel % 2]});
    }
  }

  /// Whole panels of the usual layouts step through their operands by constants.
  static void multiply_packed(const MatrixView<T>& strip, const Product<T>& panel) {
    constexpr int vectors = usual_panel_vectors<Pairing::broadcast>;
    const bool is_whole = panel.columns == width;
    if (is_whole && wants_copy(strip)) {
      multiply_in_tiles<T, Pairing::broadcast, vectors, tall>(panel);
    } else if (is_whole && strip.column_stride == 1) {
      multiply_in_tiles<T, Pairing::broadcast, vectors, 1>(panel);
    } else {
      multiply_panel<T, Pairing::broadcast>(panel);
    }
  }

  T* panels_;
  T* strip_copy_;
  Index c_row_;
  Index a_rows_[strip_rows]{}, a_depths_[most_depth]{}, c_rows_[strip_rows]{};
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
