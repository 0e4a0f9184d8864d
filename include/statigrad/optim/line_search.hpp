#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include <statigrad/support/floats.hpp>
#include <statigrad/support/index.hpp>

// A search along a line for a step that meets the strong Wolfe conditions: algorithms 3.5 and 3.6 of Nocedal and
// Wright's Numerical Optimization, with the constants and the safeguards of PyTorch's, so that it tries the same steps.
namespace statigrad::detail {

/// The loss at a point of the line, and its derivative along the line.
struct LinePoint {
  double step = 0;
  double loss = 0;
  double slope = 0;
  bool is_finite = true;  ///< If not, the loss and the slope mean nothing, and the step counts as too long.
};

/// The minimum of the cubic that has the losses and slopes of two points, within bounds; without one, their middle.
inline double cubic_minimum(LinePoint a, LinePoint b, double lowest, double highest) {
  const double middle = (lowest + highest) / 2;
  if (!a.is_finite || !b.is_finite || a.step == b.step) return middle;
  if (a.step > b.step) std::swap(a, b);
  const double bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step);
  const double discriminant = bend * bend - a.slope * b.slope;
  if (!is_finite(discriminant) || discriminant < 0) return middle;
  const double root = std::sqrt(discriminant);
  const double numerator = b.slope + root - bend;
  const double denominator = b.slope - a.slope + 2 * root;
  if (denominator == 0) return numerator < 0 ? highest : numerator > 0 ? lowest : middle;
  return std::clamp(b.step - (b.step - a.step) * (numerator / denominator), lowest, highest);
}

struct SearchLimits {
  Index retries = 0;             ///< How many more steps may be tried after the first.
  Index retries_until_gain = 0;  ///< The same, while no step has lowered the loss.
  double resolution = 0;         ///< Steps that are closer than this are not told apart.
};

/// `evaluate(step)` gives a Point, which derives from LinePoint.
template <class Point, class Evaluate>
class WolfeSearch {
 public:
  WolfeSearch(const Point& start, const Evaluate& evaluate, const SearchLimits& limits)
      : start_(start), evaluate_(evaluate), limits_(limits) {}

  /// The best point that it finds, which may be the start. It lengthens the step until a minimum lies between two.
  Point from(double first_step) {
    Point previous = start_;
    Point trial = evaluate_(first_step);
    for (; retries_ < limits_.retries; ++retries_) {
      if (!gains_enough(trial) || (retries_ > 1 && trial.loss >= previous.loss)) return zoom(previous, trial);
      if (is_flat(trial)) return trial;
      if (trial.slope >= 0) return zoom(previous, trial);
      const double longer =
          cubic_minimum(previous, trial, trial.step + 0.01 * (trial.step - previous.step), 10 * trial.step);
      previous = std::exchange(trial, evaluate_(longer));
    }
    return zoom(trial.is_finite ? start_ : previous, trial);
  }

 private:
  [[nodiscard]] bool gains_enough(const Point& point) const {
    return point.is_finite && point.loss <= start_.loss + 1e-4 * point.step * start_.slope;
  }
  [[nodiscard]] bool is_flat(const Point& point) const { return std::abs(point.slope) <= -0.9 * start_.slope; }

  /// Narrows a bracket. `low` is kept as the end with the lower loss.
  Point zoom(Point low, Point high) {
    if (high.is_finite && high.loss < low.loss) std::swap(low, high);
    for (; retries_ < limits_.retries || (low.step == 0 && retries_ < limits_.retries_until_gain); ++retries_) {
      if (std::abs(high.step - low.step) < limits_.resolution) break;
      const Point trial = evaluate_(step_between(low, high));
      if (!gains_enough(trial) || trial.loss >= low.loss) {
        high = trial;
        if (high.is_finite && high.loss < low.loss) std::swap(low, high);
        continue;
      }
      if (is_flat(trial)) return trial;
      if (trial.slope * (high.step - low.step) >= 0) high = low;
      low = trial;
    }
    return low;
  }

  /// A step within a tenth of an end hardly narrows the bracket, so it is not allowed twice in a row.
  double step_between(const LinePoint& a, const LinePoint& b) {
    const double lowest = std::min(a.step, b.step);
    const double highest = std::max(a.step, b.step);
    const double margin = 0.1 * (highest - lowest);
    const double step = cubic_minimum(a, b, lowest, highest);
    const bool is_near_end = std::min(highest - step, step - lowest) < margin;
    was_near_end_ = is_near_end && !was_near_end_ && step > lowest && step < highest;
    if (!is_near_end || was_near_end_) return step;
    return highest - step < step - lowest ? highest - margin : lowest + margin;
  }

  const Point& start_;
  const Evaluate& evaluate_;
  SearchLimits limits_;
  Index retries_ = 0;
  bool was_near_end_ = false;
};

}  // namespace statigrad::detail
