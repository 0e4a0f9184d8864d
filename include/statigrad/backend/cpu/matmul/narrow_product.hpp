// A product whose few columns would leave many lanes of a wide vector idle, such as 2, 10, 24 or 40 of them.
//
// Each column gets several neighbouring lanes, for as many neighbouring terms of its sum. Those terms of a row of `a`
// are broadcast together, and adding up the lanes at the end leaves the rows of a tile one after another.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/matmul/small_product.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/simd/shuffle.hpp>
#include <statigrad/backend/cpu/threads.hpp>

#include <cstdint>
#include <utility>

#define STATIGRAD_KERNELS "matmul/narrow_product.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// What a term of a tile's row costs, in quarters of a multiply-add. A single vector waits for its loads.
constexpr Index cost_of_vectors(Index vectors) { return greater(4 * vectors, 5); }

/// How many lanes each column of a product should get, of which this is known.
template <class T>
constexpr int lanes_per_column(const MatmulShape& known) {
  constexpr Index most_vectors = 5;
  if (vector_bytes < 64 || known.outer != 1 || known.inner != 1 || known.a_column != 1) return 1;
  if (known.n < 2 || known.k < 2 || (known.b_row != 1 && known.b_column != 1)) return 1;
  int best = 1;
  Index least_cost = cost_of_vectors(divide_up(known.n, lanes<T>)) * known.k * 9 / 10;
  for (int terms = 2; terms <= group_lanes<T> && known.k % terms == 0; terms *= 2) {
    const Index vectors = divide_up(known.n * terms, lanes<T>);
    const Index cost = cost_of_vectors(vectors) * (known.k / terms + 1);
    if (vectors > most_vectors || cost >= least_cost) continue;
    best = terms;
    least_cost = cost;
  }
  return best;
}

/// Computes such products, whose columns have `Terms` lanes each in `Vectors` vectors.
template <class T, int Terms, int Vectors>
class NarrowProduct {
 public:
  static constexpr Index fewest_rows = 96 / Terms;  ///< Fewer do not repay packing `b`.

  [[gnu::noinline]] static void compute(const MatmulShape& shape, const T* a, const T* b, T* c, Finish finish) {
    constexpr Index block_rows = 128;
    const Scratch<T> packed(shape.k * width);
    pack(shape, b, packed.data());
    const int threads = threads_for(2 * shape.m * greater(width, lanes<T>) * shape.k);
    parallel_for(shape.m, threads, [&](Index begin, Index end, int) {
      for (Index row = begin; row < end; row += block_rows) {
        const Index rows = lesser(block_rows, end - row);
        multiply(shape, rows, a + row * shape.a_row, packed.data(), c + row * shape.n);
        finish(row * shape.n, (row + rows) * shape.n);
      }
    });
  }

 private:
  static constexpr int vector_columns = lanes<T> / Terms;
  static constexpr int width = Vectors * vector_columns;
  static constexpr int tall = Vectors <= 3 ? 8 : 4;
  static constexpr auto all_lanes = std::make_integer_sequence<int, lanes<T>>{};

  /// Alternates the lanes of the lower halves.
  template <int... Lane>
  [[gnu::always_inline]] static Vector<T> zip(Vector<T> a, Vector<T> b, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * lanes<T>)...);
  }

  /// The lanes of `a` and then of `b`, added in neighbouring pairs.
  template <int... Lane>
  [[gnu::always_inline]] static Vector<T> add_pairs(Vector<T> a, Vector<T> b,
                                                    std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (2 * Lane)...) + __builtin_shufflevector(a, b, (2 * Lane + 1)...);
  }

  [[gnu::always_inline]] static Vector<T> load_terms(const T* source) {
    if constexpr (Terms == group_lanes<T>) {
      return load_repeated(source);
    } else {
      std::int64_t pair = 0;
      __builtin_memcpy(&pair, source, sizeof pair);
      return __builtin_bit_cast(Vector<T>, splat(pair));
    }
  }

  /// As `[depth / Terms][column][term]`. Spare columns are zero, or repeat the last.
  static void pack(const MatmulShape shape, const T* b, T* packed) {
    for (Index k = 0; k < shape.k; k += Terms, packed += width * Terms) {
      if (shape.b_row == 1) {
#pragma GCC unroll 2
        for (Index j = 0; j < width; ++j)
          copy_elements(b + lesser(j, shape.n - 1) * shape.b_column + k, Terms, packed + j * Terms);
        continue;
      }
#pragma GCC unroll 1
      for (Index j = 0; j < width; j += vector_columns) {
        Vector<T> rows[Terms];
#pragma GCC unroll 4
        for (int i = 0; i < Terms; ++i)
          rows[i] = load_first(b + (k + i) * shape.b_row + j, lesser(vector_columns, shape.n - j));
        if constexpr (Terms == 4) {
          rows[0] = zip(rows[0], rows[2], all_lanes);
          rows[1] = zip(rows[1], rows[3], all_lanes);
        }
        store(packed + j * Terms, zip(rows[0], rows[1], all_lanes));
      }
    }
  }

  [[gnu::noinline]] static void multiply(const MatmulShape shape, Index rows, const T* a, const T* packed, T* c) {
    for (Index row = 0; row < rows; row += tall, c += tall * shape.n) {
      const T* left[tall];
      Vector<T> sums[tall * Vectors];
#pragma GCC unroll 8
      for (int i = 0; i < tall; ++i) left[i] = a + lesser(row + i, rows - 1) * shape.a_row;  // Spare ones repeat.
#pragma GCC unroll 24
      for (int i = 0; i < tall * Vectors; ++i) sums[i] = Vector<T>{};
#pragma GCC unroll 1
      for (Index k = 0; k < shape.k; k += Terms) {
        Vector<T> right[Vectors];
#pragma GCC unroll 5
        for (int j = 0; j < Vectors; ++j) right[j] = opaque(load(packed + k * width + j * lanes<T>));
#pragma GCC unroll 8
        for (int i = 0; i < tall; ++i) {
          const Vector<T> terms = load_terms(left[i] + k);
#pragma GCC unroll 5
          for (int j = 0; j < Vectors; ++j)
            sums[i * Vectors + j] = multiply_add(terms, right[j], sums[i * Vectors + j]);
        }
      }
      alignas(vector_bytes) T tile[tall * width + lanes<T>];
      const bool is_whole = shape.n == width && row + tall <= rows;
#pragma GCC unroll 12
      for (int i = 0; i < tall * Vectors; i += Terms) {
        Vector<T> results = add_pairs(sums[i], sums[i + 1], all_lanes);
        if constexpr (Terms == 4)
          results = add_pairs(results, add_pairs(sums[i + 2], sums[i + 3], all_lanes), all_lanes);
        store((is_whole ? c : tile) + i * vector_columns, results);
      }
      const Index ragged_rows = is_whole ? 0 : lesser(tall, rows - row);
#pragma GCC unroll 1
      for (Index i = 0; i < ragged_rows; ++i) {
        for (Index j = 0; j < shape.n; j += lanes<T>)
          store_first(c + i * shape.n + j, load(tile + i * width + j), lesser(lanes<T>, shape.n - j));
      }
    }
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
