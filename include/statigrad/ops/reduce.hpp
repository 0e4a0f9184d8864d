#pragma once

#include <limits>

#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/piecewise.hpp>

namespace statigrad {

/// As the last argument of a reduction, keeps the reduced axes with extent 1: `sum<1>(x, keepdim)`.
inline constexpr std::true_type keepdim{};

namespace detail::ir {

// Each of these keeps the reduced axes.

constexpr Value sum(Value x, AxisSet axes) {
  return reduce<Sum>(is_floating(x.dtype()) ? x : cast(x, DType::int64), axes);
}

/// How many elements a reduction over these axes takes in.
constexpr Value count_of(Value x, AxisSet axes) {
  return value_of(x.graph(), floating_type(x.dtype()), product(without(x.dims(), ~axes)));
}

constexpr Value mean(Value x, AxisSet axes) { return sum(as_floating(x), axes) / count_of(x, axes); }

/// The largest or the smallest. NaN wins, and equal winners share the gradient, as in PyTorch's amax.
template <bool IsMax>
struct Extreme {
  static constexpr const char* name = IsMax ? "max" : "min";
  static constexpr Form form = Form::reduction;
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T identity = Limits::has_infinity ? static_cast<T>(IsMax ? -infinity<double> : infinity<double>)
                                : IsMax              ? Limits::lowest()
                                                     : Limits::max();

  static auto apply(auto math, auto a, auto b) { return Choice<IsMax>::apply(math, a, b); }

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    const Value wins = cast(equal(d.input[0], d.output), d.output.dtype());
    return wins * (d.gradient / sum_to(wins, d.output.dims()));
  }
};

constexpr void require_elements(Value x, AxisSet axes) {
  x.graph().require_at_least(product(without(x.dims(), ~axes)), 1, "the reduced axes must not be empty");
}

template <bool IsMax>
constexpr Value extreme(Value x, AxisSet axes) {
  require_elements(x, axes);
  return cast(reduce<Extreme<IsMax>>(cast(x, numeric_type(x.dtype())), axes), x.dtype());
}

constexpr Value max(Value x, AxisSet axes) { return extreme<true>(x, axes); }
constexpr Value min(Value x, AxisSet axes) { return extreme<false>(x, axes); }

/// A reduction that has an option, in the form of one that has none.
template <auto Reduction, auto Option>
constexpr Value with_option(Value x, AxisSet axes) {
  return Reduction(x, axes, Option);
}

/// A reduction as users call it.
constexpr Value reduce_over(Value x, Value (*reduction)(Value, AxisSet), const Axes& axes, bool keeps_axes) {
  const AxisSet set = axis_set(x, axes);
  const Value reduced = reduction(x, set);
  return keeps_axes ? reduced : reshape(reduced, without(x.dims(), set));
}

}  // namespace detail::ir

namespace detail {

template <Text Name, auto Reduction, bool Keep, int... Axes>
using ReductionOp = Op<Name, ir::reduce_over, Reduction, Ints<Axes...>{}, Keep>;

}  // namespace detail

/// The sum over these axes, or over all if none is given. Integers and bools sum to int64.
template <int... Axes, detail::Array X, bool Keep = false>
constexpr auto sum(X&& x, std::bool_constant<Keep> /*keepdim*/ = {}) {
  return detail::apply<detail::ReductionOp<"sum", detail::ir::sum, Keep, Axes...>>(std::forward<X>(x));
}

/// The mean over these axes, or over all.
template <int... Axes, detail::Array X, bool Keep = false>
constexpr auto mean(X&& x, std::bool_constant<Keep> /*keepdim*/ = {}) {
  return detail::apply<detail::ReductionOp<"mean", detail::ir::mean, Keep, Axes...>>(std::forward<X>(x));
}

/// The largest element over these axes, or over all. Equal ones share the gradient. Of two operands it is `maximum`.
template <int... Axes, detail::Array X, bool Keep = false>
constexpr auto max(X&& x, std::bool_constant<Keep> /*keepdim*/ = {}) {
  return detail::apply<detail::ReductionOp<"max", detail::ir::max, Keep, Axes...>>(std::forward<X>(x));
}

/// The smallest element over these axes, or over all. Of two operands it is `minimum`.
template <int... Axes, detail::Array X, bool Keep = false>
constexpr auto min(X&& x, std::bool_constant<Keep> /*keepdim*/ = {}) {
  return detail::apply<detail::ReductionOp<"min", detail::ir::min, Keep, Axes...>>(std::forward<X>(x));
}

}  // namespace statigrad
