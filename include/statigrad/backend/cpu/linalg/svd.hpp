#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/linalg/householder.hpp>

#define STATIGRAD_KERNELS "linalg/svd.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg {

/// Eigen's two-sided Jacobi method on a square matrix.
template <class Square>
auto jacobi_svd(const Square& matrix) {
  constexpr int both_sides = Eigen::ComputeFullU | Eigen::ComputeFullV;
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
  return Eigen::JacobiSVD < Square, both_sides | int{Eigen::NoQRPreconditioner} > (matrix);
#else
  return Eigen::JacobiSVD<Square, Eigen::NoQRPreconditioner>(matrix, both_sides);
#endif
}

/// The decomposition of a matrix of `Length` rows and `Width` columns, no more than those, by way of its triangle R.
/// `MostWidth` bounds the width, and keeps Eigen off the heap.
template <class T, int Length, int Width, int MostWidth>
struct TallSvd {
  Index length, width;
  Index row_stride, column_stride;
  Index long_vectors;  ///< `width`, or `length` to complete them.

  [[nodiscard]] Index room_size() const { return Reflections<T, Length, Width>::room_size(length, width); }

  /// The left and the right vectors each lie one after another. Returns false if the matrix is not finite.
  [[gnu::noinline]] bool compute(const T* a, T* left, T* values, T* right, T* room) const {
    const T largest = largest_magnitude(a, length * width);
    if (!is_finite(largest)) return false;
    if constexpr (Length == Width && Width != Eigen::Dynamic) {
      using Strided = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
      const auto svd = jacobi_svd(Square(Eigen::Map<const Square, 0, Strided>(a, Strided(column_stride, row_stride))));
      Eigen::Map<Square>{left} = svd.matrixU();
      write(svd, 1, values, right);
    } else {
      Orthonormal<T, Length> u(left, length, long_vectors);
      u.setIdentity();
      if (width == 0) return true;
      const T scale = scale_for(largest);
      const Reflections<T, Length, Width> qr(a, row_stride, column_stride, length, width, scale, room);
      const auto svd =
          jacobi_svd(Square(Square::NullaryExpr(width, width, [&](Index i, Index j) { return qr.r(i, j); })));
      u.topLeftCorner(width, width) = svd.matrixU();
      qr.apply(u, false);
      write(svd, scale, values, right);
    }
    return true;
  }

 private:
  using Square = Eigen::Matrix<T, Width, Width, Eigen::ColMajor, MostWidth, MostWidth>;

  void write(const auto& svd, T scale, T* values, T* right) const {
    for (Index i = 0; i < width; ++i) values[i] = svd.singularValues()[i] * scale;
    copy_elements(svd.matrixV().data(), width * width, right);
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg
#endif
