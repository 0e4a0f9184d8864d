// A matrix times a vector. Each element of the matrix is used once, so it is read where it lies.
#ifndef STATIGRAD_ISA

#include <type_traits>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/simd/shuffle.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>

#define STATIGRAD_KERNELS "matmul/matvec.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// A matrix beyond the cache is read as this many parts at once. The processor then fetches ahead in each, which on a
/// Zen 2 gives 1.7 times the bandwidth of neighbouring rows.
inline constexpr int memory_streams = 4;

/// `out[i]` becomes the dot product of `vector` with `Rows` contiguous rows that start `stride` apart.
template <class T, int Rows>
[[gnu::always_inline]] inline void dot_tile(const T* matrix, Index stride, Index depth, const T* vector, T* out) {
  Vector<T> sums[Rows];
#pragma GCC unroll 16
  for (int i = 0; i < Rows; ++i) {
    sums[i] = Vector<T>{};
  }
  const Index whole = depth / lanes<T> * lanes<T>;
#pragma GCC unroll 2
  for (Index k = 0; k < whole; k += lanes<T>) {
    const Vector<T> factor = load(vector + k);
#pragma GCC unroll 16
    for (int i = 0; i < Rows; ++i) {
      sums[i] = multiply_add(load(matrix + i * stride + k), factor, sums[i]);
    }
  }
  if (whole < depth) {
    const Vector<T> factor = load_first(vector + whole, depth - whole);
#pragma GCC unroll 16
    for (int i = 0; i < Rows; ++i) {
      sums[i] = multiply_add(load_first(matrix + i * stride + whole, depth - whole), factor, sums[i]);
    }
  }
  if constexpr (Rows == 1) {
    *out = sum_lanes(sums[0]);
  } else {
    constexpr int together = Rows % lanes<T> == 0 ? lanes<T> : group_lanes<T>;
#pragma GCC unroll 2
    for (int i = 0; i < Rows; i += together) {
      store(out + i, sum_each<T, together>(sums + i));
    }
  }
}

/// `out[i]` becomes the sum over `k` of `matrix[i * stride + k] * vector[k]`.
template <class T, Index KnownDepth, Index KnownStride>
[[gnu::noinline]] void dot_rows(const T* matrix, Index actual_stride, Index count, Index actual_depth, const T* vector,
                                T* __restrict out) {
  const Index depth = known_or<KnownDepth>(actual_depth);
  const Index stride = known_or<KnownStride>(actual_stride);
  Index i = 0;
  const auto in_tiles = [&]<int Rows>(std::integral_constant<int, Rows>) __attribute__((always_inline)) {
#pragma GCC unroll 1
    for (; i + Rows <= count; i += Rows) dot_tile<T, Rows>(matrix + i * stride, stride, depth, vector, out + i);
  };
  constexpr Index cached_bytes = Index{1} << 18;
  if constexpr (KnownDepth == unknown || KnownDepth > 8 * lanes<T>) {
    const Index spacing = count * depth * Index{sizeof(T)} > cached_bytes ? count / memory_streams : 0;
#pragma GCC unroll 1
    for (Index row = 0; row < spacing; ++row) {
      T sums[memory_streams];
      dot_tile<T, memory_streams>(matrix + row * stride, spacing * stride, depth, vector, sums);
      for (int part = 0; part < memory_streams; ++part) out[part * spacing + row] = sums[part];
    }
    i = spacing * memory_streams;
  }
  // With short rows, adding up the lanes is much of the work, and it is cheapest for a whole vector of rows.
  if constexpr (lanes<T> > 4 && KnownDepth != unknown && KnownDepth <= 8 * lanes<T>) {
    in_tiles(std::integral_constant<int, lanes<T>>{});
  }
  in_tiles(std::integral_constant<int, 4>{});
  in_tiles(std::integral_constant<int, 1>{});
}

/// Adds to `out` the `Rows` contiguous rows that start `stride` apart, each times its element of `vector`.
template <class T, int Rows>
[[gnu::always_inline]] inline void add_scaled_rows(const T* matrix, Index stride, Index count, const T* vector,
                                                   Index vector_stride, T* out) {
  Vector<T> factors[Rows];
#pragma GCC unroll 8
  for (int k = 0; k < Rows; ++k) {
    factors[k] = splat(vector[k * vector_stride]);
  }
  Index i = 0;
  for (; i + lanes<T> <= count; i += lanes<T>) {
    Vector<T> sum = load(out + i);
#pragma GCC unroll 8
    for (int k = 0; k < Rows; ++k) {
      sum = multiply_add(load(matrix + k * stride + i), factors[k], sum);
    }
    store(out + i, sum);
  }
  if (i < count) {
    Vector<T> sum = load_first(out + i, count - i);
#pragma GCC unroll 8
    for (int k = 0; k < Rows; ++k) {
      sum = multiply_add(load_first(matrix + k * stride + i, count - i), factors[k], sum);
    }
    store_first(out + i, sum, count - i);
  }
}

/// `out[i]` becomes the sum over `k` of `matrix[k * stride + i] * vector[k * vector_stride]`.
template <class T>
[[gnu::noinline]] void combine_rows(const T* matrix, Index stride, Index count, Index depth, const T* vector,
                                    Index vector_stride, T* out) {
  constexpr int tile = 8;
  clear(out, count);
  Index k = 0;
  for (; k + tile <= depth; k += tile) {
    add_scaled_rows<T, tile>(matrix + k * stride, stride, count, vector + k * vector_stride, vector_stride, out);
  }
#pragma GCC unroll 1
  for (; k < depth; ++k) {
    add_scaled_rows<T, 1>(matrix + k * stride, stride, count, vector + k * vector_stride, vector_stride, out);
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
