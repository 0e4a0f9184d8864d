#pragma once

#include <utility>

#include <statigrad/ops/ranges.hpp>
#include <statigrad/ops/slice.hpp>

// Views whose extents are given as lengths: integers, `size` of other arrays, and arithmetic on those.
namespace statigrad {
namespace detail::ir {

/// A view of the first operand, whose `dynamic` extents are the other operands.
template <class = void>
constexpr Value view_by_lengths(const Values& operands, Value (*view)(Value, const Dims&), ShapeSpec shape) {
  const Value x = operands[0];
  Graph& graph = x.graph();
  const Dims dims = shape_with_lengths(operands, 1, shape);
  graph.context.operands = {x.node};
  quote_shape(graph, x.dtype(), dims);
  return graph.failure.happened ? x : view(x, dims);
}

template <class = void>
constexpr Value narrow_by_lengths(Value x, Value start, Value length, int axis) {
  constexpr const char* rule = "the start and the length must stay within the axis";
  Graph& graph = x.graph();
  axis = checked_axis(x, axis);
  if (!graph.require(is_length(start) && is_length(length), "the start and the length must be one integer each"))
    return x;
  const Extent first = extent_behind(start);
  graph.context.operands = {x.node};
  const Extent count = length_behind(length);
  graph.require_at_least(first, 0, rule);
  graph.require_at_least(x[axis], graph.symbols.add(first, count), rule);
  return graph.failure.happened ? x : narrow(x, axis, first, count);
}

}  // namespace detail::ir

template <auto... E, detail::Array X, detail::Array... Length>
  requires(sizeof...(Length) > 0 && ((detail::static_extent(E) == detail::unknown) || ...))
constexpr auto reshape(X&& x, const Length&... length) {
  using Reshape = detail::Op<"reshape", detail::ir::view_by_lengths<detail::Deferred<void, X>>,
                             detail::ir::checked_reshape, detail::NormalShape<E...>{}>;
  return detail::apply<Reshape>(std::forward<X>(x), length...);
}

template <auto... E, detail::Array X, detail::Array... Length>
  requires(sizeof...(Length) > 0 && ((detail::static_extent(E) == detail::unknown) || ...))
constexpr auto broadcast_to(X&& x, const Length&... length) {
  using Broadcast = detail::Op<"broadcast_to", detail::ir::view_by_lengths<detail::Deferred<void, X>>,
                               detail::ir::checked_broadcast, detail::NormalShape<E...>{}>;
  return detail::apply<Broadcast>(std::forward<X>(x), length...);
}

namespace outside_adl {

/// `length` positions of an axis, from `start` on. Each is an integer, or is made of `size` of other arrays.
template <int Axis, detail::Array X, detail::Array Start, detail::Array Length>
constexpr auto narrow(X&& x, const Start& start, const Length& length) {
  return detail::apply<detail::Op<"narrow", detail::ir::narrow_by_lengths<detail::Deferred<void, X>>, Axis>>(
      std::forward<X>(x), start, length);
}

}  // namespace outside_adl
}  // namespace statigrad
