// A product whose operands are both contiguous along the sum, as a linear layer's input and weight are.
//
// Packing `b` would transpose the whole weight, which a few rows cannot repay. So it is read once where it lies, a
// *group* of 16 bytes at a time, and `a` is packed instead: each vector holds one group from each of a few rows. A sum
// thus grows in the lanes of one group, and adding those up for neighbouring columns leaves a piece of a row of
// results.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/matmul/large_product.hpp>
#include <statigrad/backend/cpu/simd/shuffle.hpp>
#include <statigrad/plan/geometry.hpp>

#include <cstdint>
#include <utility>

#define STATIGRAD_KERNELS "matmul/dot_products.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// One thread's means to compute such products.
template <class T>
class DotProducts {
 public:
  /// Whether this is the quickest way to a product, or with `unknown` fields, whether it may be.
  static constexpr bool suits(const ir::MatmulGeometry<Index>& s) {
    if (!may_be(s.a_column, 1) || !may_be(s.b_row, 1)) return false;
    if (s.n == unknown || s.k == unknown) return true;
    // Adding up lanes costs as much as a dozen terms, and packing `b` as a few rows, or more if it is not in the cache.
    const Index size = s.n * s.k;
    const Index most = size * Index{sizeof(T)} > cache_bytes ? s.k : s.k / 2;
    return s.n >= tile_columns && s.k >= 32 && size >= 8192 && (s.m == unknown || s.m <= most);
  }

  /// How many elements of memory it needs.
  static constexpr Index room_size(Index rows, Index depth) {
    return round_up(lesser(rows, most_rows(depth)), vector_rows) * round_up(depth, line_elements<T>);
  }

  /// The rows of results lie `c_row` apart.
  DotProducts(T* room, Index c_row) : packed_(room), c_row_(c_row) {}

  /// Writes `a * b` at `c + first`.
  [[gnu::noinline]] void compute(const MatrixView<T>& a, const MatrixView<T>& b, T* c, Index first, Finish finish) {
    const Index block_rows = round_up(even_block(a.rows, most_rows(a.columns)), tile_vectors * vector_rows);
    for (Index row = 0; row < a.rows; row += block_rows) {
      const MatrixView<T> block = a.block(row, 0, block_rows, a.columns);
      const Index start = first + row * c_row_;
      pack(block);
      multiply_packed(block.rows, b, c + start);
      finish(start, start + block.rows * c_row_);
    }
  }

 private:
  static constexpr int group = group_lanes<T>;
  static constexpr int vector_rows = lanes<T> / group;
  static constexpr int tile_columns = vector_registers / 4;
  static constexpr int tile_vectors = 3;
  /// That much of a tile's columns of `b` stays in the first-level cache while all rows pass by. With AVX-512, adding
  /// up lanes more often costs more than reading from the second.
  static constexpr Index most_depth = Index{vector_bytes == 64 ? 65536 : 8192} / Index{sizeof(T)} / tile_columns;

  static constexpr Index cache_bytes = Index{200} * 1024;  ///< What may stay in the second-level cache.
  /// Of the packed rows. Processors with AVX-512 have a larger cache.
  static constexpr Index block_bytes = (vector_bytes == 64 ? 2 : 1) * cache_bytes;

  static constexpr Index most_rows(Index depth) {
    return round_up(greater(32, block_bytes / Index{sizeof(T)} / depth), tile_vectors * vector_rows);
  }

  /// How many vectors the next tile takes of those that are left. A single one would wait for its own sums.
  static constexpr Index next_vectors(Index left) { return left == tile_vectors + 1 ? 2 : lesser(left, tile_vectors); }

  /// As `[tile][group of the sum][vector]`. Spare rows repeat the last, and the last group ends in zeros.
  [[gnu::noinline]] void pack(const MatrixView<T> a) const {
    T* tile = packed_;
    const Index whole = a.columns / group * group;
    for (Index row = 0; row < a.rows;) {
      const Index height = next_vectors(divide_up(a.rows - row, vector_rows)) * vector_rows;
      for (Index i = 0; i < height; ++i, ++row) {
        const T* const source = a.data + lesser(row, a.rows - 1) * a.row_stride;
        T* const target = tile + i * group;
#pragma GCC unroll 2
        for (Index k = 0; k < whole; k += group) store(target + k * height, load<T, group>(source + k));
        if (whole < a.columns) store(target + whole * height, load_first<T, group>(source + whole, a.columns - whole));
      }
      tile += height * round_up(a.columns, group);
    }
  }

