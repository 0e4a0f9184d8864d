#pragma once

#include <statigrad/graph/rewriting.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/transforms/batching_rules.hpp>

namespace statigrad::detail::ir {

/// What a run-time extent is taken to be where a cost depends on it: as the rows of a batch, and as any other.
inline constexpr Index typical_rows = 32;
inline constexpr Index typical_width = 128;
/// A step that touches no more elements than this takes longer to start than to run.
inline constexpr Index few_elements = 256;

constexpr Index estimate(Extent extent, Index typical = typical_width) {
  return extent.is_static() ? extent.factor : extent.factor * typical;
}

/// The values of a loop's body for all iterations at once, as arrays with one more axis in front. The passes that move
/// work out of loops share it. It knows the nodes that the graph had when `uses` were counted.
template <class Tag>
class AllSteps {
 public:
  using Embedding = Deferred<Lookup<"embedding", true>, Tag>;
  using EmbeddingGradient = Deferred<Lookup<"embedding", false>, Tag>;

  Graph& graph;
  Loop loop;
  const List<int>& uses;
  Rewriting<Tag>& rewriting;
  List<Node*> body;  ///< The live nodes, less those of inner loops.
  List<Node*> exits;

  constexpr AllSteps(const Loop& of, const List<int>& counted, Rewriting<Tag>& changes)
      : graph(*of.scope().end->graph),
        loop(of),
        uses(counted),
        rewriting(changes),
        arrays_(counted.size),
        is_stored_(counted.size) {
    for (int id = loop.scope().counter->id; id < uses.size; ++id) {
      if (uses.items[id] == 0) continue;
      Node* node = graph.nodes.items[id];
      if (holds(node)) body.push(node);
      if (node->kind->form != Form::loop) continue;
      if (leaves_loop(node, loop.scope())) exits.push(node);
      if (holds(node) && is<Row>(node)) set_array(node, {node->inputs[0]});
    }
    for (Node* exit : exits) {
      if (is<Stacked>(exit) && !has_array(exit->inputs[0])) set_array(exit->inputs[0], {exit});
    }
    // A carry and its next value share a stack.
    for (const Node* node : body) {
      if (is<Carry>(node) && (has_array(node) || has_array(node->inputs[2])))
        is_stored_[node->id] = is_stored_[node->inputs[2]->id] = true;
    }
  }

  [[nodiscard]] constexpr bool holds(const Node* node) const { return node->scope == scope_; }

  /// Whether each iteration is sure to run, so that all of them may run together.
  [[nodiscard]] constexpr bool has_known_length() const {
    const Scope& scope = loop.scope();
    return !scope.may_stop_early && !loop.is_guard() && (!scope.length.is_static() || scope.length.factor > 1);
  }

  static constexpr bool is_view(const Node* node) {
    return node->kind->form == Form::view &&
           (is<Reshape>(node) || is<Permute>(node) || is<Strided>(node) || is<Broadcast>(node) || is<Relabel>(node));
  }
  static constexpr Node* behind_views(Node* node) { return is_view(node) ? behind_views(node->inputs[0]) : node; }

  /// Whether the node's values take no more memory as an array than they do anyway.
  [[nodiscard]] constexpr bool is_stored(const Node* node) const {
    return holds(node) && node->dims->size < max_rank &&
           (is_stored_[node->id] || (is_view(node) && is_stored(node->inputs[0])));
  }
  constexpr void store(Node* node) {
    if (node->dims->size < max_rank && !is_stored(node)) is_view(node) ? store(node->inputs[0]) : mark_stored(node);
  }
  constexpr void forget(const Node* node) {
    arrays_[node->id] = nullptr;
    is_stored_[node->id] = false;
  }

  [[nodiscard]] constexpr bool has_array(const Node* node) const { return arrays_[node->id] != nullptr; }

  /// The node's values, which are stacked unless they are known in another way.
  constexpr Value array_of(Node* node) {
    if (has_array(node)) return {arrays_[node->id]};
    const bool is_derived = is_view(node) && node->inputs[0]->dims->size < max_rank;
    return is_derived ? compute(node) : set_array(node, loop.stacked({node}));
  }

  /// One for each use of the node, or none if it is a result or a carry's next value, or has been rewired since.
  [[nodiscard]] constexpr List<Node*> readers_of(const Node* node) const {
    List<Node*> readers;
    if (node->id >= uses.size) return readers;
    for (int id = node->id + 1; id < uses.size && readers.size < uses.items[node->id]; ++id) {
      if (uses.items[id] == 0) continue;
      Node* other = graph.nodes.items[id];
      for (int i = 0; i < other->inputs.size; ++i) {
        if (other->inputs.items[i]->id == node->id) readers.push(other);
      }
    }
    if (readers.size < uses[node->id]) readers.size = 0;
    return readers;
  }

  /// Those who read the stack, if all are Rows.
  [[nodiscard]] constexpr List<Node*> only_rows_of(const Node* stack) const {
    List<Node*> rows = readers_of(stack);
    bool are_rows = true;
    for (const Node* row : rows) are_rows = are_rows && is<Row>(row);
    if (!are_rows) rows.size = 0;
    return rows;
  }

  /// Whether `compute` takes the node. A product must have one matrix for all iterations.
  [[nodiscard]] constexpr bool can_compute(const Node* node) const {
    for (const Node* input : node->inputs) {
      if (input->dims->size >= max_rank) return false;
    }
    if (node->dims->size >= max_rank) return false;
    if (is<MatMul>(node)) {
      const bool has_columns = !holds(node->inputs[0]) && is_one((*node->dims)[-1]);
      return node->dims->size == 2 && (!holds(node->inputs[1]) || has_columns);
    }
    if (is<Embedding>(node)) return !holds(node->inputs[0]);
    return node->kind->form == Form::pointwise || node->kind->form == Form::reduction || is_view(node);
  }

  /// Records the node's op outside the loop, on the arrays of its inputs.
  constexpr Value compute(Node* node) {
    return set_array(node, outside(node, [&] {
                       Batching batching{*node, loop.scope().length, {}, {}};
                       for (int i = 0; i < node->inputs.size; ++i) {
                         batching.is_mapped[i] = holds(node->inputs[i]);
                         batching.input[i] = batching.is_mapped[i] ? labelled(node->inputs[i]) : Value{node->inputs[i]};
                       }
                       const Values results = batch(batching);
                       return results[0];
                     }));
  }

  /// The array with the loop's own length, which an input's may equal only at run time.
  constexpr Value labelled(Node* node) {
    const Value array = array_of(node);
    if (array[0] == loop.scope().length) return array;
    return record<Relabel>(join({loop.scope().length}, *node->dims), {array.node});
  }

  /// Calls `make`, whose nodes lie around the loop and count as parts of this one.
  constexpr Value outside(const Node* node, const auto& make) {
    graph.scope = loop.scope().parent;
    return rewriting.in_place_of(node, make);
  }

 private:
  constexpr void mark_stored(const Node* node) { is_stored_[node->id] = true; }
  constexpr Value set_array(const Node* node, Value array) {
    arrays_[node->id] = array.node;
    mark_stored(node);
    return array;
  }

  int scope_ = loop.id();
  List<Node*> arrays_;
  List<bool> is_stored_;
};

}  // namespace statigrad::detail::ir
