#pragma once

#include <cstdint>
#include <limits>

namespace statigrad {

/// The type of extents, strides and positions.
using Index = std::int64_t;

namespace detail {

/// Stands where a compile-time description holds a number that is known only at run time.
inline constexpr Index unknown = std::numeric_limits<Index>::min();

/// Operands have up to six axes. Windows and loops add more inside a program.
inline constexpr int max_rank = 8;

}  // namespace detail
}  // namespace statigrad
