#pragma once

#include <statigrad/ops/axes.hpp>

// Equal nodes merge, so a value that is recorded twice is computed once and stored. To compute it twice, and store
// nothing in between, its nodes are cloned behind a barrier.
namespace statigrad::detail::ir {

/// Its input as a node that equals no other. Unlike an alias it lasts through all passes, and it takes no step.
struct Barrier {
  static constexpr const char* name = "barrier";
  static constexpr Form form = Form::view;
  using Attributes = Serial;

  static constexpr Value derive(const Derivation& d, int /*input*/) { return d.gradient; }
  static constexpr void lower(Lowering& lowering, const Node& node) {
    lowering.set_place(node, lowering.place(node.inputs[0]));
  }
};

constexpr Value barrier(Value x) { return record<Barrier>(x.dims(), {x.node}, {x.graph().nodes.size}); }

/// `output` once more, from `inputs` behind barriers. Tracing its function again would not do: a clone keeps the
/// attributes of its node, so it draws the same random numbers.
constexpr Value clone(Value output, const Values& inputs) {
  Graph& graph = output.graph();
  List<Node*> clones(graph.nodes.size);
  for (const Value input : inputs) clones[input.node->id] = barrier(input).node;
  for (int id = 0; id < clones.size; ++id) {
    const Node& node = *graph.nodes[id];
    Inputs sources;
    for (Node* input : node.inputs) sources.push(clones[input->id] != nullptr ? clones[input->id] : input);
    if (clones[id] != nullptr || sources == node.inputs) continue;
    if (!graph.require(node.kind->form != Form::loop, "a value that passes through a loop cannot be cloned")) break;
    clones[id] = graph.add(node.kind, node.dtype, node.dims, sources, node.attributes).node;
  }
  return {clones[output.node->id] != nullptr ? clones[output.node->id] : output.node};
}

}  // namespace statigrad::detail::ir
