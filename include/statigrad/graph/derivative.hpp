#pragma once

#include <statigrad/graph/kind.hpp>
#include <statigrad/graph/loop.hpp>
#include <statigrad/graph/recomputation.hpp>
#include <statigrad/graph/results.hpp>

// Reverse-mode differentiation. It adds ordinary nodes to the same program, so it can be applied to its own result.
namespace statigrad::detail::ir {

/// The sum of two gradients of one value.
struct GradientSum {
  static constexpr const char* name = "add";
  static constexpr Form form = Form::pointwise;
  static constexpr bool takes_batches = true;
  static auto apply(auto /*math*/, auto a, auto b) { return a + b; }
  static constexpr Value derive(const Derivation& d, int /*input*/) { return d.gradient; }
};

/// Inputs: a gradient, and the count of a loop. If the loop has not run, the gradient is zero whatever it holds.
struct IfLoopRan {
  static constexpr const char* name = "if_loop_ran";
  static constexpr Form form = Form::pointwise;
  static constexpr bool takes_batches = true;

  static auto apply(auto math, auto gradient, auto count) {
    return math.select(count > 0, gradient, math.constant(gradient, 0));
  }
  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return record<IfLoopRan>(d.gradient.dims(), {d.gradient.node, d.input[1].node});
  }
};

/// Marks the nodes that depend on the variables in a way that has a gradient.
constexpr List<bool> find_active(const Graph& graph, const Values& variables) {
  List<bool> active(graph.nodes.size);
  for (const Value variable : variables) active[variable.node->id] = is_floating(variable.dtype());
  // Only a loop's carry depends on a later node.
  for (bool again = true; again;) {
    again = false;
    for (const Node* node : graph.nodes) {
      if (active.items[node->id] || node->kind->stops_gradient || !is_floating(node->dtype)) continue;
      for (int i = 0; i < node->inputs.size; ++i) {
        if (!active.items[node->inputs.items[i]->id]) continue;
        active.items[node->id] = true;
        again = graph.scopes.size > 1;
      }
    }
  }
  return active;
}

/// Marks the nodes to which a gradient of the outputs could flow.
constexpr List<bool> find_attached(const Graph& graph, const Values& outputs) {
  List<bool> attached(graph.nodes.size);
  List<const Node*> pending;
  for (const Value output : outputs) pending.push(output.node);
  while (pending.size > 0) {
    const Node* node = pending.items[--pending.size];
    if (attached.items[node->id] || !is_floating(node->dtype)) continue;
    attached.items[node->id] = true;
    for (int i = 0; i < node->inputs.size && !node->kind->stops_gradient; ++i) pending.push(node->inputs.items[i]);
  }
  return attached;
}

/// The backward sweep over the open scopes, or over one loop, for which it builds a loop that runs the other way.
class Pullback {
 public:
  constexpr Pullback(Graph& graph, const List<bool>& active)
      : graph_(graph),
        active_(active),
        gradients_(active.size),
        forward_(graph, 0),
        backward_(graph, 0),
        replay_(graph) {}

  constexpr void give(const Node* node, Value term) {
    if (!term || !active_[node->id]) return;
    Node*& sum = gradients_[node->id];
    sum = sum == nullptr ? term.node : graph_.add(kind_of<GradientSum>(), sum->dtype, sum->dims, {sum, term.node}).node;
  }

  [[nodiscard]] constexpr Value gradient(const Node* node) const { return {gradients_[node->id]}; }

  [[nodiscard]] constexpr bool is_active(const Node* node) const { return active_[node->id]; }

  /// A forward value as the backward pass sees it: in a loop, that of the matching iteration.
  constexpr Value primal(Node* node) {
    if (outer_ != nullptr && node->scope != forward_.id()) return outer_->primal(node);
    if (is_recomputed(node)) return recomputed(node);
    if (outer_ == nullptr) return {node};
    if (is<Counter>(node)) return backward_.counter();
    if (is<Row>(node)) return backward_.row(outer_->primal(node->inputs[0]));
    if (node->kind->form == Form::view && !(is<Barrier>(node) && is_recomputed(node->inputs[0]))) {
      return graph_.add(node->kind, node->dtype, node->dims, {primal(node->inputs[0]).node}, node->attributes);
    }
    if (forward_.is_guard()) return outer_->primal(forward_.summed({node}).node);
    return backward_.row(outer_->primal(forward_.stacked({node}).node));
  }

