#ifndef STATIGRAD_ISA

#include <algorithm>
#include <limits>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/linalg/batch.hpp>
#include <statigrad/backend/cpu/linalg/eigen.hpp>

#define STATIGRAD_KERNELS "linalg/householder.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Orthogonal matrices as products of reflections, stored as in LAPACK: each one's vector below a diagonal element.
namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg {

/// As `eigen_size`, for a matrix that is reflected. Eigen's types for that need two rows and two columns.
constexpr int reflected_size(Index known, Index other_known) {
  return eigen_size(known) > 1 && eigen_size(other_known) > 1 ? eigen_size(known) : Eigen::Dynamic;
}

/// The power of two by which a matrix is divided so that its squares neither overflow nor vanish.
template <class T>
T scale_for(T largest_magnitude) {
  const T power = __builtin_bit_cast(T, magnitude_bits(largest_magnitude) & infinity_bits<T>);
  constexpr T most = 1 / std::numeric_limits<T>::min();  // It has a reciprocal that is not denormal.
  return is_finite(power) && power != 0 ? std::min(power, most) : 1;
}

/// Multiplies `x` from the left by the product of `count` reflections. That of column `k` of `vectors` acts on the rows
/// from `k + shift` on. If `x` is the identity, the columns before those rows are skipped.
template <class T>
void reflect(const auto& vectors, const T* factors, Index count, Index shift, auto& x, bool is_identity, T* room) {
  for (Index k = count - 1; k >= 0; --k) {
    const Index rows = x.rows() - k - shift;
    x.bottomRightCorner(rows, is_identity ? x.cols() - k - shift : x.cols())
        .applyHouseholderOnTheLeft(vectors.col(k).tail(rows - 1), factors[k], room);
  }
}

/// The QR decomposition of a matrix, in room that the caller gives.
template <class T, int Rows, int Columns>
class Reflections {
 public:
  static constexpr Index room_size(Index rows, Index columns) { return rows * columns + 2 * greater(rows, columns); }

  /// Decomposes `a / scale`, whose elements have these strides.
  Reflections(const T* a, Index row_stride, Index column_stride, Index rows, Index columns, T scale, T* room)
      : packed_(room, rows, columns), factors_(room + rows * columns), room_(factors_ + greater(rows, columns)) {
    const T reciprocal = 1 / scale;
    for (Index j = 0; j < packed_.cols(); ++j) {
      for (Index i = 0; i < packed_.rows(); ++i) packed_(i, j) = a[i * row_stride + j * column_stride] * reciprocal;
    }
    for (Index k = 0; k < count(); ++k) {
      const Index height = packed_.rows() - k;
      T diagonal = 0;
      packed_.col(k).tail(height).makeHouseholderInPlace(factors_[k], diagonal);
      packed_(k, k) = diagonal;
      packed_.bottomRightCorner(height, packed_.cols() - k - 1)
          .applyHouseholderOnTheLeft(packed_.col(k).tail(height - 1), factors_[k], room_);
    }
  }

  [[nodiscard]] T r(Index row, Index column) const { return row <= column ? packed_(row, column) : 0; }

  /// Multiplies `x` from the left by Q.
  void apply(auto& x, bool is_identity) const { reflect(packed_, factors_, count(), 0, x, is_identity, room_); }

 private:
  [[nodiscard]] Index count() const { return lesser(packed_.rows(), packed_.cols()); }

  Eigen::Map<ColumnMajor<T, Rows, Columns>> packed_;
  T* factors_;
  T* room_;
};

/// A matrix of orthonormal columns, of which there may be any number up to that of its rows.
template <class T, int Rows>
using Orthonormal = Eigen::Map<Eigen::Matrix<T, Rows, Eigen::Dynamic, Eigen::ColMajor, Rows, Rows>>;

/// `q` is `[rows, inner]`, column by column, and `r` is `[inner, columns]`.
template <class T, int Rows, int Columns>
[[gnu::noinline]] void qr(const T* a, Index rows, Index columns, Index inner, T* q, T* r, T* room) {
  const T scale = scale_for(largest_magnitude(a, rows * columns));
  const Reflections<T, Rows, Columns> reflections(a, columns, 1, rows, columns, scale, room);
  for (Index i = 0; i < inner; ++i) {
    for (Index j = 0; j < columns; ++j) r[i * columns + j] = reflections.r(i, j) * scale;
  }
  Orthonormal<T, Rows> basis(q, rows, inner);
  basis.setIdentity();
  reflections.apply(basis, true);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg
#endif
