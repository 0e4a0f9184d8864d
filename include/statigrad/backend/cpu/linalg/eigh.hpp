#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/linalg/householder.hpp>

#define STATIGRAD_KERNELS "linalg/eigh.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg {

constexpr Index eigh_room(Index size) { return size * size + 3 * size; }

/// The eigenvalues and eigenvectors, column by column, of the lower triangle of `a`. Returns what is wrong with the
/// matrix, if anything is.
template <class T, int Size>
[[gnu::noinline]] const char* eigh(const T* a, Index actual_size, T* values, T* vectors, T* room) {
  constexpr int fewer = Size == Eigen::Dynamic ? Size : Size - 1;
  constexpr Index most_iterations = 30;  // for each eigenvalue, as in LAPACK
  const Index size = size_or<Size>(actual_size);
  if (size == 0) return nullptr;
  Eigen::Map<ColumnMajor<T, Size>> packed(room, size, size);
  Eigen::Map<Column<T, fewer>> factors(room + size * size, size - 1);
  Eigen::Map<Column<T, fewer>> subdiagonal(factors.data() + size, size - 1);

  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < size; ++i) packed(i, j) = i >= j ? a[i * size + j] : 0;
  }
  const T largest = largest_magnitude(room, size * size);
  if (!is_finite(largest)) return "is not finite";
  const T scale = scale_for(largest);
  packed *= 1 / scale;

  Eigen::internal::tridiagonalization_inplace(packed, factors);
  Eigen::Map<Column<T, Size>> diagonal(values, size);
  diagonal = packed.diagonal();
  for (Index i = 0; i < size - 1; ++i) subdiagonal[i] = packed(i + 1, i);
  Eigen::Map<ColumnMajor<T, Size>> basis(vectors, size, size);
  basis.setIdentity();
  reflect(packed, factors.data(), size - 1, 1, basis, true, subdiagonal.data() + size);

  const auto status = Eigen::internal::computeFromTridiagonal_impl(diagonal, subdiagonal, most_iterations, true, basis);
  diagonal *= scale;
  return status == Eigen::Success ? nullptr : "has eigenvalues that do not converge";
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg
#endif
