#pragma once

#include <bit>
#include <cstdint>

#include <statigrad/backend/cpu/matmul/matmul.hpp>

// A product adds up its terms one after another. A very long one, such as a weight's gradient over millions of samples,
// is halved, so that its error stops growing with its length.
namespace statigrad::detail::cpu {

inline constexpr Index longest_product = Index{1} << 14;

template <class T, MatmulShape Known>
[[gnu::noinline]] void multiply_by_halves(MatmulShape shape, const T* a, const T* b, T* c, T* spare) {
  if (shape.k <= longest_product) return matmul<T, Known>(shape, a, b, c, {});
  const Index size = shape.matrices() * shape.m * shape.n;
  const Index half = shape.k / 2;
  const Index rest = shape.k - half;
  shape.k = half;
  multiply_by_halves<T, Known>(shape, a, b, c, spare);
  shape.k = rest;
  multiply_by_halves<T, Known>(shape, a + half * shape.a_column, b + half * shape.b_row, spare, spare + size);
  for (Index i = 0; i < size; ++i) c[i] += spare[i];
}

/// `matmul` for any depth.
template <class T, MatmulShape Known>
[[gnu::always_inline]] inline void accurate_matmul(const MatmulShape& shape, const T* a, const T* b, T* c,
                                                   Finish finish) {
  if constexpr (Known.k > longest_product) {
    constexpr MatmulShape any_depth = [] {
      MatmulShape known = Known;
      known.k = unknown;
      return known;
    }();
    accurate_matmul<T, any_depth>(shape, a, b, c, finish);
  } else if (Known.k != unknown || shape.k <= longest_product) {
    matmul<T, Known>(shape, a, b, c, finish);
  } else if constexpr (Known.k == unknown) {
    const Index size = shape.matrices() * shape.m * shape.n;
    const Scratch<T> spare(size *
                           static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(shape.k / longest_product))));
    multiply_by_halves<T, Known>(shape, a, b, c, spare.data());
    finish(0, size);
  }
}

}  // namespace statigrad::detail::cpu
