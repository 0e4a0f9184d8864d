#pragma once

#include <cstddef>
#include <utility>

#include <statigrad/expr/deep_learning.hpp>
#include <statigrad/expr/infer.hpp>
#include <statigrad/expr/members_alone.hpp>

namespace statigrad::detail {

template <class Rule>
inline constexpr bool takes_list = false;
template <class... Options>
inline constexpr bool takes_list<ir::Value (*)(const ir::Values&, Options...)> = true;

/// A public op: the name that its errors carry, and `Rule(operands..., options...)`, which checks and records it.
/// A rule for any number of operands takes them as `ir::Values`.
template <Text Name, auto Rule, auto... Options>
struct Op {
  static constexpr auto name = Name;

  template <std::size_t Count>
  static constexpr ir::Value trace(const ir::Value* operands) {
    return spread(operands, std::make_index_sequence<Count>{});
  }

 private:
  template <std::size_t... I>
  static constexpr ir::Value spread(const ir::Value* operands, std::index_sequence<I...> /*positions*/) {
    if constexpr (takes_list<decltype(Rule)>) {
      return Rule(ir::Values{operands[I]...}, Options...);
    } else {
      return Rule(operands[I]..., Options...);
    }
  }
};

template <class O, class... A>
constexpr ir::Value record_op(ir::Graph& graph, const A&... operands) {
  const ir::Value values[] = {operands.record(graph)...};
  return trace_op(O::name.letters, O::template trace<sizeof...(A)>, values, sizeof...(A));
}

/// An op and its operands, waiting to be evaluated.
template <class O, class... A>
struct [[nodiscard]] Expr : Composite<A...> {
  using Composite<A...>::Composite;
  using Type = ResultType<O, typename A::Type...>;

  ir::Node* assigned = nullptr;  ///< Stands in for the parts, once a traced function has assigned to this.

  template <ArrayOperand Other>
  constexpr Expr& operator=(const Other& other) {
    assigned = assigned_node<Type>(other);
    return *this;
  }

  [[nodiscard]] constexpr ir::Value record(ir::Graph& graph) const {
    if (assigned != nullptr) return {assigned, Type::is_number};
    return {hana::unpack(this->parts, [&](const A&... a) { return record_op<O>(graph, a...); }).node, Type::is_number};
  }
  [[nodiscard]] constexpr auto enter(ir::Graph& graph) const { return Traced<Type>(record(graph)); }
};

/// Checks an op on these operands. Inside a traced function it records the op, and outside it returns an Expr.
template <class O, Array... X>
constexpr auto apply([[maybe_unused]] X&&... x) {
  if constexpr (!(OperandOf<X>::is_valid && ...)) {
    return Invalid{};
  } else if constexpr (inferred<O, typename OperandOf<X>::Type...>.failed) {
    ir::report<ir::ErrorOf<inferred<O, typename OperandOf<X>::Type...>>>();
    return Invalid{};
  } else if constexpr ((OperandOf<X>::is_traced || ...)) {
    return Traced<ResultType<O, typename OperandOf<X>::Type...>>(
        [](const auto&... operands) { return record_op<O>(graph_of(operands...), operands...); }(operand(x)...));
  } else if constexpr (Composite<OperandOf<X>...>::is_too_large) {
    return TooLarge<ResultType<O, typename OperandOf<X>::Type...>>{};
  } else {
    return Expr<O, OperandOf<X>...>(std::in_place, operand(std::forward<X>(x))...);
  }
}

/// Integers as an op's option.
template <int... I>
struct Ints {
  template <int Capacity>
  constexpr operator Small<int, Capacity>() const {
    return {I...};
  }
};

}  // namespace statigrad::detail
