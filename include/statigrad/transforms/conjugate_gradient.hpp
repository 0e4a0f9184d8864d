#pragma once

#include <utility>

#include <statigrad/transforms/implicit.hpp>

namespace statigrad {
namespace detail {

struct ConjugateGradientOptions {
  double tolerance = 0;  ///< Stands for 1e-5 in float, and 1e-10 in double.
  Index max_steps = 0;   ///< Stands for ten times the number of unknowns.
};

namespace ir {

/// Iterates until the residual's norm is within the tolerance of that of the right-hand side.
class ConjugateGradientLoop {
 public:
  constexpr ConjugateGradientLoop(const Values& right, const Solver& solver)
      : solver_(solver),
        scale_(scale_of(right)),
        right_(divided(right, scale_)),
        first_square_(dot(right_, right_)),
        loop_(Loop::open_solver(right[0].graph(), solver)) {
    for (const Value b : right_) solution_.push(loop_.carry(full_like(b, 0)));
    for (const Value b : right_) residual_.push(loop_.carry(b));
    for (const Value b : right_) direction_.push(loop_.carry(b));
    // Nothing reads these, but they tell the derivative which values of the body are the operator's results.
    for (const Value b : right_) image_.push(loop_.carry(full_like(b, 0)));
    square_ = loop_.carry(first_square_);
  }

  [[nodiscard]] constexpr const Values& direction() const { return direction_; }

  /// Takes the operator's results for the direction, and returns the solution.
  [[nodiscard]] constexpr Values close(const Values& image) const {
    const Value goal = first_square_ * (solver_.tolerance * solver_.tolerance);
    // Under vmap, a problem that is solved stands still while the others go on.
    const Value is_unsolved = logical_not(less_equal(square_, goal));
    const Value curvature = dot(direction_, image);
    const Value moves = logical_and(is_unsolved, curvature > 0);
    const Value length = where(moves, square_ / where(moves, curvature, 1), 0);
    const Values residual = plus_multiple(residual_, -length, image);
    const Value square = dot(residual, residual);

    Loop::pass_on(solution_, plus_multiple(solution_, length, direction_));
    Loop::pass_on(residual_, residual);
    Loop::pass_on(direction_, plus_multiple(residual, square / where(moves, square_, 1), direction_));
    Loop::pass_on(image_, image);
    Loop::pass_on(square_, square);
    const Value more = checked_count<"cg: the operator is not positive definite, or a number is not finite,">(
        loop_, count_if_any(logical_not(less_equal(square, goal))),
        count_if_any(logical_and(is_unsolved, logical_not(moves))));
    loop_.close(
        count_within<"cg: no convergence">(loop_, more, value_of(more.graph(), DType::int64, solver_.max_steps)));

    Values solution;
    for (const Value x : solution_) solution.push(loop_.final(x) * each_element(scale_, x));
    return solution;
  }

  /// With A(p) x = b, the gradient of b is the u that has u A = gradient, and that of p is that of -A(p) x under u.
  static constexpr void reverse(Pullback& pullback, const Loop& loop, const Values& gradients) {
    const Values carries = loop.carries();
    const int count = carries.size / 4;
    Values points(carries.size);
    Values solution;
    Values seeds;
    for (int i = 0; i < count; ++i) {
      solution.push(variable(pullback.primal(loop.final(carries[i]).node)));
      points[2 * count + i] = solution[i];
      seeds.push(gradients[i]);
    }
    const Linearization step(pullback, loop, points);
    Values image;
    for (int i = 0; i < count; ++i) image.push(step.next(carries[3 * count + i]));

    const ConjugateGradientLoop transposed(seeds, Solver(loop.scope().solver));
    Values adjoint = transposed.close(pull_back(image, transposed.direction(), solution));
    for (int i = 0; i < count; ++i) {
      pullback.give(carries[count + i].node->inputs[0], adjoint[i]);
      adjoint[i] = -adjoint[i];
    }
    step.give_gradients(image, adjoint);
  }

