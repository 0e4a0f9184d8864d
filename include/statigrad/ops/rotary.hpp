#pragma once

#include <utility>

#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/power.hpp>
#include <statigrad/ops/trigonometric.hpp>

namespace statigrad {
namespace detail {

struct RotaryOptions {
  double base = 10000;
  bool interleaved = false;
};

namespace ir {

/// The operands are the features, the positions, and perhaps the frequencies.
template <class = void>
constexpr Value rotary_embedding(const Values& operands, const RotaryOptions& options) {
  const Value x = operands[0];
  Graph& graph = x.graph();
  if (!graph.require(is_floating(x.dtype()) && x.rank() > 0 && x.rank() < max_rank,
                     "the input must be float or double, [..., features]") ||
      !graph.require(operands.size < 3 || operands[2].rank() == 1, "the frequencies must be a vector") ||
      !graph.require(options.base > 0, "the base must be positive")) {
    return x;
  }
  const int last = x.rank() - 1;
  const Extent pairs = graph.symbols.divide(x[last], 2);
  graph.require_equal(pairs * 2, x[last], "the number of features must be even");
  if (operands.size > 2) graph.require_equal(operands[2][0], pairs, "there must be a frequency for each two features");
  require_stretches(operands[1], part(x.dims(), 0, last), "the positions must broadcast to all axes but the last");
  if (graph.failure.happened) return x;

  const Value exponents = positions(graph, x.dtype(), pairs, 0, 1) / value_of(graph, x.dtype(), pairs);
  const Value frequencies = operands.size > 2 ? operands[2] : 1 / pow(number(x, options.base), exponents);
  const Value angles = unsqueeze(cast(operands[1], x.dtype()), -1) * frequencies;
  const Index step = options.interleaved ? 2 : 1;
  const Value real = narrow(x, last, 0, pairs, step);
  const Value imaginary = narrow(x, last, options.interleaved ? 1 : pairs, pairs, step);
  const Value cosine = cos(angles);
  const Value sine = sin(angles);
  const Values turned{real * cosine - imaginary * sine, imaginary * cosine + real * sine};
  return reshape(options.interleaved ? stack(turned, -1) : concat(turned, -1), x.dims());
}

}  // namespace ir
}  // namespace detail

namespace outside_adl {

/// Turns pair i of the features of `[..., L, E]` by the angle `position * base^(-2i / E)`. The positions broadcast to
/// `[..., L]`. A vector of frequencies may follow, in place of those powers. A pair is features i and i + E / 2, or
/// with the option `interleaved`, two neighbours.
template <detail::RotaryOptions Options = detail::RotaryOptions{}, detail::Array X, detail::Array P, detail::Array... F>
  requires(sizeof...(F) <= 1)
constexpr auto rotary_embedding(X&& x, P&& positions, F&&... frequencies) {
  return detail::apply<
      detail::Op<"rotary_embedding", detail::ir::rotary_embedding<detail::Deferred<void, X>>, Options>>(
      std::forward<X>(x), std::forward<P>(positions), std::forward<F>(frequencies)...);
}

}  // namespace outside_adl
}  // namespace statigrad
