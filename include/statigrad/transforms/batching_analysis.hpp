#pragma once

#include <statigrad/graph/loop.hpp>
#include <statigrad/graph/results.hpp>

namespace statigrad::detail::ir {

/// What must become of a function's nodes and loops when it is applied to a whole batch.
class BatchingAnalysis {
 public:
  /// The function's nodes and scopes are the graph's last, from these on. It starts from the `examples`.
  constexpr BatchingAnalysis(Graph& graph, int first_node, int first_scope, const Values& examples,
                             const Values& outputs)
      : graph_(graph),
        first_node_(first_node),
        first_scope_(first_scope),
        nodes_(graph.nodes.size - first_node),
        scopes_(graph.scopes.size - first_scope) {
    find_live(outputs);
    for (const Value example : examples) nodes_[example.node->id - first_node] = {false, true, true};
    // Only loops pass anything on to earlier nodes.
    while (spread() && scopes_.size > 0) continue;
  }

  [[nodiscard]] constexpr int end() const { return first_node_ + nodes_.size; }
  /// Whether the node has another value for each example.
  [[nodiscard]] constexpr bool is_mapped(const Node* node) const { return of(node).is_mapped; }
  /// Whether the outputs need a new node in its place: it is mapped, or belongs with a loop in which something is.
  [[nodiscard]] constexpr bool is_replaced(const Node* node) const { return of(node).is_live && of(node).changes; }
  /// Whether the loop takes another number of steps for each example.
  [[nodiscard]] constexpr bool is_ragged(int scope) const {
    return scope >= first_scope_ && scopes_[scope - first_scope_].is_ragged;
  }
  [[nodiscard]] constexpr bool has_mapped(int scope) const { return scopes_[scope - first_scope_].has_mapped; }

 private:
  struct NodeFacts {
    bool is_live;
    bool is_mapped;
    bool changes;
  };
  struct ScopeFacts {
    bool has_mapped;
    bool is_ragged;
    bool changes;
  };

  [[nodiscard]] constexpr NodeFacts of(const Node* node) const {
    return node->id >= first_node_ ? nodes_.items[node->id - first_node_] : NodeFacts{false, false, false};
  }

  constexpr void find_live(const Values& outputs) {
    List<const Node*> pending;
    for (const Value output : outputs) pending.push(output.node);
    while (pending.size > 0) {
      const Node* node = pending.items[--pending.size];
      if (node->id < first_node_ || of(node).is_live) continue;
      nodes_.items[node->id - first_node_].is_live = true;
      for (const Node* input : node->inputs) pending.push(input);
      for (int i = 0; i < node->kind->result_count; ++i) pending.push(projection_of(*node, i));
      if (!is<LoopEnd>(node) || !Loop::ended_by(*node).scope().is_solver) continue;
      // A solver's derivative knows its carries by their order.
      for (const Value carry : Loop::ended_by(*node).carries()) pending.push(carry.node);
    }
  }

  /// One sweep. Returns whether it has found anything new.
  constexpr bool spread() {
    has_grown_ = false;
    for (int id = first_node_; id < end(); ++id) {
      const Node* node = graph_.nodes.items[id];
      NodeFacts& facts = nodes_.items[id - first_node_];
      bool reads_mapped = false;
      for (const Node* input : node->inputs) {
        reads_mapped = reads_mapped || of(input).is_mapped;
        note(facts.changes, of(input).changes);
      }
      note(facts.is_mapped, node->kind->form == Form::loop ? is_mapped_part(*node, reads_mapped) : reads_mapped);
      if (node->scope < first_scope_) continue;
      ScopeFacts& scope = scopes_.items[node->scope - first_scope_];
      note(scope.has_mapped, reads_mapped);
      note(scope.changes, facts.changes);
      note(facts.changes, scope.changes);
    }
    return has_grown_;
  }

  /// All examples share a loop's counter. A solver goes on until all have converged, so it is never ragged.
  constexpr bool is_mapped_part(const Node& node, bool reads_mapped) {
    if (is<Counter>(&node)) return false;
    if (is<Carry>(&node))
      return reads_mapped || is_ragged(node.scope) || (graph_.scopes[node.scope].is_solver && has_mapped(node.scope));
    if (!is<LoopEnd>(&node)) return reads_mapped;
    const Loop loop = Loop::ended_by(node);
    const bool is_uneven = !loop.scope().is_solver && (reads_mapped || is_mapped(loop.counter().node->inputs[0]));
    note(scopes_[loop.id() - first_scope_].is_ragged, is_uneven);
    return is_uneven;
  }

  constexpr void note(bool& fact, bool holds) {
    if (holds && !fact) fact = has_grown_ = true;
  }

  Graph& graph_;
  int first_node_;
  int first_scope_;
  List<NodeFacts> nodes_;
  List<ScopeFacts> scopes_;
  bool has_grown_ = false;
};

}  // namespace statigrad::detail::ir
