#pragma once

#include <statigrad/ops/reduce.hpp>
#include <statigrad/transforms/derivatives.hpp>
#include <statigrad/transforms/while_loop.hpp>

// What iterative solvers share. Their derivative is that of the equation at its solution, and needs no iterate.
namespace statigrad::detail::ir {

/// The body of a solver's loop once more, outside any loop, as a function of its carries and of what else it reads.
class Linearization {
 public:
  /// Each carry stands at its `point`, or at zeros where that is no Value.
  constexpr Linearization(Pullback& pullback, const Loop& loop, const Values& points)
      : pullback_(pullback), replay_(loop.counter().graph()) {
    Graph& graph = loop.counter().graph();
    const Values carries = loop.carries();
    replay_.move_scope(loop.id(), graph.scope);
    replay_.set_copy(loop.counter().node, full_like(loop.counter(), 0).node);
    for (int i = 0; i < carries.size; ++i) {
      replay_.set_copy(carries[i].node, points[i] ? points[i].node : full_like(carries[i], 0).node);
      take_in(loop, carries[i].node->inputs[2]);
    }
    const List<Node*> body = loop.body();
    for (const Node* node : body) {
      for (int i = 0; i < node->inputs.size && replay_.copy_of(node) == nullptr; ++i) take_in(loop, node->inputs[i]);
    }
    for (const Node* node : body) {
      if (replay_.copy_of(node) == nullptr) replay_.copy(*node, [](Node* input) { return input; });
    }
  }

  /// What the body passes on to the carry.
  [[nodiscard]] constexpr Value next(Value carry) const { return {replay_.copy_of(carry.node->inputs[2])}; }

  /// Gives what the body reads from outside its gradients, from those of these values.
  constexpr void give_gradients(const Values& outputs, const Values& seeds) const {
    Values variables;
    for (const Node* parameter : parameters_) variables.push({replay_.copy_of(parameter)});
    const Values gradients = differentiate(outputs, seeds, variables);
    for (int i = 0; i < parameters_.size; ++i) pullback_.give(parameters_[i], gradients[i]);
  }

 private:
  constexpr void take_in(const Loop& loop, Node* input) {
    if (loop.holds(input) || replay_.copy_of(input) != nullptr) return;
    const Value value = pullback_.primal(input);
    if (pullback_.is_active(input)) parameters_.push(input);
    replay_.set_copy(input, pullback_.is_active(input) ? variable(value).node : value.node);
  }

  Pullback& pullback_;
  Replay replay_;
  List<Node*> parameters_;
};

/// One number for each of the problems that a solver treats at once.
template <class Reduction>
constexpr Value reduce_problems(Value x, const Solver& solver) {
  const AxisSet axes = all_axes(x.rank()) & ~all_axes(solver.batch_axes);
  return reshape(reduce<Reduction>(x, axes), part(x.dims(), 0, solver.batch_axes));
}

/// The largest magnitude in each problem, as a double.
constexpr Value largest_magnitude(const Values& arrays, const Solver& solver) {
  Value largest = constant(arrays[0].graph(), DType::float64, 0);
  for (const Value x : arrays)
    largest = maximum(largest, cast(reduce_problems<Extreme<true>>(abs(x), solver), DType::float64));
  return largest;
}

/// 1 if any of the bools is true, and otherwise 0.
constexpr Value count_if_any(Value conditions) {
  const Value count = reduce<Sum>(cast(conditions, DType::int64), all_axes(conditions.rank()));
  return cast(reshape(count, {}) > 0, DType::int64);
}

/// The default tolerance suits the coarsest of the arrays.
constexpr double tolerance_for(const Values& arrays, double given) {
  if (given > 0) return given;
  for (const Value x : arrays) {
    if (x.dtype() == DType::float32) return 1e-5;
  }
  return 1e-10;
}

}  // namespace statigrad::detail::ir
