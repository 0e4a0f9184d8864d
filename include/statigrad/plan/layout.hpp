#pragma once

#include <statigrad/graph/extent.hpp>

// Where a value's elements lie. Shapes are always the user's; only strides say that channels come last.
namespace statigrad::detail::ir {

struct Place {
  int buffer = -1;
  Extent offset;
  Dims strides;  ///< In elements. That of an axis of extent 1 means nothing.
};

/// Axes from the outermost in memory to the innermost.
using AxisOrder = Small<int, max_rank>;

constexpr AxisOrder c_order(int rank) {
  AxisOrder order;
  for (; order.size < rank; ++order.size) order.items[order.size] = order.size;
  return order;
}

constexpr bool is_one(const Extent& extent) { return extent.factor == 1 && extent.symbols == 1; }

/// The axes of extent other than 1, by falling stride.
constexpr AxisOrder order_of(const Dims& dims, const Dims& strides) {
  AxisOrder order;
  Index lengths[max_rank]{};
  for (int axis = 0; axis < dims.size; ++axis) {
    if (is_one(dims.items[axis])) continue;
    // A symbol counts as its prime: any number above 1 orders strides that are multiples of each other.
    const Index stride = strides.items[axis].factor * strides.items[axis].symbols;
    const Index length = stride < 0 ? -stride : stride;
    int at = order.size++;
    for (; at > 0 && lengths[at - 1] < length; --at) {
      lengths[at] = lengths[at - 1];
      order.items[at] = order.items[at - 1];
    }
    lengths[at] = length;
    order.items[at] = axis;
  }
  return order;
}

constexpr Dims packed_strides(const Dims& dims, const AxisOrder& order) {
  Dims strides;
  for (; strides.size < dims.size; ++strides.size) strides.items[strides.size] = 0;
  Extent stride = 1;
  for (int i = order.size - 1; i >= 0; --i) {
    const int axis = order.items[i];
    if (is_one(dims.items[axis])) continue;
    strides.items[axis] = stride;
    stride = stride * dims.items[axis];
  }
  return strides;
}

constexpr bool is_packed(const Dims& dims, const Dims& strides, const AxisOrder& order) {
  Extent stride = 1;
  for (int i = order.size - 1; i >= 0; --i) {
    const int axis = order.items[i];
    if (is_one(dims.items[axis])) continue;
    if (strides.items[axis] != stride) return false;
    stride = stride * dims.items[axis];
  }
  return true;
}

/// The strides with which a value is read as one of the larger shape that it broadcasts to.
constexpr Dims broadcast_strides(const Dims& dims, const Dims& strides, int rank) {
  Dims result;
  for (int axis = dims.size - rank; axis < dims.size; ++axis) {
    result.items[result.size++] = axis < 0 || is_one(dims.items[axis]) ? Extent(0) : strides.items[axis];
  }
  return result;
}

}  // namespace statigrad::detail::ir