  void multiply_packed(Index rows, const MatrixView<T>& b, T* c) {
    const Index vectors = divide_up(rows, vector_rows);
    const Index depth = round_up(even_block(b.rows, most_depth), group);
    const Index padded_depth = round_up(b.rows, group);
    const Index rest = b.rows % group;
    // The columns of a weight follow each other, so one pointer, moved evenly, fetches the next tile's.
    const bool is_dense = b.column_stride > 0 && b.column_stride < 2 * b.rows;
    b_column_ = b.column_stride;
    const Index tile_bytes = tile_columns * b_column_ * Index{sizeof(T)};
    pace_ = is_dense ? divide_up(tile_bytes * group, divide_up(vectors, tile_vectors) * padded_depth) : 0;
    for (Index next = 0; next < b.columns; next += tile_columns) {
      const Index column = lesser(next, b.columns - tile_columns);  // The last tile may overlap the one before.
      const T* const columns = b.data + column * b_column_;
      ahead_ = reinterpret_cast<std::uintptr_t>(columns) + static_cast<std::uintptr_t>(tile_bytes);
      const int ragged_columns = rest > 0 ? tile_columns : 0;
#pragma GCC unroll 1
      for (int j = 0; j < ragged_columns; ++j) {
        store(last_groups_ + j * group, load_first<T, group>(columns + j * b_column_ + b.rows - rest, rest));
      }
      for (Index k = 0; k < b.rows; k += depth) {
        for (Index done = 0; done < vectors;) {
          const Index count = next_vectors(vectors - done);
          const Index row = done * vector_rows;
          const Tile tile{packed_ + row * padded_depth + k * count * vector_rows,
                          columns + k,
                          c + row * c_row_ + column,
                          rows - row,
                          lesser(depth, b.rows - k),
                          k > 0};
          count == 3 ? multiply<3>(tile) : count == 2 ? multiply<2>(tile) : multiply<1>(tile);
          done += count;
        }
      }
    }
  }

  struct Tile {
    const T* a;
    const T* b;
    T* c;
    Index rows, depth;
    bool accumulate;
  };

  template <int Vectors>
  [[gnu::noinline]] void multiply(const Tile& tile) {
    Vector<T> sums[Vectors][tile_columns];
#pragma GCC unroll 4
    for (int i = 0; i < Vectors; ++i) {
#pragma GCC unroll 8
      for (int j = 0; j < tile_columns; ++j) sums[i][j] = Vector<T>{};
    }
    const T* a = tile.a;
    const T* b = tile.b;
    const T* end = b + (tile.depth & -group);
    Index b_column = b_column_;
    const auto pace = static_cast<std::uintptr_t>(pace_);
    std::uintptr_t ahead = ahead_;
    // A second pass takes the last group if it is not whole, from a copy that ends in zeros.
    for (Index rest = tile.depth & (group - 1);; rest = 0) {
#pragma GCC unroll 1
      for (; b != end; a += Vectors * lanes<T>, b += group) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(performance-no-int-to-ptr)
        ahead += pace;
        Vector<T> left[Vectors];
#pragma GCC unroll 4
        for (int i = 0; i < Vectors; ++i) left[i] = opaque(load(a + i * lanes<T>));  // Or GCC loads it anew.
#pragma GCC unroll 8
        for (int j = 0; j < tile_columns; ++j) {
          const Vector<T> right = load_repeated(b + j * b_column);
#pragma GCC unroll 4
          for (int i = 0; i < Vectors; ++i) sums[i][j] = multiply_add(left[i], right, sums[i][j]);
        }
      }
      if (rest == 0) break;
      b = last_groups_;
      end = b + group;
      b_column = group;
    }
    ahead_ = ahead;

    T* const c = tile.c;
    const Index c_row = c_row_;
    const Index rows = tile.rows;
    const bool accumulate = tile.accumulate;
#pragma GCC unroll 4
    for (int i = 0; i < Vectors; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < tile_columns; j += group) {
        Vector<T> neighbours[group];
#pragma GCC unroll 4
        for (int n = 0; n < group; ++n) neighbours[n] = sums[i][j + n];
        store_groups(fold_together<T, group>(neighbours), c + i * vector_rows * c_row + j, c_row,
                     i + 1 < Vectors ? vector_rows : rows - i * vector_rows, accumulate);
      }
    }
  }

  /// Writes the first `count` groups of a vector, at least one, to rows that lie `c_row` apart.
  template <class V>
  [[gnu::always_inline]] static void store_groups(V results, T* c, Index c_row, Index count, bool accumulate) {
    constexpr int half = sizeof(V) / sizeof(T) / 2;
    if constexpr (half < group) {
      store(c, accumulate ? results + load<T, group>(c) : results);
    } else {
      constexpr auto half_lanes = std::make_integer_sequence<int, half>{};
      constexpr int half_rows = half / group;
      store_groups(half_from<0>(results, half_lanes), c, c_row, count, accumulate);
      if (count <= half_rows) return;
      store_groups(half_from<half>(results, half_lanes), c + half_rows * c_row, c_row, count - half_rows, accumulate);
    }
  }

  T* packed_;
  Index c_row_;
  Index b_column_ = 0;
  Index pace_ = 0;            ///< In bytes for each group of a tile's sum.
  std::uintptr_t ahead_ = 0;  ///< No pointer, as it runs beyond the end of `b`.
  T last_groups_[tile_columns * group]{};
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
