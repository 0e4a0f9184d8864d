#pragma once

#include <statigrad/graph/derivative.hpp>
#include <statigrad/graph/simplify.hpp>
#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/transforms/batching_analysis.hpp>

// Forward-mode differentiation. One sweep gives each node that depends on the variables a tangent, or none where that
// is zero. A loop is recorded again with its tangents as further carries, and the first one stays behind, dead.
namespace statigrad::detail::ir {

template <class = void>
class Pushforward {
 public:
  /// The function has been traced in the scope `home`, from its variables to its outputs.
  constexpr Pushforward(const Values& outputs, const Values& variables, const Values& tangents, int home)
      : graph_(variables[0].graph()),
        first_node_(variables[0].node->id),
        first_scope_(first_scope_after(variables[0])),
        active_(find_active(graph_, variables)),
        attached_(find_attached(graph_, outputs)),
        analysis_(graph_, first_node_, first_scope_, variables, outputs),
        replay_(graph_, first_node_),
        tangents_(graph_.nodes.size) {
    const Context context = graph_.context;
    replay_.move_scope(home, graph_.scope);
    for (int i = 0; i < variables.size; ++i) {
      replay_.set_copy(variables[i].node, variables[i].node);
      if (!is_constant(tangents[i]) || tangents[i].node->number != 0)
        tangents_[variables[i].node->id] = relabel(tangents[i], variables[i].dims()).node;
    }
    for (int id = first_node_; id < analysis_.end() && !graph_.failure.happened; ++id) visit(*graph_.nodes.items[id]);
    graph_.context = context;
    report_needed_failure(outputs);
  }

  /// The value from the loops that carry its tangent.
  [[nodiscard]] constexpr Value primal(Node* node) const {
    return {replay_.copy_of(node) != nullptr ? replay_.copy_of(node) : node};
  }

  [[nodiscard]] constexpr Value tangent_or_zeros(Node* node) const {
    return tangent(node) ? tangent(node) : full_like({node}, 0);
  }

 private:
  /// A tangent that no rule could give, which is an error only if an output needs it.
  struct Missing {
    Node* stand_in = nullptr;
    Graph::Failure failure;
  };

  static constexpr int first_scope_after(Value x) {
    int scope = x.graph().scopes.size;
    while (scope > 1 && x.graph().scopes[scope - 1].counter->id > x.node->id) --scope;
    return scope;
  }

  [[nodiscard]] constexpr Value tangent(const Node* node) const { return {tangents_.items[node->id]}; }
  [[nodiscard]] constexpr bool is_wanted(const Node* node) const {
    return active_.items[node->id] && attached_.items[node->id];
  }
  [[nodiscard]] constexpr bool is_in_solver(const Node* node) const {
    return solver_ != 0 && Loop(graph_, solver_).holds(node);
  }

  constexpr void visit(Node& node) {
    if (!analysis_.is_replaced(&node) || replay_.copy_of(&node) != nullptr) return;
    const int first = graph_.nodes.size;
    if (is<Counter>(&node) && solver_ == 0 && graph_.scopes[node.scope].is_solver) solver_ = node.scope;
    if (!is<LoopEnd>(&node)) copy(node);
    for (int i = 0; i < node.kind->result_count; ++i) copy(*projection_of(node, i));
    replay_.in_place_of(node, [&] {
      if (is<LoopEnd>(&node)) {
        close(Loop::ended_by(node));
      } else if (is_wanted(&node) && !is_in_solver(&node) && !tangent(&node)) {
        graph_.context = {node.kind->name, node.inputs};
        push(node);
      }
      if (node.is_recomputed) mark_recomputed(graph_, first);
    });
  }

  constexpr void copy(Node& node) {
    bool changes = node.scope >= first_scope_ || node.lifted_from >= first_scope_;
    Inputs inputs;
    for (int i = 0; i < (is<Carry>(&node) ? 2 : node.inputs.size); ++i) {
      inputs.push(source(node.inputs[i], is_in_solver(&node)).node);
      changes = changes || inputs[i]->id != node.inputs[i]->id;
    }
    if (!changes) {
      replay_.set_copy(&node, &node);
      return;
    }
    replay_.in_place_of(node, [&] {
      const Value value = is<Counter>(&node) ? replay_.reopen(node, {inputs[0]}).counter()
                          : node.kind->form == Form::loop
                              ? graph_.add_to(graph_.scope, node.kind, node.dtype, node.dims, inputs, node.attributes)
                              : graph_.add(node.kind, node.dtype, node.dims, inputs, node.attributes);
      replay_.set_copy(&node, value.node);
    });
  }

