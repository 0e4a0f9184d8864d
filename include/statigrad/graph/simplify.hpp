#pragma once

#include <statigrad/graph/graph.hpp>

namespace statigrad::detail::ir {

/// Wires every node and result past the aliases, which only derivatives care about, and merges what is then equal.
constexpr void remove_aliases(Graph& graph, List<Node*>& results) {
  // Only behind variables does the same work get recorded twice.
  const bool merges = graph.variables > 0;
  if (merges) graph.forget_merges();
  List<Node*> standing(graph.nodes.size);
  List<Node*> carries;
  for (Node* node : graph.nodes) {
    for (int i = 0; i < node->inputs.size; ++i) {
      Node*& input = node->inputs.items[i];
      if (input->id < node->id) {
        input = standing.items[input->id];
      } else {
        carries.push(node);
      }
    }
    const Form form = node->kind->form;
    standing.items[node->id] = form == Form::alias            ? node->inputs.items[0]
                               : merges && form != Form::loop ? graph.merge(node)
                                                              : node;
  }
  for (Node* carry : carries) carry->inputs[-1] = standing[carry->inputs[-1]->id];
  for (Node*& result : results) result = standing[result->id];
}

/// How often each node is read by the results and by what they need. Nodes with 0 are dead.
constexpr List<int> count_uses(const Graph& graph, const List<Node*>& results) {
  List<int> uses(graph.nodes.size);
  List<Node*> pending(graph.nodes.size);
  int top = 0;
  for (Node* result : results) {
    if (uses[result->id]++ == 0) pending[top++] = result;
  }
  while (top > 0) {
    const Inputs& inputs = pending.items[--top]->inputs;
    for (int i = 0; i < inputs.size; ++i) {
      if (uses.items[inputs.items[i]->id]++ == 0) pending.items[top++] = inputs.items[i];
    }
  }
  return uses;
}

}  // namespace statigrad::detail::ir
