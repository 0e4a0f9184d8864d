#ifndef STATIGRAD_ISA

#include <cmath>
#include <limits>

#include <statigrad/backend/cpu/simd/double_word.hpp>

#define STATIGRAD_KERNELS "simd/rounding.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Whole parts and remainders of vectors. All are exact.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// From here on, every number of the type is whole.
template <class V>
inline constexpr double all_whole_from = 1 / double{std::numeric_limits<LaneOf<V>>::epsilon()};

/// Kernels round each sum to the nearest number, and a half to the even one.
template <class V>
[[gnu::always_inline]] inline V round(V x) {
  const V shift = splat_like(x, all_whole_from<V>);
  return abs(x) < shift ? copysign(opaque(abs(x) + shift) - shift, x) : x;
}

template <class V>
[[gnu::always_inline]] inline V floor(V x) {
  const V nearest = round(x);
  return nearest > x ? nearest - 1 : nearest;
}

/// The rounded quotient is right or one too large, and its multiple is taken off without rounding. The C library is
/// left with huge quotients, with the top of the range, and with divisors whose remainders could be denormal.
template <class V>
V fmod(V a, V b) {
  using Limits = std::numeric_limits<LaneOf<V>>;
  const V size = magnitude(a);
  const V divisor = magnitude(b);
  const V quotient = floor(divide(size, divisor));
  const DoubleWord<V> multiple = exact_product(quotient, divisor);
  const V rest = in_order(in_order(size - multiple.high) - multiple.low);
  const V y = copysign(rest < 0 ? rest + divisor : rest, a);
  const auto is_rare = ~((quotient < splat_like(a, all_whole_from<V>)) &
                         (divisor >= splat_like(a, double{Limits::min()} * all_whole_from<V>)) &
                         (divisor < Limits::max() / 2) & (size < Limits::max() / 2));
  return any_lane(is_rare) ? with_rare_lanes(y, is_rare, [](auto u, auto v) { return std::fmod(u, v); }, a, b) : y;
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
