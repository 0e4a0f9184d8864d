#pragma once

#include <statigrad/transforms/all_steps.hpp>

namespace statigrad::detail::ir {

/// Drops the stacks whose rows a later loop can compute, in a few additions, from what is stacked anyway.
template <class Tag>
class LeanStacks {
 public:
  constexpr explicit LeanStacks(AllSteps<Tag>& steps) : steps_(steps) {}

  constexpr void run() {
    for (Node* node : steps_.body) {
      if (!steps_.has_array(node) || !(is_addition(node) || is<Pointwise<Multiply>>(node)) || is_next(node)) continue;
      const List<Node*> rows = steps_.only_rows_of(steps_.array_of(node).node);
      Budget budget{*node};
      bool is_cheap = rows.size > 0;
      for (Node* input : node->inputs) is_cheap = is_cheap && is_within(input, budget);
      if (!is_cheap) continue;
      steps_.forget(node);
      if (budget.carry != nullptr) steps_.store(budget.carry);
      for (Node* row : rows) steps_.rewriting.replace(row, again(node, Loop(steps_.graph, row->scope)));
    }
  }

 private:
  /// A carry is in memory already, so it may be stacked in place of a value that is no smaller.
  struct Budget {
    const Node& value;
    int additions = 3;
    Node* carry = nullptr;
  };

  /// A product inside the formula might fuse with a sum in one loop and not in the other. The derivative of `max`
  /// compares values, so both loops must get the same bits.
  static constexpr bool is_addition(const Node* node) {
    return is<Pointwise<Add>>(node) || is<Pointwise<Subtract>>(node) || is<Pointwise<Negate>>(node);
  }

  [[nodiscard]] constexpr bool is_next(const Node* value) const {
    for (const Node* node : steps_.body) {
      if (is<Carry>(node) && node->inputs[2]->id == value->id) return true;
    }
    return false;
  }

  constexpr bool is_within(Node* node, Budget& budget) const {
    node = AllSteps<Tag>::behind_views(node);
    if (!steps_.holds(node) || steps_.is_stored(node)) return true;
    if (is<Carry>(node)) {
      if (budget.carry == nullptr && node->dims == budget.value.dims) budget.carry = node;
      return budget.carry != nullptr && budget.carry->id == node->id;
    }
    bool fits = is_addition(node) && --budget.additions >= 0;
    for (Node* input : node->inputs) fits = fits && is_within(input, budget);
    return fits;
  }

  /// The node's value in the matching iteration of the reader.
  constexpr Value again(Node* node, const Loop& reader) {
    if (!steps_.holds(node)) return {node};
    if (!AllSteps<Tag>::is_view(node) && steps_.is_stored(node)) return reader.row(steps_.array_of(node));
    Inputs inputs;
    for (Node* input : node->inputs) inputs.push(again(input, reader).node);
    return steps_.rewriting.in_place_of(node, [&] {
      return steps_.graph.add_to(reader.id(), node->kind, node->dtype, node->dims, inputs, node->attributes);
    });
  }

  AllSteps<Tag>& steps_;
};

}  // namespace statigrad::detail::ir
