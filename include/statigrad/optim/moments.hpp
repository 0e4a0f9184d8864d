#pragma once

#include <cmath>

#include <statigrad/optim/plugin.hpp>

// Plugins that remember earlier gradients. Their formulas and defaults are those of torch.optim.
namespace statigrad {
namespace detail {

inline void check_nesterov(bool nesterov, double momentum, double dampening) {
  require_setting(!nesterov || (momentum > 0 && dampening == 0),
                  "Momentum: nesterov needs a positive momentum and no dampening");
}

}  // namespace detail

/// Replaces the gradient by a decaying sum of the gradients so far, or with `nesterov`, by where that sum is heading.
struct Momentum {
  double momentum = 0.9;
  double dampening = 0;
  bool nesterov = false;

  [[nodiscard]] auto elementwise(Step step) const {
    detail::require_setting(momentum >= 0, "Momentum: momentum must not be negative");
    detail::check_nesterov(nesterov, momentum, dampening);
    const double share = step.weight_count == 0 || momentum == 0 ? 1 : 1 - dampening;
    return [*this, share](auto& gradient, auto /*weight*/, auto& velocity) {
      velocity = times_or_zero(momentum, velocity) + times_or_zero(share, gradient);
      gradient = nesterov ? gradient + momentum * velocity : velocity;
    };
  }
};

/// Divides the gradient by the root of the sum of all its squares so far.
struct Adagrad {
  double eps = 1e-10;

  [[nodiscard]] auto elementwise(Step /*step*/) const {
    detail::require_setting(eps >= 0, "Adagrad: eps must not be negative");
    return [*this](auto& gradient, auto /*weight*/, auto& sum) {
      sum += gradient * gradient;
      gradient /= sqrt(sum) + eps;
    };
  }
};

/// Divides the gradient by the root of the moving average of its square.
struct RMSprop {
  double alpha = 0.99;
  double eps = 1e-8;

  [[nodiscard]] auto elementwise(Step /*step*/) const {
    detail::require_setting(detail::is_decay_rate(alpha), "RMSprop: alpha must be at least 0 and below 1");
    detail::require_setting(eps >= 0, "RMSprop: eps must not be negative");
    return [*this](auto& gradient, auto /*weight*/, auto& square) {
      square = times_or_zero(alpha, square) + (1 - alpha) * gradient * gradient;
      gradient /= sqrt(square) + eps;
    };
  }
};

/// Replaces the gradient by its moving average over the root of that of its square, both corrected for starting at 0.
struct Adam {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;

  [[nodiscard]] auto elementwise(Step step) const {
    detail::require_setting(detail::is_decay_rate(beta1) && detail::is_decay_rate(beta2),
                            "Adam: beta1 and beta2 must be at least 0 and below 1");
    detail::require_setting(eps >= 0, "Adam: eps must not be negative");
    const auto seen = static_cast<double>(step.weight_count + 1);
    const double mean_scale = 1 / (1 - std::pow(beta1, seen));
    const double root_scale = 1 / std::sqrt(1 - std::pow(beta2, seen));
    return [*this, mean_scale, root_scale](auto& gradient, auto /*weight*/, auto& mean, auto& square) {
      mean = times_or_zero(beta1, mean) + (1 - beta1) * gradient;
      square = times_or_zero(beta2, square) + (1 - beta2) * gradient * gradient;
      gradient = mean_scale * mean / (root_scale * sqrt(square) + eps);
    };
  }
};

}  // namespace statigrad
