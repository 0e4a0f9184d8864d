#pragma once

#include <cmath>
#include <cstdint>

#include <statigrad/linalg.hpp>

#include "support/gradient.hpp"

// Decompositions are checked against their definitions, with Eigen's plain products in long double.
namespace linalg_checks {

namespace la = sg::linalg;

inline constexpr auto rows = sg::dim<"rows">;
inline constexpr auto columns = sg::dim<"columns">;
using Squares = sg::Tensor<double, batch, rows, rows>;
using Rectangles = sg::Tensor<double, batch, rows, columns>;
using Exact = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic>;

template <class Tensor>
Tensor random_tensor(std::uint64_t seed, auto... extents) {
  Tensor tensor(extents...);
  randomize(seed, tensor);
  return tensor;
}

/// One matrix of a batch. A vector becomes a diagonal matrix.
template <class T, auto... E>
Exact matrix_at(const sg::Tensor<T, E...>& all, sg::Index i) {
  Exact matrix = Exact::Zero(all.extent(1), all.extent(sizeof...(E) - 1));
  for (sg::Index row = 0; row < matrix.rows(); ++row) {
    if constexpr (sizeof...(E) == 2) {
      matrix(row, row) = all(i, row);
    } else {
      for (sg::Index column = 0; column < matrix.cols(); ++column) matrix(row, column) = all(i, row, column);
    }
  }
  return matrix;
}

inline Exact times(const Exact& a, const Exact& b) { return a.lazyProduct(b); }
inline Exact identity(sg::Index size) { return Exact::Identity(size, size); }

inline void require_near(const Exact& actual, const Exact& expected, long double bound) {
  REQUIRE(actual.rows() == expected.rows());
  REQUIRE(actual.cols() == expected.cols());
  REQUIRE(Exact(actual - expected).norm() <= bound);
}

inline void require_orthonormal(const Exact& q, long double bound) {
  require_near(times(q.transpose(), q), identity(q.cols()), bound);
}

}  // namespace linalg_checks
