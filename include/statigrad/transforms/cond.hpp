#pragma once

#include <utility>

#include <statigrad/graph/loop.hpp>
#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/transforms/structure.hpp>

namespace statigrad {
namespace detail {
namespace ir {

/// How often the first branch runs: 1 or 0.
constexpr Value iterations_of_branch(Value condition) {
  constexpr const char* rule = "the condition must be a single bool; to choose element by element, use where";
  condition.graph().require(condition.dtype() == DType::boolean, rule);
  condition.graph().require_equal(product(condition.dims()), 1, rule);
  return cast(reshape(condition, {}), DType::int64);
}

}  // namespace ir

struct Cond {
  static constexpr auto invoke(ir::Graph& graph, const auto& if_true, const auto& if_false, const auto& condition,
                               const auto&... operands) {
    const auto iterations = apply<Op<"cond", ir::iterations_of_branch>>(condition);
    if constexpr (!all_valid<decltype(iterations)>) {
      return Invalid{};
    } else {
      const auto yes = guarded(graph, {iterations.node}, if_true, operands...);
      const auto no = guarded(graph, 1 - ir::Value{iterations.node}, if_false, operands...);
      const auto result = alike<"cond", "both branches must return the same shape and element type">(graph, yes, no);
      const ir::Values others = flat(graph, no);
      if constexpr (all_valid<decltype(result)>) {
        return map_arrays(graph, result, [&](auto x, auto at) {
          return retarget(x, ir::cast(ir::Value{x.node} + others.items[at], x.node->dtype));
        });
      } else {
        return result;
      }
    }
  }

 private:
  /// The branch's results, which are zeros if it does not run.
  static constexpr auto guarded(ir::Graph& graph, ir::Value iterations, const auto& branch, const auto&... operands) {
    const ir::Loop guard = ir::Loop::open_guard(iterations);
    const auto results = branch.invoke(graph, operands...);
    guard.close();
    return map_arrays(graph, results, [&](auto x, auto) { return retarget(x, guard.summed({x.node})); });
  }
};

}  // namespace detail

/// `if_true(operands...)` or `if_false(operands...)`. Only that branch runs, and `train` leaves alone the weights that
/// only the other would have used. A branch is a function or a layer.
template <detail::Array Condition, class IfTrue, class IfFalse, class... X>
constexpr auto cond(Condition&& condition, IfTrue&& if_true, IfFalse&& if_false, X&&... operands) {
  return detail::bind<detail::Cond>(std::forward<IfTrue>(if_true), std::forward<IfFalse>(if_false))(
      std::forward<Condition>(condition), std::forward<X>(operands)...);
}

}  // namespace statigrad
