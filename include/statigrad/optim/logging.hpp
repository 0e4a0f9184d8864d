#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <statigrad/optim/clipping.hpp>
#include <statigrad/support/deferred.hpp>
#include <statigrad/support/floats.hpp>

namespace statigrad {

/// What a report says of an array's elements. A NaN among them makes every figure NaN.
struct Figures {
  double mean;
  double deviation;  ///< The root of the mean squared distance from the mean.
  double min;
  double max;
  double norm;  ///< The Euclidean one.
};

/// A weight and its gradient at one update.
struct WeightReport {
  Index step;
  std::string_view name;
  std::span<const Index> shape;
  Figures weight;
  Figures gradient;
};

namespace detail {

template <class T>
Figures figures_of(std::span<T> values) {
  const auto count = static_cast<double>(values.size());
  const double norm = std::sqrt(sum_of_squares(values));
  if (values.empty() || is_nan(norm)) {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    return {nan, nan, nan, nan, norm};
  }
  double sum = 0;
  for (const double value : values) sum += value;
  double squares = 0;
  for (const double value : values) squares += (value - sum / count) * (value - sum / count);
  const auto [min, max] = std::minmax_element(values.begin(), values.end());
  return {sum / count, std::sqrt(squares / count), *min, *max, norm};
}

}  // namespace detail

/// At every `period`th update, calls `callback(report)` for each of the model's weights that has a gradient.
template <std::invocable<const WeightReport&> Callback>
class LogWeights {
 public:
  Index period;

  LogWeights(const detail::Model auto& model, Callback callback, Index every = 1)
      : period(every), callback_(std::move(callback)) {
    for_each_weight(model, [&](const std::string& name, const auto& weight) {
      weights_.emplace_back(name, detail::Access::handle(weight));
    });
  }

  void apply(Gradients& gradients) {
    detail::require_setting(period > 0, "LogWeights: the period must be positive");
    if (gradients.count() % period != 0) return;
    for (const auto& named : weights_) {
      gradients.for_each([&](auto parameter) {
        if (parameter.weight.data() != named.second->address) return;
        callback_(WeightReport{gradients.count(), named.first, parameter.shape, detail::figures_of(parameter.weight),
                               detail::figures_of(parameter.gradient)});
      });
    }
  }

 private:
  Callback callback_;
  detail::Deferred<std::vector<std::pair<std::string, detail::Handle>>, Callback> weights_;
};

}  // namespace statigrad
