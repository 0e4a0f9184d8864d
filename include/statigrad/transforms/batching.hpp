#pragma once

#include <statigrad/graph/recomputation.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/permute.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/transforms/batching_analysis.hpp>
#include <statigrad/transforms/batching_rules.hpp>

// The pass behind vmap. A function is traced on stand-ins for one example. Then each node that depends on them is
// recorded again with the batch as a new first axis, and the nodes for one example stay behind, dead.
namespace statigrad::detail::ir {

/// Stands for any one row of its input.
struct Example {
  static constexpr const char* name = "example";
  static constexpr Form form = Form::view;
  using Attributes = Serial;

  static constexpr void lower(Lowering& lowering, const Node& node) {
    node.graph->require(false, "a value from the function of a vmap must leave it as a result");
    lowering.allocate(node);
  }
};

/// An alias for a whole batch. Its derivative is that of the original, mapped in turn, so no alias needs a rule, and
/// a user's derivative sees the shapes for which it was written.
template <class Unused>
struct MappedAlias {
  static constexpr const char* name = "mapped";
  static constexpr Form form = Form::alias;

  struct Attributes {
    const Node* original = nullptr;
    unsigned mapped = 0;  ///< A bit for each input.

    constexpr bool operator==(const Attributes& other) const {
      return original->id == other.original->id && mapped == other.mapped;
    }
    [[nodiscard]] constexpr Numbers numbers() const { return {Index{mapped}}; }
  };

  static constexpr Value derive(const Derivation& d, int input);

  static constexpr Value of(const Batching& b) {
    Inputs inputs{whole_batch(b, 0).node};
    unsigned mapped = 1;
    for (int i = 1; i < b.node.inputs.size; ++i) {
      inputs.push(b.input[i].node);
      if (b.is_mapped[i]) mapped |= only_axis(i);
    }
    return record<MappedAlias>(b.dims(), inputs, {&b.node, mapped});
  }
};

template <class Unused>
class Batcher {
 public:
  /// The function's nodes are those that are recorded from now on.
  constexpr Batcher(Graph& graph, Extent size)
      : graph_(graph),
        size_(size),
        first_node_(graph.nodes.size),
        first_scope_(graph.scopes.size),
        replay_(graph, graph.nodes.size) {}

  /// A stand-in for the rows of an array.
  constexpr Value example_of(Value batch) {
    const Dims row = part(batch.dims(), 1);
    batch = relabel(batch, join({size_}, row));
    const Value example = record<Example>(row, {batch.node}, {graph_.nodes.size});
    examples_.push(example);
    replay_.set_copy(example.node, batch.node);
    return example;
  }

  /// The outputs for all examples.
  constexpr Values map(const Values& outputs) {
    const BatchingAnalysis analysis(graph_, first_node_, first_scope_, examples_, outputs);
    analysis_ = &analysis;
    graph_.context = {"vmap", {}};
    for (const Update& update : graph_.updates) {
      graph_.require(!analysis.is_mapped(update.add),
                     "running statistics cannot change under vmap; call the layer through eval_mode, or turn "
                     "track_running_stats off");
    }
    for (int id = first_node_; id < analysis.end() && !graph_.failure.happened; ++id) replace(*graph_.nodes[id]);
    Values results;
    for (const Value output : outputs) results.push(graph_.failure.happened ? output : read_whole(output.node, 0));
    analysis_ = nullptr;
    return results;
  }

 private:
  /// A loop that takes another number of steps for each example runs until all are done. An example that is done has
  /// its results masked, and meanwhile repeats the work of one that is not, so that it meets no error or NaN of its
  /// own.
  struct Ragged {
    int scope = 0;
    Value counts;     ///< As far as they are known.
    Value is_active;  ///< For each example.
    Value sources;    ///< The example whose work each does.
  };

