#pragma once

#include <statigrad/graph/replay.hpp>
#include <statigrad/graph/results.hpp>

// Values that a derivative computes again instead of having them stored.
namespace statigrad::detail::ir {

/// Its input as a node that equals no other, so that what is computed from it merges with nothing. Unlike an alias it
/// lasts through all passes, and it takes no step.
struct Barrier {
  static constexpr const char* name = "barrier";
  static constexpr Form form = Form::view;
  static constexpr bool takes_batches = true;
  using Attributes = Serial;

  static constexpr Value derive(const Derivation& d, int /*input*/) { return d.gradient; }
};

constexpr Value barrier(Value x) {
  Graph& graph = x.graph();
  return graph.add_to(x.node->scope, kind_of<Barrier>(), x.dtype(), &x.dims(), {x.node},
                      graph.keep(Serial{graph.nodes.size}));
}

/// What leaves a loop shares the loop's mark, because a derivative adds such nodes later.
constexpr bool is_recomputed(const Node* node) { return (is_exit(node) ? node->inputs.items[1] : node)->is_recomputed; }

/// Marks the present scope's nodes from `first` on. A loop among them is run again as a whole.
constexpr void mark_recomputed(Graph& graph, int first) {
  for (int id = first; id < graph.nodes.size; ++id) {
    Node* node = graph.nodes.items[id];
    if (node->scope != graph.scope || node->inputs.size == 0) continue;
    const Form form = node->kind->form;
    node->is_recomputed = form == Form::view ? is_recomputed(node->inputs[0]) : form != Form::loop || is<LoopEnd>(node);
  }
}

/// Copies the node, and first all that it needs of the nodes that `is_copied` and that have no copy yet.
constexpr Node* recompute(Node* node, Replay& replay, const auto& is_copied, const auto& outside) {
  if (replay.copy_of(node) != nullptr) return replay.copy_of(node);
  Graph& graph = *node->graph;
  List<bool> is_needed(graph.nodes.size);
  List<Node*> pending{node};
  while (pending.size > 0) {
    const Node* next = pending.items[--pending.size];
    if (is_needed.items[next->id] || replay.copy_of(next) != nullptr || !is_copied(next)) continue;
    is_needed.items[next->id] = true;
    for (Node* input : next->inputs) pending.push(input);
    for (int i = 0; i < next->kind->result_count; ++i) pending.push(projection_of(*next, i));
    if (!is<LoopEnd>(next)) continue;
    // The derivative may yet ask for any value of the body.
    for (Node* inner : Loop::ended_by(*next).body()) pending.push(inner);
  }
  for (int id = 0; id < is_needed.size; ++id) {
    if (is_needed.items[id]) replay.copy(*graph.nodes[id], outside);
  }
  return replay.copy_of(node);
}

}  // namespace statigrad::detail::ir
