#ifndef STATIGRAD_ISA

#include <cstddef>
#include <type_traits>
#include <utility>

#include <statigrad/backend/cpu/linalg/eigen.hpp>
#include <statigrad/backend/cpu/linalg/lu.hpp>
#include <statigrad/plan/matrix_geometry.hpp>

#define STATIGRAD_KERNELS "linalg/substitution.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg {

/// Solves with a triangular matrix or an LU factorisation, or with the transpose. See SystemGeometry.
template <class T, int Size, ir::Factor Form, bool IsTransposed>
struct Substitution {
  const T* factor;
  const Pivot* pivots;
  Index size;

  [[nodiscard]] bool is_singular() const {
    if (Form == ir::Factor::unit_lower || Form == ir::Factor::unit_upper) return false;
    bool has_zero = false;
    for (Index i = 0; i < size; ++i) has_zero |= factor[i * size + i] == 0;
    return has_zero;
  }

  /// Replaces right-hand sides, which lie one after another, by the solutions.
  template <int Columns>
  void solve(T* columns, Index count) const {
    Eigen::Map<ColumnMajor<T, Size, Columns>> x(columns, size, count);
    if constexpr (Form != ir::Factor::lu) {
      divide<Form>(x);
    } else if constexpr (IsTransposed) {
      divide<ir::Factor::upper>(x);
      divide<ir::Factor::unit_lower>(x);
      for (Index j = 0; j < x.cols(); ++j) {
        for (Index i = x.rows() - 1; i >= 0; --i) std::swap(x(i, j), x(pivots[i], j));
      }
    } else {
      for (Index j = 0; j < x.cols(); ++j) {
        for (Index i = 0; i < x.rows(); ++i) std::swap(x(i, j), x(pivots[i], j));
      }
      divide<ir::Factor::unit_lower>(x);
      divide<ir::Factor::upper>(x);
    }
  }

 private:
  template <ir::Factor Triangle, class X>
  void divide(X& x) const {
    constexpr bool is_lower = (Triangle == ir::Factor::lower || Triangle == ir::Factor::unit_lower) != IsTransposed;
    constexpr bool is_unit = Triangle == ir::Factor::unit_lower || Triangle == ir::Factor::unit_upper;
    constexpr unsigned mode = (is_lower ? Eigen::Lower : Eigen::Upper) | (is_unit ? unsigned{Eigen::UnitDiag} : 0U);
    using Matrix = std::conditional_t<IsTransposed, ColumnMajor<T, Size>, RowMajor<T, Size>>;
    const Eigen::Map<const Matrix> triangle(factor, size, size);
    if constexpr (X::ColsAtCompileTime > 1) {
      divide_by_rows<is_lower, is_unit>(triangle, x);
    } else {
      triangle.template triangularView<mode>().solveInPlace(x);
    }
  }

  /// Eigen unrolls a single column only, and would take its code for large matrices.
  template <bool IsLower, bool IsUnit, class X>
  static void divide_by_rows(const auto& triangle, X& x) {
    Eigen::Matrix<T, 1, X::ColsAtCompileTime> solved[static_cast<std::size_t>(Size)];
    const auto row_at = [](int step) { return IsLower ? step : Size - 1 - step; };
#pragma GCC unroll 8
    for (int step = 0; step < Size; ++step) {
      const int i = row_at(step);
      solved[step] = x.row(i);
#pragma GCC unroll 8
      for (int earlier = 0; earlier < step; ++earlier) solved[step] -= triangle(i, row_at(earlier)) * solved[earlier];
      if constexpr (!IsUnit) solved[step] /= triangle(i, i);
      x.row(i) = solved[step];
    }
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg
#endif
