#ifndef STATIGRAD_ISA

#include <statigrad/support/eigen.hpp>
#include <statigrad/support/index.hpp>

// Eigen's decompositions, without the warnings that they raise.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wshadow"
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/Householder>
#include <Eigen/LU>
#include <Eigen/SVD>
#pragma GCC diagnostic pop

#define STATIGRAD_KERNELS "linalg/eigen.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// The kernels call the routines behind Eigen's classes, which work in place. The classes would allocate at each call,
// and compile the code for large matrices even for small ones.
namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg {

/// Eigen unrolls its loops up to this size.
inline constexpr Index largest_fixed_size = 8;

/// The size for which Eigen is compiled. All extents that are not small constants share one copy of its code.
constexpr int eigen_size(Index known) {
  return known >= 1 && known <= largest_fixed_size ? static_cast<int>(known) : Eigen::Dynamic;
}

/// The size itself, as a constant if it is one.
template <int Size>
[[gnu::always_inline]] constexpr Index size_or(Index actual) {
  return Size == Eigen::Dynamic ? actual : Size;
}

template <class T, int Rows, int Columns = Rows>
using RowMajor = Eigen::Matrix<T, Rows, Columns, Columns == 1 && Rows != 1 ? Eigen::ColMajor : Eigen::RowMajor>;
template <class T, int Rows, int Columns = Rows>
using ColumnMajor = Eigen::Matrix<T, Rows, Columns>;
template <class T, int Size>
using Column = Eigen::Matrix<T, Size, 1>;

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg
#endif
