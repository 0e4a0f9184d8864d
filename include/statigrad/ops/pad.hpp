#pragma once

#include <cstdint>

#include <statigrad/ops/concat.hpp>

namespace statigrad {

/// How `pad` continues 1 2 3 by two elements: with 2 1, with 3 3, or with 1 2.
enum class PadMode : std::uint8_t { reflect, replicate, circular };

namespace detail::ir {

/// Before and after each axis, from the last one on.
using Widths = Small<int, 2 * max_rank>;

constexpr bool check_widths(Value x, const Widths& widths) {
  return x.graph().require(widths.size % 2 == 0 && widths.size <= 2 * x.rank(),
                           "give two widths for each padded axis, from the last one on");
}

/// Negative widths cut off.
constexpr Value crop(Value x, const Widths& widths) {
  Graph& graph = x.graph();
  for (int i = 0, axis = x.rank() - 1; i < widths.size; i += 2, --axis) {
    const int before = widths[i] < 0 ? -widths[i] : 0;
    const int cut = before + (widths[i + 1] < 0 ? -widths[i + 1] : 0);
    if (cut == 0) continue;
    graph.require_at_least(x[axis], cut, "negative widths must not cut off more than there is");
    x = narrow(x, axis, before, graph.symbols.add(x[axis], -cut));
  }
  return x;
}

constexpr Value pad_with_zeros(Value x, const Widths& widths) {
  if (!check_widths(x, widths)) return x;
  x = crop(x, widths);
  Dims dims = x.dims();
  Striding striding = Striding::identity(x.rank());
  for (int i = 0; i < widths.size; ++i) {
    if (widths[i] <= 0) continue;
    const int axis = x.rank() - 1 - i / 2;
    dims[axis] = x.graph().symbols.add(dims[axis], widths[i]);
    if (i % 2 == 0) striding.start[axis] = widths[i];
  }
  return dims == x.dims() ? x : embed(x, dims, striding);
}

constexpr Value spread_along(Value filling, Value x, int axis, int width) {
  Dims dims = x.dims();
  dims[axis] = width;
  return broadcast(filling, dims);
}

/// Joins `margin(x, axis, width, is_after)` to each side of each axis.
constexpr Value surround(Value x, const Widths& widths, const auto& margin) {
  for (int i = 0, axis = x.rank() - 1; i < widths.size; i += 2, --axis) {
    Values parts;
    if (widths[i] > 0) parts.push(margin(x, axis, widths[i], false));
    parts.push(x);
    if (widths[i + 1] > 0) parts.push(margin(x, axis, widths[i + 1], true));
    x = concat(parts, axis);
  }
  return x;
}

constexpr Value pad_with_value(Value x, Value value, const Widths& widths) {
  if (!check_widths(x, widths) || !x.graph().require(value.rank() == 0, "the value must be one number")) return x;
  value = cast(value, common_type(x, value));
  return surround(
      crop(cast(x, value.dtype()), widths), widths,
      [value](Value inner, int axis, int width, bool /*is_after*/) { return spread_along(value, inner, axis, width); });
}

constexpr Value pad_from_inside(Value x, PadMode mode, const Widths& widths) {
  if (!check_widths(x, widths)) return x;
  for (const int width : widths) x.graph().require(width >= 0, "only constant padding takes negative widths");
  return surround(x, widths, [mode](Value inner, int axis, int width, bool is_after) {
    Graph& graph = inner.graph();
    const int count = mode == PadMode::replicate ? 1 : width;
    const int skipped = mode == PadMode::reflect ? 1 : 0;
    graph.require_at_least(inner[axis], count + skipped, "the axis is too short to fill the padding from it");
    const bool is_from_end = is_after != (mode == PadMode::circular);
    const Extent first = is_from_end ? graph.symbols.add(inner[axis], -count - skipped) : Extent(skipped);
    const Value source = narrow(inner, axis, first, count);
    return mode == PadMode::reflect ? flip(source, {axis}) : spread_along(source, inner, axis, width);
  });
}

}  // namespace detail::ir

/// Adds zeros before and after the last axis, then the one before it, and so on. A negative width cuts off.
template <int... Widths, detail::Array X>
constexpr auto pad(X&& x) {
  return detail::apply<detail::Op<"pad", detail::ir::pad_with_zeros, detail::Ints<Widths...>{}>>(std::forward<X>(x));
}

/// The same with another number.
template <int... Widths, detail::Array X, detail::Array V>
constexpr auto pad(X&& x, V&& value) {
  return detail::apply<detail::Op<"pad", detail::ir::pad_with_value, detail::Ints<Widths...>{}>>(
      std::forward<X>(x), std::forward<V>(value));
}

/// The same with elements of `x`.
template <PadMode Mode, int... Widths, detail::Array X>
constexpr auto pad(X&& x) {
  return detail::apply<detail::Op<"pad", detail::ir::pad_from_inside, Mode, detail::Ints<Widths...>{}>>(
      std::forward<X>(x));
}

}  // namespace statigrad