  /// What a solver reads from outside becomes a variable of the derivative that its loop brings.
  constexpr Value source(Node* input, bool is_for_solver) {
    if (!is_for_solver || is_in_solver(input) || !tangent(input)) return primal(input);
    for (int i = 0; i < parameters_.size; ++i) {
      if (parameters_[i].node->id == input->id) return parameter_variables_[i];
    }
    parameters_.push({input});
    parameter_variables_.push(variable_in(replay_.scope_for(graph_.scopes[solver_].parent), primal(input)));
    return parameter_variables_[parameters_.size - 1];
  }

  [[nodiscard]] constexpr Value variable_in(int scope, Value x) const {
    return graph_.add_to(scope, kind_of<Variable>(), x.dtype(), &x.dims(), {x.node},
                         graph_.keep(Serial{graph_.variables++}));
  }

  [[nodiscard]] constexpr Value seed_for(Node* node) const { return variable_in(graph_.scope, full_like({node}, 0)); }

  constexpr void close(const Loop& original) {
    const Loop loop(graph_, replay_.scope_for(original.id()));
    const Node* end = original.scope().end;
    for (const Value carry : original.carries()) {
      if (!analysis_.is_replaced(carry.node)) continue;
      Loop::pass_on(primal(carry.node), source(carry.node->inputs[2], is_in_solver(carry.node)));
      if (tangent(carry.node)) Loop::pass_on(tangent(carry.node), tangent_or_zeros(carry.node->inputs[2]));
    }
    loop.close(end->inputs.size > 1 ? primal(end->inputs[1]) : Value{});
    replay_.set_copy(end, loop.scope().end);
    if (original.id() == solver_) push_solution(original, loop);
  }

  constexpr void push_solution(const Loop& original, const Loop& loop) {
    solver_ = 0;
    Values exits;
    Values solution;
    Values seeds;
    for (int id = original.scope().end->id; id < analysis_.end(); ++id) {
      Node* exit = graph_.nodes[id];
      if (!leaves_loop(exit, original.scope()) || !is_wanted(exit)) continue;
      exits.push({exit});
      solution.push(loop.final(primal(exit->inputs[0])));
      seeds.push(seed_for(exit));
    }
    transpose_gradients(exits, seeds, parameters_, differentiate(solution, seeds, parameter_variables_));
    parameters_.size = parameter_variables_.size = 0;
  }

  constexpr void push(Node& node) {
    const Form form = node.kind->form;
    if (form == Form::loop) {
      tangents_[node.id] = through_loop(node).node;
      return;
    }
    // An alias with further inputs brings the derivative of its first.
    bool has_tangent = false;
    for (int i = form == Form::alias && node.inputs.size > 1 ? 1 : 0; i < node.inputs.size; ++i)
      has_tangent = has_tangent || tangent(node.inputs[i]);
    if (!has_tangent) return;
    if (is<Variable>(&node) || is<Barrier>(&node)) {
      const Value own = tangent(node.inputs[0]);
      tangents_[node.id] = is<Barrier>(&node) && is_recomputed(own.node) ? barrier(own).node : own.node;
    } else if (form == Form::view || is<Sum>(&node) || is<Concat>(&node)) {
      Inputs inputs;
      for (Node* input : node.inputs) inputs.push(tangent_or_zeros(input).node);
      tangents_[node.id] = graph_.add(node.kind, node.dtype, node.dims, inputs, node.attributes).node;
    } else if (form == Form::pointwise || is<MatMul>(&node)) {
      tangents_[node.id] = sum_of_terms(node).node;
      set_failure_aside(Values{Value{&node}});
    } else {
      transpose_rule(node);
    }
  }

  [[nodiscard]] constexpr Value through_loop(const Node& node) const {
    const Loop loop(graph_, replay_.scope_for(is_exit(&node) ? Loop::ended_by(*node.inputs[1]).id() : node.scope));
    const Value inner = tangent(node.inputs[0]);
    if (is<Carry>(&node)) return loop.carry(tangent_or_zeros(node.inputs[0]));
    if (!inner) return {};
    if (is<Row>(&node)) return loop.row(inner);
    return is<Final>(&node) ? loop.final(inner) : is<Summed>(&node) ? loop.summed(inner) : loop.stacked(inner);
  }

  [[nodiscard]] constexpr Derivation derivation_of(Node& node) const {
    Derivation derivation{*primal(&node).node, {}, primal(&node), {}};
    for (int i = 0; i < node.inputs.size; ++i) derivation.input[i] = primal(node.inputs[i]);
    return derivation;
  }

