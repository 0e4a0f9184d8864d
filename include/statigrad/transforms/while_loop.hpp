#pragma once

#include <utility>

#include <statigrad/ops/compare.hpp>
#include <statigrad/transforms/cond.hpp>

namespace statigrad {
namespace detail {
namespace ir {

/// Passes a loop's count on, unless something has gone wrong in the step with that number.
template <Text Complaint>
struct CheckedCount {
  static constexpr const char* name = "check_loop";

  static auto refuses(auto /*count*/, auto has_failed, auto /*steps*/) { return has_failed != 0; }

  static Index on_host(Index count, Index has_failed, Index steps) {
    if (refuses(count, has_failed, steps)) fail(Complaint.letters, " after ", steps, steps == 1 ? " step" : " steps");
    return count;
  }
};

/// Throws in a step in which `has_failed`.
template <Text Complaint>
constexpr Value checked_count(const Loop& loop, Value count, Value has_failed) {
  return pointwise<CheckedCount<Complaint>>(
      DType::int64, {count.node, cast(has_failed, DType::int64).node, (loop.counter() + 1).node});
}

/// The count of a loop that takes `more` steps after this one, 0 or 1. Beyond the bound it throws.
template <Text Complaint>
constexpr Value count_within(const Loop& loop, Value more, Value bound) {
  const Value count = loop.counter() + 1 + more;
  return checked_count<Complaint>(loop, count, greater(count, bound));
}

}  // namespace ir

template <Index MaxSteps>
struct While {
  static constexpr auto invoke(ir::Graph& graph, const auto& test, const auto& body, const auto& first,
                               const auto&... operands) {
    const auto start = unflatten(graph, first, flat(graph, first));
    const auto holds = [&](const auto& carry) {
      return apply<Op<"while_loop", ir::iterations_of_branch>>(test.invoke(graph, carry, operands...));
    };
    if constexpr (!all_valid<decltype(holds(start))>) {
      return Invalid{};
    } else {
      const ir::Loop loop = ir::Loop::open_bounded({holds(start).node}, MaxSteps);
      const auto carry = map_arrays(graph, start, [&](auto x, auto) { return retarget(x, loop.carry({x.node})); });
      const auto next = body.invoke(graph, carry, operands...);
      const auto kept = alike<"while_loop", "the body must return a carry of the shape and element type that it takes">(
          graph, carry, next);
      if constexpr (!all_valid<decltype(kept)>) {
        return kept;
      } else {
        const ir::Values nexts = flat(graph, next);
        ir::Loop::pass_on(flat(graph, carry), nexts);
        loop.close(count_after(loop, {holds(unflatten(graph, carry, nexts)).node}));
        return map_arrays(graph, carry, [&](auto x, auto) { return retarget(x, loop.final({x.node})); });
      }
    }
  }

 private:
  static constexpr ir::Value count_after(const ir::Loop& loop, ir::Value more) {
    if (MaxSteps == ir::unbounded) return loop.counter() + 1 + more;
    return ir::count_within<"while_loop: the condition still holds">(
        loop, more, ir::constant(more.graph(), DType::int64, MaxSteps));
  }
};

}  // namespace detail

/// Replaces the carry by `body(carry, operands...)` for as long as `condition(carry, operands...)` holds, and returns
/// the last one. A gradient needs `MaxSteps`, and a loop that would take more steps than that throws.
template <Index MaxSteps = detail::ir::unbounded, class Condition, class Body, Differentiable Carry, class... X>
constexpr auto while_loop(Condition&& condition, Body&& body, Carry&& first_carry, X&&... operands) {
  static_assert(MaxSteps > 0 || MaxSteps == detail::ir::unbounded, "while_loop: the bound must be positive");
  return detail::bind<detail::While<MaxSteps>>(std::forward<Condition>(condition), std::forward<Body>(body))(
      std::forward<Carry>(first_carry), std::forward<X>(operands)...);
}

}  // namespace statigrad
