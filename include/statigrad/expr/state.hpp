#pragma once

#include <utility>

#include <statigrad/expr/call.hpp>

// What a layer knows besides its operands: whether it is being trained, and how to change its own state.
namespace statigrad {
namespace detail {
namespace ir {

/// Asks for `state = state * keep + add` once the program has run. `add` has the state's size, and `keep` rank 0.
constexpr void update_state(Value state, Value keep, Value add) {
  Graph& graph = state.graph();
  if (graph.require(is<Input>(state.node), "the state must be a member of a layer, and not a computed value")) {
    graph.updates.push({state.node, keep.node, add.node, graph.call_id});
  }
}

/// Adds 1 to an int64 of rank 0.
constexpr void count_up(Value counter) { update_state(counter, full_like(counter, 1), full_like(counter, 1)); }

}  // namespace ir

template <bool IsTraining>
struct InMode {
  static constexpr auto invoke(ir::Graph& graph, const auto& function, const auto&... x) {
    const bool outer = std::exchange(graph.is_training, IsTraining);
    const auto result = function.invoke(graph, x...);
    graph.is_training = outer;
    return result;
  }
};

}  // namespace detail

/// The layer or function as it behaves in `train`, even in `predict`: `train_mode(model)(x)`.
template <class F>
constexpr auto train_mode(F&& function) {
  return detail::bind<detail::InMode<true>>(std::forward<F>(function));
}

/// The layer or function as it behaves in `predict`, even in `train`. Its weights still get gradients.
template <class F>
constexpr auto eval_mode(F&& function) {
  return detail::bind<detail::InMode<false>>(std::forward<F>(function));
}

}  // namespace statigrad
