#pragma once

#include <numeric>

#include <statigrad/graph/derivative.hpp>
#include <statigrad/graph/simplify.hpp>
#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/striding.hpp>

// The gradient of an array that is read through several views, as by a split or a stencil, is a sum of Embeds. Its
// terms are written straight into one buffer.
namespace statigrad::detail::ir {

/// The sum of its inputs, each of which is whole or stands for an Embed of it. It is made after all derivatives.
template <class Embed>
struct EmbedSum {
  static constexpr const char* name = "embed_sum";
  static constexpr Form form = Form::kernel;
  static constexpr bool fuses_inputs = true;

  struct Attributes {
    Small<int, max_inputs> embeds;  ///< For each input, the id of its Embed, or `whole`.

    constexpr bool operator==(const Attributes&) const = default;
    [[nodiscard]] constexpr Numbers numbers() const { return numbers_in(embeds); }
  };
  static constexpr int whole = -1;

  static constexpr void lower(Lowering& lowering, const Node& node) {
    List<Term> wholes;
    List<Term> parts;
    for (int i = 0; i < node.inputs.size; ++i) {
      const int embed = attributes_of<EmbedSum>(node).embeds[i];
      (embed == whole ? wholes : parts).push({node.inputs[i], embed == whole ? nullptr : node.graph->nodes[embed]});
    }
    const Place sum = wholes.size > 0 ? add_wholes(lowering, node, wholes, parts)
                                      : lowering.allocate(node, order_following(lowering, node, wholes, parts));

    // Parts that do not meet share a loop. The first of these groups has nothing to add to, unless a term is whole.
    for (bool is_first = wholes.size == 0; parts.size > 0; is_first = false) {
      const List<Term> group = take_disjoint(parts);
      if (!is_first) lowering.close_map();
      if (is_first && !fills(group, node)) lowering.clear(sum);
      for (const Term& term : group) {
        const Place to = term.view().place_in(sum, lowering.symbols());
        is_first ? lowering.store(term.value, to) : lowering.accumulate(term.value, to);
      }
    }
  }

 private:
  struct Term {
    const Node* value = nullptr;
    const Node* embed = nullptr;

    [[nodiscard]] constexpr const Striding& view() const { return attributes_of<Embed>(*embed); }
  };

  /// Starts from a term that nothing else reads, if there is one.
  static constexpr Place add_wholes(Lowering& lowering, const Node& node, const List<Term>& wholes,
                                    const List<Term>& parts) {
    int first = 0;
    while (first < wholes.size && !lowering.may_overwrite(wholes[first].value, node)) ++first;
    if (first < wholes.size) {
      lowering.close_map();
      lowering.own(node, lowering.place(wholes[first].value));
    } else {
      first = 0;
      lowering.store(wholes[0].value, lowering.allocate(node, order_following(lowering, node, wholes, parts)));
    }
    for (int i = 0; i < wholes.size; ++i) {
      if (i != first) lowering.accumulate(wholes[i].value, lowering.place(&node));
    }
    return lowering.place(&node);
  }

  /// As in a pointwise loop, any layout of a term that has all the axes beats C order.
  static constexpr AxisOrder order_following(Lowering& lowering, const Node& node, const List<Term>& wholes,
                                             const List<Term>& parts) {
    const Dims& dims = *node.dims;
    const AxisOrder plain = order_of(dims, packed_strides(dims, c_order(dims.size)));
    for (const List<Term>* terms : {&wholes, &parts}) {
      for (const Term& term : *terms) {
        const AxisOrder own = lowering.natural_order(term.value);
        if (own.size != plain.size) continue;
        const AxisOrder order =
            term.embed == nullptr ? own : order_of(dims, packed_strides(dims, term.view().source_order(own)));
        if (order != plain) return order;
      }
    }
    return plain;
  }

