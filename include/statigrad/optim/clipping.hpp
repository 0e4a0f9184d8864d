#pragma once

#include <cmath>
#include <cstddef>
#include <span>

#include <statigrad/optim/plugin.hpp>

namespace statigrad {
namespace detail {

/// In double, where a float's square cannot overflow, and in a fixed order that the compiler can vectorise.
template <class T>
double sum_of_squares(std::span<T> values) {
  constexpr std::size_t width = 32;
  double sums[width]{};
  const auto square = [&](std::size_t i) { return static_cast<double>(values[i]) * static_cast<double>(values[i]); };
  std::size_t i = 0;
  for (; i + width <= values.size(); i += width) {
    for (std::size_t lane = 0; lane < width; ++lane) sums[lane] += square(i + lane);
  }
  double total = 0;
  for (; i < values.size(); ++i) total += square(i);
  for (const double sum : sums) total += sum;
  return total;
}

inline void check_max_norm(double max_norm) { require_setting(max_norm > 0, "ClipByNorm: max_norm must be positive"); }

/// What shrinks gradients with this sum of squares to `max_norm`, or 1. It can be too small for a float.
inline double clipping_factor(double squares, double max_norm) {
  constexpr double epsilon = 1e-6;  // as in PyTorch
  const double norm = std::sqrt(squares) + epsilon;
  return norm <= max_norm ? 1 : max_norm / norm;
}

}  // namespace detail

/// Limits each element of the gradient to the range from `-limit` to `limit`.
struct ClipByValue {
  double limit = 1;

  [[nodiscard]] auto elementwise(Step /*step*/) const {
    detail::require_setting(limit > 0, "ClipByValue: the limit must be positive");
    return [*this](auto& gradient, auto /*weight*/) { gradient = min(max(gradient, -limit), limit); };
  }
};

/// Shrinks all gradients by one factor, so that their joint Euclidean norm is at most `max_norm`.
struct ClipByNorm {
  double max_norm = 1;

  void apply(std::same_as<Gradients> auto& gradients) const {
    detail::check_max_norm(max_norm);
    double squares = 0;
    gradients.for_each([&](auto parameter) { squares += detail::sum_of_squares(parameter.gradient); });
    const double factor = detail::clipping_factor(squares, max_norm);
    if (factor == 1) return;
    gradients.for_each([&]<class T>(WeightView<T> parameter) {
      for (T& element : parameter.gradient) element = static_cast<T>(element * factor);
    });
  }
};

}  // namespace statigrad
