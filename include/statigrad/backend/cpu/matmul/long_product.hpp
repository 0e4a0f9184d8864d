#ifndef STATIGRAD_ISA

#include <bit>
#include <cstdint>

#include <statigrad/backend/cpu/matmul/matmul.hpp>
#include <statigrad/backend/launch.hpp>

#define STATIGRAD_KERNELS "matmul/long_product.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// A product adds up its terms one after another. A very long one, such as a weight's gradient over millions of samples,
// is halved, so that its error grows only with the logarithm of its length. The step's own kernel multiplies the
// pieces, so all shapes share this code.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

using ir::longest_product;

using PieceKernel = void (*)(const Launch&, Finish);

/// What stays known of a product's pieces.
constexpr MatmulShape known_of_pieces(MatmulShape known) {
  if (known.k > longest_product) known.k = unknown;
  return known;
}

template <class T>
[[gnu::noinline]] void multiply_by_halves(PieceKernel kernel, MatmulShape shape, T* a, T* b, T* c, T* spare) {
  if (shape.k <= longest_product) {
    void* const operands[] = {a, b, c};
    Index sizes[sizeof shape / sizeof(Index)];
    __builtin_memcpy(sizes, &shape, sizeof shape);
    return kernel({operands, sizes}, {});
  }
  const Index size = shape.matrices() * shape.m * shape.n;
  const Index half = shape.k / 2;
  const Index rest = shape.k - half;
  shape.k = half;
  multiply_by_halves(kernel, shape, a, b, c, spare);
  shape.k = rest;
  multiply_by_halves(kernel, shape, a + half * shape.a_column, b + half * shape.b_row, spare, spare + size);
  for (Index i = 0; i < size; ++i) c[i] += spare[i];
}

/// Runs a matmul step of more than `longest_product` terms.
template <class T>
[[gnu::noinline]] void multiply_long(PieceKernel kernel, const Launch& launch, Finish finish) {
  const MatmulShape shape = launch.geometry<ir::MatmulGeometry>();
  const Index size = shape.matrices() * shape.m * shape.n;
  const auto halvings = static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(shape.k / longest_product)));
  const Scratch<T> spare(size * halvings);
  multiply_by_halves(kernel, shape, launch.operand<T>(0), launch.operand<T>(1), launch.operand<T>(2), spare.data());
  finish(0, size);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
