#pragma once

#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/remainder.hpp>
#include <statigrad/support/deferred.hpp>

namespace statigrad {
namespace detail::ir {

/// The positions of an axis from `cut` on, and then those before it.
constexpr Value rotated(Value x, int axis, Extent cut) {
  if (cut == 0) return x;
  const Value back = narrow(x, axis, cut, x.graph().symbols.subtract(x[axis], cut));
  return record<Concat>(x.dims(), {back.node, narrow(x, axis, 0, cut).node}, {axis});
}

/// Any shift is allowed, and so is a length that turns out to be 0.
constexpr Value roll_by_constant(Value x, int axis, Index shift) {
  Symbols& symbols = x.graph().symbols;
  const Extent length = x[axis];
  const Extent wrapped = symbols.subtract(-shift, symbols.divide(-shift, length) * length);
  const Extent cut = shift > 0 ? symbols.maximum(wrapped, 0) : symbols.minimum(wrapped, length);
  return shift == 0 ? x : rotated(x, axis, cut);
}

template <class = void>
constexpr Value roll_along(Value x, int axis, Value shift) {
  if (is_constant(shift)) return roll_by_constant(x, axis, shift.node->integer);
  Graph& graph = x.graph();
  const Value length = value_of(graph, DType::int64, x[axis]);
  const Value source = positions(graph, DType::int64, x[axis], 0, 1) -
                       remainder(cast(shift, DType::int64), maximum(length, number(length, 1)));
  return take_rows<"roll">(x, where(source < 0, source + length, source), axis);
}

/// Operands: the array, and then the shifts.
template <class = void>
constexpr Value roll(const Values& operands, const Axes& axes) {
  Value x = operands[0];
  Graph& graph = x.graph();
  graph.require(operands.size == 1 + (axes.size > 0 ? axes.size : 1),
                "give one shift for each axis; the axes are template arguments, as in roll<0, 1>(x, 1, -1)");
  for (int i = 1; i < operands.size; ++i)
    graph.require(operands[i].rank() == 0 && !is_floating(operands[i].dtype()), "a shift must be one integer");
  if (graph.failure.happened) return x;
  if (axes.size == 0) return reshape(roll_along(reshape(x, {product(x.dims())}), 0, operands[1]), x.dims());
  for (int i = 0; i < axes.size; ++i) {
    const int axis = checked_axis(x, axes[i]);
    if (!graph.failure.happened) x = roll_along(x, axis, operands[1 + i]);
  }
  return x;
}

}  // namespace detail::ir

namespace outside_adl {

/// `roll<axes...>(x, shifts...)` moves the elements forward along each axis, and brings those that leave back in at the
/// start. Without axes it rolls all elements in C order. A shift is an integer or an array of rank 0.
template <int... Axes, class... X>
  requires detail::OwnOperands<sizeof...(X), X...> && (!detail::ForeignArray<X> && ...)
constexpr auto roll(const X&... operands) {
  return detail::apply<detail::Op<"roll", detail::ir::roll<detail::Deferred<void, X...>>, detail::Ints<Axes...>{}>>(
      operands...);
}

}  // namespace outside_adl
}  // namespace statigrad
