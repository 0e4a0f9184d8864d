#pragma once

#include <statigrad/ops/power.hpp>
#include <statigrad/ops/reduce.hpp>

namespace statigrad {
namespace detail {
template <auto Value>
struct NormOrder {};

}  // namespace detail

/// Which norm `norm` takes: `norm<1>(x, ord<1>)`. It may be any number, 0 and infinity too.
template <auto Value>
inline constexpr detail::NormOrder<Value> ord{};

namespace detail::ir {

/// Keeps the reduced axes.
constexpr Value norm(Value x, AxisSet axes, double order) {
  x = as_floating(x);
  if (order == infinity<double>) return max(abs(x), axes);
  if (order == -infinity<double>) return min(abs(x), axes);
  if (order == 0) return sum(cast(cast(x, DType::boolean), x.dtype()), axes);
  if (order == 1) return sum(abs(x), axes);
  const Value total = sum(pow(order == 2 ? x : abs(x), number(x, order)), axes);
  // The root is infinitely steep at 0, where the norm's gradient is taken to be 0.
  return pow(where(total <= 0, 0, total), number(x, 1 / order));
}

}  // namespace detail::ir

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
