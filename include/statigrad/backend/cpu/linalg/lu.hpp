#ifndef STATIGRAD_ISA

#include <cmath>
#include <cstdint>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/linalg/eigen.hpp>

#define STATIGRAD_KERNELS "linalg/lu.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// The LU factorisation with partial pivoting, and the determinants that come from it. Matrices lie row by row.
namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg {

using Pivot = std::int32_t;

/// A singular matrix leaves a zero on the diagonal.
template <class T, int Size>
[[gnu::noinline]] void lu_factor(const T* a, Index actual_size, T* lu, Pivot* pivots) {
  const Index size = size_or<Size>(actual_size);
  if (size == 0) return;
  copy_elements(a, size * size, lu);
  using Routines = Eigen::internal::partial_lu_impl<T, Eigen::RowMajor, Pivot, Size>;
  Pivot swaps = 0;
  if constexpr (Size == Eigen::Dynamic) {
    Routines::blocked_lu(size, size, lu, size, pivots, swaps);
  } else {
    Eigen::Map<typename Routines::MatrixType> matrix(lu);
    typename Routines::MatrixTypeRef view(matrix);
    Routines::unblocked_lu(view, pivots, swaps);
  }
}

/// The determinant of the permutation.
template <class T>
T sign_of_pivots(const Pivot* pivots, Index size) {
  bool is_odd = false;
  for (Index i = 0; i < size; ++i) is_odd ^= pivots[i] != i;
  return is_odd ? T{-1} : T{1};
}

/// How many elements `determinant` and `cofactors` need for a factorisation.
constexpr Index factorisation_room(Index size) { return size * size + size; }

/// The factorisation of a matrix, in that room.
template <class T, int Size>
struct Factorisation {
  Eigen::Map<const RowMajor<T, Size>> lu;
  Pivot* pivots;

  Factorisation(const T* a, Index size, T* room)
      : lu(room, size, size), pivots(reinterpret_cast<Pivot*>(room + size * size)) {
    lu_factor<T, Size>(a, size, room, pivots);
  }
};

template <class T, int Size>
T determinant(const T* a, Index size, [[maybe_unused]] T* room) {
  if constexpr (Size != Eigen::Dynamic && Size <= 3) {
    return Eigen::Map<const RowMajor<T, Size>>(a, size, size).determinant();
  } else {
    const Factorisation<T, Size> factors(a, size, room);
    return sign_of_pivots<T>(factors.pivots, size) * factors.lu.diagonal().prod();
  }
}

template <class T>
void log_determinant(const T* lu, const Pivot* pivots, Index size, T& sign, T& logarithm) {
  sign = sign_of_pivots<T>(pivots, size);
  double sum = 0;
  for (Index i = 0; i < size; ++i) {
    const T pivot = lu[i * size + i];
    sign = pivot > 0 ? sign : pivot < 0 ? T{0} - sign : T{0};
    sum += static_cast<double>(std::log(std::abs(pivot)));
  }
  logarithm = static_cast<T>(sum);
}

/// The transpose of the adjugate, which is `adj(U) * inv(L) * P` up to the sign. Nothing is divided by a pivot, since
/// the adjugate of `[U u; 0 d]` is `[d * adj(U), -adj(U) * u; 0, det(U)]`.
template <class T, int Size>
void cofactors(const T* a, Index size, T* result, [[maybe_unused]] T* room) {
  if constexpr (Size == 3) {
    const auto at = [a](int row, int column) { return a[row % 3 * 3 + column % 3]; };
#pragma GCC unroll 9
    for (int k = 0; k < 9; ++k) {
      const int i = k / 3;
      const int j = k % 3;
      result[k] = at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1);
    }
  } else {
    const Factorisation<T, Size> factors(a, size, room);
    const auto& lu = factors.lu;
    Eigen::Map<ColumnMajor<T, Size>> adjugate(result, size, size);
    adjugate.setZero();
    T minor = sign_of_pivots<T>(factors.pivots, size);
    for (Index j = 0; j < size; ++j) {
      for (Index i = 0; i < j; ++i) {
        adjugate.col(j) -= adjugate.col(i) * lu(i, j);
        adjugate.col(i) *= lu(j, j);
      }
      adjugate(j, j) = minor;
      minor *= lu(j, j);
    }
    for (Index j = size - 1; j >= 0; --j) {
      for (Index i = j + 1; i < size; ++i) adjugate.col(j) -= adjugate.col(i) * lu(i, j);
    }
    for (Index j = size - 1; j >= 0; --j) adjugate.col(j).swap(adjugate.col(factors.pivots[j]));
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg
#endif
