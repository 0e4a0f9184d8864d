// Vectors of the target's width, as GCC vector extensions, and their loads, stores and basic arithmetic.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/isa.hpp>
#include <statigrad/backend/cpu/simd/opaque.hpp>
#include <statigrad/support/floats.hpp>
#include <statigrad/support/index.hpp>
#include <statigrad/tensor/narrow_floats.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#if defined(__AVX__) || STATIGRAD_DISPATCHES
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define STATIGRAD_KERNELS "simd/vector.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

#if STATIGRAD_HAS_AVX512F
inline constexpr int vector_bytes = 64;
inline constexpr int vector_registers = 32;
#elif STATIGRAD_HAS_AVX
inline constexpr int vector_bytes = 32;
inline constexpr int vector_registers = 16;
#elif defined(__aarch64__)
inline constexpr int vector_bytes = 16;
inline constexpr int vector_registers = 32;
#else
inline constexpr int vector_bytes = 16;
inline constexpr int vector_registers = 16;
#endif

/// How many elements of `T` fill a register.
template <class T>
inline constexpr int lanes = vector_bytes / static_cast<int>(sizeof(T));

// GCC drops the attribute from an alias template, but not from a member.
template <class T, int Lanes>
struct VectorOf {
  using Type [[gnu::vector_size(sizeof(T) * std::size_t{Lanes})]] = T;
};

template <class T, int Lanes = lanes<T>>
using Vector = typename VectorOf<T, Lanes>::Type;

/// The element type of the vector `V`.
template <class V>
using LaneOf = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

/// The integer as wide as `T`: what comparing vectors of `T` gives in each lane.
template <class T>
using MaskLane = std::conditional_t<sizeof(T) == sizeof(std::int64_t), std::int64_t, std::int32_t>;

template <class T, int Lanes = lanes<T>>
[[gnu::always_inline]] inline Vector<T, Lanes> splat(T value) {
  if constexpr (is_math_relaxed && std::is_floating_point_v<T>) {
    // The optimiser must not learn the value: it takes arithmetic on a known infinity for undefined.
    return __builtin_bit_cast(Vector<T, Lanes>,
                              opaque(__builtin_bit_cast(BitsOf<T>, value) + Vector<BitsOf<T>, Lanes>{}));
  } else {
    return value - Vector<T, Lanes>{};  // Subtracting zero is exact, so it compiles to nothing. Adding would lose -0.
  }
}

/// Reads a whole vector from any address.
template <class T, int Lanes = lanes<T>>
[[gnu::always_inline]] inline Vector<T, Lanes> load(const T* source) {
  Vector<T, Lanes> result;
  __builtin_memcpy(&result, source, sizeof result);
  return result;
}

/// Writes a whole vector to any address.
template <class T, class V>
[[gnu::always_inline]] inline void store(T* target, V vector) {
  static_assert(std::is_same_v<T, LaneOf<V>>);
  __builtin_memcpy(target, &vector, sizeof vector);
}

/// Reads `count` elements, from 0 to `Lanes`, and no memory beyond them. The other lanes are zero.
template <class T, int Lanes = lanes<T>>
[[gnu::always_inline]] inline Vector<T, Lanes> load_first(const T* source, Index count) {
  using V = Vector<T, Lanes>;
#if STATIGRAD_HAS_AVX512F
  if constexpr (sizeof(V) == 64 && sizeof(T) >= 4) {
    constexpr Index words = sizeof(T) / 4;
    return __builtin_bit_cast(V, _mm512_maskz_loadu_epi32(static_cast<__mmask16>((1U << count * words) - 1), source));
  }
#endif
#if STATIGRAD_HAS_AVX
  if constexpr (sizeof(V) == 32 && sizeof(T) >= 4) {
    const auto words = static_cast<std::int32_t>(count * Index{sizeof(T) / 4});
    const auto mask = __builtin_bit_cast(__m256i, Vector<std::int32_t, 8>{0, 1, 2, 3, 4, 5, 6, 7} < words);
    return __builtin_bit_cast(V, _mm256_maskload_ps(reinterpret_cast<const float*>(source), mask));
  } else if constexpr (sizeof(V) == 16 && sizeof(T) >= 4) {
    const auto words = static_cast<std::int32_t>(count * Index{sizeof(T) / 4});
    const auto mask = __builtin_bit_cast(__m128i, Vector<std::int32_t, 4>{0, 1, 2, 3} < words);
    return __builtin_bit_cast(V, _mm_maskload_ps(reinterpret_cast<const float*>(source), mask));
  }
#endif
  V result{};
#pragma GCC unroll 8
  for (int lane = 0; lane < Lanes; ++lane) {
    result[lane] = lane < count ? source[lane] : T{};
  }
  return result;
}

