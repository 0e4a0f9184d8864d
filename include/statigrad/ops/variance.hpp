#pragma once

#include <limits>

#include <statigrad/ops/power.hpp>
#include <statigrad/ops/reduce.hpp>

// Reductions that measure how far the elements lie from their mean, or from zero.
namespace statigrad {
namespace detail {

template <int Value>
struct Correction {};
template <auto Value>
struct NormOrder {};

}  // namespace detail

/// What `var` takes off the count that it divides by: `var<1>(x, correction<0>)`.
template <int Value>
inline constexpr detail::Correction<Value> correction{};

/// Which norm `norm` takes: `norm<1>(x, ord<1>)`. It may be any number, 0 and infinity too.
template <auto Value>
inline constexpr detail::NormOrder<Value> ord{};

namespace detail::ir {

/// Keeps the reduced axes. Subtracting the mean first keeps it accurate far from zero.
constexpr Value var(Value x, AxisSet axes, int correction) {
  Graph& graph = x.graph();
  const Value centred = as_floating(x) - mean(x, axes);
  const Extent freedom = graph.symbols.add(product(without(x.dims(), ~axes)), -correction);
  return sum(centred * centred, axes) / value_of(graph, centred.dtype(), graph.symbols.maximum(freedom, 0));
}

/// Keeps the reduced axes.
constexpr Value norm(Value x, AxisSet axes, double order) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  x = as_floating(x);
  if (order == infinity) return max(abs(x), axes);
  if (order == -infinity) return min(abs(x), axes);
  if (order == 0) return sum(cast(cast(x, DType::boolean), x.dtype()), axes);
  if (order == 1) return sum(abs(x), axes);
  const Value total = sum(pow(order == 2 ? x : abs(x), number(x, order)), axes);
  // The root is infinitely steep at 0, where the norm's gradient is taken to be 0.
  return pow(where(total <= 0, 0, total), number(x, 1 / order));
}

template <auto Reduction, auto Option>
constexpr Value with_option(Value x, AxisSet axes) {
  return Reduction(x, axes, Option);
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

/// The vector norm over these axes, or over all: the Euclidean one by default. Its gradient at 0 is 0.
template <int... Axes, detail::Array X, auto Order, bool Keep = false>
constexpr auto norm(X&& x, detail::NormOrder<Order> /*ord*/, std::bool_constant<Keep> /*keepdim*/ = {}) {
  constexpr auto reduction = detail::ir::with_option<detail::ir::norm, static_cast<double>(Order)>;
  return detail::apply<detail::ReductionOp<"norm", reduction, Keep, Axes...>>(std::forward<X>(x));
}
template <int... Axes, detail::Array X, bool Keep = false>
constexpr auto norm(X&& x, std::bool_constant<Keep> keep = {}) {
  return statigrad::norm<Axes...>(std::forward<X>(x), ord<2>, keep);
}

}  // namespace statigrad
