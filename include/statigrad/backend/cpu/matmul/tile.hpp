// The register tile that does the arithmetic of matmul and of dense convolutions.
//
// It finds the left operand through two tables of offsets, one for rows and one for the summed axis. Multiples of two
// strides make that operand a matrix. The offsets of pixels and of a window's taps make it an image unfolded for
// convolution, without a copy; swapping the tables gives the weight gradient. The table costs one scalar load for a
// dozen vector multiplications, and lets all shapes share a few copies of the code.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>

#include <cstdint>

#define STATIGRAD_KERNELS "matmul/tile.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// How the left operand meets the columns of the right one.
enum class Pairing : std::uint8_t {
  broadcast,  ///< One element multiplies a whole row: the matrix product.
  lanewise,   ///< Column `j` has an element of its own, `j` further on. Reads up to a vector beyond the last.
};

/// Memory that will be read next. Tiles fetch it a few lines each, so that it arrives behind their arithmetic.
template <class T>
class Lookahead {
 public:
  Lookahead() = default;

  /// Spreads `runs` runs of `length` elements, which start `stride` apart, over some tiles.
  Lookahead(Index tiles, const T* memory, Index length, Index runs = 1, Index stride = 0)
      : memory_(memory),
        length_(length),
        stride_(stride),
        runs_(length > 0 ? runs : 0),
        lines_per_tile_(lesser(most_lines_per_tile, divide_up(runs_ * divide_up(length, line_elements<T>), tiles))) {}

  [[gnu::always_inline]] void advance() {
    for (Index budget = lines_per_tile_; budget > 0 && runs_ > 0;) {
      Index at = at_;
      for (; budget > 0 && at < length_; --budget, at += line_elements<T>) {
        __builtin_prefetch(memory_ + run_start_ + at, 0, 2);
      }
      at_ = at;
      if (at >= length_) {
        at_ = 0;
        run_start_ += stride_;
        --runs_;
      }
    }
  }

 private:
  static constexpr Index most_lines_per_tile = 32;  // More would stall it.

  const T* memory_ = nullptr;
  Index length_ = 0, stride_ = 0, runs_ = 0, lines_per_tile_ = 0;
  Index run_start_ = 0, at_ = 0;
};

/// `c[c_rows[i] + j]` becomes, or grows by, the sum over `k` of `a[a_rows[i] + a_depths[k]] * b[k * b_row + j *
/// b_column]`.
template <class T>
struct Product {
  Index rows, columns, depth;
  const T* a;
  const Index* a_rows;
  const Index* a_depths;
  const T* b;
  Index b_row, b_column;
  T* c;
  const Index* c_rows;
  bool accumulate;
  Lookahead<T>* lookahead = nullptr;
};

/// Writes a tile that overhangs the last row or column.
template <class T>
[[gnu::noinline]] void store_partial_tile(const Product<T>& product, Interval rows, const T* tile, Index tile_width) {
  const Index whole = product.columns / lanes<T> * lanes<T>;
  const Index rest = product.columns - whole;
  const bool accumulate = product.accumulate;
  for (Index row = rows.begin; row < rows.end; ++row, tile += tile_width) {
    T* c = product.c + product.c_rows[row];
    for (Index j = 0; j < whole; j += lanes<T>) {
      store(c + j, accumulate ? load(tile + j) + load(c + j) : load(tile + j));
    }
    if (rest > 0) {
      store_first(c + whole, accumulate ? load(tile + whole) + load_first(c + whole, rest) : load(tile + whole), rest);
    }
  }
}

/// Computes some rows of a product that is `Vectors` wide. The rows of `b` must hold that many whole vectors.
/// If they hold no more, and `a_depths` are the multiples of a constant `Step`, passing that saves a sixth of the
/// instructions, which counts when another thread shares the core.
template <class T, Pairing How, int Rows, int Vectors, Index Step = unknown>
[[gnu::noinline]] void multiply_tiles(const Product<T>& product, Interval rows) {
  constexpr Index width = lanes<T>;
  // A large result comes from far away, and a tile with many loads takes long enough to hide that.
  const bool prefetches = product.rows > 64 && (product.depth >= 32 || How == Pairing::lanewise);
  for (Index row = rows.begin; row < rows.end; row += Rows) {
    if (product.lookahead != nullptr) {
      product.lookahead->advance();
    }
    const T* a[Rows];
    Vector<T> sums[Rows][Vectors];
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      a[i] = product.a + product.a_rows[lesser(row + i, rows.end - 1)];  // Spare rows repeat the last.
      asm("" : "+r"(a[i]));  // Or GCC keeps the offsets, and adds the base again in every step of the sum.
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) {
        sums[i][j] = Vector<T>{};
      }
    }

    if (prefetches && row + Rows <= rows.end) {
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
        for (int j = 0; j < Vectors; j += 64 / vector_bytes) {
          __builtin_prefetch(product.c + product.c_rows[row + i] + j * width, 1);
        }
      }
    }

    const auto add_term = [&](Index offset, const T* b) __attribute__((always_inline)) {
      Vector<T> right[Vectors];
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) {
        right[j] = load(b + j * width);
      }
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
        for (int j = 0; j < Vectors; ++j) {
          const Vector<T> left = How == Pairing::broadcast ? splat(a[i][offset]) : load(a[i] + offset + j * width);
          sums[i][j] = multiply_add(left, right[j], sums[i][j]);
        }
      }
    };
    const T* b = product.b;
    if constexpr (Step == unknown) {
      const Index b_row = product.b_row;
      const Index* const depths_end = product.a_depths + product.depth;
#pragma GCC unroll 2
      for (const Index* depth = product.a_depths; depth != depths_end; ++depth, b += b_row) add_term(*depth, b);
    } else {
      const Index end = product.depth * Step;
#pragma GCC unroll 4
      for (Index offset = 0; offset != end; offset += Step, b += Vectors * width) add_term(offset, b);
    }

    if (row + Rows <= rows.end && product.columns == Vectors * width) {
      T* const c = product.c;
      const Index* const c_rows = product.c_rows + row;
      const bool accumulate = product.accumulate;
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) {
        T* const target = c + c_rows[i];
#pragma GCC unroll 4
        for (int j = 0; j < Vectors; ++j) {
          store(target + j * width, accumulate ? sums[i][j] + load(target + j * width) : sums[i][j]);
        }
      }
    } else if constexpr (vector_bytes == 64) {  // Masks are cheap.
      const Index rest = product.columns - (Vectors - 1) * width;
      const bool accumulate = product.accumulate;
      T* const c = product.c;
      const Index* const c_rows = product.c_rows;
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) {
        if (row + i == rows.end) break;
        T* const target = c + c_rows[row + i];
#pragma GCC unroll 4
        for (int j = 0; j < Vectors; ++j) {
          const Index count = j + 1 < Vectors ? width : rest;
          store_first(target + j * width, accumulate ? sums[i][j] + load_first(target + j * width, count) : sums[i][j],
                      count);
        }
      }
    } else {
      alignas(vector_bytes) T tile[Rows * Vectors * width];
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
        for (int j = 0; j < Vectors; ++j) {
          store(tile + (i * Vectors + j) * width, sums[i][j]);
        }
      }
      store_partial_tile(product, {row, lesser(row + Rows, rows.end)}, tile, Vectors * width);
    }
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
