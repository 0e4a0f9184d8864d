#pragma once

#include <statigrad/ops/reduce.hpp>

namespace statigrad {
namespace detail {

template <int Value>
struct Correction {};
}  // namespace detail

/// What `var` takes off the count that it divides by: `var<1>(x, correction<0>)`.
template <int Value>
inline constexpr detail::Correction<Value> correction{};

namespace detail::ir {

/// Keeps the reduced axes. Subtracting the mean first keeps it accurate far from zero.
constexpr Value var(Value x, AxisSet axes, int correction) {
  Graph& graph = x.graph();
  // The sums could overflow where the variance does not, and equal elements must give 0 however large they are. So
  // floats are summed as doubles, as in PyTorch, and doubles are measured from their largest.
  const Value wide =
      x.dtype() == DType::float64 ? x - reduce<Extreme<true>>(stop_gradient(x), axes) : cast(x, DType::float64);
  const Value centred = wide - mean(wide, axes);
  const Extent freedom = graph.symbols.add(product(without(x.dims(), ~axes)), -correction);
  const Value count = value_of(graph, DType::float64, graph.symbols.maximum(freedom, 0));
  return cast(sum(centred * centred, axes) / count, floating_type(x.dtype()));
}

}  // namespace detail::ir

/// The variance over these axes, or over all. It divides by the count less the correction, which is 1 by default.
template <int... Axes, detail::Array X, int Correction, bool Keep = false>
constexpr auto var(X&& x, detail::Correction<Correction> /*correction*/, std::bool_constant<Keep> /*keepdim*/ = {}) {
  constexpr auto reduction = detail::ir::with_option<detail::ir::var, Correction>;
  return detail::apply<detail::ReductionOp<"var", reduction, Keep, Axes...>>(std::forward<X>(x));
}
template <int... Axes, detail::Array X, bool Keep = false>
constexpr auto var(X&& x, std::bool_constant<Keep> keep = {}) {
  return statigrad::var<Axes...>(std::forward<X>(x), correction<1>, keep);
}

}  // namespace statigrad
