#pragma once

#include <statigrad/transforms/all_steps.hpp>

namespace statigrad::detail::ir {

/// Takes sums over a loop's iterations from stacks, after the loop. A weight's gradient is then one long product, and
/// not many short ones that each pass over all of it twice.
template <class Tag>
class LoopSums {
 public:
  constexpr explicit LoopSums(AllSteps<Tag>& steps) : steps_(steps) {}

  /// Unless it `may_stack`, it uses only the stacks that there are.
  constexpr void run(bool may_stack) {
    for (const Node* exit : steps_.exits) {
      if (may_stack && is_float_sum(exit)) stack_operands(exit->inputs[0]);
    }
    for (Node* exit : steps_.exits) {
      if (!is_float_sum(exit)) continue;
      if (const Value sum = total(exit->inputs[0], true)) steps_.rewriting.replace(exit, sum);
    }
  }

 private:
  using Steps = AllSteps<Tag>;

  static constexpr bool is_float_sum(const Node* exit) { return is<Summed>(exit) && is_floating(exit->dtype); }

  /// Whether the node's sum is the same op on the sums of its inputs.
  static constexpr bool passes_sums_on(const Node* node) {
    if (is<GradientSum>(node) || is<Pointwise<Add>>(node) || is<Pointwise<Subtract>>(node))
      return node->inputs[0]->dims == node->dims && node->inputs[1]->dims == node->dims;
    return Steps::is_view(node) || is<Pointwise<Negate>>(node);
  }

  /// A product, or the gradient of an embedding: a sum over an axis that the iterations can lengthen.
  [[nodiscard]] constexpr bool is_contraction(const Node* node) const {
    using Gradient = typename Steps::EmbeddingGradient;
    const bool adds_rows = is<Gradient>(node) && attributes_of<Gradient>(*node) == LookupAttributes{};
    return (adds_rows || is<MatMul>(node)) && steps_.holds(node->inputs[0]) && steps_.holds(node->inputs[1]);
  }

  constexpr void stack_operands(const Node* term) {
    if (!steps_.holds(term) || steps_.uses[term->id] > 1) return;
    if (is_contraction(term) && gains_by_stacking(*term)) {
      for (Node* input : term->inputs) steps_.store(input);
    } else if (passes_sums_on(term)) {
      for (const Node* input : term->inputs) stack_operands(input);
    }
  }

  /// A new stack is written and read in main memory, whereas the passes that it saves stay in the cache.
  [[nodiscard]] constexpr bool gains_by_stacking(const Node& node) const {
    const Dims& left = *node.inputs[0]->dims;
    const Index rows = estimate((*node.dims)[-2]);
    const Index columns = estimate((*node.dims)[-1]);
    const auto is_new = [&](int input) { return Index{!steps_.is_stored(node.inputs[input])}; };
    const Index added = is<MatMul>(&node) ? estimate(left[-1], typical_rows) * (is_new(0) * rows + is_new(1) * columns)
                                          : estimate(left[0], typical_rows) * is_new(0) * columns;
    return 2 * added <= rows * columns || added * estimate(product(left, 0, left.size - 2)) <= few_elements;
  }

  /// The sum of the term over all iterations, or no Value if the loop had best keep it. A term `is_alone` if the loop
  /// computes it for this sum only.
  constexpr Value total(Node* term, bool is_alone) {
    if (!steps_.holds(term)) return {};
    is_alone = is_alone && steps_.uses[term->id] == 1;
    if (is_contraction(term) && is_alone && steps_.is_stored(term->inputs[0]) && steps_.is_stored(term->inputs[1]))
      return steps_.outside(term, [&] { return contract(*term); });
    if (!Steps::is_view(term) && steps_.is_stored(term)) return reduced(term, *term);
    if (is<Sum>(term) && steps_.is_stored(term->inputs[0])) return reduced(term->inputs[0], *term);
    if (!passes_sums_on(term) || (!is_alone && !Steps::is_view(term))) return {};

    Values parts;
    bool has_any = false;
    for (Node* input : term->inputs) {
      parts.push(total(input, is_alone));
      has_any = has_any || parts[parts.size - 1];
    }
    if (!has_any) return {};
    return steps_.outside(term, [&] {
      Inputs inputs;
      for (int i = 0; i < parts.size; ++i)
        inputs.push(parts[i] ? parts[i].node : steps_.loop.summed({term->inputs[i]}).node);
      return steps_.graph.add(term->kind, term->dtype, term->dims, inputs, term->attributes);
    });
  }

  constexpr Value reduced(Node* stored, const Node& term) {
    return steps_.outside(&term, [&] { return sum_to(steps_.labelled(stored), *term.dims); });
  }

  constexpr Value contract(const Node& node) {
    const Value left = steps_.labelled(node.inputs[0]);
    const Value right = steps_.labelled(node.inputs[1]);
    if (!is<MatMul>(&node))
      return steps_.graph.add(node.kind, node.dtype, node.dims, {merge_front(left).node, right.node}, node.attributes);
    return MatMul::of(lengthened(left, left.rank() - 1), lengthened(right, right.rank() - 2));
  }

  /// The stack with its first axis merged into another.
  static constexpr Value lengthened(Value stack, int axis) {
    Axes order;
    for (int i = 1; i < stack.rank(); ++i) {
      if (i == axis) order.push(0);
      order.push(i);
    }
    Dims dims = part(stack.dims(), 1);
    dims[axis - 1] = stack[0] * stack[axis];
    return reshape(permute(stack, order), dims);
  }

  Steps& steps_;
};

}  // namespace statigrad::detail::ir