  constexpr void replace(const Node& node) {
    if (!analysis_->is_replaced(&node) || replay_.copy_of(&node) != nullptr) return;
    const bool fits = node.dims->size < max_rank || !analysis_->is_mapped(&node);
    if (!graph_.require(fits, "with the batch axis, a value would have more than 8 axes")) return;
    replay_.in_place_of(node, [&] {
      const int first = graph_.nodes.size;
      if (node.kind->form != Form::loop) {
        replace_op(node);
      } else if (is<Counter>(&node)) {
        open_loop(node);
      } else if (is<LoopEnd>(&node)) {
        close_loop(Loop::ended_by(node));
      } else {
        enter_loop(node);
      }
      if (node.is_recomputed) mark_recomputed(graph_, first);
    });
  }

  constexpr void replace_op(const Node& node) {
    Batching batching{node, size_, {}, {}};
    Inputs inputs;
    for (int i = 0; i < node.inputs.size; ++i) {
      batching.input[i] = read(node.inputs[i], node.scope);
      batching.is_mapped[i] = analysis_->is_mapped(node.inputs[i]);
      inputs.push(batching.input[i].node);
    }
    if (!analysis_->is_mapped(&node)) {
      replay_.set_copy(&node, graph_.add(node.kind, node.dtype, node.dims, inputs, node.attributes).node);
      return;
    }
    if (node.kind->form == Form::alias && !node.kind->takes_batches) {
      replay_.set_copy(&node, MappedAlias<Unused>::of(batching).node);
      return;
    }
    const Values results = batch(batching);
    for (int i = 0; i < results.size; ++i)
      replay_.set_copy(node.kind->result_count > 0 ? projection_of(node, i) : &node, results[i].node);
  }

  /// What stands for the node in the copy of a scope that reads it.
  constexpr Value read(Node* node, int scope) {
    if (scope < first_scope_ || scope == node->scope || !analysis_->is_mapped(node))
      return {replay_.copy_of(node) != nullptr ? replay_.copy_of(node) : node};
    return among_active(read(node, graph_.scopes[scope].parent), scope);
  }

  /// The same with the batch axis, even if the node is the same for all examples.
  constexpr Value read_whole(Node* node, int scope) {
    const Value value = read(node, scope);
    return analysis_->is_mapped(node) ? value : broadcast(value, join({size_}, value.dims()));
  }

  [[nodiscard]] constexpr Ragged ragged(int scope) const {
    int found = 0;
    while (ragged_[found].scope != scope) ++found;
    return ragged_[found];
  }

  constexpr Value among_active(Value batch, int scope) {
    if (!analysis_->is_ragged(scope)) return batch;
    const int reader = std::exchange(graph_.scope, replay_.scope_for(scope));
    const Value rows = take_rows<"vmap">(batch, ragged(scope).sources, 0);
    graph_.scope = reader;
    return rows;
  }

  [[nodiscard]] constexpr Value if_active(int scope, Value batch, Value otherwise) const {
    if (!analysis_->is_ragged(scope)) return batch;
    return where(align_batch(ragged(scope).is_active, batch.rank()), batch, otherwise);
  }

  static constexpr Value largest(Value counts) { return reshape(reduce<Extreme<true>>(counts, only_axis(0)), {}); }

  constexpr void open_loop(const Node& counter) {
    const int scope = counter.scope;
    const Scope original = graph_.scopes[scope];
    if (!analysis_->is_ragged(scope)) {
      const Loop loop = replay_.reopen(counter, read(counter.inputs[0], original.parent));
      if (original.is_solver && analysis_->has_mapped(scope)) ++graph_.scopes[loop.id()].solver.batch_axes;
      return;
    }
    Value counts = read_whole(counter.inputs[0], original.parent);
    const Loop loop = replay_.reopen(counter, largest(counts));
    if (original.decides_count()) counts = loop.carry(counts);
    const Value is_active = less(loop.counter(), counts);
    const Value examples = positions(graph_, DType::int64, size_, 0, 1);
    const Value last_active = largest(where(is_active, examples, 0));
    ragged_.push({scope, counts, is_active, where(is_active, examples, last_active)});
  }

  /// A Row or a Carry.
  constexpr void enter_loop(const Node& node) {
    const Loop loop(graph_, replay_.scope_for(node.scope));
    const bool is_mapped = analysis_->is_mapped(&node);
    const Value outer = is_mapped ? read_whole(node.inputs[0], graph_.scopes[node.scope].parent)
                                  : read(node.inputs[0], graph_.scopes[node.scope].parent);
    const Value inner = is<Carry>(&node) ? loop.carry(outer) : loop.row(is_mapped ? transpose(outer, 0, 1) : outer);
    replay_.set_copy(&node, is_mapped ? among_active(inner, node.scope).node : inner.node);
  }

