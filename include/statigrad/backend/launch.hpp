#pragma once

#include <statigrad/backend/cpu/kernel.hpp>

namespace statigrad::detail::cpu {

/// What a step's kernel is called with.
struct Launch {
  void* const* operands;
  const Index* sizes;
  Finish finish;

  template <class T>
  [[nodiscard]] T* operand(int i) const {
    return static_cast<T*>(operands[i]);
  }

  /// The sizes as a struct of any fields that are as wide as they are.
  template <class Shape>
  [[nodiscard]] Shape copied_shape() const {
    Shape shape;
    __builtin_memcpy(&shape, sizes, sizeof shape);
    return shape;
  }

  /// The sizes as a struct of Index fields, with those that are `Known` as constants.
  template <class Shape, Index... Known>
  [[nodiscard]] Shape shape() const {
    const Index* next = sizes;
    return {known_or<Known>(*next++)...};
  }
};

/// Runs a fused loop for part of its outermost axis.
using Rows = void (*)(void* const* operands, const Index* sizes, Index begin, Index end);

struct Kernel {
  void (*run)(const Launch&) = nullptr;
  Rows rows = nullptr;  ///< Only maps have it.
  int rank = 0;
};

}  // namespace statigrad::detail::cpu
