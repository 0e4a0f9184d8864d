#pragma once

#include <statigrad/support/index.hpp>

namespace statigrad::detail {

constexpr bool divides(Index divisor, Index multiple) { return divisor != 0 && multiple % divisor == 0; }

template <class N>
struct StridedAxes {
  const N* extents;
  const N* strides;
  int rank;
};

/// Finds the strides under which the same memory, read in C order, has other extents. False if there are none.
/// N is Index for a tensor, and a symbolic extent for a value of a program.
template <class N>
constexpr bool restride(StridedAxes<N> from, const N* extents, int rank, N* strides) {
  const N zero = 0;
  const N one = 1;
  int source = from.rank;
  N left = one;  // elements of the current evenly spaced run that no new axis has taken yet
  N stride = one;
  for (int axis = rank - 1; axis >= 0; --axis) {
    while (!divides(extents[axis], left)) {
      if (--source < 0 || from.extents[source] == zero) return false;
      if (from.extents[source] == one) continue;
      if (left == one) stride = from.strides[source];
      if (from.strides[source] != stride * left) return false;
      left = left * from.extents[source];
    }
    strides[axis] = stride;
    stride = stride * extents[axis];
    left = left / extents[axis];
  }
  while (source > 0 && from.extents[source - 1] == one) --source;
  return left == one && source == 0;
}

}  // namespace statigrad::detail
