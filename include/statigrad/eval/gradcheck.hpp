#pragma once

#include <cmath>
#include <cstdio>
#include <string>
#include <type_traits>

#include <statigrad/eval/grad.hpp>
#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/support/floats.hpp>

namespace statigrad {

/// The options of `gradcheck`.
struct GradcheckOptions {
  double eps = 1e-6;  ///< The step of the differences.
  double atol = 1e-5;
  double rtol = 1e-3;
};

/// What `gradcheck` found. It is true if all gradients agree.
struct GradcheckResult {
  Index checked = 0;    ///< How many elements were compared.
  Index differing = 0;  ///< How many of those disagree.
  std::string message;  ///< Where the difference is largest, and both numbers; empty if there is none.

  explicit operator bool() const { return differing == 0; }
};

namespace detail {

/// Compares gradients with central differences, one leaf after another.
class GradientComparison {
 public:
  explicit GradientComparison(const GradcheckOptions& options) : options_(options) {
    if (!(options.eps > 0 && options.atol >= 0 && options.rtol >= 0)) {
      fail("gradcheck: eps must be positive, and atol and rtol must not be negative");
    }
  }

  void compare(const std::string& name, const Block& variable, const Block& gradient, const auto& objective) {
    for (Index i = 0; i < variable.size; ++i) {
      const Nudged element{static_cast<double*>(variable.data())[offset_at(variable, i)]};
      element.value = element.original + options_.eps;
      const double above = objective();
      element.value = element.original - options_.eps;
      note(name, variable, i, static_cast<const double*>(gradient.data())[i],
           (above - objective()) / (2 * options_.eps));
    }
  }

  [[nodiscard]] const GradcheckResult& result() const { return result_; }

 private:
  /// Puts the element back, even if a kernel throws.
  struct Nudged {
    double& value;
    double original = value;
    ~Nudged() { value = original; }
  };

  void note(const std::string& name, const Block& variable, Index position, double derived, double measured) {
    ++result_.checked;
    const double error = std::abs(derived - measured);
    if (is_finite(error) && error <= options_.atol + options_.rtol * std::abs(measured)) return;
    if (result_.differing++ > 0 && error <= worst_) return;
    worst_ = is_nan(error) ? HUGE_VAL : error;
    Index index[max_rank]{};
    for (int axis = variable.rank - 1; axis >= 0; position /= variable.extents[axis--]) {
      index[axis] = position % variable.extents[axis];
    }
    char numbers[96];
    std::snprintf(numbers, sizeof numbers, ": the derivative gives %.9g, finite differences %.9g", derived, measured);
    result_.message.clear();
    append_all(result_.message, {name, ", element ", Extents{index, variable.rank}, numbers});
  }

  GradcheckOptions options_;
  GradcheckResult result_;
  double worst_ = 0;
};

}  // namespace detail

/// Compares the gradient of `x` for each variable with central differences, under a random incoming gradient.
/// Variables are tensors, weights or models of doubles. They, and the state of layers, end as they began.
template <detail::Array X, detail::Model... V>
GradcheckResult gradcheck(const GradcheckOptions& options, X&& x, V&... variables) {
  static_assert(std::is_same_v<ElementOf<X>, double>, "gradcheck: finite differences need double precision");
  static_assert(sizeof...(V) > 0, "gradcheck: name the variables, as in gradcheck(f(x, w), x, w)");
  using E = detail::OperandOf<X>;
  const auto& expression = detail::operand(x);
  // Layers behave as in training, as they do for the gradient, and their updates are dropped.
  const auto evaluate = []<class What>(auto goal, const What& what, const auto& finish) {
    detail::Evaluator<What> evaluator(goal, what);
    evaluator.evaluation.execute();
    return finish(evaluator.evaluation);
  };
  const auto value = [&] {
    return evaluate(detail::Goal<true, false>{}, expression,
                    [](const auto& run) { return detail::outputs_of<E>(run); });
  };

  const auto incoming = value();
  Random random(1);
  for (double& element : incoming.span()) element = random.uniform(0.5, 1.5) * (random.uniform() < 0.5 ? -1 : 1);
  const auto objective = [&] {
    const auto output = value();
    double total = 0;
    for (Index i = 0; i < output.size(); ++i) total += output.data()[i] * incoming.data()[i];
    return total;
  };

  detail::GradientComparison comparison(options);
  return evaluate(detail::GoalFor<V...>{}, expression * incoming, [&](const auto& gradients) {
    int position = 0;
    const auto compare_leaves = [&]<class M>(M& variable) {
      const std::string label = "variable " + std::to_string(position++);
      detail::for_each_named_leaf(variable, [&]<class L>(const std::string& path, L& leaf) {
        if constexpr (detail::GoalFor<M>::template wants<detail::LeafTypeOf<L>>) {
          static_assert(std::is_same_v<typename L::value_type, double>,
                        "gradcheck: finite differences need double precision");
          const detail::Block& block = *detail::Access::handle(leaf);
          comparison.compare(path.empty() ? label : label + " (" + path + ")", block,
                             *detail::gradient_of(gradients, block), objective);
        }
      });
    };
    (compare_leaves(variables), ...);
    return comparison.result();
  });
}

template <detail::Array X, detail::Model... V>
GradcheckResult gradcheck(X&& x, V&... variables) {
  return statigrad::gradcheck({}, std::forward<X>(x), variables...);
}

}  // namespace statigrad
