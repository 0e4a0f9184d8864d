#pragma once

#include <utility>

#include <statigrad/ops/checked.hpp>
#include <statigrad/ops/cumsum.hpp>
#include <statigrad/ops/random.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/ops/sorting.hpp>

namespace statigrad {
namespace detail {

struct MultinomialOptions {
  bool replacement = false;
};

namespace ir {

/// Each class waits for an exponential time at the rate of its weight, and the first to arrive are the sample.
template <class = void>
constexpr Value first_to_arrive(Value weights, Value generator, int samples) {
  // Among many classes, a float's 24 bits would now and then give one no wait at all, however small its weight.
  const Value coarse = rand_like(weights, generator);
  const Value wait = (1 - rand_like(weights, generator)) * 0x1p-24 - log1p(-coarse);
  return first_positions<true>(where(weights > 0, log(weights) - log(wait), -infinity<double>), -1, samples);
}

template <bool IsIndependent>
constexpr Value multinomial(Value weights, Value generator, int samples) {
  Graph& graph = weights.graph();
  if (!graph.require(is_floating(weights.dtype()) && weights.rank() > 0,
                     "the weights must be float or double, [..., classes]") ||
      !graph.require(samples > 0, "the number of samples must be positive")) {
    return weights;
  }
  graph.require_at_least(weights[-1], IsIndependent ? 1 : samples, "there are too few classes to draw from");
  if (graph.failure.happened) return weights;
  weights = stop_gradient(weights);
  const AxisSet classes = only_axis(weights.rank() - 1);
  const Value largest = max(weights, classes);
  const Value shares = weights / largest;  // Their sum cannot overflow.

  Value drawn;
  if constexpr (IsIndependent) {
    const Value below = cumsum(shares, -1);
    const Value total = narrow(below, below.rank() - 1, graph.symbols.add(below[-1], -1), 1);
    const Value like = constant(graph, weights.dtype(), 0, with_extent(weights.dims(), -1, samples));
    drawn = searchsorted<true>(below / total, rand_like(like, generator));
  } else {
    drawn = first_to_arrive(shares, generator, samples);
  }
  const Value are_valid = logical_and(min(weights, classes) >= 0, largest <= largest_finite(weights.dtype()));
  drawn = checked<"multinomial: the weights must be finite, and not negative">(drawn, logical_not(are_valid));
  return checked<"multinomial: too few weights are positive to draw the samples from">(
      drawn, sum(weights > 0, classes) < (IsIndependent ? 1 : samples));
}

}  // namespace ir
}  // namespace detail

namespace outside_adl {

/// Draws int64 positions along the last axis, with chances in proportion to the weights: `[..., classes]` gives
/// `[..., Samples]`. Without the option `replacement`, no position comes twice.
template <int Samples = 1, detail::MultinomialOptions Options = detail::MultinomialOptions{}, detail::Array W,
          detail::Array G>
constexpr auto multinomial(W&& weights, G&& generator) {
  constexpr bool is_independent = Options.replacement || Samples == 1;
  return detail::apply_once<detail::Op<"multinomial", detail::ir::multinomial<is_independent>, Samples>>(
      std::forward<W>(weights), std::forward<G>(generator));
}

}  // namespace outside_adl
}  // namespace statigrad
