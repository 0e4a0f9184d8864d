#pragma once

#include <type_traits>

#include <statigrad/expr/operand.hpp>

// In `forward`, what is made of members alone holds no placeholder, so by its type it is an expression like those
// outside. Only its leaves tell that it is being traced.
namespace statigrad::detail {

/// Learns from the leaves of a call which graph is being traced, if any.
struct GraphFinder {
  ir::Graph* graph = nullptr;

  constexpr void operator()(const Handle& handle) {
    if (handle.placeholder().node >= 0) graph = handle.placeholder().graph;
  }
  constexpr void operator()(const auto& /*slot*/) {}
};

constexpr ir::Graph* graph_of_leaves(const auto&... operands) {
  GraphFinder finder;
  if (std::is_constant_evaluated()) (for_each_slot(operands, finder), ...);
  return finder.graph;
}

/// Whether the leaf can be a member of a layer, and so lead to the graph.
template <class L>
using CanBeMember = mp::mp_bool<L::role == Role::weight || L::role == Role::tensor || L::role == Role::scalar ||
                                L::role == Role::generator>;

template <class A>
concept LeadsToGraph = mp::mp_any_of<typename A::Leaves, CanBeMember>::value;

/// Whether an expression reads a tensor or an AnyExpr, other than inside a layer.
template <class A>
inline constexpr bool reads_data = false;
template <ArrayOperand A>
  requires(!requires { typename A::Parts; })
inline constexpr bool reads_data<A> = []<class... L>(mp::mp_list<L...>) {
  return ((L::role == Role::tensor || L::role == Role::subgraph) || ...);
}(typename A::Leaves{});
template <class A>
  requires requires { typename A::Parts; }
inline constexpr bool reads_data<A> =
    []<class... P>(mp::mp_list<P...>) { return (reads_data<P> || ...); }(typename A::Parts{});

/// Traced functions leave no code, so a call of this that does is outside one.
[[gnu::error(
    "each expression has a type of its own, so a variable cannot take another: give the result a "
    "new name, as in auto total = loss + penalty, or keep it in an AnyExpr")]] void
assign_outside_traced_function();

/// The node that a variable of the type A stands for, once a traced function has assigned `other` to it.
template <class A, class Other>
constexpr ir::Node* assigned_node([[maybe_unused]] const Other& other) {
  constexpr bool is_alike = std::is_same_v<A, typename Other::Type>;
  constexpr bool may_be_traced = Other::is_traced || (LeadsToGraph<Other> && !reads_data<Other>);
  static_assert(is_alike || !may_be_traced,
                "a variable keeps its shape and element type: give the result a new name, as in auto y = pool(x)");
  static_assert(may_be_traced || !Other::is_valid,
                "each expression has a type of its own, so a variable cannot take another: give the result a "
                "new name, as in auto total = loss + penalty, or keep it in an AnyExpr; in forward, start the variable "
                "from an argument, as in auto h = table + zeros_like(x)");
  if constexpr (!is_alike || !may_be_traced) {
    return nullptr;
  } else if constexpr (Other::is_traced) {
    return other.node;
  } else {
    if (std::is_constant_evaluated()) return other.record(*graph_of_leaves(other)).node;
    assign_outside_traced_function();
    return nullptr;
  }
}

}  // namespace statigrad::detail
