#pragma once

#include <cstdint>
#include <limits>

namespace statigrad {

/// The type of extents, strides and positions.
using Index = std::int64_t;

namespace detail {

/// Stands where a compile-time description holds a number that is known only at run time.
inline constexpr Index unknown = std::numeric_limits<Index>::min();

inline constexpr int max_rank = 8;

constexpr Index divide_up(Index count, Index divisor) { return (count + divisor - 1) / divisor; }

}  // namespace detail
}  // namespace statigrad