/// Reads as many 16-bit floats as a vector has floats.
template <NarrowFloat Narrow>
[[gnu::always_inline]] inline Vector<float> load_widened(const Narrow* source) {
  using Words = Vector<std::uint32_t, lanes<float>>;
  constexpr bool is_half = std::is_same_v<Narrow, float16>;
  const auto bits = load<std::uint16_t, lanes<float>>(&source->bits);
#if STATIGRAD_HAS_AVX512F
  if constexpr (is_half) return _mm512_maskz_cvtph_ps(0xffff, __builtin_bit_cast(__m256i, bits));
  const auto words = __builtin_bit_cast(Words, _mm512_maskz_cvtepu16_epi32(0xffff, __builtin_bit_cast(__m256i, bits)));
#elif STATIGRAD_HAS_AVX2 && STATIGRAD_HAS_F16C
  if constexpr (is_half) return _mm256_cvtph_ps(__builtin_bit_cast(__m128i, bits));
  const auto words = __builtin_bit_cast(Words, _mm256_cvtepu16_epi32(__builtin_bit_cast(__m128i, bits)));
#else
  const auto words = __builtin_convertvector(bits, Words);
  if constexpr (is_half) {
    const auto magnitude = __builtin_bit_cast(Vector<std::int32_t>, words & 0x7fffU);
    const auto normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224 << 23 : 112 << 23);
    const auto denormal = __builtin_convertvector(magnitude, Vector<float>) * 0x1p-24F;
    const auto wide = magnitude < 0x400 ? __builtin_bit_cast(Vector<std::int32_t>, denormal) : normal;
    return __builtin_bit_cast(Vector<float>, __builtin_bit_cast(Words, wide) | (words & 0x8000U) << 16U);
  }
#endif
  return __builtin_bit_cast(Vector<float>, words << 16U);
}

/// The half of a vector that starts at lane `First`.
template <int First, class V, int... Lane>
[[gnu::always_inline]] inline auto half_from(V vector, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(vector, vector, (First + Lane)...);
}

/// Writes the first `count` lanes, from none to all, and no memory beyond them.
template <class T, class V>
[[gnu::always_inline]] inline void store_first(T* target, V vector, Index count) {
#if STATIGRAD_HAS_AVX512F
  if constexpr (sizeof(V) == 64 && sizeof(T) >= 4) {
    constexpr Index words = sizeof(T) / 4;
    _mm512_mask_storeu_epi32(target, static_cast<__mmask16>((1U << count * words) - 1),
                             __builtin_bit_cast(__m512i, vector));
    return;
  }
#endif
  // By halves, because AVX2's masked store is microcoded on AMD processors.
  constexpr int half = sizeof(V) / sizeof(T) / 2;
  if constexpr (half == 1) {
    if (count > 0) {
      target[0] = vector[0];
    }
    if (count > 1) {
      target[1] = vector[1];
    }
  } else {
    auto rest = half_from<0>(vector, std::make_integer_sequence<int, half>{});
    if (count >= half) {
      store(target, rest);
      rest = half_from<half>(vector, std::make_integer_sequence<int, half>{});
      target += half;
      count -= half;
    }
    store_first(target, rest, count);
  }
}

