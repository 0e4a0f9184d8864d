#pragma once

#include <statigrad/optim/plugin.hpp>

namespace statigrad {

/// Adds the gradient of `strength * sum(abs(weight))`.
struct L1 {
  double strength = 0;

  [[nodiscard]] auto elementwise(Step /*step*/) const {
    detail::require_setting(strength >= 0, "L1: the strength must not be negative");
    return [*this](auto& gradient, auto weight) { gradient += strength * sign(weight); };
  }
};

/// Adds `weight_decay * weight`. Before Adam that is a penalty, and after it, AdamW's decoupled decay.
struct L2 {
  double weight_decay = 0;

  [[nodiscard]] auto elementwise(Step /*step*/) const {
    detail::require_setting(weight_decay >= 0, "L2: weight_decay must not be negative");
    // An infinite weight stays so. Taking 0 times it, or an infinite share of it, away from it would give NaN.
    return [*this](auto& gradient, auto weight) {
      if (weight_decay != 0) gradient += weight_decay * finite_or_zero(weight);
    };
  }
};

}  // namespace statigrad
