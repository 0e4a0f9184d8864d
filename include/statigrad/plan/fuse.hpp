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

/// Whether a loop over the node's positions reads as many numbers from the input. A gather reads few, again and again.
constexpr bool is_full_input(const Node* input, const Node* node) {
  const Kind& kind = *input->kind;
  return input->dims == node->dims && kind.form != Form::constant && (kind.form != Form::kernel || !kind.is_cheap);
}

/// Whether computing the node again reads no more memory than loading it would.
constexpr bool is_worth_repeating(const Node* node) {
  if (!node->kind->is_cheap) return false;
  int full_inputs = 0;
  for (const Node* input : node->inputs) full_inputs += int{is_full_input(input, node)};
  return full_inputs <= 1;
}

/// Whether the node may be too large to wait in the cache.
constexpr bool is_large(const Node* node) {
  const Extent size = product(*node->dims);
  return !size.is_static() || size.factor >= 1 << 15;
}

/// What is known of all that read a node.
struct Readers {
  int loop;  ///< 1 + the id of the stored node in whose loop they all are.
  bool need_memory;
  int repeats;
  int ops;
  int stage;  ///< Of the last one. Each kernel ends a stage, and later stages have lower numbers.
};

/// A value that would wait in memory while kernels run is computed again, if all that it comes from waits there anyway.
class Repetition {
 public:
  constexpr Repetition(const List<int>& uses, const List<Readers>& readers, List<Fusion>& fusion)
      : uses_(uses), readers_(readers), fusion_(fusion) {}

  constexpr void try_for(const Node* value) {
    stage_ = readers_.items[value->id].stage;
    computed_.size = loaded_.size = 0;
    if (!add(value)) return;
    for (const Node* node : computed_) fusion_.items[node->id] = Fusion::repeated;
  }

 private:
  static constexpr int most_ops = 8;
  static constexpr int most_loads = 2;
  static constexpr int most_uses = 2;  // of an op that is not cheap, since each pays for it in full
  using Nodes = Small<const Node*, most_ops>;

  constexpr bool add(const Node* node) {
    const bool repays = node->kind->is_cheap || (node->kind->is_repeatable && uses_.items[node->id] <= most_uses);
    if (!repays || computed_.size == most_ops) return false;
    computed_.push(node);
    for (const Node* input : node->inputs) {
      if (!is_full_input(input, node) || has(computed_, input) || has(loaded_, input)) continue;
      if (fusion_.items[input->id] != Fusion::stored) {
        if (!add(input)) return false;
      } else if (loaded_.size < most_loads && readers_.items[input->id].stage <= stage_) {
        loaded_.push(input);
      } else {
        return false;
      }
    }
    return true;
  }

  static constexpr bool has(const Nodes& nodes, const Node* wanted) {
    for (const Node* node : nodes) {
      if (node->id == wanted->id) return true;
    }
    return false;
  }

  int stage_ = 0;
  const List<int>& uses_;
  const List<Readers>& readers_;
  List<Fusion>& fusion_;
  Nodes computed_;
  Nodes loaded_;
};

/// `uses` is from `count_uses`. A constant counts as stored if something needs it in memory; loops never load it.
constexpr List<Fusion> decide_fusion(const Graph& graph, const List<Node*>& results, const List<int>& uses) {
  constexpr int none = 0;
  constexpr int several = -1;
  constexpr int max_repeats = 3;  // of cheap ops in a row
  List<Readers> readers(graph.nodes.size);
  List<Fusion> fusion(graph.nodes.size);
  if (graph.observer != nullptr && graph.observer->keeps_ops_apart) return fusion;
  for (const Node* result : results) readers[result->id].need_memory = true;
  for (const Node* node : graph.nodes) {
    if (node->kind->form != Form::loop || uses.items[node->id] == 0) continue;
    for (const Node* input : node->inputs) readers[input->id].need_memory = true;
  }

  List<const Node*> waiting;
  int stage = -1 - graph.nodes.size;  // Below 0, which stands for no reader so far.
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
      } else if (own.stage < stage && is_large(node)) {
        waiting.push(node);
      }
    }
    const int last_stage = fusion.items[id] == Fusion::stored ? stage : own.stage;
    if (form == Form::kernel && !node->kind->is_cheap && !node->kind->fuses_inputs) ++stage;

    if (node->kind->fuses_inputs) {
      // Each input has a loop of its own.
      for (const Node* input : node->inputs) {
        Readers& theirs = readers.items[input->id];
        if (input->kind->form != Form::constant && input->scope != node->scope) theirs.need_memory = true;
        if (last_stage < theirs.stage) theirs.stage = last_stage;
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
      if (last_stage < theirs.stage) theirs.stage = last_stage;
      theirs.loop = theirs.loop == none || theirs.loop == loop ? loop : several;
      if (loop == several && theirs.repeats <= own.repeats) theirs.repeats = own.repeats + 1;
    }
  }
  Repetition repetition(uses, readers, fusion);
  for (int i = waiting.size - 1; i >= 0; --i) repetition.try_for(waiting.items[i]);
  return fusion;
}

}  // namespace statigrad::detail::ir
