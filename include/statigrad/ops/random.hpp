#pragma once

#include <numbers>
#include <string>
#include <utility>

#include <statigrad/expr/state.hpp>
#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/exponential.hpp>
#include <statigrad/ops/power.hpp>
#include <statigrad/ops/trigonometric.hpp>

namespace statigrad {
namespace detail {
namespace ir {

/// The kernel of an op whose inputs and serial choose a stream of random numbers.
template <class Op>
constexpr void emit_from_keys(Lowering& lowering, const Node& node) {
  Places keys;
  for (const Node* input : node.inputs) keys.push(lowering.place(input));
  const DrawGeometry<Extent> geometry{product(*node.dims), attributes_of<Op>(node).number, keys.size};
  lowering.emit<Op>(node.dtype, keys, {lowering.allocate(node)}, flattened(geometry));
}

/// Uniform numbers in [0, 1) that depend on its inputs, which are int64 of rank 0, and on its serial.
struct Draw {
  static constexpr const char* name = "draw";
  static constexpr Form form = Form::kernel;
  using Attributes = Serial;

  /// One draw for the whole batch. Only the key for the example is mapped, and an outer vmap's takes its place.
  static constexpr Value batch(const Batching& b) {
    Inputs keys;
    for (int i = 0; i < b.node.inputs.size; ++i) {
      if (!b.is_mapped[i]) keys.push(b.input[i].node);
    }
    if (b.node.graph->example != nullptr) keys.push(b.node.graph->example);
    return record<Draw>(b.node.dtype, b.dims(), keys, attributes_of<Draw>(b.node));
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    emit_from_keys<Draw>(lowering, node);
    Pitches pitches;
    while (pitches.size <= node.inputs.size) pitches.push(Index{pitches.size == node.inputs.size});
    lowering.divide(0, pitches);
  }
};

/// The key of the stream of a Draw with the same inputs and serial, for a kernel that makes the numbers itself.
struct StreamKey {
  static constexpr const char* name = "stream_key";
  static constexpr Form form = Form::kernel;
  using Attributes = Serial;

  static constexpr Value of(const Node& draw) {
    return record<StreamKey>(DType::int64, {}, draw.inputs, attributes_of<Draw>(draw));
  }

  /// A back end without such a kernel gets the Draw back, and so needs no code for either kind of key.
  static constexpr Value numbers(Value key, DType dtype, const Dims& dims) {
    if (!is<StreamKey>(key.node)) return record<Draw>(dtype, dims, {key.node}, {ready_key});
    return record<Draw>(dtype, dims, key.node->inputs, attributes_of<StreamKey>(*key.node));
  }

  static constexpr void lower(Lowering& lowering, const Node& node) { emit_from_keys<StreamKey>(lowering, node); }
};

/// New numbers for each state of the generator, layer call, draw within that call, example of a vmap, and iteration of
/// the loops around it. A solver must see the same function in each of its iterations.
constexpr Value rand_like(Value x, Value generator) {
  Graph& graph = x.graph();
  if (!graph.require(is_floating(x.dtype()), "the input must be float or double") ||
      !graph.require(generator.dtype() == DType::int64 && generator.rank() == 0 && !generator.is_number,
                     "the last operand must be a Generator")) {
    return x;
  }
  Inputs keys{generator.node};
  if (graph.call_id != nullptr) keys.push(graph.call_id);
  if (graph.example != nullptr) keys.push(graph.example);
  for (int scope = graph.scope; scope != 0; scope = graph.scopes[scope].parent) {
    if (graph.scopes[scope].guard != scope && !graph.scopes[scope].is_solver) keys.push(graph.scopes[scope].counter);
  }
  count_up(generator);
  return record<Draw>(x.dtype(), x.dims(), keys, {graph.draws++});
}

/// By the transform of Box and Muller.
constexpr Value randn_like(Value x, Value generator) {
  const Value height = rand_like(x, generator);
  const Value turn = rand_like(x, generator);
  return sqrt(-2 * log(1 - height)) * cos(2 * std::numbers::pi * turn);
}

/// Checks a probability of dropping, and gives the factor by which the rest must grow.
struct DropoutScale {
  static constexpr const char* name = "dropout_scale";
  static constexpr Form form = Form::kernel;
  static constexpr bool stops_gradient = true;

  static constexpr void lower(Lowering& lowering, const Node& node) {
    lowering.emit<DropoutScale>(node.dtype, {lowering.place(node.inputs[0])}, {lowering.allocate(node)}, {});
  }

  [[noreturn]] static void refuse(double probability) {
    fail("dropout: the probability must be between 0 and 1, not ", std::to_string(probability));
  }
};

/// Whether anything is dropped in the present mode.
constexpr bool drops(Value probability) {
  Graph& graph = probability.graph();
  return graph.require(probability.rank() == 0, "the probability must be one number") && graph.is_training;
}

constexpr Value dropout(Value x, Value probability, Value generator) {
  if (!drops(probability)) return x;
  const Value p = cast(probability, x.dtype());
  const Value scale = record<DropoutScale>({}, {p.node});
  return where(less(rand_like(x, generator), p), 0, x * scale);
}

}  // namespace ir

/// An op that draws is a call, so that all uses of its result see the same numbers.
template <class O, class... X>
constexpr auto apply_once(X&&... x) {
  return call(hold([](const auto&... operands) { return detail::apply<O>(operands...); }), std::forward<X>(x)...);
}

}  // namespace detail

/// Numbers that are uniform in [0, 1), with the shape and element type of `x`. Each evaluation draws new ones.
template <detail::Array X, detail::Array G>
constexpr auto rand_like(X&& x, G&& generator) {
  return detail::apply_once<detail::Op<"rand_like", detail::ir::rand_like>>(std::forward<X>(x),
                                                                            std::forward<G>(generator));
}

/// The same from the standard normal distribution.
template <detail::Array X, detail::Array G>
constexpr auto randn_like(X&& x, G&& generator) {
  return detail::apply_once<detail::Op<"randn_like", detail::ir::randn_like>>(std::forward<X>(x),
                                                                              std::forward<G>(generator));
}

/// In `train`, zeroes each element with probability `p` and divides the others by 1 - p. In `predict`, `x` itself.
template <detail::Array X, detail::Array P, detail::Array G>
constexpr auto dropout(X&& x, P&& p, G&& generator) {
  return detail::apply_once<detail::Op<"dropout", detail::ir::dropout>>(std::forward<X>(x), std::forward<P>(p),
                                                                        std::forward<G>(generator));
}

}  // namespace statigrad
