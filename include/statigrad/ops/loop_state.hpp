#pragma once

#include <statigrad/expr/state.hpp>
#include <statigrad/graph/loop.hpp>
#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/compare.hpp>

// A layer's state that moves in each iteration of a loop. Two changes `state * keep + add` in a row are one such
// change, so the loop carries its `keep` and its `add`, and the state itself moves once, after the run.
namespace statigrad::detail::ir {

/// The change that does `first`, and then `second`.
constexpr Update followed_by(Update first, const Update& second) {
  const Value keep{second.keep};
  // 0 times infinity would be NaN.
  first.add = where(keep > 0, Value{first.add} * keep + Value{second.add}, {second.add}).node;
  first.keep = (Value{first.keep} * keep).node;
  return first;
}

/// Leaves one update for each state that the body changes.
constexpr void join_updates(List<Update>& updates, int scope) {
  int kept = 0;
  for (const Update& update : updates) {
    int same = 0;
    while (same < kept && (updates[same].scope != scope || updates[same].state->id != update.state->id)) ++same;
    if (update.scope == scope && same < kept) {
      updates[same] = followed_by(updates[same], update);
    } else {
      updates[kept++] = update;
    }
  }
  updates.size = kept;
}

/// For `Graph::carry_updates`, which is called just before a loop is closed, and just after.
template <class = void>
constexpr void carry_updates(Graph& graph, const int& scope) {
  const Loop loop(graph, scope);
  if (loop.scope().is_open) join_updates(graph.updates, scope);
  for (Update& update : graph.updates) {
    if (update.scope != scope) continue;
    const Value keep{update.keep};
    const Value add{update.add};
    if (!loop.scope().is_open) {
      update.keep =
          (loop.is_guard() ? loop.summed(keep) + cast(1 - loop.iterations(), keep.dtype()) : loop.final(keep)).node;
      update.add = (loop.is_guard() ? loop.summed(add) : loop.final(add)).node;
      update.scope = loop.scope().parent;
    } else if (!loop.is_guard()) {
      const Update iteration = update;
      update.keep = loop.carry(full_like(keep, 1)).node;
      update.add = loop.carry(full_like(add, 0)).node;
      const Update next = followed_by(update, iteration);
      Loop::pass_on(Value{update.keep}, Value{next.keep});
      Loop::pass_on(Value{update.add}, Value{next.add});
    }
  }
}

/// As `update_state`, once for each time that the present scope runs.
template <class Unused = void>
constexpr void update_state_each_time(Value state, Value keep, Value add) {
  Graph& graph = state.graph();
  update_state(state, keep, stop_gradient(add));
  if (graph.scope == 0 || graph.failure.happened) return;
  for (int scope = graph.scope; scope != 0; scope = graph.scopes[scope].parent) {
    graph.require(!graph.scopes[scope].is_solver,
                  "running statistics cannot change inside a solver; call the layer through eval_mode, or turn "
                  "track_running_stats off");
  }
  graph.updates[graph.updates.size - 1].scope = graph.scope;
  graph.carry_updates = carry_updates<Unused>;
}

}  // namespace statigrad::detail::ir
