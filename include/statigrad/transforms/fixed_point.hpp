#pragma once

#include <utility>

#include <statigrad/transforms/implicit.hpp>

namespace statigrad {
namespace detail {

struct FixedPointOptions {
  double tolerance = 0;  ///< Stands for 1e-5 in float, and 1e-10 in double.
  Index max_steps = 1000;
};

namespace ir {

/// Iterates until a step changes no element by more than the tolerance, relative to the largest.
class FixedPointLoop {
 public:
  constexpr FixedPointLoop(const Values& first, const Solver& solver)
      // An iterate that has shrunk by the square of the tolerance counts as zero.
      : least_scale_(largest_magnitude(first, solver) * solver.tolerance),
        loop_(Loop::open_solver(first[0].graph(), solver)) {
    for (const Value x : first) iterate_.push(loop_.carry(x));
  }

  [[nodiscard]] constexpr const Values& iterate() const { return iterate_; }

  /// Returns the solution.
  [[nodiscard]] constexpr Values close(const Values& next) const {
    const Solver solver = loop_.scope().solver;
    Values changes;
    for (int i = 0; i < next.size; ++i) changes.push(next[i] - iterate_[i]);
    const Value change = largest_magnitude(changes, solver);
    const Value scale = maximum(largest_magnitude(next, solver), least_scale_);
    // Written so that neither NaN nor an overflow counts as convergence.
    const Value is_close =
        less_equal(change, minimum(scale, number(scale, largest_finite(DType::float64))) * solver.tolerance);
    Loop::pass_on(iterate_, next);
    loop_.close(count_within<"fixed_point: no convergence">(loop_, count_if_any(logical_not(is_close)),
                                                            value_of(change.graph(), DType::int64, solver.max_steps)));
    Values solution;
    for (const Value x : iterate_) solution.push(loop_.final(x));
    return solution;
  }

  /// With x = f(x, p), the gradient of p is that of f under the seed u = gradient + u df/dx: a fixed point again.
  static constexpr void reverse(Pullback& pullback, const Loop& loop, const Values& gradients) {
    const Values carries = loop.carries();
    Values solution;
    for (const Value carry : carries) solution.push(variable(pullback.primal(loop.final(carry).node)));
    const Linearization step(pullback, loop, solution);
    Values image;
    for (const Value carry : carries) image.push(step.next(carry));

    const FixedPointLoop adjoint(gradients, Solver(loop.scope().solver));
    Values next = pull_back(image, adjoint.iterate(), solution);
    for (int i = 0; i < next.size; ++i) next[i] = gradients[i] + next[i];
    step.give_gradients(image, adjoint.close(next));
  }

 private:
  Value least_scale_;
  Loop loop_;
  Values iterate_;
};

constexpr Value checked_iterate(Value x) {
  x.graph().require(is_floating(x.dtype()), "the state must be float or double");
  return x;
}

}  // namespace ir

template <FixedPointOptions Options>
struct FixedPoint {
  static constexpr auto invoke(ir::Graph& graph, const auto& function, const auto& first, const auto&... operands) {
    const auto start =
        map_arrays(graph, first, [](auto x, auto) { return apply<Op<"fixed_point", ir::checked_iterate>>(x); });
    if constexpr (!all_valid<decltype(start)>) {
      return start;
    } else {
      const ir::Values arrays = flat(graph, start);
      const double tolerance = ir::tolerance_for(arrays, Options.tolerance);
      const ir::FixedPointLoop loop(arrays, {ir::FixedPointLoop::reverse, tolerance, Options.max_steps});
      const auto iterate = unflatten(graph, start, loop.iterate());
      const auto next = function.invoke(graph, iterate, operands...);
      const auto kept = alike<"fixed_point", "the function must return the shape and element type that it takes">(
          graph, iterate, next);
      if constexpr (!all_valid<decltype(kept)>) {
        return kept;
      } else {
        return unflatten(graph, iterate, loop.close(flat(graph, next)));
      }
    }
  }
};

}  // namespace detail

/// The `x` with `x = function(x, operands...)`, found by iterating from `first`. Its derivatives are those of that
/// equation, and store no iterate. It throws if it does not converge.
template <detail::FixedPointOptions Options = detail::FixedPointOptions{}, class F, Differentiable First, class... X>
constexpr auto fixed_point(F&& function, First&& first, X&&... operands) {
  static_assert(Options.tolerance >= 0 && Options.max_steps > 0, "fixed_point: the options must be positive");
  return detail::bind<detail::FixedPoint<Options>>(std::forward<F>(function))(std::forward<First>(first),
                                                                              std::forward<X>(operands)...);
}

}  // namespace statigrad