  constexpr void sweep() {
    for (int id = active_.size - 1; id >= 0; --id) {
      Node* node = graph_.nodes.items[id];
      if (node->kind->form == Form::loop) {
        if (is<LoopEnd>(node) && owns(node)) reverse(Loop::ended_by(*node));
      } else if (gradients_.items[id] == nullptr || !owns(node)) {
        continue;
      } else if (node->kind->form == Form::projection) {
        gradients_.items[node->inputs.items[0]->id] = node;  // only says that the kernel has some gradient
      } else if (node->kind->result_count > 0) {
        derive_several(node);
      } else {
        if (graph_.observer != nullptr) graph_.observer->deriving(node);
        Derivation derivation{*node, gradient(node), primal(node), {}};
        derive(derivation);
      }
    }
  }

 private:
  [[nodiscard]] constexpr bool owns(const Node* node) const {
    return outer_ != nullptr ? node->scope == forward_.id() : graph_.scopes[node->scope].is_open;
  }

  constexpr void derive_several(const Node* node) {
    if (graph_.observer != nullptr) graph_.observer->deriving(node);
    Values gradients;
    Values outputs;
    for (int i = 0; i < node->kind->result_count; ++i) {
      gradients.push(gradient(projection_of(*node, i)));
      outputs.push(primal(projection_of(*node, i)));
    }
    Derivation derivation{*node, {}, {}, {}, gradients.items, outputs.items};
    derive(derivation);
  }

  constexpr void derive(Derivation& derivation) {
    const Node* node = &derivation.node;
    const Inputs& inputs = node->inputs;
    for (int i = 0; i < inputs.size; ++i) derivation.input[i] = primal(inputs.items[i]);
    graph_.context = {node->kind->name, inputs};
    for (int i = 0; i < inputs.size; ++i) {
      if (!active_.items[inputs.items[i]->id]) continue;
      const int outer = graph_.deriving_lifted;
      if (node->lifted_from != 0) graph_.deriving_lifted = node->lifted_from;
      const Value term = node->kind->derive(derivation, i);
      graph_.deriving_lifted = outer;
      give(inputs.items[i], node->lifted_from != 0 ? unless_skipped(*node, term) : term);
    }
  }

  /// A node that has been moved out of a loop runs even if the loop does not. Its gradient is zero then, and its
  /// derivative might make 0 / 0 of that.
  constexpr Value unless_skipped(const Node& node, Value term) {
    const int depth = graph_.scopes[node.scope].depth;
    for (int loop = node.lifted_from; term && graph_.scopes[loop].depth > depth; loop = graph_.scopes[loop].parent) {
      if (!graph_.scopes[loop].may_be_empty()) continue;
      Value count{graph_.scopes[loop].counter->inputs[0]};
      // An inner loop's count may change with the loops around it. What matters is whether it ever ran.
      while (graph_.scopes[count.node->scope].depth > depth && !graph_.scopes[count.node->scope].is_open)
        count = Loop(graph_, count.node->scope).summed(count);
      term = record<IfLoopRan>(term.dims(), {term.node, primal(count.node).node});
    }
    return term;
  }

  /// In a backward loop a copy has new inputs. Outside, it would merge with its original if it were not for barriers.
  constexpr Value recomputed(Node* node) {
    const auto is_copied = [this](const Node* other) {
      if (owns(other)) return is_recomputed(other);
      return outer_ == nullptr || forward_.holds(other);
    };
    const auto outside = [this](Node* input) {
      if (outer_ != nullptr || is_constant({input})) return primal(input).node;
      replay_.set_copy(input, barrier({input}).node);
      return replay_.copy_of(input);
    };
    return {recompute(node, replay_, is_copied, outside)};
  }

  constexpr void reverse_solver(const Loop& loop, const List<Node*>& exits) {
    Values gradients;
    for (const Value carry : loop.carries()) gradients.push(final_gradient(carry.node, exits));
    loop.scope().solver.reverse(*this, loop, gradients);
  }

  [[nodiscard]] constexpr Value final_gradient(Node* carry, const List<Node*>& exits) const {
    for (const Node* exit : exits) {
      if (exit->inputs[0] == carry && is<Final>(exit)) return gradient(exit);
    }
    return full_like({carry}, 0);
  }

