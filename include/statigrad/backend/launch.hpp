#pragma once

#include <statigrad/support/index.hpp>

namespace statigrad::detail {

/// The constant `Known` if there is one, so that the compiler can fold it in.
template <Index Known>
[[gnu::always_inline]] constexpr Index known_or(Index actual) {
  return Known == unknown ? actual : Known;
}

/// What a step's kernel is called with.
struct Launch {
  void* const* operands;
  const Index* sizes;
  Index first_row = 0;  ///< Where a part of a step begins: see ir::Division.

  template <class T>
  [[nodiscard]] T* operand(int i) const {
    return static_cast<T*>(operands[i]);
  }

  /// The sizes as the struct of plan/geometry.hpp that the step's op has filled in.
  template <template <class> class Geometry>
  [[nodiscard]] Geometry<Index> geometry() const {
    Geometry<Index> fields;
    __builtin_memcpy(static_cast<void*>(&fields), sizes, sizeof fields);
    return fields;
  }

  /// The same, with the fields that are `Known` as constants.
  template <template <class> class Geometry, Index... Known>
  [[nodiscard]] Geometry<Index> geometry_with() const {
    const Index* next = sizes;
    const Index fields[] = {known_or<Known>(*next++)...};
    return __builtin_bit_cast(Geometry<Index>, fields);
  }
};

/// The geometry as the compiler knows it, with `unknown` for the other fields.
template <template <class> class Geometry, Index... Known>
constexpr Geometry<Index> known_geometry() {
  const Index fields[] = {Known...};
  return __builtin_bit_cast(Geometry<Index>, fields);
}

}  // namespace statigrad::detail
