// What the heavy kernels have in common: their epilogue, and arithmetic on extents.
#pragma once

#include <statigrad/backend/launch.hpp>

#include <cstddef>

namespace statigrad::detail::cpu {

/// A kernel's epilogue. It is called once for each of a set of ranges `[begin, end)` of flat offsets that partition the
/// output into whole rows or pixels, while they are still in cache. It may throw.
struct Finish {
  void (*function)(void* context, Index begin, Index end) = nullptr;
  void* context = nullptr;

  void operator()(Index begin, Index end) const {
    if (function != nullptr && begin < end) {
      function(context, begin, end);
    }
  }
};

/// How many elements of `T` fill a cache line.
template <class T>
inline constexpr Index line_elements = 64 / sizeof(T);

/// Sets `count` numbers to zero.
template <class T>
void clear(T* target, Index count) {
  if (count > 0) __builtin_memset(target, 0, static_cast<std::size_t>(count) * sizeof(T));
}

template <class T>
void copy_elements(const T* source, Index count, T* target) {
  __builtin_memcpy(target, source, static_cast<std::size_t>(count) * sizeof(T));
}

/// Whether a field that is `known` at compile time can turn out to be `value`.
constexpr bool may_be(Index known, Index value) { return known == unknown || known == value; }

// Unlike std::min and std::max, these take an int beside an Index, and are inlined without optimisation.
[[gnu::always_inline]] constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }
[[gnu::always_inline]] constexpr Index greater(Index a, Index b) { return a < b ? b : a; }

constexpr Index round_up(Index count, Index multiple) { return divide_up(count, multiple) * multiple; }

/// At least `count` elements, in an odd number of cache lines: arrays that lie this far apart fall in different sets.
template <class T>
constexpr Index odd_lines(Index count) {
  return (divide_up(count, line_elements<T>) | 1) * line_elements<T>;
}

/// The size of the fewest near-equal blocks, of at most `limit`, that cover `count`.
constexpr Index even_block(Index count, Index limit) {
  return count <= limit ? count : divide_up(count, divide_up(count, limit));
}

/// The positions from `begin` up to `end`.
struct Interval {
  Index begin, end;

  [[nodiscard]] constexpr Index size() const { return end - begin; }
};

}  // namespace statigrad::detail::cpu
