// Products whose right operand holds floats of 16 bits. They are widened on their way from memory, and summed in float.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/matmul/matmul.hpp>
#include <statigrad/tensor/narrow_floats.hpp>

#include <type_traits>

#define STATIGRAD_KERNELS "matmul/widening_product.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

template <NarrowFloat Narrow>
void widen(const Narrow* source, Index count, float* target) {
  Index i = 0;
  for (; i + lanes<float> <= count; i += lanes<float>) store(target + i, load_widened(source + i));
  for (; i < count; ++i) target[i] = source[i];
}

/// The products of `Rows` packed rows of `a` with `Columns` columns of `b`, which have no gaps, and lie `spacing`
/// columns apart.
template <int Rows, int Columns, NarrowFloat Narrow>
void widening_dot_tile(const MatmulShape& shape, const float* a, const Narrow* b, float* c, Index spacing) {
  const Index depth = shape.k;
  const Index b_column = spacing * shape.b_column;
  Vector<float> sums[Rows][Columns]{};
  Index k = 0;
  for (; k + lanes<float> <= depth; k += lanes<float>) {
#pragma GCC unroll 4
    for (int j = 0; j < Columns; ++j) {
      const Vector<float> right = load_widened(b + j * b_column + k);
#pragma GCC unroll 4
      for (int i = 0; i < Rows; ++i) sums[i][j] = multiply_add(load(a + i * depth + k), right, sums[i][j]);
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < Columns; ++j) c[i * shape.n + j * spacing] = sum_lanes(sums[i][j]);
  }
  for (; k < depth; ++k) {
    for (int at = 0; at < Rows * Columns; ++at)
      c[at / Columns * shape.n + at % Columns * spacing] +=
          a[at / Columns * depth + k] * b[at % Columns * b_column + k];
  }
}

/// A few rows use each element of `b` so seldom that it goes straight into a register.
template <NarrowFloat Narrow>
void widening_dots(const MatmulShape& shape, const float* a, const Narrow* b, float* c, Interval columns) {
  const auto rows_of = [&]<int Columns>(std::integral_constant<int, Columns>, Index j, Index spacing) {
    const Narrow* const first = b + j * shape.b_column;
    Index i = 0;
    for (; i + 2 <= shape.m; i += 2)
      widening_dot_tile<2, Columns>(shape, a + i * shape.k, first, c + i * shape.n + j, spacing);
    if (i < shape.m) widening_dot_tile<1, Columns>(shape, a + i * shape.k, first, c + i * shape.n + j, spacing);
  };
  const Index spacing = columns.size() / memory_streams;
  for (Index j = 0; j < spacing; ++j)
    rows_of(std::integral_constant<int, memory_streams>{}, columns.begin + j, spacing);
  for (Index j = columns.begin + spacing * memory_streams; j < columns.end; ++j)
    rows_of(std::integral_constant<int, 1>{}, j, 0);
}

/// Any other product widens a block of `b` at a time, which stays in the cache.
template <NarrowFloat Narrow>
class WidenedBlocks {
 public:
  static constexpr Index most_columns = 12 * panel_width<float>;
  static constexpr Index most_rows = 192;
  static constexpr Index room_size = most_columns * most_panel_depth;

  WidenedBlocks(const MatmulShape& shape, float* room) : shape_(shape), room_(room) {
    fill_offsets(a_rows_, most_rows, 0, shape.k);
    fill_offsets(c_rows_, most_rows, 0, shape.n);
    fill_offsets(a_depths_, most_panel_depth, 0, 1);
  }

  void compute(const float* a, const Narrow* b, float* c, Interval columns) const {
    const Index block_depth = even_block(shape_.k, most_panel_depth);
    for (Index j = columns.begin; j < columns.end; j += most_columns) {
      for (Index k = 0; k < shape_.k; k += block_depth) {
        const MatrixView<float> block =
            widened(b + k * shape_.b_row + j * shape_.b_column, lesser(block_depth, shape_.k - k),
                    lesser(most_columns, columns.end - j));
        for (Index i = 0; i < shape_.m; i += most_rows) {
          multiply<float, Pairing::broadcast>({lesser(most_rows, shape_.m - i), block.columns, block.rows,
                                               a + i * shape_.k + k, a_rows_, a_depths_, block.data, block.row_stride,
                                               block.column_stride, c + i * shape_.n + j, c_rows_, k > 0});
        }
      }
    }
  }

 private:
  [[nodiscard]] MatrixView<float> widened(const Narrow* b, Index depth, Index width) const {
    if (shape_.b_row == 1) {
      for (Index j = 0; j < width; ++j) widen(b + j * shape_.b_column, depth, room_ + j * depth);
      return {room_, depth, width, 1, depth};
    }
    for (Index k = 0; k < depth; ++k) {
      if (shape_.b_column == 1) {
        widen(b + k * shape_.b_row, width, room_ + k * width);
      } else {
        for (Index j = 0; j < width; ++j) room_[k * width + j] = b[k * shape_.b_row + j * shape_.b_column];
      }
    }
    return {room_, depth, width, width, 1};
  }

  const MatmulShape& shape_;
  float* room_;
  Index a_rows_[most_rows];
  Index c_rows_[most_rows];
  Index a_depths_[most_panel_depth];
};

/// `c = a * b` for one packed `a`. Each thread reads its own columns of `b`, once.
template <NarrowFloat Narrow>
[[gnu::noinline]] void multiply_widening(const MatmulShape& shape, const float* a, const Narrow* b, float* c) {
  constexpr Index few_rows = 12;
  constexpr Index least_work = 8;  // for each element of `b`, since memory sets the pace
  if (shape.k == 0 || shape.m == 0) return clear(c, shape.m * shape.n);
  const int threads = threads_for(greater(2 * shape.m, least_work) * shape.n * shape.k);
  const bool takes_dots = shape.m <= few_rows && shape.b_row == 1;
  const Scratch<float> rooms(takes_dots ? 0 : threads * WidenedBlocks<Narrow>::room_size);
  parallel_for(divide_up(shape.n, panel_width<float>), threads, [&](Index begin, Index end, int thread) {
    const Interval columns{begin * panel_width<float>, lesser(shape.n, end * panel_width<float>)};
    if (takes_dots) return widening_dots(shape, a, b, c, columns);
    WidenedBlocks<Narrow>(shape, rooms.data() + thread * WidenedBlocks<Narrow>::room_size).compute(a, b, c, columns);
  });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
