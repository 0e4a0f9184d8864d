#ifndef STATIGRAD_ISA

#include <cmath>
#include <limits>

#include <statigrad/backend/cpu/simd/vector_math.hpp>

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
  const V rounder = splat_like(x, all_whole_from<V>);
  return abs(x) < rounder ? copysign(opaque(abs(x) + rounder) - rounder, x) : x;
}

template <class V>
[[gnu::always_inline]] inline V floor(V x) {
  const V nearest = round(x);
  return nearest > x ? nearest - 1 : nearest;
}

/// The rounded quotient is right or one too large, and a multiply-add takes its multiple off without rounding. The C
/// library is left with huge quotients, and with divisors whose remainders could be denormal.
template <class V>
V fmod(V a, V b) {
  if constexpr (has_multiply_add) {
    using Register = Vector<LaneOf<V>>;
    const V divisor = abs(b);
    const V quotient = floor(divide(abs(a), divisor));
    const auto is_quick =
        (quotient < splat_like(a, all_whole_from<V>)) &
        (divisor >= splat_like(a, double{std::numeric_limits<LaneOf<V>>::min()} * all_whole_from<V>)) &
        (divisor <= std::numeric_limits<LaneOf<V>>::max());
    if (sum_lanes(is_quick) == -lane_count<V>) {
      const V rest = in_order(resized<V>(
          multiply_add(resized<Register>(-quotient), resized<Register>(divisor), resized<Register>(abs(a)))));
      return copysign(rest < 0 ? rest + divisor : rest, a);
    }
  }
  return each_lane([](auto x, auto y) { return std::fmod(x, y); }, a, b);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
