// Transposition in register blocks.
#pragma once

#include <statigrad/cpu/kernel.hpp>
#include <statigrad/cpu/shuffle.hpp>
#include <statigrad/cpu/simd.hpp>
#include <statigrad/cpu/threads.hpp>

#include <utility>

namespace statigrad::detail::cpu {

/// Joins one group from every `group_lanes`-th row. Loads can place a group anywhere in a vector, which saves the
/// shuffles across groups.
template <class T, bool Whole, int Lanes = lanes<T>>
[[gnu::always_inline]] inline Vector<T, Lanes> load_groups(const T* const* rows, Index column, Index count) {
  if constexpr (Lanes > group_lanes<T>) {
    return concatenate(load_groups<T, Whole, Lanes / 2>(rows, column, count),
                       load_groups<T, Whole, Lanes / 2>(rows + Lanes / 2, column, count),
                       std::make_integer_sequence<int, Lanes>{});
  } else if constexpr (Whole) {
    return load<T, Lanes>(*rows + column);
  } else {
    return load_first<T, Lanes>(*rows + column, count);
  }
}

/// Reads `count` columns of a vector's worth of rows, each into one vector.
template <class T, bool Whole>
[[gnu::always_inline]] inline void load_columns(const T* const* rows, Index column, Index count,
                                                Vector<T> (&columns)[group_lanes<T>]) {
#pragma GCC unroll 4
  for (int i = 0; i < group_lanes<T>; ++i) {
    columns[i] = load_groups<T, Whole>(rows + i, column, count);
  }
  transpose_groups<T>(columns);
}

/// `out[column * out_stride + row] = in[row * in_stride + column]`, on the calling thread.
template <class T>
[[gnu::noinline]] void transpose_block(const T* in, Index in_stride, Index rows, Index columns, T* out,
                                       Index out_stride) {
  constexpr int group = group_lanes<T>;
  for (Index row = 0; row < rows; row += lanes<T>) {
    const Index height = lesser(lanes<T>, rows - row);
    const T* sources[lanes<T>];
#pragma GCC unroll 16
    for (int i = 0; i < lanes<T>; ++i) {
      sources[i] = in + (row + lesser(i, height - 1)) * in_stride;
    }
    Index column = 0;
    for (; height == lanes<T> && column + group <= columns; column += group) {
      Vector<T> block[group];
      load_columns<T, true>(sources, column, group, block);
#pragma GCC unroll 4
      for (int i = 0; i < group; ++i) {
        store(out + (column + i) * out_stride + row, block[i]);
      }
    }
    for (; column < columns; column += group) {
      const Index width = lesser(group, columns - column);
      Vector<T> block[group];
      load_columns<T, false>(sources, column, width, block);
#pragma GCC unroll 4
      for (int i = 0; i < group; ++i) {
        if (i < width) {
          store_first(out + (column + i) * out_stride + row, block[i], height);
        }
      }
    }
  }
}

struct TransposeShape {
  Index batch, rows, columns;
};

template <class T>
[[gnu::noinline]] void transpose_matrices(const TransposeShape& shape, const T* in, T* out) {
  const Index rows = shape.rows;
  const Index columns = shape.columns;
  const Index size = shape.batch * rows * columns;
  if (size == 0) {
    return;
  }
  if (rows == 1 || columns == 1) {
    __builtin_memcpy(out, in, static_cast<std::size_t>(size) * sizeof(T));
    return;
  }
  // A block's input and output fit the first-level cache together.
  constexpr Index side = 64;
  const Index block_rows = round_up(side * side / lesser(columns, side), side);
  const Index block_columns = round_up(side * side / lesser(rows, side), side);
  const Index down = divide_up(rows, block_rows);
  const Index across = divide_up(columns, block_columns);
  constexpr Index work_per_element = 8;
  parallel_for(shape.batch * down * across, threads_for(work_per_element * size), [&](Index begin, Index end, int) {
    for (Index block = begin; block < end; ++block) {
      const Index matrix = block / (down * across) * rows * columns;
      const Index row = block / across % down * block_rows;
      const Index column = block % across * block_columns;
      transpose_block(in + matrix + row * columns + column, columns, lesser(block_rows, rows - row),
                      lesser(block_columns, columns - column), out + matrix + column * rows + row, rows);
    }
  });
}

/// Turns packed `[batch, rows, columns]` into packed `[batch, columns, rows]`. All shapes share one copy of the code.
template <class T, TransposeShape Known>
void transpose(const TransposeShape& shape, const T* in, T* out) {
  transpose_matrices(shape, in, out);
}

}  // namespace statigrad::detail::cpu
