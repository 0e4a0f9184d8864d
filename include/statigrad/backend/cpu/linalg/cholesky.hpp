#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/linalg/eigen.hpp>
#include <statigrad/support/floats.hpp>

#define STATIGRAD_KERNELS "linalg/cholesky.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg {

/// Factors the lower triangle of `a`. Returns the order of the first leading minor that is not positive, or else 0.
template <class T, int Size>
[[gnu::noinline]] Index cholesky(const T* a, Index actual_size, T* l) {
  const Index size = size_or<Size>(actual_size);
  for (Index row = 0; row < size; ++row) {
    for (Index column = 0; column < size; ++column) l[row * size + column] = column <= row ? a[row * size + column] : 0;
  }
  using Routines = Eigen::internal::llt_inplace<T, Eigen::Lower>;
  Eigen::Map<RowMajor<T, Size>> matrix(l, size, size);
  Index failed = -1;
  if constexpr (Size == Eigen::Dynamic) {
    failed = Routines::blocked(matrix);
  } else {
    failed = Routines::unblocked(matrix);
  }
  // Eigen takes NaN for positive.
  for (Index i = 0; i < size; ++i) {
    if (i == failed || is_nan(matrix(i, i))) return i + 1;
  }
  return 0;
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg
#endif
