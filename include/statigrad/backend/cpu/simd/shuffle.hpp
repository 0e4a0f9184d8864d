// Moving lanes between vectors. Shuffles are cheap within 16 bytes and dear across, so these work on 16-byte groups.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/simd/vector.hpp>

#include <utility>

#define STATIGRAD_KERNELS "simd/shuffle.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// How many elements of `T` make a group.
template <class T>
inline constexpr int group_lanes = 16 / static_cast<int>(sizeof(T));

/// Within each group, alternates the lanes of `a` and `b` from the lower (0) or the upper (1) half.
template <int Half, class V, int... Lane>
[[gnu::always_inline]] inline V interleave(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int group = group_lanes<LaneOf<V>>;
  constexpr int width = sizeof...(Lane);
  return __builtin_shufflevector(a, b,
                                 (Lane / group * group + Half * group / 2 + Lane % group / 2 + Lane % 2 * width)...);
}

template <int Half, class V>
[[gnu::always_inline]] inline V interleave(V a, V b) {
  return interleave<Half>(a, b, std::make_integer_sequence<int, lanes<LaneOf<V>>>{});
}

/// The vector of twice the width that holds `low`, then `high`.
template <class V, int... Lane>
[[gnu::always_inline]] inline auto concatenate(V low, V high, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(low, high, Lane...);
}

/// A vector that holds `group` over and over.
template <class V, int... Lane>
[[gnu::always_inline]] inline auto repeat(V group, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(group, group, (Lane % group_lanes<LaneOf<V>>)...);
}

/// Reads one group into each group of a vector.
template <class T>
[[gnu::always_inline]] inline Vector<T> load_repeated(const T* source) {
  // GCC 12 would follow the load with a shuffle.
#if STATIGRAD_HAS_AVX512F
  if constexpr (sizeof(Vector<T>) == 64) {
    const auto group = __builtin_bit_cast(__m128, load<T, group_lanes<T>>(source));
    return __builtin_bit_cast(Vector<T>, _mm512_maskz_broadcast_f32x4(0xffff, group));
  }
#elif STATIGRAD_HAS_AVX
  if constexpr (sizeof(Vector<T>) == 32) {
    return __builtin_bit_cast(Vector<T>, _mm256_broadcast_ps(reinterpret_cast<const __m128*>(source)));
  }
#endif
  return repeat(load<T, group_lanes<T>>(source), std::make_integer_sequence<int, lanes<T>>{});
}

/// Transposes each of the squares that the groups of `rows` form.
template <class T>
[[gnu::always_inline]] inline void transpose_groups(Vector<T> (&rows)[group_lanes<T>]) {
  if constexpr (group_lanes<T> == 2) {
    const Vector<T> first = rows[0];
    rows[0] = interleave<0>(first, rows[1]);
    rows[1] = interleave<1>(first, rows[1]);
  } else {
    const Vector<T> even_low = interleave<0>(rows[0], rows[2]);
    const Vector<T> even_high = interleave<1>(rows[0], rows[2]);
    const Vector<T> odd_low = interleave<0>(rows[1], rows[3]);
    const Vector<T> odd_high = interleave<1>(rows[1], rows[3]);
    rows[0] = interleave<0>(even_low, odd_low);
    rows[1] = interleave<1>(even_low, odd_low);
    rows[2] = interleave<0>(even_high, odd_high);
    rows[3] = interleave<1>(even_high, odd_high);
  }
}

/// The sum of a vector's groups.
template <class V>
[[gnu::always_inline]] inline auto sum_groups(V vector) {
  if constexpr (sizeof(V) == 16) {
    return vector;
  } else {
    constexpr int half = sizeof(V) / sizeof(LaneOf<V>) / 2;
    constexpr auto half_lanes = std::make_integer_sequence<int, half>{};
    return sum_groups(half_from<0>(vector, half_lanes) + half_from<half>(vector, half_lanes));
  }
}

/// The groups of `a` and then of `b`, added in neighbouring pairs.
template <class V, int... Lane>
[[gnu::always_inline]] inline V add_neighbouring_groups(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int group = group_lanes<LaneOf<V>>;
  return __builtin_shufflevector(a, b, (Lane + Lane / group * group)...) +
         __builtin_shufflevector(a, b, (Lane + Lane / group * group + group)...);
}

/// One vector that holds the sums of `Count` vectors, each still spread over `lanes / Count` places.
template <class T, int Count>
[[gnu::always_inline]] inline Vector<T> fold_together(const Vector<T>* vectors) {
  const auto fold = [](Vector<T> a, Vector<T> b) { return interleave<0>(a, b) + interleave<1>(a, b); };
  if constexpr (Count > group_lanes<T>) {
    return add_neighbouring_groups(fold_together<T, Count / 2>(vectors),
                                   fold_together<T, Count / 2>(vectors + Count / 2),
                                   std::make_integer_sequence<int, lanes<T>>{});
  } else if constexpr (Count == 2) {
    return fold(vectors[0], vectors[1]);
  } else {
    return fold(fold(vectors[0], vectors[2]), fold(vectors[1], vectors[3]));
  }
}

/// Lane `i` of the result is the sum of the lanes of `vectors[i]`. They are a group's worth, or a whole vector's.
template <class T, int Count>
[[gnu::always_inline]] inline Vector<T, Count> sum_each(const Vector<T>* vectors) {
  if constexpr (Count == lanes<T>) {
    return fold_together<T, Count>(vectors);
  } else {
    return sum_groups(fold_together<T, Count>(vectors));
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
