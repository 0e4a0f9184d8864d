#pragma once

#include <statigrad/transforms/lean_stacks.hpp>
#include <statigrad/transforms/loop_motion.hpp>
#include <statigrad/transforms/loop_slices.hpp>
#include <statigrad/transforms/loop_sums.hpp>

namespace statigrad::detail::ir {

/// Leaves in each loop only what its recurrence needs. It runs on the finished graph, when it is known what is stacked.
template <class Tag = void>
constexpr void optimize_loops(Graph& graph, List<Node*>& results) {
  // `recompute` promises to store no more than the carries.
  bool may_stack = true;
  for (const Node* node : graph.nodes) may_stack = may_stack && !node->is_recomputed;
  for (Scope& scope : graph.scopes) scope.is_open = true;

  Values unused;
  Rewriting<Tag> rewriting(graph, unused);
  List<int> uses = count_uses(graph, results);
  const auto for_each_loop = [&](const auto& pass) {
    for (int scope = 1; scope < graph.scopes.size; ++scope) {
      const Loop loop(graph, scope);
      if (loop.is_guard() || uses[loop.scope().end->id] == 0) continue;
      AllSteps<Tag> steps(loop, uses, rewriting);
      pass(steps);
    }
    if (!rewriting.restore_order()) return;
    remove_aliases(graph, results);
    uses = count_uses(graph, results);
  };
  if (may_stack) for_each_loop([](auto& steps) { steps.has_known_length() ? hoist_products(steps) : void(); });
  for_each_loop([&](auto& steps) { steps.has_known_length() ? LoopSums<Tag>(steps).run(may_stack) : void(); });
  if (may_stack) for_each_loop([](auto& steps) { steps.has_known_length() ? sink_products(steps) : void(); });
  for_each_loop([](auto& steps) { LeanStacks<Tag>(steps).run(); });
  for_each_loop([](auto& steps) { LoopSlices<Tag>(steps).run(); });
  graph.scope = 0;
}

}  // namespace statigrad::detail::ir
