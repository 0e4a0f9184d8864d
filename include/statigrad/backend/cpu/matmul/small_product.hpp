// Products of small matrices of constant size. The general kernels would spend most of their time on setting out.
#ifndef STATIGRAD_ISA

#include <bit>
#include <type_traits>
#include <utility>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/geometry.hpp>

#define STATIGRAD_KERNELS "matmul/small_product.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

using MatmulShape = ir::MatmulGeometry<Index>;

constexpr bool has_tiny_b(const MatmulShape& known) {
  return known.n >= 1 && known.n <= ir::tiny_side && known.k >= 1 && known.k <= ir::tiny_side;
}

/// Whether SmallProducts takes a product of which this is known.
constexpr bool is_small_product(const MatmulShape& known) {
  constexpr Index rows_that_repay_gathering = 4;
  constexpr Index most_rows = 64;
  constexpr Index most_depth = 16;
  constexpr Index most_elements = 256;
  if (known.m < 1 || known.m > most_rows || known.n < 1 || known.k < 1) return false;
  if (has_tiny_b(known)) return true;
  const bool is_batch = known.outer != 1 || known.inner != 1;
  return is_batch && known.k <= most_depth && known.n * known.k <= most_elements && known.n > 1 &&
         (known.b_column == 1 || known.m >= rows_that_repay_gathering);
}

/// Loads `b` once, as vectors, and makes each row of the result from them. Strides need not be constants.
template <class T, MatmulShape Known>
class SmallProducts {
 public:
  [[gnu::always_inline]] static void compute(const MatmulShape& shape, const T* a, const T* b, T* c, Finish finish) {
    if constexpr (Known.outer == 1 && Known.inner == 1) {
      multiply_run(shape, a, b, c, 1);
      finish(0, size);
    } else {
      share(shape, a, b, c, finish);
    }
  }

 private:
  static constexpr Index size = Known.m * Known.n;
  // A row is covered by equal pieces, of which the last may overlap the one before. That needs no masks.
  static constexpr int width = static_cast<int>(std::bit_floor(static_cast<unsigned>(lesser(Known.n, lanes<T>))));
  static constexpr int pieces = static_cast<int>(divide_up(Known.n, width));
  static constexpr int depth = static_cast<int>(Known.k);
  using Piece = std::conditional_t<width == 1, T, Vector<T, width>>;

  static constexpr Index start(int piece) { return lesser(Index{piece} * width, Known.n - width); }

  [[gnu::noinline]] static void share(const MatmulShape shape, const T* a, const T* b, T* c, Finish finish) {
    constexpr Index work = 8 * (size + (Known.m + Known.n) * depth);  // Memory sets the pace, not arithmetic.
    constexpr Index most_in_run = divide_up(2048, size);              // The epilogue finds them in the cache.
    parallel_for(shape.matrices(), threads_for(work * shape.matrices()), [&](Index begin, Index end, int) {
      for (Index finished = begin; begin < end;) {
        const Index count = lesser(most_in_run, lesser(end - begin, shape.inner - begin % shape.inner));
        multiply_run(shape, a + shape.a_offset(begin), b + shape.b_offset(begin), c + begin * size, count);
        begin += count;
        if (begin < end && begin - finished < most_in_run) continue;
        finish(finished * size, begin * size);
        finished = begin;
      }
    });
  }

  /// Multiplies matrices that follow each other along the inner axis of the batch.
  [[gnu::always_inline]] static void multiply_run(const MatmulShape& shape, const T* a, const T* b, T* __restrict c,
                                                  Index count) {
    const Index a_inner = known_or<Known.a_inner>(shape.a_inner);
    const Index a_row = known_or<Known.a_row>(shape.a_row);
    const Index a_column = known_or<Known.a_column>(shape.a_column);
    const Index b_inner = known_or<Known.b_inner>(shape.b_inner);
    const Index b_row = known_or<Known.b_row>(shape.b_row);
    const Index b_column = known_or<Known.b_column>(shape.b_column);
    Piece rows_of_b[depth][pieces];
    if constexpr (Known.b_inner == 0) read(b, b_row, b_column, rows_of_b);
    for (Index matrix = 0; matrix < count; ++matrix) {
      if constexpr (Known.b_inner != 0) read(b + matrix * b_inner, b_row, b_column, rows_of_b);
#pragma GCC unroll 4
      for (Index row = 0; row < Known.m; ++row) {
        combine(a + matrix * a_inner + row * a_row, a_column, rows_of_b, c + matrix * size + row * Known.n);
      }
    }
  }

  [[gnu::always_inline]] static void read(const T* b, Index row, Index column, Piece (&rows)[depth][pieces]) {
#pragma GCC unroll 16
    for (int k = 0; k < depth; ++k) {
#pragma GCC unroll 4
      for (int j = 0; j < pieces; ++j) {
        rows[k][j] = gather(b + k * row + start(j) * column, column, std::make_integer_sequence<Index, width>{});
      }
    }
  }

  template <Index... Lane>
  [[gnu::always_inline]] static Piece gather(const T* first, [[maybe_unused]] Index stride,
                                             std::integer_sequence<Index, Lane...> /*lanes*/) {
    if constexpr (width > 1 && Known.b_column == 1) {
      return load<T, width>(first);
    } else {
      return Piece{first[Lane * stride]...};
    }
  }

  [[gnu::always_inline]] static void combine(const T* a, Index column, const Piece (&rows)[depth][pieces], T* c) {
#pragma GCC unroll 4
    for (int j = 0; j < pieces; ++j) {
      Piece sum = a[0] * rows[0][j];
#pragma GCC unroll 16
      for (int k = 1; k < depth; ++k) sum = multiply_add(a[k * column] - Piece{}, rows[k][j], sum);
      __builtin_memcpy(c + start(j), &sum, sizeof sum);
    }
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
