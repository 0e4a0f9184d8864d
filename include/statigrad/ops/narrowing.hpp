#pragma once

#include <limits>
#include <type_traits>

#include <statigrad/graph/kind.hpp>

// A plain number takes the element type of the array beside it, which may be too narrow for it.
namespace statigrad::detail::ir {

struct IntegerRange {
  Index lowest = std::numeric_limits<Index>::lowest();
  Index highest = std::numeric_limits<Index>::max();

  [[nodiscard]] constexpr bool holds(Index number) const { return lowest <= number && number <= highest; }
};

constexpr IntegerRange range_of(DType dtype) {
  return visit_dtype(dtype, []<class T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      return IntegerRange{std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()};
    } else {
      return IntegerRange{};
    }
  });
}

/// Whether `x` is a plain integer that could wrap round as an element of this type.
constexpr bool may_wrap(Value x, DType dtype) {
  if (!x.is_number || is_floating(x.dtype()) || x.dtype() == DType::boolean || x.dtype() == dtype) return false;
  if (dtype == DType::boolean || dtype >= DType::int64) return false;
  return !is_constant(x) || !range_of(dtype).holds(x.node->integer);
}

/// Passes an int64 on if it lies between two others.
struct InRange {
  static constexpr const char* name = "check_range";

  static auto refuses(auto number, auto lowest, auto highest) { return (number < lowest) | (number > highest); }

  static Index on_host(Index number, Index lowest, Index highest) {
    if (refuses(number, lowest, highest)) {
      fail("the number ", number, " does not fit the elements beside it, which take ", lowest, " to ", highest,
           "; cast those to a wider type");
    }
    return number;
  }
};

}  // namespace statigrad::detail::ir