  /// Removes and returns terms of which no two meet.
  static constexpr List<Term> take_disjoint(List<Term>& terms) {
    List<Term> taken;
    int left = 0;
    for (const Term& term : terms) {
      bool is_apart = true;
      for (const Term& other : taken) is_apart = is_apart && are_disjoint(term, other);
      is_apart ? taken.push(term) : void(terms[left++] = term);
    }
    terms.size = left;
    return taken;
  }

  /// The positions that a term covers along an axis of the sum. The step is 0 if only run time will tell.
  struct Span {
    Index lowest, highest, step;
  };

  static constexpr Span span_of(const Term& term, int axis) {
    const Striding& view = term.view();
    Extent count = 1;
    Extent step = 1;
    for (int j = 0; j < view.step.size; ++j) {
      if (view.source_axis[j] != axis) continue;
      count = (*term.value->dims)[j];
      step = view.step[j];
    }
    if (!view.start[axis].is_static() || !count.is_static() || !step.is_static()) return {0, 0, 0};
    const Index first = view.start[axis].factor;
    const Index last = first + (count.factor - 1) * step.factor;
    return step.factor < 0 ? Span{last, first, -step.factor} : Span{first, last, step.factor};
  }

  static constexpr bool are_disjoint(const Term& one, const Term& other) {
    for (int axis = 0; axis < one.view().start.size; ++axis) {
      const Span a = span_of(one, axis);
      const Span b = span_of(other, axis);
      if (a.step == 0 || b.step == 0) continue;
      if (a.highest < b.lowest || b.highest < a.lowest || (a.lowest - b.lowest) % std::gcd(a.step, b.step) != 0)
        return true;
    }
    return false;
  }

  static constexpr bool fills(const List<Term>& disjoint, const Node& node) {
    Extent left = product(*node.dims);
    for (const Term& term : disjoint) {
      const Extent size = product(*term.value->dims);
      if (size.symbols == left.symbols) left.factor -= size.factor;
    }
    return left.factor == 0;
  }
};

/// Turns an addition into an EmbedSum, which takes over the terms of an Embed that only additions read, or of an
/// EmbedSum that nothing else reads.
template <class Embed>
constexpr void merge_embeds(Graph& graph, const List<Node*>& results) {
  using Merged = EmbedSum<Embed>;
  if (graph.observer != nullptr && graph.observer->keeps_ops_apart) return;
  const List<int> uses = count_uses(graph, results);
  List<Node*> additions;
  List<int> added(uses.size);
  for (Node* node : graph.nodes) {
    if (uses.items[node->id] == 0 || !(is<GradientSum>(node) || is<Pointwise<Add>>(node))) continue;
    if (node->inputs.items[0]->dims != node->dims || node->inputs.items[1]->dims != node->dims) continue;
    additions.push(node);
    for (const Node* input : node->inputs) added.items[input->id] += int{input->scope == node->scope};
  }
  for (Node* node : additions) {
    Inputs terms;
    typename Merged::Attributes attributes;
    bool has_merged = false;
    for (int i = 0; i < 2; ++i) {
      Node* input = node->inputs.items[i];
      const bool is_free = uses.items[input->id] == added.items[input->id];
      if (is_free && is<Embed>(input) && attributes_of<Embed>(*input).overlapping() == 0) {
        terms.push(input->inputs[0]);
        attributes.embeds.push(input->id);
        has_merged = true;
      } else if (is_free && uses.items[input->id] == 1 && is<Merged>(input) &&
                 terms.size + input->inputs.size + (1 - i) <= max_inputs) {
        for (Node* term : input->inputs) terms.push(term);
        for (const int embed : attributes_of<Merged>(*input).embeds) attributes.embeds.push(embed);
        has_merged = true;
      } else {
        terms.push(input);
        attributes.embeds.push(Merged::whole);
      }
    }
    if (!has_merged) continue;
    node->kind = kind_of<Merged>();
    node->inputs = terms;
    node->attributes = graph.keep(attributes);
  }
}

}  // namespace statigrad::detail::ir
