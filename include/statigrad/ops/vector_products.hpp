#pragma once

#include <utility>

#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/overloading.hpp>

namespace statigrad {
namespace detail::ir {

constexpr Value outer(Value a, Value b) {
  if (!a.graph().require(a.rank() == 1 && b.rank() == 1, "the operands must be vectors")) return a;
  return unsqueeze(a, 1) * b;
}

constexpr Value cross(Value a, Value b, int axis) {
  constexpr const char* rule = "the operands must have the extent 3 along the axis";
  Graph& graph = a.graph();
  // It counts from the end, so that the other axes can broadcast.
  const int rank = a.rank() > b.rank() ? a.rank() : b.rank();
  axis = checked_axis(graph, axis, rank) - rank;
  if (!graph.require(is_axis(axis, a.rank()) && is_axis(axis, b.rank()), rule)) return a;
  graph.require_equal(a[axis], 3, rule);
  graph.require_equal(b[axis], 3, rule);
  const auto component = [axis](Value x, int i) { return narrow(x, x.rank() + axis, i % 3, 1); };
  Values components;
  for (int i = 0; i < 3; ++i)
    components.push(component(a, i + 1) * component(b, i + 2) - component(a, i + 2) * component(b, i + 1));
  return concat(components, axis);
}

}  // namespace detail::ir

namespace outside_adl {

/// The matrix of the products of each element of one vector with each of another.
template <class... X>
  requires detail::OwnOperands<2, X...>
constexpr auto outer(const X&... operands) {
  return detail::apply<detail::Op<"outer", detail::ir::outer>>(operands...);
}
STATIGRAD_DETAIL_TAKE_MIXED(outer)

/// The cross products of the vectors of 3 elements along an axis. The other axes broadcast.
template <int Axis = -1, class... X>
  requires detail::OwnOperands<2, X...>
constexpr auto cross(const X&... operands) {
  return detail::apply<detail::Op<"cross", detail::ir::cross, Axis>>(operands...);
}
template <int Axis = -1, class A, class B>
  requires detail::MixedOperands<A, B>
constexpr auto cross(A&& a, B&& b) {
  return statigrad::cross<Axis>(detail::operand(std::forward<A>(a)), detail::operand(std::forward<B>(b)));
}

}  // namespace outside_adl
}  // namespace statigrad
