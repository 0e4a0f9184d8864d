// Transposition in register blocks.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/simd/shuffle.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>

#include <utility>

#define STATIGRAD_KERNELS "transpose.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Joins the groups that `load_group(row)` gives for every `group_lanes`-th row from `first` on. Loads can place a
/// group anywhere in a vector, which saves the shuffles across groups.
template <class T, int Lanes, class LoadGroup>
[[gnu::always_inline]] inline Vector<T, Lanes> join_groups(int first, LoadGroup load_group) {
  if constexpr (Lanes == group_lanes<T>) {
    return load_group(first);
  } else {
    return concatenate(join_groups<T, Lanes / 2>(first, load_group),
                       join_groups<T, Lanes / 2>(first + Lanes / 2, load_group),
                       std::make_integer_sequence<int, Lanes>{});
  }
}

/// Reads a group from each of a vector's worth of rows, and gives each of its columns as one vector.
template <class T, class LoadGroup>
[[gnu::always_inline]] inline void load_columns(Vector<T> (&columns)[group_lanes<T>], LoadGroup load_group) {
#pragma GCC unroll 4
  for (int i = 0; i < group_lanes<T>; ++i) {
    columns[i] = join_groups<T, lanes<T>>(i, load_group);
  }
  transpose_groups<T>(columns);
}

/// `transpose_block` for the edges, where rows do not fill a vector or columns a group.
template <class T>
[[gnu::noinline]] void transpose_edge(const T* in, Index in_stride, Interval rows, Interval columns, T* out,
                                      Index out_stride) {
  constexpr int group = group_lanes<T>;
  for (Index row = rows.begin; row < rows.end; row += lanes<T>) {
    const Index height = lesser(lanes<T>, rows.end - row);
    for (Index column = columns.begin; column < columns.end; column += group) {
      const Index width = lesser(group, columns.end - column);
      const T* const corner = in + row * in_stride + column;
      Vector<T> block[group];
      load_columns<T>(block,
                      [=](int i) { return load_first<T, group>(corner + lesser(i, height - 1) * in_stride, width); });
#pragma GCC unroll 1
      for (Index i = 0; i < width; ++i) {
        T* const target = out + (column + i) * out_stride + row;
        height == lanes<T> ? store(target, block[i]) : store_first(target, block[i], height);
      }
    }
  }
}

/// `out[column * out_stride + row] = in[row * in_stride + column]`, on the calling thread.
template <class T>
[[gnu::noinline]] void transpose_block(const T* in, Index in_stride, Index rows, Index columns, T* out,
                                       Index out_stride) {
  constexpr int group = group_lanes<T>;
  const Index whole_rows = rows / lanes<T> * lanes<T>;
  const Index whole_columns = columns / group * group;
  for (Index row = 0; row < whole_rows; row += lanes<T>) {
    for (Index column = 0; column < whole_columns; column += group) {
      const T* const corner = in + row * in_stride + column;
      Vector<T> block[group];
      load_columns<T>(block, [=](int i) { return load<T, group>(corner + i * in_stride); });
#pragma GCC unroll 4
      for (int i = 0; i < group; ++i) {
        store(out + (column + i) * out_stride + row, block[i]);
      }
    }
  }
  if (whole_columns < columns) {
    transpose_edge(in, in_stride, {0, whole_rows}, {whole_columns, columns}, out, out_stride);
  }
  if (whole_rows < rows) {
    transpose_edge(in, in_stride, {whole_rows, rows}, {0, columns}, out, out_stride);
  }
}

struct TransposeShape {
  Index batch, rows, columns;
};

/// Turns packed `[batch, rows, columns]` into packed `[batch, columns, rows]`.
template <class T>
[[gnu::noinline]] void transpose_matrices(const TransposeShape& shape, const T* in, T* out) {
  const Index rows = shape.rows;
  const Index columns = shape.columns;
  const Index size = shape.batch * rows * columns;
  if (size == 0) {
    return;
  }
  if (rows == 1 || columns == 1) {
    copy_elements(in, size, out);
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

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
