#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <statigrad/optim/objective.hpp>
#include <statigrad/optim/plugin.hpp>
#include <statigrad/support/deferred.hpp>

namespace statigrad {

/// How `lbfgs` finds the length of a step. With `none`, that is the learning rate.
enum class LineSearch : std::uint8_t { none, strong_wolfe };

namespace detail {

struct LBFGSOptions {
  double learning_rate = 1;
  Index max_iter = 20;
  Index max_eval = 0;  ///< Stands for `max_iter * 5 / 4`.
  double tolerance_grad = 1e-7;
  double tolerance_change = 1e-9;
  Index history_size = 100;
  LineSearch line_search_fn = LineSearch::strong_wolfe;
};

inline void check_options(const LBFGSOptions& options) {
  require_setting(is_finite(options.learning_rate) && options.learning_rate >= 0,
                  "lbfgs: the learning rate must be finite and not negative");
  require_setting(options.max_iter > 0 && options.history_size > 0,
                  "lbfgs: max_iter and history_size must be positive");
  require_setting(options.max_eval >= 0 && options.tolerance_grad >= 0 && options.tolerance_change >= 0,
                  "lbfgs: max_eval and the tolerances must not be negative");
}

template <class Real>
struct LBFGSState {
  OptimizerState weights{1, 0};  ///< Those of the last step, in the order of the vectors.
  Curvature<Real> curvature;
  Index iterations = 0;
  Index evaluations = 0;
};

/// One step, which changes nothing before `commit`.
template <class Real>
class LBFGSStep {
 public:
  /// The evaluation wants the gradients of the weights to train. `draft` is room for the step's own history.
  LBFGSStep(const LBFGSOptions& options, LBFGSState<Real>& state, Curvature<Real>& draft, const auto& evaluation)
      : options_(options),
        state_(state),
        curvature_(draft),
        other_weights_(weights_if_changed(evaluation)),
        variables_(other_weights_ ? *other_weights_ : state.weights) {
    curvature_ = state.curvature;
    if (other_weights_) curvature_.clear();
  }

  [[nodiscard]] const Variables<Real>& variables() const { return variables_; }

  /// Iterates from the present weights, and leaves them as they were. `measure()` gives the Trial of the weights.
  void minimize(Trial<Real> here, const auto& measure) {
    const Index max_eval = options_.max_eval > 0 ? options_.max_eval : options_.max_iter + options_.max_iter / 4;
    require_finite(here);
    while (here.gradient.largest_magnitude() > options_.tolerance_grad) {
      ++iterations_;
      curvature_.learn(here.gradient, options_.history_size);
      const Vector direction = curvature_.direction(here.gradient);
      here.step = 0;
      here.slope = here.gradient.dot(direction);
      const bool descends = is_finite(here.slope) && here.slope <= -options_.tolerance_change && here.slope < 0;
      const Trial<Real> next = descends ? advance(here, direction, max_eval - evaluations_, measure) : here;
      const Vector step = Vector::of(static_cast<Real>(next.step) * *direction);
      // Where the first direction is refused, the next step is still the first.
      if (descends || !curvature_.is_empty()) curvature_.note_step(step, here.gradient);
      if (iterations_ >= options_.max_iter || evaluations_ >= max_eval ||
          step.largest_magnitude() <= options_.tolerance_change ||
          std::abs(next.loss - here.loss) < options_.tolerance_change) {
        break;
      }
      here = next;
    }
    end_ = variables_.position();
    variables_.move_to(variables_.start());
  }

  void commit() {
    variables_.keep(end_);
    const Index steps = state_.weights.steps()[0];
    if (other_weights_) state_.weights = std::move(*other_weights_);
    state_.weights.steps()[0] = steps + 1;
    std::swap(state_.curvature, curvature_);
    curvature_.clear();
    state_.iterations += iterations_;
    state_.evaluations += evaluations_;
  }

 private:
  using MaybeWeights = Deferred<std::optional<OptimizerState>, Real>;
  using Vector = FlatVector<Real>;
  using Position = typename Variables<Real>::Position;

  /// A history is of no use for other weights than it was made for.
  MaybeWeights weights_if_changed(const auto& evaluation) const {
    const auto for_each_wanted = [&](const auto& visit) {
      for (int result = 0; result < evaluation.result_count(); ++result) {
        if (Block* weight = evaluation.differentiated(result); weight != nullptr && evaluation.is_wanted(result))
          visit(*weight);
      }
    };
    if (state_.weights.holds_exactly(for_each_wanted)) return std::nullopt;
    OptimizerState weights(1, 0);
    for_each_wanted([&](Block& weight) { weights.state_of(weight); });
    return weights;
  }

  static void require_finite(const Trial<Real>& trial) {
    if (!trial.is_finite) fail("lbfgs: the loss or its gradient is not finite; check_finite shows where that begins");
  }

