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
  int table_size = 0;  ///< Where the sizes have that of an ir::SumAt's table. It is 0 for any other reduction.
};

/// How many rows of this length a loop runs as one, if its operands allow. They then fill whole vectors, and a
/// reduction of each column has enough running values that none waits for the row before.
constexpr Index rows_to_join(Index length, Index width, bool reduces_columns) {
  const Index least = (reduces_columns ? 8 : 4) * width;
  if (length <= 0 || length >= least || (length % width == 0 && !reduces_columns)) return 1;
  Index rows = 1;
  while (rows * length < least || rows * length % width != 0) rows *= 2;
  while (rows * length > 4 * least) rows /= 2;
  return rows;
}

/// A bit for each of the first 32 operands whose rows are packed and differ, given a loop's constant sizes.
constexpr unsigned streams_among(int operands, int rank, const Index* sizes) {
  unsigned streams = 0;
  for (int i = 0; i < operands && i < 32; ++i) {
    const int last = (i + 2) * rank - 1;
    if (sizes[last] == 1 && (rank == 1 || sizes[last - 1] != 0)) streams |= 1U << i;
  }
  return streams;
}

inline constexpr int across_threads = -1;

struct MapLoop {
  Rows rows;
  int rank;
  int operands;
  int size_count;
  int instructions;
  bool is_serial;
  Index segment;      ///< How many elements of a row reach a sum in memory as one term.
  Index joined_rows;  ///< How many rows do, since they run as one.
  const std::uint8_t* element_sizes;
  const Reduced* reduced;
  int reduced_count;

  [[nodiscard]] Index stride(const Index* sizes, int operand, int axis) const {
    return sizes[rank * (1 + operand) + axis];
  }

  /// How many elements of an output the axes from `first` on reach.
  [[nodiscard]] Index count_of(const Reduced& output, const Index* sizes, int first = 0) const {
    if (output.table_size > 0) {
      const Index pitch = stride(sizes, output.operand, 0);
      return pitch != 0 ? sizes[0] * pitch : sizes[output.table_size];
    }
    Index count = 1;
    for (int axis = first > 0 ? first : 0; axis < rank; ++axis)
      count *= stride(sizes, output.operand, axis) != 0 ? sizes[axis] : 1;
    return count;
  }

  /// Calls `visit(output)` for each output to which all positions along the axis add. `across_threads` stands for the
  /// first axis, and alone includes the tables, whose copies cost more than the accuracy that they would give.
  void for_each_along(int axis, const Index* sizes, const auto& visit) const {
    for (int i = 0; i < reduced_count; ++i) {
      if (stride(sizes, reduced[i].operand, axis == across_threads ? 0 : axis) != 0) continue;
      if (axis == across_threads || reduced[i].table_size == 0) visit(reduced[i]);
    }
  }
};

}  // namespace statigrad::detail::cpu
