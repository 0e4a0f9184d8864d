#pragma once

#include <cstdint>

#include <statigrad/support/index.hpp>

// A fused loop as its driver sees it, without its types.
namespace statigrad::detail::cpu {

/// Runs a fused loop for part of its outermost axis.
using Rows = void (*)(void* const* operands, const Index* sizes, Index begin, Index end);

/// An output that a loop reduces into. It is packed, in the order of the loop's axes.
struct Reduced {
  int operand = 0;
  bool rounds = false;  ///< Whether its error grows with the number of terms that it takes in a row.
  void (*reset)(void* values, Index count) = nullptr;
  void (*merge)(void* into, const void* from, Index count) = nullptr;
};

struct MapLoop {
  Rows rows;
  int rank;
  int operands;
  int instructions;
  bool is_serial;
  Index segment;  ///< How many elements of a row reach a sum in memory as one term.
  const std::uint8_t* element_sizes;
  const Reduced* reduced;
  int reduced_count;

  [[nodiscard]] Index stride(const Index* sizes, int operand, int axis) const {
    return sizes[rank * (1 + operand) + axis];
  }

  /// How many elements of an output the axes from `first` on reach.
  [[nodiscard]] Index count_of(const Reduced& output, const Index* sizes, int first = 0) const {
    Index count = 1;
    for (int axis = first; axis < rank; ++axis) count *= stride(sizes, output.operand, axis) != 0 ? sizes[axis] : 1;
    return count;
  }

  /// Calls `visit(output)` for each output to which all positions along the axis add.
  void for_each_along(int axis, const Index* sizes, const auto& visit) const {
    for (int i = 0; i < reduced_count; ++i) {
      if (stride(sizes, reduced[i].operand, axis) == 0) visit(reduced[i]);
    }
  }
};

}  // namespace statigrad::detail::cpu
