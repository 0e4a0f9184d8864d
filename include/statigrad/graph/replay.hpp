#pragma once

#include <statigrad/graph/loop.hpp>

namespace statigrad::detail::ir {

/// Records nodes again on other inputs, loops included. Tracing their function again would not do: a copy keeps the
/// attributes of its node, so it draws the same random numbers.
class Replay {
 public:
  /// Nodes before `first` have no copies.
  constexpr explicit Replay(Graph& graph, int first = 0) : graph_(graph), first_(first) {}

  [[nodiscard]] constexpr Node* copy_of(const Node* node) const {
    return node->id >= first_ && node->id - first_ < copies_.size ? copies_.items[node->id - first_] : nullptr;
  }

  constexpr void set_copy(const Node* node, Node* copy) {
    while (copies_.size <= node->id - first_) copies_.push(nullptr);
    copies_.items[node->id - first_] = copy;
  }

  /// Where the copies of a scope's nodes go: into the scope itself, unless it has been moved.
  [[nodiscard]] constexpr int scope_for(int scope) const {
    for (const Move& move : moves_) {
      if (move.from == scope) return move.to;
    }
    return scope;
  }

  constexpr void move_scope(int from, int to) { moves_.push({from, to}); }

  /// Calls `record`, whose new nodes go where the copy of this one belongs.
  constexpr void in_place_of(const Node& node, const auto& record) {
    const int scope = graph_.scope;
    const int lifted = graph_.deriving_lifted;
    const int loop = scope_for(node.lifted_from);
    graph_.scope = scope_for(is<Counter>(&node) ? graph_.scopes[node.scope].parent : node.scope);
    graph_.deriving_lifted = loop != node.lifted_from || graph_.scopes[loop].is_open ? loop : lifted;
    const Node* outer = graph_.observer != nullptr ? graph_.observer->copying(&node) : nullptr;
    record();
    if (graph_.observer != nullptr) graph_.observer->copying(outer);
    graph_.scope = scope;
    graph_.deriving_lifted = lifted;
  }

  /// Opens the copy of a counter's loop.
  constexpr Loop reopen(const Node& counter, Value count) {
    const Loop loop = Loop(graph_, counter.scope).open_another(count);
    move_scope(counter.scope, loop.id());
    set_copy(&counter, loop.counter().node);
    return loop;
  }

  /// Copies a node. Nodes come in their order, and `outside(input)` stands for each input that has no copy.
  constexpr void copy(const Node& node, const auto& outside) {
    const auto source = [&](Node* input) { return copy_of(input) != nullptr ? copy_of(input) : outside(input); };
    in_place_of(node, [&] {
      Inputs inputs;
      for (int i = 0; i < (is<Carry>(&node) ? 2 : node.inputs.size); ++i) inputs.push(source(node.inputs[i]));
      if (node.kind->form != Form::loop) {
        set_copy(&node, graph_.add(node.kind, node.dtype, node.dims, inputs, node.attributes).node);
      } else if (is<Counter>(&node)) {
        reopen(node, {inputs[0]});
      } else if (is<LoopEnd>(&node)) {
        for (const Value carry : Loop::ended_by(node).carries())
          Loop::pass_on({copy_of(carry.node)}, {source(carry.node->inputs[2])});
        const Loop loop(graph_, inputs[0]->scope);
        loop.close({inputs.size > 1 ? inputs[1] : nullptr});
        set_copy(&node, loop.scope().end);
      } else {
        set_copy(&node, graph_.add_to(graph_.scope, node.kind, node.dtype, node.dims, inputs, node.attributes).node);
      }
    });
  }

 private:
  struct Move {
    int from;
    int to;
  };

  Graph& graph_;
  int first_;
  List<Node*> copies_;
  List<Move> moves_;
};

}  // namespace statigrad::detail::ir
