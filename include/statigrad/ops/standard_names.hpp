#pragma once

#include <concepts>

#include <statigrad/ops/activation.hpp>
#include <statigrad/ops/gamma.hpp>
#include <statigrad/ops/hyperbolic.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/ops/remainder.hpp>

// Generic code says `using std::sin; sin(x)`, and finds this library's function through the argument. These are the
// standard library's names for what PyTorch calls otherwise.
namespace statigrad {
namespace detail::ir {

constexpr Value fabs(Value x) { return abs(as_floating(x)); }

/// Unlike `choose`, it lets NaN lose.
template <bool IsMax>
constexpr Value choose_number(Value a, Value b) {
  return where(not_equal(b, b), a, where(not_equal(a, a), b, choose<IsMax>(a, b)));
}

}  // namespace detail::ir

namespace detail {

/// `max(x, 1)` is left out, as it is PyTorch's way to name an axis.
template <class... X>
concept TwoToChooseFrom = OwnOperands<2, X...> && !std::integral<mp::mp_back<mp::mp_list<X...>>>;

/// So the standard library's `max` and `min` cannot work on it.
template <class X>
concept ComparesToArray = OwnOperands<1, X> && requires(const X& x) {
  { x < x } -> Operand;
};

}  // namespace detail

/// `abs`, of which integers give floats.
template <class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto fabs(const X&... x) {
  return detail::apply<detail::Op<"fabs", detail::ir::fabs>>(x...);
}

/// `maximum`, except that NaN loses.
template <class... X>
  requires detail::OwnOperands<2, X...>
constexpr auto fmax(const X&... operands) {
  return detail::apply<detail::Op<"fmax", detail::ir::choose_number<true>>>(operands...);
}
STATIGRAD_DETAIL_TAKE_MIXED(fmax)

/// `minimum`, except that NaN loses.
template <class... X>
  requires detail::OwnOperands<2, X...>
constexpr auto fmin(const X&... operands) {
  return detail::apply<detail::Op<"fmin", detail::ir::choose_number<false>>>(operands...);
}
STATIGRAD_DETAIL_TAKE_MIXED(fmin)

// Of two operands, `max` and `min` are `maximum` and `minimum`. With one type they must also beat std::max.

template <class... X>
  requires detail::TwoToChooseFrom<X...> && (!detail::ForeignArray<X> && ...)
constexpr auto max(const X&... operands) {
  return statigrad::maximum(operands...);
}
template <class X>
  requires detail::ComparesToArray<X>
constexpr auto max(const X& a, const X& b) {
  return statigrad::maximum(a, b);
}

template <class... X>
  requires detail::TwoToChooseFrom<X...> && (!detail::ForeignArray<X> && ...)
constexpr auto min(const X&... operands) {
  return statigrad::minimum(operands...);
}
template <class X>
  requires detail::ComparesToArray<X>
constexpr auto min(const X& a, const X& b) {
  return statigrad::minimum(a, b);
}

// An op that has reported a mistake gives a type of this namespace alone, and generic code must get no second error.
namespace detail {
using statigrad::abs, statigrad::fabs, statigrad::max, statigrad::min, statigrad::fmax, statigrad::fmin;
using statigrad::exp, statigrad::expm1, statigrad::log, statigrad::log1p, statigrad::log2, statigrad::log10;
using statigrad::floor, statigrad::ceil, statigrad::trunc, statigrad::round, statigrad::fmod;
using statigrad::sin, statigrad::cos, statigrad::tan, statigrad::asin, statigrad::acos, statigrad::atan,
    statigrad::atan2;
using statigrad::sinh, statigrad::cosh, statigrad::tanh, statigrad::asinh, statigrad::acosh, statigrad::atanh;
using statigrad::sqrt, statigrad::pow, statigrad::hypot, statigrad::erf, statigrad::lgamma;
}  // namespace detail

}  // namespace statigrad
