#pragma once

#include <statigrad/graph/derivative.hpp>
#include <statigrad/graph/simplify.hpp>

namespace statigrad::detail::ir {

/// Changes a traced graph in place, once its inner derivatives are finished. Their variables have then done their
/// work, so a node is replaced by making it a variable of its replacement, which the next sweep wires past.
template <class = void>
class Rewriting {
 public:
  constexpr Rewriting(Graph& graph, Values& outputs) : graph_(graph), outputs_(outputs) {}

  /// What the program must compute.
  [[nodiscard]] constexpr List<Node*> roots() const {
    List<Node*> all;
    for (const Value output : outputs_) all.push(output.node);
    for (const Tap& tap : graph_.taps) all.push(tap.node);
    for (const Update& update : graph_.updates) {
      all.push(update.keep);
      all.push(update.add);
    }
    return all;
  }

  /// Whether other nodes could stand for this one without joining a loop or a recomputation.
  static constexpr bool is_replaceable(const Node* node) {
    return node->scope == 0 && node->lifted_from == 0 && !node->is_recomputed && is_floating(node->dtype);
  }

  /// Calls `record`, whose nodes count as parts of this one.
  constexpr Value in_place_of(const Node* node, const auto& record) const {
    if (graph_.observer == nullptr) return record();
    const Node* outer = graph_.observer->copying(node);
    const Value value = record();
    graph_.observer->copying(outer);
    return value;
  }

  /// The replacement may be a later node, so `restore_order` must follow.
  constexpr void replace(Node* node, Value replacement) {
    node->kind = kind_of<Variable>();
    node->inputs = {replacement.node};
    node->attributes = graph_.keep(Serial{graph_.variables++});
    is_in_order_ = false;
  }

  /// Wires the live nodes past variables, and merges those that are then equal. Each is first offered to
  /// `rule(node, uses)`, which may return a replacement.
  constexpr void sweep(const auto& rule) {
    const List<int> uses = count_uses(graph_, roots());
    List<Node*> standing(uses.size);
    List<Node*> carries;
    graph_.forget_merges();
    for (int id = 0; id < uses.size; ++id) {
      Node* node = standing.items[id] = graph_.nodes.items[id];
      // All results of a kernel must stay where `projection_of` finds them.
      if (uses.items[id] == 0 && node->kind->form != Form::projection) continue;
      const bool is_carry = node->kind->form == Form::loop && is<Carry>(node);
      for (int i = 0; i < (is_carry ? 2 : node->inputs.size); ++i)
        node->inputs.items[i] = standing.items[node->inputs.items[i]->id];
      if (is_carry) {
        carries.push(node);
      } else if (node->kind->form == Form::alias && is_finished_variable(node)) {
        standing.items[id] = node->inputs.items[0];
      } else {
        const Value other = rule(node, uses);
        standing.items[id] = other ? other.node : graph_.merge(node);
        if (other || standing.items[id]->id > id) replace(node, {standing.items[id]});
      }
    }
    for (Node* carry : carries) carry->inputs[2] = standing[carry->inputs[2]->id];
    for (Value& output : outputs_) output.node = standing[output.node->id];
  }

  constexpr void merge() {
    sweep([](const Node* /*node*/, const List<int>& /*uses*/) { return Value{}; });
  }

  /// Moves each replacement, with what it needs, to where its node stood. Returns whether there was any.
  constexpr bool restore_order() {
    if (is_in_order_) return false;
    List<int> old_ids;
    List<bool> is_placed(graph_.nodes.size);
    List<const Node*> pending;
    for (const Node* next : graph_.nodes) {
      for (pending.push(next); pending.size > 0;) {
        const Node* node = pending.items[pending.size - 1];
        const int count = node->kind->form == Form::loop && is<Carry>(node) ? 2 : node->inputs.size;
        int missing = 0;
        while (missing < count && is_placed.items[node->inputs.items[missing]->id]) ++missing;
        if (missing < count) {
          pending.push(node->inputs.items[missing]);
          continue;
        }
        --pending.size;
        if (!is_placed.items[node->id]) old_ids.push(node->id);
        is_placed.items[node->id] = true;
      }
    }
    const List<Node*> before = graph_.nodes;
    for (int id = 0; id < before.size; ++id) (graph_.nodes.items[id] = before.items[old_ids.items[id]])->id = id;
    if (graph_.observer != nullptr) graph_.observer->reordered(old_ids);
    return is_in_order_ = true;
  }

 private:
  /// A tap is a variable of the derivative that is yet to come.
  [[nodiscard]] constexpr bool is_finished_variable(const Node* node) const {
    for (const Tap& tap : graph_.taps) {
      if (tap.node->id == node->id) return false;
    }
    return is<Variable>(node);
  }

  Graph& graph_;
  Values& outputs_;
  bool is_in_order_ = true;
};

}  // namespace statigrad::detail::ir
