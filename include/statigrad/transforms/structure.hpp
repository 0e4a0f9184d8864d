#pragma once

#include <cstddef>

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/axes.hpp>

// Tools for functions of functions, whose arguments and results are placeholders, or tuples and structs of them.
namespace statigrad::detail {

template <class... X>
inline constexpr bool all_valid = (OperandOf<X>::is_valid && ...);

template <class X>
using TypesOf = typename Structure<OperandOf<X>>::Types;

template <class X>
constexpr ir::Values flat(ir::Graph& graph, const X& x) {
  return record_all(operand(x), graph);
}

/// `x` with `change(placeholder, position)` in place of each placeholder.
template <class X>
constexpr auto map_arrays(ir::Graph& graph, const X& x, const auto& change) {
  const ir::Values values = flat(graph, x);
  return Structure<OperandOf<X>>::build(
      [&]<class Type>(auto position, Type) { return change(Traced<Type>(values.items[position]), position); });
}

/// The placeholder of the type of `like`, which is no plain number, for another node.
template <class A>
constexpr auto retarget(const Traced<A>& /*like*/, ir::Value value) {
  return Traced<ArrayType<typename A::value_type, typename A::Shape>>(value);
}
constexpr Invalid retarget(const Invalid& /*like*/, ir::Value /*value*/) { return {}; }

/// Placeholders for these values, in the form of `like`.
template <class X>
constexpr auto unflatten(ir::Graph& graph, const X& like, const ir::Values& values) {
  return map_arrays(graph, like, [&](auto array, auto position) { return retarget(array, values.items[position]); });
}

namespace ir {

template <Text Rule>
constexpr Value require_alike(Value a, Value b) {
  Graph& graph = a.graph();
  if (graph.require(a.dtype() == b.dtype() && a.rank() == b.rank(), Rule.letters)) {
    for (int axis = 0; axis < a.rank(); ++axis) graph.require_equal(a[axis], b[axis], Rule.letters);
  }
  return a;
}

}  // namespace ir

/// Requires that `b` has the arrays of `a`, in their element types and shapes. Returns `a`, or else something invalid.
template <Text Name, Text Rule, class A, class B>
constexpr auto alike(ir::Graph& graph, const A& a, const B& b) {
  if constexpr (!all_valid<A, B>) {
    return Invalid{};
  } else if constexpr (mp::mp_size<TypesOf<A>>::value != mp::mp_size<TypesOf<B>>::value) {
    ir::report<ShapeError<Name, Rule, "the numbers of arrays differ">>();
    return Invalid{};
  } else {
    const ir::Values others = flat(graph, b);
    return map_arrays(graph, a, [&]<class Position>(auto array, Position position) {
      return apply<Op<Name, ir::require_alike<Rule>>>(array,
                                                      Traced<mp::mp_at<TypesOf<B>, Position>>(others.items[position]));
    });
  }
}

}  // namespace statigrad::detail
