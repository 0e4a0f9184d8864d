#pragma once

#include <statigrad/graph/kind.hpp>

// Loops in a flat program. The nodes of a body lie among the others, marked with their scope, and may read any value
// from outside. Values change from one iteration to the next through Counter, Row and Carry, and leave through Final,
// Stacked and Summed. Those three can be added after the loop has ended, which is how a derivative gets at the values
// that it needs. A branch is a guard: a loop that runs once or not at all.
namespace statigrad::detail::ir {

struct LoopPart {
  static constexpr Form form = Form::loop;
};

/// The number of this iteration. Input: the count.
struct Counter : LoopPart {
  static constexpr const char* name = "counter";
};
/// This iteration's row of an outer array. Inputs: the array, the counter.
struct Row : LoopPart {
  static constexpr const char* name = "row";
};
/// Inputs: the value at the first iteration, the counter, the value at the next iteration.
struct Carry : LoopPart {
  static constexpr const char* name = "carry";
  using Attributes = Serial;
};
/// Marks the place where the loop runs. Inputs: the counter, and if the body decides when to stop, the count as it
/// stands after each iteration.
struct LoopEnd : LoopPart {
  static constexpr const char* name = "loop";
};
/// A carry after the last iteration, or of the counter, the number of iterations. Inputs, as of the next two: the inner
/// value, the loop's end.
struct Final : LoopPart {
  static constexpr const char* name = "final";
};
struct Stacked : LoopPart {
  static constexpr const char* name = "stacked";
};
struct Summed : LoopPart {
  static constexpr const char* name = "summed";
};

/// Whether the node is a Final, Stacked or Summed.
constexpr bool is_exit(const Node* node) {
  return node->kind->form == Form::loop && node->inputs.size == 2 && is<LoopEnd>(node->inputs.items[1]);
}

constexpr bool leaves_loop(const Node* node, const Scope& loop) {
  return is_exit(node) && node->inputs.items[1]->id == loop.end->id;
}

class Loop {
  // Before its uses, or Clang would not instantiate it until the end of the file.
  template <class Op>
  [[nodiscard]] constexpr Value leave(Value inner, const Dims& dims) const {
    return graph_->add_to(scope().parent, kind_of<Op>(), inner.dtype(), graph_->intern(dims),
                          {inner.node, scope().end});
  }

 public:
  /// Opens a loop of `length` iterations. `count` is the same number as an int64 value.
  static constexpr Loop open(Value count, Extent length, bool is_reversed = false) {
    return open(count, length, is_reversed, false);
  }
  /// Opens a loop whose length is only a bound, or `unbounded`.
  static constexpr Loop open_bounded(Value count, Extent length) {
    const Loop loop = open(count, length);
    loop.graph_->scopes[loop.scope_].may_stop_early = true;
    return loop;
  }
  /// Opens a solver's loop, which runs at least once.
  static constexpr Loop open_solver(Graph& graph, const Solver& solver) {
    const Loop loop = open(constant(graph, DType::int64, 1), unbounded);
    graph.scopes[loop.scope_].is_solver = true;
    graph.scopes[loop.scope_].solver = solver;
    return loop;
  }
  /// Opens a loop like this one in the present scope.
  [[nodiscard]] constexpr Loop open_another(Value count, bool runs_the_other_way = false) const {
    const Scope own = scope();
    const Loop loop = open(count, own.length, own.is_reversed != (runs_the_other_way && !is_guard()), is_guard());
    Scope& other = graph_->scopes[loop.scope_];
    other.may_stop_early = own.may_stop_early;
    other.is_solver = own.is_solver;
    other.solver = own.solver;
    return loop;
  }
  /// Opens a guard. `count` is an int64 value, 0 or 1.
  static constexpr Loop open_guard(Value count) { return open(count, 1, false, true); }

  constexpr Loop(Graph& graph, int scope) : graph_(&graph), scope_(scope) {}
  static constexpr Loop ended_by(const Node& end) { return {*end.graph, end.inputs[0]->scope}; }