  constexpr void reverse(const Loop& loop) {
    List<Node*> exits;
    List<Node*> carries;
    for (int id = loop.scope().counter->id; id < active_.size; ++id) {
      Node* node = graph_.nodes[id];
      if (leaves_loop(node, loop.scope()) && gradient(node)) exits.push(node);
      if (node->scope == loop.id() && active_[id] && is<Carry>(node)) carries.push(node);
    }
    if (exits.size == 0) return;
    if (loop.scope().is_solver) {
      reverse_solver(loop, exits);
      return;
    }
    graph_.context = {"while_loop", {}};
    if (!graph_.require(loop.scope().length != unbounded,
                        "a derivative needs a bound on the steps, as in while_loop<100>"))
      return;

    Pullback body(graph_, active_);
    body.outer_ = this;
    body.forward_ = loop;
    body.backward_ = loop.open_another(primal(loop.iterations().node), true);
    body.replay_.move_scope(loop.id(), body.backward_.id());
    const Values carried = body.run_iteration(exits, carries);
    body.backward_.close();

    for (int i = 0; i < carries.size; ++i) give(carries[i]->inputs[0], body.backward_.final(carried[i]));
    for (int id = 0; id < active_.size; ++id) {
      const Node* node = graph_.nodes[id];
      const Value term = body.gradient(node);
      if (!term) continue;
      if (node->scope != loop.id()) {
        give(node, body.backward_.summed(term));
      } else if (is<Row>(node)) {
        give(node->inputs[0], body.backward_.stacked(term));
      }
    }
  }

  /// Builds one iteration of the backward loop. Returns its carries: the gradients of the forward ones.
  constexpr Values run_iteration(const List<Node*>& exits, const List<Node*>& carries) {
    Values carried;
    for (Node* carry : carries) {
      carried.push(backward_.carry(outer_->final_gradient(carry, exits)));
      give(carry->inputs[2], carried[carried.size - 1]);
    }
    for (const Node* exit : exits) {
      if (is<Stacked>(exit)) give(exit->inputs[0], backward_.row(outer_->gradient(exit)));
      if (is<Summed>(exit)) give(exit->inputs[0], outer_->gradient(exit));
    }
    sweep();
    for (int i = 0; i < carries.size; ++i) {
      Loop::pass_on(carried[i], gradient(carries[i]) ? gradient(carries[i]) : full_like({carries[i]}, 0));
    }
    return carried;
  }

  Graph& graph_;
  const List<bool>& active_;
  List<Node*> gradients_;
  Pullback* outer_ = nullptr;
  Loop forward_;
  Loop backward_;
  Replay replay_;
};

/// The gradient of each variable, given those of the outputs; no Value where it is zero whatever the inputs.
constexpr Values differentiate(const Values& outputs, const Values& seeds, const Values& variables) {
  if (outputs.size == 0) return Values(variables.size);
  Graph& graph = outputs[0].graph();
  const Context context = graph.context;
  const List<bool> active = find_active(graph, variables);
  Pullback pullback(graph, active);
  for (int i = 0; i < outputs.size; ++i) pullback.give(outputs[i].node, seeds[i]);
  pullback.sweep();
  graph.context = context;
  if (graph.observer != nullptr) graph.observer->deriving(nullptr);

  Values gradients;
  for (const Value variable : variables) gradients.push(pullback.gradient(variable.node));
  return gradients;
}

struct Variable {
  static constexpr const char* name = "variable";
  static constexpr Form form = Form::alias;
  static constexpr bool takes_batches = true;
  using Attributes = Serial;
  static constexpr Value derive(const Derivation& d, int /*input*/) { return d.gradient; }
};

/// The same value as a node of its own, so that an inner derivative sees this use of it and no other.
constexpr Value variable(Value value) {
  return record<Variable>(value.dims(), {value.node}, {value.graph().variables++});
}

/// A `derive` for a fused op with several results that needs no quicker one: that of its composite form.
template <FusedOp Op>
constexpr Value derive_composite(const Derivation& d, int input) {
  Values inputs;
  for (int i = 0; i < d.node.inputs.size; ++i) inputs.push(i == input ? variable(d.input[i]) : d.input[i]);
  Values seeds;
  for (int i = 0; i < Op::result_count; ++i) seeds.push(d.gradients[i]);
  const Values gradients = differentiate(Op::composite(d.node, inputs.items), seeds, {inputs[input]});
  if (d.node.graph->observer != nullptr) d.node.graph->observer->deriving(&d.node);
  return gradients[0];
}

}  // namespace statigrad::detail::ir
