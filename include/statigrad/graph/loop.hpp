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
/// Marks the place where the loop runs. Input: the counter.
struct LoopEnd : LoopPart {
  static constexpr const char* name = "loop";
};
/// A carry after the last iteration. Inputs, as of the next two: the inner value, the loop's end.
struct Final : LoopPart {
  static constexpr const char* name = "final";
};
struct Stacked : LoopPart {
  static constexpr const char* name = "stacked";
};
struct Summed : LoopPart {
  static constexpr const char* name = "summed";
};

/// Whether the node is a Final, Stacked or Summed of this loop.
constexpr bool leaves_loop(const Node* node, const Scope& loop) {
  return node->kind->form == Form::loop && node->inputs.size == 2 && node->inputs.items[1] == loop.end;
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
  /// Opens a guard. `count` is an int64 value, 0 or 1.
  static constexpr Loop open_guard(Value count) { return open(count, 1, false, true); }

  constexpr Loop(Graph& graph, int scope) : graph_(&graph), scope_(scope) {}

  [[nodiscard]] constexpr const Scope& scope() const { return graph_->scopes[scope_]; }
  [[nodiscard]] constexpr int id() const { return scope_; }
  [[nodiscard]] constexpr bool is_guard() const { return scope().guard == scope_; }
  [[nodiscard]] constexpr Value counter() const { return {scope().counter}; }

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

  constexpr void close() const {
    Scope& own = graph_->scopes[scope_];
    own.is_open = false;
    own.end = graph_->add_to(own.parent, kind_of<LoopEnd>(), DType::int64, own.counter->dims, {own.counter}).node;
    graph_->scope = own.parent;
  }

  [[nodiscard]] constexpr Value final(Value carry) const { return leave<Final>(carry, carry.dims()); }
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
