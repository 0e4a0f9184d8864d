#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <statigrad/ops/pointwise.hpp>

// What all users' ops share. Each is a value without a derivative, and an alias that gives it one. A Definition has
//   name                      a Text;
//   value<A...>(operands)     which checks and records the value, for operands of these ArrayTypes;
//   derive<Y, A...>(d, i)     the gradient of operand i, which is input i + 1 of the alias.
namespace statigrad {
namespace detail {

/// Calls a user's function with placeholders of these types for the values.
template <class... A>
constexpr auto call_traced(const auto& function, const ir::Value* values) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return operand(function(Traced<A>(values[I])...));
  }(std::index_sequence_for<A...>{});
}

/// Array number `position` of what a user's function returned. No Value if the function has reported a mistake.
template <std::size_t Count, class Result>
constexpr ir::Value pick([[maybe_unused]] const Result& result, [[maybe_unused]] int position,
                         [[maybe_unused]] ir::Graph& graph) {
  if constexpr (!Result::is_valid) {
    return {};
  } else if constexpr (mp::mp_size<typename Structure<Result>::Types>::value == Count) {
    const ir::Values values = record_all(result, graph);
    return values[position];
  } else {
    graph.require(false, "its value must be one array, and its derivative must have one for each operand");
    return {};
  }
}

/// A function of placeholders as a Definition's value.
template <class F, class... A>
constexpr ir::Value trace_value(const ir::Value* operands) {
  ir::Graph& graph = operands[0].graph();
  const ir::Context context = graph.context;
  const auto result = call_traced<A...>(F{}, operands);
  graph.context = context;
  const ir::Value value = pick<1>(result, 0, graph);
  return value ? value : operands[0];
}

/// `F(gradient, output, operands...)` as a Definition's derivative.
template <class F, class Y, class... A>
constexpr ir::Value trace_derivative(const ir::Derivation& d, int position) {
  ir::Graph& graph = d.output.graph();
  const char* const name = d.node.kind->name;
  ir::Value values[2 + ir::max_inputs]{d.gradient, d.output};
  for (std::size_t i = 0; i < sizeof...(A); ++i) values[2 + i] = d.input[1 + i];
  const auto result = call_traced<Y, Y, A...>(F{}, values);
  graph.context = {name, {}};
  const ir::Value term = pick<sizeof...(A)>(result, position, graph);
  const ir::Value input = d.input[1 + position];
  if (!term) return {};
  if (term.is_number) return ir::broadcast(ir::cast(term, input.dtype()), input.dims());

  constexpr const char* rule = "the derivative must have the shape of its operand";
  graph.context.operands = {term.node, input.node};
  if (!graph.require(term.rank() == input.rank(), rule)) return {};
  for (int axis = 0; axis < term.rank(); ++axis) graph.require_equal(term[axis], input[axis], rule);
  return graph.failure.happened ? ir::Value{} : ir::reshape(ir::cast(term, input.dtype()), input.dims());
}

/// The op without its derivative. Types are inferred from this, so that a derivative can use its own op.
template <class Definition, class... A>
struct ValueOp {
  static constexpr auto name = Definition::name;

  template <std::size_t>
  static constexpr ir::Value trace(const ir::Value* operands) {
    return Definition::template value<A...>(operands);
  }
};

/// Inputs: the value, and then the operands.
template <class Definition, class... A>
struct Rederived {
  static constexpr const char* name = Definition::name.letters;
  static constexpr ir::Form form = ir::Form::alias;

  static constexpr ir::Value derive(const ir::Derivation& d, int input) {
    if (input == 0) return {};
    return Definition::template derive<ResultType<ValueOp<Definition, A...>, A...>, A...>(d, input - 1);
  }
};

template <class Definition, class... A>
struct WholeOp {
  static constexpr auto name = Definition::name;

  template <std::size_t Count>
  static constexpr ir::Value trace(const ir::Value* operands) {
    const ir::Value value = Definition::template value<A...>(operands);
    ir::Inputs inputs{value.node};
    for (std::size_t i = 0; i < Count; ++i) inputs.push(operands[i].node);
    return ir::record<Rederived<Definition, A...>>(value.dims(), inputs);
  }
};

template <class Definition, class... B, class... A>
inline constexpr Inferred inferred<WholeOp<Definition, B...>, A...> = inferred<ValueOp<Definition, B...>, A...>;

template <class Result>
struct MadeWhole : std::type_identity<Result> {};
template <class... D, class... A>
struct MadeWhole<Expr<ValueOp<D...>, A...>> : std::type_identity<Expr<WholeOp<D...>, A...>> {};

/// A user's op as a function object.
template <class Definition>
struct CustomOp {
  // The type is spelled out: Clang would meet a derivative that uses its own op before it had deduced one.
  template <Array... X>
    requires(sizeof...(X) > 0 && sizeof...(X) < ir::max_inputs)
  constexpr auto operator()(X&&... x) const -> typename MadeWhole<
      decltype(detail::apply<ValueOp<Definition, typename OperandOf<X>::Type...>>(std::forward<X>(x)...))>::type {
    return detail::apply<WholeOp<Definition, typename OperandOf<X>::Type...>>(std::forward<X>(x)...);
  }
};

template <class... F>
constexpr void require_stateless() {
  static_assert((std::is_empty_v<F> && ...),
                "the functions of an op must be lambdas that capture nothing: pass numbers and tensors as operands");
}

template <Text Name, class Forward, class Backward>
struct CompositeDefinition {
  static constexpr auto name = Name;

  template <class... A>
  static constexpr ir::Value value(const ir::Value* operands) {
    return trace_value<Forward, A...>(operands);
  }
  template <class Y, class... A>
  static constexpr ir::Value derive(const ir::Derivation& d, int position) {
    return trace_derivative<Backward, Y, A...>(d, position);
  }
};

}  // namespace detail

/// An op whose value is `forward(operands...)`, and whose operands get the gradients
/// `backward(gradient, output, operands...)`: one array, or a tuple with one for each.
template <detail::Text Name, class Forward, class Backward>
constexpr auto custom_gradient(Forward /*forward*/, Backward /*backward*/) {
  detail::require_stateless<Forward, Backward>();
  return detail::CustomOp<detail::CompositeDefinition<Name, Forward, Backward>>{};
}

}  // namespace statigrad
