#pragma once

#include <limits>

#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/compare.hpp>

// Functions with a corner. The gradient at the corner is PyTorch's.
namespace statigrad {
namespace detail::ir {

struct Abs : Cheap {
  static constexpr const char* name = "abs";
  static auto apply(auto math, auto x) { return math.abs(x); }
  static constexpr Value partial(const Derivation& d, int /*input*/) {
    return where(d.input[0] > 0, d.gradient, where(d.input[0] < 0, -d.gradient, 0));
  }
};

/// The larger or the smaller of two. NaN wins.
template <bool IsMax>
struct Choice : Cheap {
  static constexpr const char* name = IsMax ? "maximum" : "minimum";

  static auto apply(auto math, auto a, auto b) {
    const auto is_unordered = a != a;  // NOLINT(misc-redundant-expression)
    return math.select((IsMax ? a > b : a < b) | is_unordered, a, b);
  }

  static constexpr Value partial(const Derivation& d, int input) {
    const Value own = d.input[input];
    const Value other = d.input[1 - input];
    const Value loses = IsMax ? less(own, other) : greater(own, other);
    return where(loses, 0, where(equal(own, other), d.gradient * 0.5, d.gradient));
  }
};

/// Unlike a maximum and a minimum, it passes the whole gradient to an element that lies on a bound.
struct Clamp : Cheap {
  static constexpr const char* name = "clamp";
  static auto apply(auto math, auto x, auto low, auto high) {
    return Choice<false>::apply(math, Choice<true>::apply(math, x, low), high);
  }

  static constexpr Value partial(const Derivation& d, int input) {
    const Value x = d.input[0];
    const Value low = d.input[1];
    const Value high = d.input[2];
    if (input == 0) return where(logical_and(less_equal(low, x), less_equal(x, high)), d.gradient, 0);
    if (input == 1) return where(logical_and(less(x, low), less(low, high)), d.gradient, 0);
    return where(logical_or(less(high, x), less(high, low)), d.gradient, 0);
  }
};

constexpr Value abs(Value x) {
  x = cast(x, numeric_type(x.dtype()));
  return pointwise<Abs>(x.dtype(), {x.node});
}

/// A lower or an upper bound as an element of this type. One that lies beyond all elements moves to the last of them.
template <bool IsLower>
constexpr Value as_bound(Value bound, DType dtype) {
  if (!may_wrap(bound, dtype)) return cast(bound, dtype);
  const IntegerRange range = range_of(dtype);
  const Value last = constant(bound.graph(), DType::int64, IsLower ? range.lowest : range.highest);
  return cast({pointwise<Choice<IsLower>>(DType::int64, {cast(bound, DType::int64).node, last.node}).node, true},
              dtype);
}

template <bool IsMax>
constexpr Value choose(Value a, Value b) {
  const DType dtype = numeric_type(common_type(a, b));
  return pointwise<Choice<IsMax>>(dtype, {as_bound<IsMax>(a, dtype).node, as_bound<IsMax>(b, dtype).node});
}

constexpr Value maximum(Value a, Value b) { return choose<true>(a, b); }
constexpr Value minimum(Value a, Value b) { return choose<false>(a, b); }

constexpr Value clamp(Value x, Value low, Value high) {
  const DType dtype = numeric_type(common_type(cast(x, common_type(x, low)), high));
  return pointwise<Clamp>(dtype,
                          {cast(x, dtype).node, as_bound<true>(low, dtype).node, as_bound<false>(high, dtype).node});
}

constexpr double largest_finite(DType dtype) {
  return dtype == DType::float32 ? double{std::numeric_limits<float>::max()} : std::numeric_limits<double>::max();
}

}  // namespace detail::ir

/// The absolute value. Its gradient at 0 is 0.
template <detail::Array X>
constexpr auto abs(X&& x) {
  return detail::apply<detail::Op<"abs", detail::ir::abs>>(std::forward<X>(x));
}

/// The larger of each pair. Equal ones get half the gradient each.
template <detail::Array A, detail::Array B>
constexpr auto maximum(A&& a, B&& b) {
  return detail::apply<detail::Op<"maximum", detail::ir::maximum>>(std::forward<A>(a), std::forward<B>(b));
}

/// The smaller of each pair.
template <detail::Array A, detail::Array B>
constexpr auto minimum(A&& a, B&& b) {
  return detail::apply<detail::Op<"minimum", detail::ir::minimum>>(std::forward<A>(a), std::forward<B>(b));
}

/// Limits each element to the range from `low` to `high`.
template <detail::Array X, detail::Array L, detail::Array H>
constexpr auto clamp(X&& x, L&& low, H&& high) {
  return detail::apply<detail::Op<"clamp", detail::ir::clamp>>(std::forward<X>(x), std::forward<L>(low),
                                                               std::forward<H>(high));
}

}  // namespace statigrad
