#pragma once

#include <statigrad/graph/graph.hpp>

// Decides which pointwise values are stored. The others are computed in registers, in the loop of whoever reads them.
namespace statigrad::detail::ir {

enum class Fusion : std::uint8_t {
  stored,
  fused,     ///< Computed in the one loop that reads it.
  repeated,  ///< Computed again in each loop that reads it.
};

/// The positions that the loop of a pointwise op or a reduction runs over.
constexpr const Dims* domain_of(const Node* node) {
  return node->kind->form == Form::reduction ? node->inputs.items[0]->dims : node->dims;
}

/// Whether computing the node again reads no more memory than loading it would. An input and a function of it count as
/// one, because the loops of a derivative read them together.
constexpr bool is_worth_repeating(const Node* node) {
  int full_inputs = 0;
  for (const Node* input : node->inputs) {
    const bool is_companion = input->kind->form == Form::pointwise && !input->kind->is_cheap &&
                              input->inputs.size == 1 && input->inputs.items[0]->id == node->inputs.items[0]->id;
    if (input->dims == node->dims && input->kind->form != Form::constant && !is_companion) ++full_inputs;
  }
  return node->kind->is_cheap && full_inputs <= 1;
}

/// `uses` is from `count_uses`. A constant counts as stored if something needs it in memory; loops never load it.
constexpr List<Fusion> decide_fusion(const Graph& graph, const List<Node*>& results, const List<int>& uses) {
  constexpr int none = 0;
  constexpr int several = -1;
  constexpr int max_repeats = 3;  // of cheap ops in a row
  struct Readers {
    int loop;  // 1 + the id of the stored node in whose loop all readers are
    bool need_memory;
    int repeats;
    int ops;
  };
  List<Readers> readers(graph.nodes.size);
  List<Fusion> fusion(graph.nodes.size);
  if (graph.observer != nullptr && graph.observer->keeps_ops_apart) return fusion;
  for (const Node* result : results) readers[result->id].need_memory = true;
  for (const Node* node : graph.nodes) {
    if (node->kind->form != Form::loop || uses.items[node->id] == 0) continue;
    for (const Node* input : node->inputs) readers[input->id].need_memory = true;
  }

  for (int id = graph.nodes.size - 1; id >= 0; --id) {
    if (uses.items[id] == 0) continue;
    const Node* node = graph.nodes.items[id];
    const Form form = node->kind->form;
    const Readers own = readers.items[id];
    int loop = id + 1;
    if (form == Form::constant && !own.need_memory) {
      fusion.items[id] = Fusion::repeated;
    } else if (form == Form::pointwise && !own.need_memory) {
      if (own.loop != several && readers.items[own.loop - 1].ops++ < graph.target.max_fused_ops) {
        fusion.items[id] = Fusion::fused;
        loop = own.loop;
      } else if (own.loop == several && own.repeats < max_repeats && is_worth_repeating(node)) {
        fusion.items[id] = Fusion::repeated;
        loop = several;
      }
    }

    if (node->kind->fuses_inputs) {
      // Each input has a loop of its own.
      for (const Node* input : node->inputs) {
        Readers& theirs = readers.items[input->id];
        if (input->kind->form != Form::constant && input->scope != node->scope) theirs.need_memory = true;
        theirs.loop = uses.items[input->id] == 1 ? input->id + 1 : several;
      }
      continue;
    }
    const bool fuses = form == Form::pointwise || form == Form::reduction;
    for (int i = 0; i < node->inputs.size; ++i) {
      const Node* input = node->inputs.items[i];
      Readers& theirs = readers.items[input->id];
      const bool fits =
          input->kind->form == Form::constant || (input->dims == domain_of(node) && input->scope == node->scope);
      if (!fuses || !fits) theirs.need_memory = true;
      theirs.loop = theirs.loop == none || theirs.loop == loop ? loop : several;
      if (loop == several && theirs.repeats <= own.repeats) theirs.repeats = own.repeats + 1;
    }
  }
  return fusion;
}

}  // namespace statigrad::detail::ir
