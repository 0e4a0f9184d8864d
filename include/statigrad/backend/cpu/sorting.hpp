// Sorting and searching. They compare integer keys, so NaN has its place under any flags.
#ifndef STATIGRAD_ISA

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/geometry.hpp>
#include <statigrad/support/floats.hpp>

#define STATIGRAD_KERNELS "sorting.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// An integer that is ordered as the element is. Both zeros have one key, and so have all NaNs, above infinity's.
template <class T>
[[gnu::always_inline]] inline Index key_of_element(const T& element) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto size = static_cast<Index>(magnitude_bits(element));
    constexpr auto infinite = static_cast<Index>(infinity_bits<T>);
    const Index sign = std::bit_cast<std::make_signed_t<BitsOf<T>>>(element) < 0 ? -1 : 0;
    return size > infinite ? infinite + 1 : (size ^ sign) - sign;
  } else {
    return element;
  }
}

/// The position breaks ties, which makes any sort stable.
struct Ranked {
  Index key, position;

  friend bool operator<(const Ranked& a, const Ranked& b) {
    return a.key != b.key ? a.key < b.key : a.position < b.position;
  }
};

/// Writes the positions of the first `count` elements in the order, along the middle axis of [outer, length, inner].
template <bool IsDescending, class T>
void rank_elements(const ir::LookupGeometry<Index> geometry, const T* x, Index* positions) {
  const Index length = geometry.length;
  const Index count = geometry.count;
  const Index inner = geometry.inner;
  const Index rows = count > 0 ? geometry.outer * inner : 0;
  const int threads = rows > 1 ? threads_for(64 * rows * length) : 1;
  const Scratch<Ranked> scratch(threads * length);
  parallel_for(rows, threads, [&](Index begin, Index end, int thread) {
    Ranked* ranked = scratch.data() + thread * length;
    for (Index row = begin; row < end; ++row) {
      const T* elements = x + row / inner * length * inner + row % inner;
      for (Index i = 0; i < length; ++i) {
        const Index key = key_of_element(elements[i * inner]);
        ranked[i] = {IsDescending ? ~key : key, i};
      }
      // A small heap turns most elements away with one comparison.
      if (count * 32 <= length) {
        std::partial_sort(ranked, ranked + count, ranked + length);
      } else {
        std::nth_element(ranked, ranked + count, ranked + length);
        std::sort(ranked, ranked + count);
      }
      Index* found = positions + row / inner * count * inner + row % inner;
      for (Index i = 0; i < count; ++i) found[i * inner] = ranked[i].position;
    }
  });
}

/// Bisects without branches, which random values would mispredict.
template <bool IsRight, class T>
void search_sorted(const ir::SearchGeometry<Index> geometry, const T* sequences, const T* values, Index* positions) {
  const Index size = geometry.rows * geometry.count;
  parallel_for(size, threads_for(64 * size), [&](Index begin, Index end, int /*thread*/) {
    for (Index i = begin; i < end; ++i) {
      const T* sequence = sequences + i / geometry.count * geometry.stride;
      const Index key = key_of_element(values[i]);
      Index passed = 0;
      for (Index left = geometry.length; left > 0; left /= 2) {
        const Index middle = key_of_element(sequence[passed + left / 2]);
        passed += Index{IsRight ? middle <= key : middle < key} * (left - left / 2);
      }
      positions[i] = passed;
    }
  });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