 private:
  /// Keeps squares in range. The solution is linear in the right-hand side, so the scale needs no gradient.
  [[nodiscard]] constexpr Value scale_of(const Values& right) const {
    const Value largest = stop_gradient(largest_magnitude(right, solver_));
    return where(largest > 0, largest, 1);
  }

  /// A number for each problem, in a form that broadcasts against `like`.
  static constexpr Value each_element(Value numbers, Value like) {
    Dims dims = numbers.dims();
    while (dims.size < like.rank()) dims.push(1);
    return reshape(cast(numbers, like.dtype()), dims);
  }

  static constexpr Values divided(const Values& arrays, Value numbers) {
    Values quotients;
    for (const Value x : arrays) quotients.push(x / each_element(numbers, x));
    return quotients;
  }

  static constexpr Values plus_multiple(const Values& a, Value factor, const Values& b) {
    Values sums;
    for (int i = 0; i < a.size; ++i) sums.push(a[i] + each_element(factor, b[i]) * b[i]);
    return sums;
  }

  [[nodiscard]] constexpr Value dot(const Values& a, const Values& b) const {
    Value total = constant(a[0].graph(), DType::float64, 0);
    for (int i = 0; i < a.size; ++i) total = total + cast(reduce_problems<Sum>(a[i] * b[i], solver_), DType::float64);
    return total;
  }

  Solver solver_;
  Value scale_;
  Values right_;
  Value first_square_;
  Loop loop_;
  Values solution_;
  Values residual_;
  Values direction_;
  Values image_;
  Value square_;  ///< Of the residual's norm.
};

constexpr Value checked_right_hand_side(Value b) {
  b.graph().require(is_floating(b.dtype()), "the right-hand side must be float or double");
  return b;
}

constexpr Extent count_elements(const Values& arrays) {
  Extent count = 0;
  for (const Value x : arrays) count = x.graph().symbols.add(count, product(x.dims()));
  return count;
}

}  // namespace ir

template <ConjugateGradientOptions Options>
struct ConjugateGradient {
  static constexpr auto invoke(ir::Graph& graph, const auto& function, const auto& b, const auto&... operands) {
    const auto right =
        map_arrays(graph, b, [](auto x, auto) { return apply<Op<"cg", ir::checked_right_hand_side>>(x); });
    if constexpr (!all_valid<decltype(right)>) {
      return right;
    } else {
      const ir::Values arrays = flat(graph, right);
      ir::Solver solver{ir::ConjugateGradientLoop::reverse, ir::tolerance_for(arrays, Options.tolerance),
                        Options.max_steps};
      if (Options.max_steps == 0) solver.max_steps = graph.symbols.add(ir::count_elements(arrays) * 10, 1);
      const ir::ConjugateGradientLoop loop(arrays, solver);
      const auto direction = unflatten(graph, right, loop.direction());
      const auto image = function.invoke(graph, direction, operands...);
      const auto kept =
          alike<"cg", "the operator must return the shape and element type that it takes">(graph, direction, image);
      if constexpr (!all_valid<decltype(kept)>) {
        return kept;
      } else {
        return unflatten(graph, direction, loop.close(flat(graph, image)));
      }
    }
  }
};

}  // namespace detail

namespace linalg {

/// The `x` with `function(x, operands...) = b`, by conjugate gradients, for a function that is linear in `x`, symmetric
/// and positive definite. Its derivatives are those of that equation, and store no iterate. It throws if it does not
/// converge.
template <detail::ConjugateGradientOptions Options = detail::ConjugateGradientOptions{}, class F, Differentiable B,
          class... X>
constexpr auto cg(F&& function, B&& b, X&&... operands) {
  static_assert(Options.tolerance >= 0 && Options.max_steps >= 0, "cg: the options must not be negative");
  return detail::bind<detail::ConjugateGradient<Options>>(std::forward<F>(function))(std::forward<B>(b),
                                                                                     std::forward<X>(operands)...);
}

}  // namespace linalg
}  // namespace statigrad