  /// A product is linear in each operand. A pointwise op's Jacobian is diagonal, and so is its own transpose.
  [[nodiscard]] constexpr Value sum_of_terms(Node& node) const {
    Value sum;
    for (int i = 0; i < node.inputs.size; ++i) {
      Value term = tangent(node.inputs[i]);
      if (!term) continue;
      Derivation d = derivation_of(node);
      if (is<MatMul>(&node)) {
        term = i == 0 ? MatMul::of(term, d.input[1]) : MatMul::of(d.input[0], term);
      } else {
        d.gradient = broadcast(term, *node.dims);
        d.input[i] = broadcast(d.input[i], *node.dims);
        term = node.kind->derive(d, i);
      }
      if (!term) continue;
      term = cast(term, node.dtype);
      sum = sum ? record<GradientSum>(*node.dims, {sum.node, term.node}) : term;
    }
    return sum;
  }

  /// For any other op, a user's included.
  constexpr void transpose_rule(Node& node) {
    const int count = node.kind->result_count;
    Values results;
    Values seeds;
    Values all_seeds;
    Values all_results;
    for (int i = 0; i < (count > 0 ? count : 1); ++i) {
      Node* result = count > 0 ? projection_of(node, i) : &node;
      all_results.push(primal(result));
      all_seeds.push(is_wanted(result) ? seed_for(result) : Value{});
      if (!all_seeds[i]) continue;
      results.push({result});
      seeds.push(all_seeds[i]);
    }
    Derivation d = derivation_of(node);
    d.gradient = all_seeds[0];
    d.gradients = all_seeds.items;
    d.outputs = all_results.items;
    Values gradients(node.inputs.size);
    for (int i = 0; i < node.inputs.size; ++i) {
      if (tangent(node.inputs[i])) gradients[i] = node.kind->derive(d, i);
    }
    transpose_gradients(results, seeds, inputs_of(node), gradients);
  }

  /// Gradients are linear in their seeds, so pulling the inputs' tangents back through them gives those of the results.
  /// These do not depend on the seeds, and the gradients stay behind, dead.
  constexpr void transpose_gradients(const Values& results, const Values& seeds, const Values& inputs,
                                     const Values& gradients) {
    Values outputs;
    Values given;
    for (int i = 0; i < inputs.size; ++i) {
      if (!gradients[i]) continue;
      outputs.push(gradients[i]);
      given.push(tangent(inputs[i].node));
    }
    if (!graph_.failure.happened) {
      const Values pulled = differentiate(outputs, given, seeds);
      for (int i = 0; i < results.size; ++i) tangents_[results[i].node->id] = pulled[i].node;
    }
    set_failure_aside(results);
  }

  constexpr void set_failure_aside(const Values& results) {
    if (!graph_.failure.happened) return;
    for (const Value result : results) {
      tangents_[result.node->id] = seed_for(result.node).node;
      missing_.push({tangents_[result.node->id], graph_.failure});
    }
    graph_.failure.happened = false;
  }

  constexpr void report_needed_failure(const Values& outputs) {
    if (missing_.size == 0 || graph_.failure.happened) return;
    List<Node*> roots;
    for (const Value output : outputs) roots.push(tangent_or_zeros(output.node).node);
    const List<int> uses = count_uses(graph_, roots);
    for (const Missing& missing : missing_) {
      if (uses[missing.stand_in->id] > 0) graph_.failure = missing.failure;
    }
  }

  Graph& graph_;
  int first_node_;
  int first_scope_;
  List<bool> active_;
  List<bool> attached_;
  BatchingAnalysis analysis_;
  Replay replay_;
  List<Node*> tangents_;
  List<Missing> missing_;
  int solver_ = 0;  ///< The scope of the outermost solver that is being copied.
  Values parameters_;
  Values parameter_variables_;
};

/// The derivatives of the outputs along the tangents. The outputs change to the values that come with these.
template <class Unused = void>
constexpr Values push_forward(Values& outputs, const Values& variables, const Values& tangents, int home) {
  Values results;
  if (variables.size == 0 || variables[0].graph().failure.happened) {
    for (const Value output : outputs) results.push(full_like(output, 0));
    return results;
  }
  const Pushforward<Unused> sweep(outputs, variables, tangents, home);
  for (Value& output : outputs) {
    results.push(sweep.tangent_or_zeros(output.node));
    output = sweep.primal(output.node);
  }
  return results;
}

}  // namespace statigrad::detail::ir
