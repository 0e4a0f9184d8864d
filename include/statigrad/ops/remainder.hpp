#pragma once

#include <cstdint>

#include <statigrad/ops/rounding.hpp>

namespace statigrad {
namespace detail::ir {

struct Fmod {
  static constexpr const char* name = "fmod";
  static auto apply(auto math, auto a, auto b) { return math.fmod(a, b); }

  /// The remainder tells how often the divisor fits, where a rounded a / b could be one too many.
  static constexpr Value partial(const Derivation& d, int input) {
    return input == 0 ? d.gradient : -(d.gradient * round((d.input[0] - d.output) / d.input[1]));
  }
};

struct IntegerFmod {
  static constexpr const char* name = "fmod";

  static auto refuses(auto /*a*/, auto b) { return b == 0; }
  static auto apply(auto math, auto a, auto b) { return math.fmod(a, math.select(b == -1, math.constant(b, 1), b)); }

  template <class T>
  static T on_host(T a, T b) {
    if (refuses(a, b)) fail("remainder: the integer ", Index{a}, " cannot be divided by 0");
    // The quotient of the lowest integer and -1 would overflow.
    return Index{b} == -1 ? T{0} : static_cast<T>(a % b);
  }
};

/// The quotient of integers, rounded down.
struct IntegerQuotient {
  static constexpr const char* name = "floor_divide";

  static auto refuses(auto /*a*/, auto b) { return b == 0; }
  static auto apply(auto math, auto a, auto b) {
    const auto divisor = math.select((b == 0) | (b == -1), math.constant(b, 1), b);
    const auto quotient = math.divide(math.select(b == -1, -a, a), divisor);
    return math.select((math.fmod(a, divisor) != 0) & ((a < 0) != (b < 0)), quotient - 1, quotient);
  }

  template <class T>
  static T on_host(T a, T b) {
    if (refuses(a, b)) fail("floor_divide: the integer ", Index{a}, " cannot be divided by 0");
    // The lowest integer over -1 wraps round.
    return Index{b} == -1 ? static_cast<T>(0 - static_cast<std::uint64_t>(a)) : static_cast<T>(floor_divide(a, b));
  }
};

constexpr Value fmod(Value a, Value b) {
  return is_floating(common_type(a, b)) ? binary<Fmod>(a, b, numeric_type) : binary<IntegerFmod>(a, b, numeric_type);
}

constexpr Value have_other_signs(Value a, Value b) {
  return logical_or(logical_and(a < 0, b > 0), logical_and(a > 0, b < 0));
}

constexpr Value remainder(Value a, Value b) {
  const Value rest = fmod(a, b);
  const Value divisor = cast(b, rest.dtype());
  return where(have_other_signs(rest, divisor), rest + divisor, rest);
}

template <class = void>
constexpr Value floor_quotient(Value a, Value b) {
  if (!is_floating(common_type(a, b))) return binary<IntegerQuotient>(a, b, numeric_type);
  // A rounded a / b could be one too many.
  const Value rest = fmod(a, b);
  const Value whole = round((a - rest) / b);
  return where(equal(b, number(b, 0)), floor(a / b), where(have_other_signs(rest, b), whole - 1, whole));
}

}  // namespace detail::ir

/// `fmod(a, b)` is what is left of `a / b`, exactly, with the sign of `a`.
template <class... X>
  requires detail::OwnOperands<2, X...>
constexpr auto fmod(const X&... operands) {
  return detail::apply<detail::Op<"fmod", detail::ir::fmod>>(operands...);
}
STATIGRAD_DETAIL_TAKE_MIXED(fmod)

// std::remainder is another function, so generic code that calls it must not find this one through its arguments.
namespace outside_adl {

/// `remainder(a, b)` is Python's `a % b`, which has the sign of `b`.
template <class... X>
  requires detail::OwnOperands<2, X...>
constexpr auto remainder(const X&... operands) {
  return detail::apply<detail::Op<"remainder", detail::ir::remainder>>(operands...);
}
STATIGRAD_DETAIL_TAKE_MIXED(remainder)

/// `floor_divide(a, b)` is Python's `a // b`. Integers stay integers.
template <class... X>
  requires detail::OwnOperands<2, X...>
constexpr auto floor_divide(const X&... operands) {
  return detail::apply<detail::Op<"floor_divide", detail::ir::floor_quotient<detail::Deferred<void, X...>>>>(
      operands...);
}
STATIGRAD_DETAIL_TAKE_MIXED(floor_divide)

}  // namespace outside_adl
}  // namespace statigrad
