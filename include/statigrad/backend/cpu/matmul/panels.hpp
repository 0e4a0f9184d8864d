// A right operand that is packed once for many products, such as a weight in a loop.
//
// Each panel has the whole depth, and follows the one before. The last is as narrow as whole vectors allow.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/matmul/large_product.hpp>
#include <statigrad/backend/cpu/matmul/product.hpp>

#define STATIGRAD_KERNELS "matmul/panels.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Writes `b.rows * round_up(b.columns, lanes<T>)` elements.
template <class T>
[[gnu::noinline]] void pack_panels(const MatrixView<T>& b, T* panels) {
  for (Index column = 0; column < b.columns; column += panel_width<T>) {
    Product<T> panel{};
    panel.columns = lesser(panel_width<T>, b.columns - column);
    panel.depth = b.rows;
    panel.b = b.data + column * b.column_stride;
    panel.b_row = b.row_stride;
    panel.b_column = b.column_stride;
    pack_panel(panel, panels + column * b.rows);
  }
}

/// Computes a product whose `b` points to panels of `packed_depth` rows, of which it may use fewer. Its strides of `b`
/// are ignored.
template <class T>
[[gnu::noinline]] void multiply_panels(const Product<T>& product, Index packed_depth) {
  const Index depth_block = even_block(product.depth, most_panel_depth);
  Product<T> panel = product;
  panel.b_column = 1;
  for (Index column = 0; column < product.columns; column += panel_width<T>) {
    panel.columns = lesser(panel_width<T>, product.columns - column);
    panel.b_row = round_up(panel.columns, lanes<T>);
    panel.c = product.c + column;
    Index k = 0;
    do {  // A depth of zero still has zeros to write.
      panel.depth = lesser(depth_block, product.depth - k);
      panel.a_depths = product.a_depths + k;
      panel.b = product.b + column * packed_depth + k * panel.b_row;
      panel.accumulate = product.accumulate || k > 0;
      multiply_panel<T, Pairing::broadcast>(panel);
      k += depth_block;
    } while (k < product.depth);
  }
}

/// Multiplies one or two rows by a whole panel. They have too few sums to keep the processor busy, so these take turns
/// at the terms.
template <class T>
[[gnu::noinline]] void multiply_thin(const MatrixView<T>& a, const T* panel, T* c, Index c_row) {
  constexpr int vectors = usual_panel_vectors<Pairing::broadcast>;
  constexpr int turns = 4 / vectors;
  const T* const upper = a.data;
  const T* const lower = a.data + (a.rows - 1) * a.row_stride;
  const Index step = a.column_stride;
  const Index depth = a.columns;
  Vector<T> upper_sums[turns * vectors]{};
  Vector<T> lower_sums[turns * vectors]{};
  const auto add_terms = [&](Index k, int count) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (int j = 0; j < count * vectors; ++j) {
      const Vector<T> right = opaque(load(panel + k * panel_width<T> + j * lanes<T>));
      upper_sums[j] = multiply_add(splat(upper[(k + j / vectors) * step]), right, upper_sums[j]);
      lower_sums[j] = multiply_add(splat(lower[(k + j / vectors) * step]), right, lower_sums[j]);
    }
  };
  Index k = 0;
  for (; k + turns <= depth; k += turns) add_terms(k, turns);
  if (k < depth) add_terms(k, 1);
#pragma GCC unroll 4
  for (int j = 0; j < vectors; ++j) {
    store(c + j * lanes<T>, turns == 1 ? upper_sums[j] : upper_sums[j] + upper_sums[(j + vectors) % 4]);
    store(c + (a.rows - 1) * c_row + j * lanes<T>,
          turns == 1 ? lower_sums[j] : lower_sums[j] + lower_sums[(j + vectors) % 4]);
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
