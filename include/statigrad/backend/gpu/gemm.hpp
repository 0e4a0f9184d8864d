#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include <statigrad/plan/geometry.hpp>
#include <statigrad/tensor/dtype.hpp>

namespace statigrad::detail::gpu {

/// The arguments of a BLAS's `c = a b` for a batch of column-major matrices, with alpha 1 and beta 0.
struct Gemm {
  struct Operand {
    const void* data = nullptr;
    bool is_transposed = false;
    int leading = 0;
    Index batch_stride = 0;

    bool operator==(const Operand&) const = default;
  };

  DType dtype = DType::float32;
  int m = 0, n = 0, k = 0, batch = 0;
  Operand a, b;
  void* c = nullptr;  ///< Packed.
  bool allows_tf32 = false;

  bool operator==(const Gemm&) const = default;
};

inline bool fits_int(Index number) { return number <= std::numeric_limits<int>::max(); }

/// A matrix as a BLAS takes it, if one of its axes has no gaps and the other steps over it.
inline std::optional<Gemm::Operand> blas_operand(const void* data, Index rows, Index columns, Index row_stride,
                                                 Index column_stride, Index batch_stride) {
  if (batch_stride < 0) return {};
  const auto with = [&](bool is_transposed, Index length, Index stride, Index lines, Index pitch) {
    const Index leading = lines == 1 ? length : pitch;
    const bool fits = (length == 1 || stride == 1) && leading >= length && fits_int(leading);
    return fits ? std::optional(Gemm::Operand{data, is_transposed, static_cast<int>(leading), batch_stride})
                : std::nullopt;
  };
  const auto plain = with(false, rows, row_stride, columns, column_stride);
  return plain ? plain : with(true, columns, column_stride, rows, row_stride);
}

/// The call that computes a product, if one can. A row-major `a b` lies in memory as the column-major `b' a'` does.
inline std::optional<Gemm> gemm_of(const ir::MatmulGeometry<Index>& g, DType dtype, const void* a, const void* b,
                                   void* c) {
  const Index batch = g.matrices();
  if (std::min({g.m, g.n, g.k, batch}) < 1 || !fits_int(std::max({g.m, g.n, g.k, batch}))) return {};
  const bool has_one_stride =
      g.outer == 1 || g.inner == 1 || (g.a_outer == g.inner * g.a_inner && g.b_outer == g.inner * g.b_inner);
  const auto left = blas_operand(b, g.n, g.k, g.b_column, g.b_row, batch > 1 ? g.b_offset(1) : 0);
  const auto right = blas_operand(a, g.k, g.m, g.a_column, g.a_row, batch > 1 ? g.a_offset(1) : 0);
  if (!has_one_stride || !left || !right) return {};
  return Gemm{dtype,
              static_cast<int>(g.n),
              static_cast<int>(g.m),
              static_cast<int>(g.k),
              static_cast<int>(batch),
              *left,
              *right,
              c};
}

}  // namespace statigrad::detail::gpu
