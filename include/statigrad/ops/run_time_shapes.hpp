#pragma once

#include <utility>

#include <statigrad/ops/ranges.hpp>
#include <statigrad/ops/slice.hpp>

// Views whose extents are given as lengths: integers, `size` of other arrays, and arithmetic on those.
namespace statigrad {
namespace detail::ir {

/// The extents of a shape whose `dynamic` ones are the operands after the first.
template <class = void>
constexpr Dims shape_with_lengths(const Values& operands, ShapeSpec shape) {
  constexpr const char* rule = "give one length for each dynamic extent, as an integer or as size<axis>(x)";
  Graph& graph = operands[0].graph();
  Dims dims;
  int next = 1;
  for (int axis = 0; axis < shape.rank && graph.require(axis < max_rank, "a shape has at most 8 axes"); ++axis) {
    ShapeSpec one = shape;
    one.axes += axis;
    one.rank = 1;
    if (shape.axes[axis] != Axis(dynamic)) {
      dims.push(resolve(graph, one)[0]);
    } else if (graph.require(next < operands.size && is_length(operands[next]), rule)) {
      dims.push(length_behind(operands[next++]));
    }
  }
  graph.require(next == operands.size, rule);
  graph.context.operands = {operands[0].node};
  quote_shape(graph, operands[0].dtype(), dims);
  return dims;
}

template <class Unused = void>
constexpr Value reshape_by_lengths(const Values& operands, ShapeSpec shape) {
  const Dims dims = shape_with_lengths<Unused>(operands, shape);
  return operands[0].graph().failure.happened ? operands[0] : checked_reshape(operands[0], dims);
}

template <class Unused = void>
constexpr Value broadcast_by_lengths(const Values& operands, ShapeSpec shape) {
  const Dims dims = shape_with_lengths<Unused>(operands, shape);
  return operands[0].graph().failure.happened ? operands[0] : checked_broadcast(operands[0], dims);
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
  using Reshape =
      detail::Op<"reshape", detail::ir::reshape_by_lengths<detail::Deferred<void, X>>, detail::NormalShape<E...>{}>;
  return detail::apply<Reshape>(std::forward<X>(x), length...);
}

template <auto... E, detail::Array X, detail::Array... Length>
  requires(sizeof...(Length) > 0 && ((detail::static_extent(E) == detail::unknown) || ...))
constexpr auto broadcast_to(X&& x, const Length&... length) {
  using Broadcast = detail::Op<"broadcast_to", detail::ir::broadcast_by_lengths<detail::Deferred<void, X>>,
                               detail::NormalShape<E...>{}>;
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