  /// Moves the weights along the direction, and gives the point at which they end.
  Trial<Real> advance(const Trial<Real>& here, const Vector& direction, Index retries, const auto& measure) {
    const Position origin = variables_.position();
    const auto move = [&](double step) {
      variables_.move_to(step == 0 ? origin : Position::of(*origin + step * (*direction).template cast<double>()));
    };
    const auto evaluate = [&](double step) {
      move(step);
      ++evaluations_;
      Trial<Real> trial = measure();
      trial.step = step;
      if (trial.is_finite) trial.slope = trial.gradient.dot(direction);
      return trial;
    };
    // Without a history, the length of the direction means nothing.
    const double scale = curvature_.is_empty() ? std::min(1.0, 1 / here.gradient.sum_of_magnitudes()) : 1;
    const double first_step = scale * options_.learning_rate;

    Trial<Real> next = here;
    if (options_.line_search_fn == LineSearch::strong_wolfe) {
      // A step whose first search found nothing would be repeated for ever, so that search may exceed max_eval.
      constexpr Index patience = 25;
      const SearchLimits limits{retries, iterations_ == 1 ? patience : 0, 1e-9 / direction.largest_magnitude()};
      next = WolfeSearch(here, evaluate, limits).from(first_step);
    } else if (iterations_ < options_.max_iter) {
      next = evaluate(first_step);
      require_finite(next);
    } else {
      next.step = first_step;
    }
    move(next.step);
    return next;
  }

  const LBFGSOptions& options_;
  LBFGSState<Real>& state_;
  Curvature<Real>& curvature_;
  MaybeWeights other_weights_;
  Variables<Real> variables_;
  Position end_;
  Index iterations_ = 0;
  Index evaluations_ = 1;
};

}  // namespace detail

/// The optimizer that `lbfgs` makes. Its history holds numbers of the type Real, whatever the weights do.
template <class Real = double>
class LBFGS {
  static_assert(std::is_same_v<Real, float> || std::is_same_v<Real, double>, "lbfgs: a history holds float or double");

 public:
  /// They may be changed between steps.
  detail::LBFGSOptions options;

  /// How often `train` has used it, and the iterations and the evaluations of the loss in all those steps.
  [[nodiscard]] Index steps() const { return handle_.weights.steps().empty() ? 0 : handle_.weights.steps()[0]; }
  [[nodiscard]] Index iterations() const { return handle_.iterations; }
  [[nodiscard]] Index evaluations() const { return handle_.evaluations; }

 private:
  friend detail::Access;

  [[nodiscard]] bool trains(const detail::Block& weight) const { return handle_.weights.knows(weight); }

  /// Returns the value from before the step. The layers' state moves once, from an evaluation at the first weights.
  /// That comes last, so all others draw the same random numbers.
  template <class X, class E, class... Parts>
  auto minimize(std::type_identity<X> /*loss*/, const E& expression, const Parts&... parts) {
    using namespace detail;
    check_options(options);
    handle_.weights.require_unmoved();
    constexpr int outputs = mp::mp_size<typename Structure<E>::Types>::value;
    const auto with_evaluation = [&](const auto& use) {
      Evaluator<E> evaluator(TrainingOf<Parts...>{}, expression);
      return use(evaluator.evaluation);
    };

    std::optional<LBFGSStep<Real>> step;
    Trial<Real> first;
    bool has_updates = false;
    auto value = with_evaluation([&](auto& evaluation) {
      prepare_training(evaluation, expression, *this, parts...);
      first = step.emplace(options, handle_, draft_, evaluation).variables().measure(evaluation, outputs);
      has_updates = evaluation.has_updates();
      return as_data<X>(outputs_of<E>(evaluation));
    });
    step->minimize(first, [&] {
      return with_evaluation([&](auto& evaluation) { return step->variables().measure(evaluation, outputs); });
    });
    if (has_updates) {
      with_evaluation([](auto& evaluation) {
        Variables<Real>::want_gradients(evaluation, [](const Block& /*weight*/) { return false; });
        evaluation.execute();
        evaluation.commit_updates();
      });
    }
    step->commit();
    return value;
  }

  detail::LBFGSState<Real> handle_;
  detail::Curvature<Real> draft_;  // kept for its capacity
};

/// L-BFGS, as torch.optim.LBFGS, but with the strong Wolfe line search on. Each `train` takes up to `max_iter`
/// iterations.
template <class Real = double>
LBFGS<Real> lbfgs(const detail::LBFGSOptions& options = {}) {
  detail::check_options(options);
  LBFGS<Real> optimizer;
  optimizer.options = options;
  return optimizer;
}

namespace detail {

template <class Real>
inline constexpr bool evaluates_loss<LBFGS<Real>> = true;

}  // namespace detail
}  // namespace statigrad