#if STATIGRAD_HAS_FMA || STATIGRAD_HAS_AVX512F || defined(__aarch64__)
inline constexpr bool has_multiply_add = true;
#else
inline constexpr bool has_multiply_add = false;
#endif

/// `a * b + c`, in one instruction where the target has it, whatever `-ffp-contract` says.
template <class V>
[[gnu::always_inline]] inline V multiply_add(V a, V b, V c) {
#if STATIGRAD_HAS_AVX512F
  if constexpr (std::is_same_v<V, Vector<float, 16>>) {
    return _mm512_fmadd_ps(a, b, c);
  } else if constexpr (std::is_same_v<V, Vector<double, 8>>) {
    return _mm512_fmadd_pd(a, b, c);
  }
#endif
#if STATIGRAD_HAS_FMA
  if constexpr (std::is_same_v<V, Vector<float, 8>>) {
    return _mm256_fmadd_ps(a, b, c);
  } else if constexpr (std::is_same_v<V, Vector<double, 4>>) {
    return _mm256_fmadd_pd(a, b, c);
  } else if constexpr (std::is_same_v<V, Vector<float, 4>>) {
    return _mm_fmadd_ps(a, b, c);
  } else if constexpr (std::is_same_v<V, Vector<double, 2>>) {
    return _mm_fmadd_pd(a, b, c);
  }
#elif defined(__aarch64__)
  if constexpr (std::is_same_v<V, Vector<float, 4>>) {
    return vfmaq_f32(c, a, b);
  } else if constexpr (std::is_same_v<V, Vector<double, 2>>) {
    return vfmaq_f64(c, a, b);
  }
#endif
  return a * b + c;
}

/// The correctly rounded square root of each lane. A loop over `std::sqrt` is not vectorised, because it sets errno.
template <class V>
[[gnu::always_inline]] inline V square_root(V x) {
#if STATIGRAD_HAS_AVX512F
  // The unmasked forms draw a false warning from GCC 12.
  if constexpr (std::is_same_v<V, Vector<float, 16>>) {
    return _mm512_maskz_sqrt_ps(0xffff, x);
  } else if constexpr (std::is_same_v<V, Vector<double, 8>>) {
    return _mm512_maskz_sqrt_pd(0xff, x);
  }
#endif
#if STATIGRAD_HAS_AVX
  if constexpr (std::is_same_v<V, Vector<float, 8>>) {
    return _mm256_sqrt_ps(x);
  } else if constexpr (std::is_same_v<V, Vector<double, 4>>) {
    return _mm256_sqrt_pd(x);
  }
#endif
#if defined(__SSE2__)
  if constexpr (std::is_same_v<V, Vector<float, 4>>) {
    return _mm_sqrt_ps(x);
  } else if constexpr (std::is_same_v<V, Vector<double, 2>>) {
    return _mm_sqrt_pd(x);
  }
#elif defined(__aarch64__)
  if constexpr (std::is_same_v<V, Vector<float, 4>>) {
    return vsqrtq_f32(x);
  } else if constexpr (std::is_same_v<V, Vector<double, 2>>) {
    return vsqrtq_f64(x);
  }
#endif
  for (std::size_t lane = 0; lane < sizeof(V) / sizeof(LaneOf<V>); ++lane) {
    x[lane] = static_cast<LaneOf<V>>(__builtin_sqrt(x[lane]));
  }
  return x;
}

/// The sum of a vector's lanes, added pairwise.
template <class V>
[[gnu::always_inline]] inline LaneOf<V> sum_lanes(V vector) {
  constexpr int half = sizeof(V) / sizeof(LaneOf<V>) / 2;
  if constexpr (half == 1) {
    return vector[0] + vector[1];
  } else {
    constexpr auto half_lanes = std::make_integer_sequence<int, half>{};
    return sum_lanes(half_from<0>(vector, half_lanes) + half_from<half>(vector, half_lanes));
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
