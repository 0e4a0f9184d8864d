// A product with too few columns to fill a vector, as in the last layer of a decoder. Lanes hold neighbouring terms of
// one sum instead, and are added at the end.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/matmul/tile.hpp>
#include <statigrad/backend/cpu/simd/shuffle.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>

#define STATIGRAD_KERNELS "conv/few_targets.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Computes a product in which each element of `a` and `b` stands for the vector that starts there, and their product
/// for a dot product. Its columns are a multiple of `Columns`, and it does not accumulate.
template <class T, int Columns>
[[gnu::noinline]] void multiply_and_sum_lanes(const Product<T>& whole) {
  constexpr int group = group_lanes<T>;
  constexpr int rows = 8 * Columns <= vector_registers * 3 / 4 ? 8 : 4;
  const Product<T> product = whole;  // A copy that no store can change.
  for (Index row = 0; row < product.rows; row += rows) {
    if (product.lookahead != nullptr) product.lookahead->advance();
    const T* a[rows];
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
      a[i] = product.a + product.a_rows[lesser(row + i, product.rows - 1)];  // Spare rows repeat the last.
      asm("" : "+r"(a[i]));                                                  // As in `multiply_tiles`.
    }
    for (Index column = 0; column < product.columns; column += Columns) {
      const T* b = product.b + column * lanes<T>;
      Vector<T> sums[Columns][rows]{};
      for (Index k = 0; k < product.depth; ++k, b += product.b_row) {
        const Index offset = product.a_depths[k];
#pragma GCC unroll 8
        for (int i = 0; i < rows; ++i) {
          const Vector<T> left = Columns == 1 ? load(a[i] + offset) : opaque(load(a[i] + offset));
#pragma GCC unroll 4
          for (int j = 0; j < Columns; ++j) sums[j][i] = multiply_add(left, load(b + j * lanes<T>), sums[j][i]);
        }
      }
      T totals[Columns][rows];
#pragma GCC unroll 16
      for (int i = 0; i < Columns * rows; i += group) {
        store(&totals[i / rows][i % rows], sum_each<T, group>(&sums[i / rows][i % rows]));
      }
      const Index count = lesser(rows, product.rows - row);
#pragma GCC unroll 8
      for (int i = 0; i < rows; ++i) {
        if (i == count) break;
        T* const target = product.c + product.c_rows[row + i] + column;
#pragma GCC unroll 4
        for (int j = 0; j < Columns; ++j) target[j] = totals[j][i];
      }
    }
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
