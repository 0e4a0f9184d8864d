#pragma once

#include <algorithm>
#include <array>

#include <statigrad/tensor/handle.hpp>
#include <statigrad/tensor/shape.hpp>

// The shapes and the strides of a Tensor's views.
namespace statigrad::detail {

constexpr int wrap_axis(int axis, int rank) { return axis < 0 ? axis + rank : axis; }
constexpr bool is_axis(int axis, int rank) { return -rank <= axis && axis < rank; }

template <int Rank, int... Axes>
inline constexpr bool is_permutation = sizeof...(Axes) == Rank && (is_axis(Axes, Rank) && ...) &&
                                       (0 | ... | (1 << wrap_axis(Axes, Rank))) + 1 == 1 << Rank;

/// The positions that Python's `[begin:end:step]` selects, for a positive step.
struct Span {
  Index first;
  Index count;
};
constexpr Span clip_slice(Index begin, Index end, Index step, Index extent) {
  const auto clip = [&](Index bound) { return std::clamp<Index>(bound < 0 ? bound + extent : bound, 0, extent); };
  const Index length = clip(end) - clip(begin);
  return {clip(begin), length > 0 ? (length - 1) / step + 1 : 0};
}

template <class S, int... Axes>
inline constexpr std::array<Axis, sizeof...(Axes) + 1> permuted_axes{
    axes_of<S>[static_cast<std::size_t>(wrap_axis(Axes, S::rank))]..., Axis()};

template <class S, int Position, auto Extent>
inline constexpr auto replaced_axes = [] {
  auto axes = axes_of<S>;
  axes[static_cast<std::size_t>(wrap_axis(Position, S::rank))] = Extent;
  return axes;
}();

constexpr Index static_size(const auto& axes) {
  Index size = 1;
  for (const Axis& axis : axes) size *= axis.is_static ? axis.dim.factor : 1;
  return size;
}

/// The axes of `To` with its -1 worked out: a constant if all else is, and otherwise `dynamic`.
template <class From, class To>
inline constexpr auto reshaped_axes = [] {
  auto axes = axes_of<To>;
  const Index others = -static_size(axes);
  for (Axis& axis : axes) {
    if (axis != Axis(-1)) continue;
    const bool is_static = From::dynamic_rank + To::dynamic_rank == 0 && others > 0;
    axis = is_static ? Axis(static_size(axes_of<From>) / others) : Axis(dynamic);
  }
  return axes;
}();

inline Handle permuted(const Handle& source, const int* axes) {
  Index extents[max_rank]{};
  Index strides[max_rank]{};
  for (int axis = 0; axis < source->rank; ++axis) {
    extents[axis] = source->extents[wrap_axis(axes[axis], source->rank)];
    strides[axis] = source->strides[wrap_axis(axes[axis], source->rank)];
  }
  return Handle::view(source->dtype, source->address, {extents, source->rank}, strides, source);
}

inline Handle sliced(const Handle& source, int axis, Index begin, Index end, Index step) {
  if (step < 1) fail("slice: the step must be positive, not ", step);
  // A copy of the whole block would read its count, which other threads may be changing.
  Block part = packed_like(*source, source->address);
  std::copy_n(source->strides, part.rank, part.strides);
  const Span span = clip_slice(begin, end, step, part.extents[axis]);
  const Index offset = span.count > 0 && part.size > 0 ? span.first * part.strides[axis] : 0;
  part.extents[axis] = span.count;
  part.strides[axis] *= span.count > 1 ? step : 1;
  return Handle::view(part.dtype, static_cast<std::byte*>(part.address) + offset * size_of(part.dtype), part.shape(),
                      part.strides, source);
}

/// Works out the one `unknown` among the extents, if there is one, so that they hold `size` elements.
inline bool complete_extents(Index* extents, int rank, Index size) {
  Index* open = std::find(extents, extents + rank, unknown);
  Index known = 1;
  for (Index* extent = extents; extent != extents + rank; ++extent) {
    if (extent != open && (*extent < 0 || __builtin_mul_overflow(known, *extent, &known))) return false;
  }
  if (open == extents + rank) return known == size;
  if (known == 0 || size % known != 0) return false;
  *open = size / known;
  return true;
}

inline Handle reshaped(const Handle& source, Index* extents, int rank) {
  if (!complete_extents(extents, rank, source->size)) {
    std::replace(extents, extents + rank, unknown, Index{-1});
    fail("reshape: the number of elements must not change; got ", source->shape(), " and ", Extents{extents, rank});
  }
  Index strides[max_rank]{};
  if (reshaped_strides(*source, extents, rank, strides)) {
    return Handle::view(source->dtype, source->address, {extents, rank}, strides, source);
  }
  Handle copy = Handle::allocate(source->dtype, {extents, rank});
  copy_elements(*source, packed_like(*source, copy->address));
  return copy;
}

}  // namespace statigrad::detail
