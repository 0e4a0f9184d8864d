// What a program that chooses its kernels at run time has for processors without AVX2. Few of them remain, and every
// such program pays for this code in compile time, so all shapes share one product and one convolution.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/plain.hpp>
#include <statigrad/backend/cpu/op_kernels.hpp>

#define STATIGRAD_KERNELS "fallback.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

#if STATIGRAD_IN_FALLBACK
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// A stride that a fused loop must know, or else `unknown`.
constexpr Index if_unit(Index stride) { return stride == 0 || stride == 1 ? stride : unknown; }

template <class T, bool IsPacked>
void multiply_plainly(const Launch& launch, Finish finish) {
  const MatmulShape shape = launch.geometry<ir::MatmulGeometry>();
  const Index size = shape.matrices() * shape.m * shape.n;
  if constexpr (IsPacked) {
    multiply_by_panels(shape, launch.operand<T>(0), launch.operand<T>(1), launch.operand<T>(2), finish);
  } else if (size == 0 || shape.k == 0) {
    clear(launch.operand<T>(2), size);
    finish(0, size);
  } else if (shape.k > longest_product) {
    multiply_long<T>(multiply_plainly<T, false>, launch, finish);
  } else {
    multiply_matrices(shape, launch.operand<T>(0), launch.operand<T>(1), launch.operand<T>(2), finish);
  }
}

template <class T, ir::Side S>
void convolve_plainly(const Launch& launch, [[maybe_unused]] Finish finish) {
  const auto [window, is_direct, is_planar] = launch.geometry<ir::ConvolutionGeometry>();
  const PlainConvolution<T> convolution(window, is_planar != 0);
  if constexpr (S == ir::Side::y) {
    convolution.output(launch.operand<T>(0), launch.operand<T>(1), launch.operand<T>(2), finish);
  } else if constexpr (S == ir::Side::x) {
    convolution.input_gradient(launch.operand<T>(1), launch.operand<T>(0), launch.operand<T>(2), finish);
  } else {
    convolution.weight_gradient(launch.operand<T>(0), launch.operand<T>(1), launch.operand<T>(2));
  }
}

template <class Op>
struct FallbackOf : KernelOf<Op> {};

template <>
struct FallbackOf<ir::MatMul> {
  template <class T, Index... Known>
  static constexpr auto run = multiply_plainly<T, known_geometry<ir::MatmulGeometry, Known...>().b_is_packed == 1>;
};

template <ir::Side S>
struct FallbackOf<ir::Convolution<S>> {
  template <class T, Index... Known>
  static constexpr auto run = convolve_plainly<T, S>;
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
#endif