  /// The new Carry itself, which in a ragged loop lies behind the choice of active examples.
  [[nodiscard]] constexpr Value carry_for(const Node* carry) const {
    Node* copy = replay_.copy_of(carry);
    return {is<Carry>(copy) ? copy : copy->inputs[0]};
  }

  /// Replaces the exits too, though some come much later, because masks must be recorded inside the loop.
  constexpr void close_loop(const Loop& original) {
    const int scope = original.id();
    const Loop loop(graph_, graph_.scope = replay_.scope_for(scope));
    const auto read_like = [&](const Node* like, Node* node) {
      return analysis_->is_mapped(like) ? read_whole(node, scope) : read(node, scope);
    };
    for (const Value carry : original.carries()) {
      if (!analysis_->is_replaced(carry.node)) continue;
      const Value own = carry_for(carry.node);
      Loop::pass_on(own, if_active(scope, read_like(carry.node, carry.node->inputs[2]), own));
    }
    List<const Node*> exits;
    Values inner;
    for (int id = original.scope().end->id; id < analysis_->end(); ++id) {
      const Node* exit = graph_.nodes[id];
      if (!leaves_loop(exit, original.scope()) || !analysis_->is_replaced(exit)) continue;
      exits.push(exit);
      inner.push(is<Final>(exit)
                     ? last_of(exit->inputs[0])
                     : if_active(scope, read_like(exit, exit->inputs[0]), constant(graph_, exit->dtype, 0)));
    }
    loop.close(count_after_step(original));
    replay_.set_copy(original.scope().end, loop.scope().end);
    for (int i = 0; i < exits.size; ++i) replay_.set_copy(exits[i], leave(loop, *exits[i], inner[i]).node);
  }

  /// What a Final takes: a carry, or for the number of steps, the counter.
  [[nodiscard]] constexpr Value last_of(const Node* node) const {
    if (is<Carry>(node)) return carry_for(node);
    return analysis_->is_ragged(node->scope) ? ragged(node->scope).counts : Value{replay_.copy_of(node)};
  }

  constexpr Value count_after_step(const Loop& original) {
    const int scope = original.id();
    if (!original.scope().decides_count()) return {};
    Node* count = original.scope().end->inputs[1];
    if (!analysis_->is_ragged(scope))
      return analysis_->is_mapped(count) ? largest(read(count, scope)) : read(count, scope);
    const Value counts = if_active(scope, read_whole(count, scope), ragged(scope).counts);
    Loop::pass_on(ragged(scope).counts, counts);
    return largest(counts);
  }

  [[nodiscard]] constexpr Value leave(const Loop& loop, const Node& exit, Value inner) const {
    if (is<Final>(&exit)) return loop.final(inner);
    if (is<Summed>(&exit)) return loop.summed(inner);
    return analysis_->is_mapped(&exit) ? transpose(loop.stacked(inner), 0, 1) : loop.stacked(inner);
  }

  Graph& graph_;
  Extent size_;
  int first_node_;
  int first_scope_;
  Replay replay_;
  Values examples_;
  List<Ragged> ragged_;
  const BatchingAnalysis* analysis_ = nullptr;
};

template <class Unused>
constexpr Value MappedAlias<Unused>::derive(const Derivation& d, int input) {
  const Attributes own = attributes_of<MappedAlias>(d.node);
  Batcher<Unused> batcher(d.output.graph(), d.output[0]);
  Derivation single{*own.original, batcher.example_of(d.gradient), batcher.example_of(d.output), {}};
  for (int i = 0; i < d.node.inputs.size; ++i)
    single.input[i] = has_axis(own.mapped, i) ? batcher.example_of(d.input[i]) : d.input[i];
  const Value term = own.original->kind->derive(single, input);
  if (!term) return term;
  const Values terms = batcher.map({term});
  return sum_to(terms[0], d.input[input].dims());
}

}  // namespace statigrad::detail::ir
