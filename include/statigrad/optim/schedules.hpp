#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numbers>

#include <statigrad/optim/plugin.hpp>
#include <statigrad/support/floats.hpp>

// The learning rate, and schedules, which multiply it. Their place is after plugins such as Adam that undo any scale.
namespace statigrad {
namespace detail {

/// The rule that multiplies a gradient.
struct Scale {
  double factor;

  void operator()(auto& gradient, auto /*weight*/) const { gradient = times_or_zero(factor, gradient); }
};

inline Scale rate(double factor, const char* plugin) {
  if (!is_finite(factor) || factor < 0) fail(plugin, ": the rate must be finite and not negative");
  return {factor};
}

constexpr double progress(Index count, Index steps) {
  return static_cast<double>(std::min(count, steps)) / static_cast<double>(steps);
}

}  // namespace detail

/// Multiplies by `value`.
struct LearningRate {
  double value = 1e-3;

  [[nodiscard]] auto elementwise(Step /*step*/) const { return detail::rate(value, "LearningRate"); }
  static void checkpoint(auto& self, auto&& keep) { keep("value", self.value); }
};

/// Multiplies the rate by `gamma` after every `step_size` updates.
struct StepDecay {
  Index step_size = 0;
  double gamma = 0.1;

  [[nodiscard]] auto elementwise(Step step) const {
    detail::require_setting(step_size > 0, "StepDecay: step_size must be positive");
    const Index decays = step.count / step_size;
    return detail::rate(std::pow(gamma, static_cast<double>(decays)), "StepDecay");
  }
};

/// Lowers the rate along half a cosine, to `end_factor` of it after `steps` updates, and keeps it there.
struct CosineDecay {
  Index steps = 0;
  double end_factor = 0;

  [[nodiscard]] auto elementwise(Step step) const {
    detail::require_setting(steps > 0, "CosineDecay: steps must be positive");
    const double left = (1 + std::cos(std::numbers::pi * detail::progress(step.count, steps))) / 2;
    return detail::rate(end_factor + (1 - end_factor) * left, "CosineDecay");
  }
};

/// Raises the rate in a straight line, from `start_factor` of it to all of it after `steps` updates.
struct WarmUp {
  Index steps = 0;
  double start_factor = 0;

  [[nodiscard]] auto elementwise(Step step) const {
    detail::require_setting(steps >= 0, "WarmUp: steps must not be negative");
    const double done = steps > 0 ? detail::progress(step.count, steps) : 1;
    return detail::rate(start_factor + (1 - start_factor) * done, "WarmUp");
  }
};

/// Multiplies the rate by `factor(updates so far)`.
template <std::invocable<Index> F>
struct Schedule {
  F factor;

  [[nodiscard]] auto elementwise(Step step) const {
    return detail::rate(static_cast<double>(factor(step.count)), "Schedule");
  }
};

template <class F>
Schedule(F) -> Schedule<F>;

}  // namespace statigrad
