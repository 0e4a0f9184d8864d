#pragma once

#include <cstddef>
#include <limits>
#include <tuple>
#include <utility>

#include <statigrad/ops/reshape.hpp>
#include <statigrad/ops/strided.hpp>

// Parts of an array. All of them are views.
namespace statigrad {

/// As the end of a slice, the end of the axis: `slice<0, 1, to_end>(x)`.
inline constexpr Index to_end = std::numeric_limits<Index>::max();

namespace detail::ir {

/// `count` positions from `first` on, along an axis that is not negative. The caller keeps them within it.
constexpr Value narrow(Value x, int axis, Extent first, Extent count, Index step = 1) {
  if (first == 0 && count == x[axis] && step == 1) return x;
  Dims dims = x.dims();
  Striding striding = Striding::identity(x.rank());
  dims[axis] = count;
  striding.start[axis] = first;
  striding.step[axis] = step;
  return strided(x, dims, striding);
}

/// Python's rule: a negative bound counts from the end, and any is clipped to the axis.
constexpr Extent clip_bound(Symbols& symbols, Index bound, Extent extent) {
  if (bound == 0 || bound == to_end) return bound == 0 ? Extent(0) : extent;
  return bound < 0 ? symbols.maximum(symbols.add(extent, bound), 0) : symbols.minimum(extent, bound);
}

constexpr Value slice_between(Value x, int axis, Extent first, Extent end, Index step) {
  Symbols& symbols = x.graph().symbols;
  if (!x.graph().require(step > 0, "the step must be positive; to reverse an axis, use flip")) return x;
  const Extent length = first == 0 ? end : symbols.maximum(symbols.subtract(end, first), 0);
  return narrow(x, axis, first, symbols.divide(symbols.add(length, step - 1), step), step);
}

constexpr Value slice(Value x, int axis, Index begin, Index end, Index step) {
  Symbols& symbols = x.graph().symbols;
  axis = checked_axis(x, axis);
  const Extent first = clip_bound(symbols, begin, x[axis]);
  return slice_between(x, axis, first, clip_bound(symbols, end, x[axis]), step);
}

/// The end is a shape's only extent. It is not clipped, so that the result can keep its name.
constexpr Value slice_to_named(Value x, int axis, Index begin, ShapeSpec shape, Index step) {
  Graph& graph = x.graph();
  axis = checked_axis(x, axis);
  const Dims end = quoted_shape(x, shape);
  graph.require_at_least(x[axis], end[0], "a named end must not lie beyond the axis");
  return slice_between(x, axis, clip_bound(graph.symbols, begin, x[axis]), end[0], step);
}

constexpr Value select_position(Value x, int axis, Index position) {
  Graph& graph = x.graph();
  axis = checked_axis(x, axis);
  graph.require_at_least(x[axis], position < 0 ? -position : position + 1, "the index must lie within the axis");
  const Extent first = position < 0 ? graph.symbols.add(x[axis], position) : Extent(position);
  return reshape(narrow(x, axis, first, 1), without(x.dims(), only_axis(axis)));
}

/// One part of a split into sizes that add up to `total`.
constexpr Value split_part(Value x, int axis, Index first, Index count, Index total, bool are_sizes_valid) {
  axis = checked_axis(x, axis);
  x.graph().require(are_sizes_valid, "give several sizes, none negative, or one positive size for a constant extent");
  x.graph().require_equal(x[axis], total, "the sizes must add up to the extent of the axis");
  return narrow(x, axis, first, count);
}

constexpr Value flip(Value x, const Axes& axes) {
  const AxisSet set = axis_set(x, axes);
  Striding striding = Striding::identity(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!has_axis(set, axis) || x[axis] == 0) continue;
    striding.start[axis] = x.graph().symbols.add(x[axis], -1);
    striding.step[axis] = -1;
  }
  return strided(x, x.dims(), striding);
}

}  // namespace detail::ir

namespace detail {

/// Where `split` cuts an axis of the shape S: after each size, or again and again after the only one.
template <class S, int Position, int... Sizes>
struct Cuts {
  static constexpr Index sizes[sizeof...(Sizes)] = {Sizes...};
  static constexpr bool repeats = sizeof...(Sizes) == 1;
  static constexpr Axis axis =
      axes_of<S>[static_cast<std::size_t>(is_axis(Position, S::rank) ? wrap_axis(Position, S::rank) : S::rank)];
  static constexpr bool is_valid = repeats ? axis.is_static && sizes[0] > 0 : ((Sizes >= 0) && ...);
  static constexpr Index total = repeats ? axis.dim.factor : (Index{0} + ... + Sizes);
  static constexpr std::size_t parts = repeats && is_valid && total > 0
                                           ? static_cast<std::size_t>((total - 1) / sizes[0] + 1)
                                           : sizeof...(Sizes);

  static constexpr Index start(std::size_t part) {
    Index sum = 0;
    for (std::size_t i = 0; i < part; ++i) sum += sizes[repeats ? 0 : i];
    return sum < total ? sum : total;
  }

  template <std::size_t I>
  using Part = Op<"split", ir::split_part, Position, start(I), start(I + 1) - start(I), total, is_valid>;
};

template <class C, std::size_t... I>
constexpr auto split_parts(const auto& x, std::index_sequence<I...> /*parts*/) {
  // All parts check the same rules, and a mistake is to be reported once.
  if constexpr (decltype(detail::apply<typename C::template Part<0>>(x))::is_valid) {
    return std::make_tuple(detail::apply<typename C::template Part<I>>(x)...);
  } else {
    return mp::mp_repeat_c<std::tuple<Invalid>, sizeof...(I)>();
  }
}

}  // namespace detail

/// Python's `[Begin:End:Step]` along an axis. `End` may be `to_end`, or a named extent that some operand has.
template <int Axis, Index Begin, auto End, Index Step = 1, detail::Array X>
constexpr auto slice(X&& x) {
  if constexpr (std::is_integral_v<decltype(End)>) {
    return detail::apply<detail::Op<"slice", detail::ir::slice, Axis, Begin, static_cast<Index>(End), Step>>(
        std::forward<X>(x));
  } else {
    return detail::apply<detail::Op<"slice", detail::ir::slice_to_named, Axis, Begin, Shape<End>{}, Step>>(
        std::forward<X>(x));
  }
}

/// What lies at one position of an axis, without that axis. A negative position counts from the end.
template <int Axis, Index Position, detail::Array X>
constexpr auto select(X&& x) {
  return detail::apply<detail::Op<"select", detail::ir::select_position, Axis, Position>>(std::forward<X>(x));
}

/// A std::tuple of consecutive slices of these sizes. Given one size, all have it but the last, which takes the rest.
template <int Axis, int Size, int... Sizes, detail::Array X>
constexpr auto split(X&& x) {
  using Cuts = detail::Cuts<ShapeOf<X>, Axis, Size, Sizes...>;
  return detail::split_parts<Cuts>(detail::operand(std::forward<X>(x)), std::make_index_sequence<Cuts::parts>{});
}

/// Reverses these axes, or all.
template <int... Axes, detail::Array X>
constexpr auto flip(X&& x) {
  return detail::apply<detail::Op<"flip", detail::ir::flip, detail::Ints<Axes...>{}>>(std::forward<X>(x));
}

}  // namespace statigrad
