#pragma once

#include <statigrad/transforms/all_steps.hpp>

// A product that takes no part in a loop's recurrence runs once for all iterations, before the loop or after it.
namespace statigrad::detail::ir {

/// The extents of a product in which only one operand changes.
struct StepProduct {
  Node* operand;
  Index rows, inner, width;

  static constexpr StepProduct of(const Node& node) {
    const bool is_left = node.inputs[0]->scope == node.scope;
    return {node.inputs[is_left ? 0 : 1], estimate((*node.dims)[is_left ? 0 : 1], typical_rows),
            estimate((*node.inputs[0]->dims)[1]), estimate((*node.dims)[is_left ? 1 : 0])};
  }

  /// With many rows it is quick as it is, and a wide result would cost more to store than to compute.
  [[nodiscard]] constexpr bool gains_by_moving() const {
    constexpr Index most_widening = 16;
    return rows <= typical_rows && (width <= most_widening * inner || rows * width <= few_elements);
  }
};

/// Moves ahead of the loop the products that depend on nothing of it but its inputs.
template <class Tag>
constexpr void hoist_products(AllSteps<Tag>& steps) {
  List<bool> is_known(steps.uses.size);
  List<bool> moves(steps.uses.size);
  for (const Node* node : steps.body) {
    bool knows_inputs = true;
    for (const Node* input : node->inputs) knows_inputs = knows_inputs && (!steps.holds(input) || is_known[input->id]);
    is_known[node->id] = is<Row>(node) || (knows_inputs && steps.can_compute(node));
    moves[node->id] = is_known[node->id] && is<MatMul>(node) && StepProduct::of(*node).gains_by_moving();
  }
  for (int i = steps.body.size - 1; i >= 0; --i) {
    if (!moves[steps.body[i]->id]) continue;
    for (const Node* input : steps.body[i]->inputs) moves[input->id] = steps.holds(input) && !is<Row>(input);
  }
  for (Node* node : steps.body) {
    if (!moves[node->id]) continue;
    const Value array = steps.compute(node);
    if (!steps.is_view(node)) steps.rewriting.replace(node, steps.loop.row(array));
  }
}

/// Moves behind the loop the products that only stacks depend on, with all that follows them.
template <class Tag>
constexpr void sink_products(AllSteps<Tag>& steps) {
  List<bool> stays(steps.uses.size);
  for (const Node* node : steps.body) {
    if (is<Carry>(node)) stays[node->inputs[2]->id] = true;
  }
  for (int id = steps.uses.size - 1; id > steps.loop.scope().counter->id; --id) {
    const Node* node = steps.graph.nodes.items[id];
    if (steps.uses.items[id] == 0 || (is<Stacked>(node) && leaves_loop(node, steps.loop.scope()))) continue;
    if (steps.holds(node) && !stays[id] && steps.can_compute(node)) continue;
    stays[id] = true;
    for (const Node* input : node->inputs) {
      if (input->id < stays.size) stays[input->id] = true;
    }
  }

  List<bool> moves(steps.uses.size);
  for (Node* node : steps.body) {
    if (stays[node->id] || node->kind->form == Form::loop) continue;
    for (const Node* input : node->inputs) moves[node->id] = moves[node->id] || moves[input->id];
    if (!moves[node->id] && is<MatMul>(node)) {
      const StepProduct product = StepProduct::of(*node);
      moves[node->id] =
          product.gains_by_moving() && (steps.is_stored(product.operand) || product.inner <= 2 * product.width);
    }
    if (moves[node->id]) steps.compute(node);
  }
  for (Node* exit : steps.exits) {
    if (is<Stacked>(exit) && moves[exit->inputs[0]->id]) steps.rewriting.replace(exit, steps.array_of(exit->inputs[0]));
  }
}

}  // namespace statigrad::detail::ir
