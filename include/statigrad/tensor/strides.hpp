#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include <statigrad/tensor/block.hpp>
#include <statigrad/tensor/restride.hpp>

namespace statigrad {

/// Which axis is adjacent in memory: the last in C order, the first in Fortran order.
enum class Order : std::uint8_t { c, fortran };

namespace detail {

inline void default_strides(const Index* extents, int rank, Order order, Index* strides) {
  Index stride = 1;
  for (int i = 0; i < rank; ++i) {
    const int axis = order == Order::c ? rank - 1 - i : i;
    strides[axis] = stride;
    stride *= std::max<Index>(extents[axis], 1);
  }
}

/// An axis of extent 1 is never stepped along, so its stride does not count.
inline bool has_default_strides(const Block& block, Order order) {
  Index expected = 1;
  for (int i = 0; i < block.rank; ++i) {
    const int axis = order == Order::c ? block.rank - 1 - i : i;
    if (block.extents[axis] != 1 && block.strides[axis] != expected) return block.size == 0;
    expected *= block.extents[axis];
  }
  return true;
}

/// Finds strides under which the same memory, read in C order, has other extents. False if there are none.
inline bool reshaped_strides(const Block& block, const Index* extents, int rank, Index* strides) {
  default_strides(extents, rank, Order::c, strides);
  return block.packed || restride<Index>({block.extents, block.strides, block.rank}, extents, rank, strides);
}

/// Whether two blocks of one rank and dtype are the same elements in the same places.
inline bool is_same_view(const Block& a, const Block& b) {
  return a.address == b.address && std::equal(a.extents, a.extents + a.rank, b.extents) &&
         std::equal(a.strides, a.strides + a.rank, b.strides);
}

/// The offset, in elements, of the element that is number `position` in C order.
inline Index offset_at(const Block& block, Index position) {
  if (block.packed) return position;
  Index offset = 0;
  for (int axis = block.rank - 1; axis >= 0; --axis) {
    offset += position % block.extents[axis] * block.strides[axis];
    position /= block.extents[axis];
  }
  return offset;
}

template <std::size_t Bytes>
void copy_row(const std::byte* from, Index from_step, std::byte* to, Index to_step, Index count) {
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, Bytes);
}

/// Copies between two blocks of one shape and dtype, whatever their strides. They overlap only if both are packed.
[[gnu::noinline]] inline void copy_elements(const Block& from, const Block& to) {
  if (from.size == 0) return;
  if (from.packed && to.packed) {
    std::memmove(to.data(), from.data(), from.bytes());
    return;
  }
  const Index width = size_of(from.dtype);
  const auto copy = width == 8 ? copy_row<8> : width == 4 ? copy_row<4> : width == 2 ? copy_row<2> : copy_row<1>;
  const int last = from.rank - 1;
  for (Index row = 0; row < from.size; row += from.extents[last]) {
    copy(static_cast<const std::byte*>(from.data()) + offset_at(from, row) * width, from.strides[last] * width,
         static_cast<std::byte*>(to.data()) + offset_at(to, row) * width, to.strides[last] * width, from.extents[last]);
  }
}

/// A description of packed memory at `data` with the shape and dtype of `like`. It owns nothing.
inline Block packed_like(const Block& like, void* data) {
  Block block;
  block.address = data;
  block.size = like.size;
  block.rank = like.rank;
  block.dtype = like.dtype;
  std::copy_n(like.extents, like.rank, block.extents);
  default_strides(block.extents, block.rank, Order::c, block.strides);
  return block;
}

}  // namespace detail
}  // namespace statigrad