  [[nodiscard]] constexpr const Scope& scope() const { return graph_->scopes[scope_]; }
  [[nodiscard]] constexpr int id() const { return scope_; }
  [[nodiscard]] constexpr bool is_guard() const { return scope().guard == scope_; }
  [[nodiscard]] constexpr Value counter() const { return {scope().counter}; }

  /// Whether the node belongs to this loop or to one inside it.
  [[nodiscard]] constexpr bool holds(const Node* node) const {
    int inner = node->scope;
    while (graph_->scopes[inner].depth > scope().depth) inner = graph_->scopes[inner].parent;
    return inner == scope_;
  }

  /// The nodes that the loop held when it ended.
  [[nodiscard]] constexpr List<Node*> body() const {
    List<Node*> nodes;
    for (int id = scope().counter->id; id < scope().end->id; ++id) {
      if (holds(graph_->nodes[id])) nodes.push(graph_->nodes[id]);
    }
    return nodes;
  }

  [[nodiscard]] constexpr Values carries() const {
    Values all;
    for (int id = scope().counter->id; id < (scope().is_open ? graph_->nodes.size : scope().end->id); ++id) {
      Node* node = graph_->nodes.items[id];
      if (node->scope == scope_ && is<Carry>(node)) all.push({node});
    }
    return all;
  }

  [[nodiscard]] constexpr Value row(Value array) const {
    const Dims* dims = graph_->intern(part(array.dims(), 1));
    return graph_->add_to(scope_, kind_of<Row>(), array.dtype(), dims, {array.node, scope().counter});
  }

  [[nodiscard]] constexpr Value carry(Value first) const {
    const AnyAttributes* unique = graph_->keep(Serial{graph_->nodes.size});
    return graph_->add_to(scope_, kind_of<Carry>(), first.dtype(), &first.dims(), {first.node, scope().counter},
                          unique);
  }
  static constexpr void pass_on(Value carry, Value next) { carry.node->inputs.push(next.node); }
  static constexpr void pass_on(const Values& carries, const Values& nexts) {
    for (int i = 0; i < carries.size; ++i) pass_on(carries[i], nexts[i]);
  }

  /// With a `count`, the loop goes on only while the counter stays below that.
  constexpr void close(Value count = {}) const {
    graph_->carry_updates(*graph_, scope_);
    Scope& own = graph_->scopes[scope_];
    Inputs inputs{own.counter};
    if (count) inputs.push(count.node);
    own.is_open = false;
    own.end = graph_->add_to(own.parent, kind_of<LoopEnd>(), DType::int64, own.counter->dims, inputs).node;
    graph_->scope = own.parent;
    graph_->carry_updates(*graph_, scope_);
  }

  [[nodiscard]] constexpr Value final(Value carry) const { return leave<Final>(carry, carry.dims()); }
  /// How often the loop has run.
  [[nodiscard]] constexpr Value iterations() const {
    return scope().decides_count() ? final(counter()) : Value{scope().counter->inputs[0]};
  }
  [[nodiscard]] constexpr Value summed(Value inner) const { return leave<Summed>(inner, inner.dims()); }
  [[nodiscard]] constexpr Value stacked(Value inner) const {
    if (!graph_->require(inner.rank() < max_rank, "a loop cannot stack a value that has 8 axes already")) return inner;
    return leave<Stacked>(inner, join({scope().length}, inner.dims()));
  }

 private:
  static constexpr Loop open(Value count, Extent length, bool is_reversed, bool is_guard) {
    Graph& graph = count.graph();
    const int id = graph.scopes.size;
    const Scope outer = graph.scopes[graph.scope];
    Node* counter = graph.add_to(id, kind_of<Counter>(), DType::int64, &count.dims(), {count.node}).node;
    graph.scopes.push({graph.scope, outer.depth + 1, is_guard ? id : outer.guard, true, is_reversed, length, counter});
    graph.scope = id;
    return {graph, id};
  }

  Graph* graph_;
  int scope_;
};

}  // namespace statigrad::detail::ir
