#ifndef STATIGRAD_ISA

#include <cmath>
#include <numbers>

#include <statigrad/backend/cpu/simd/arithmetic.hpp>

#define STATIGRAD_KERNELS "simd/trigonometric.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Trigonometric functions of vectors.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// x as n quarter turns and an angle r within pi / 4 of 0, with the sine and cosine of r.
template <class V>
struct QuarterTurns {
  static constexpr bool is_fused = has_multiply_add && sizeof(V) >= 16;

  /// Beyond this the parts of pi / 2 do not suffice, and the C library takes over.
  static constexpr double limit = is_float_vector<V> ? (is_fused ? 1e5 : 1e4) : (is_fused ? 1e9 : 1e6);

  VectorBits<V> n;  ///< Only its lowest bits count.
  V sine;
  V cosine;

  [[gnu::always_inline]] explicit QuarterTurns(V x) {
    const V shift = splat_like(x, rounder<V>);
    const V shifted = opaque(multiply_add(x, splat_like(x, 2 * std::numbers::inv_pi), shift));
    n = to_bits(shifted);
    const V r = less_turns(x, in_order(shift - shifted));
    const V square = in_order(r * r);
    V excess;
    if constexpr (is_float_vector<V>) {
      excess = polynomial(square, -0.166666538, 0.00833211001, -0.000195085624);
      cosine = polynomial(square, 1, -0.5, 0.0416666456, -0.00138873025, 2.44308812e-05);
    } else {
      excess = polynomial(square, -0.16666666666666627, 0.008333333333321136, -0.0001984126982877408,
                          2.755731332799228e-06, -2.5050700243724358e-08, 1.5893389759682302e-10);
      cosine = polynomial(square, 1, -0.5, 0.04166666666666659, -0.0013888888888872158, 2.4801587288254125e-05,
                          -2.7557313995896176e-07, 2.087567448842649e-09, -1.1357101814847948e-11);
    }
    sine = fused(excess, in_order(square * r), r);
  }

  /// The sine of `turns` quarter turns and r.
  [[nodiscard, gnu::always_inline]] V sine_after(VectorBits<V> turns) const {
    const VectorBits<V> sign = (turns >> 1U) << (8 * sizeof(LaneOf<V>) - 1);
    return __builtin_bit_cast(V, to_bits((turns & 1U) != 0 ? cosine : sine) ^ sign);
  }

  /// `y`, but `function(x)` beyond the limit.
  [[gnu::always_inline]] static V within_limit(V y, V x, auto function) {
    const auto is_huge = magnitude(x) > splat_like(x, limit);
    return any_lane(is_huge) ? with_rare_lanes(y, is_huge, function, x) : y;
  }

 private:
  /// Cody and Waite's method. Without a fused multiply-add, the leading parts are short, so their products are exact.
  [[gnu::always_inline]] static V less_turns(V x, V minus_n) {
    if constexpr (is_float_vector<V> && is_fused) {
      return plus_multiples(x, minus_n, 0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50);
    } else if constexpr (is_float_vector<V>) {
      return plus_multiples(x, minus_n, 0x1.92p+0, 0x1.fb4p-12, 0x1.444p-24, 0x1.68c234p-39);
    } else if constexpr (is_fused) {
      return plus_multiples(x, minus_n, 0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110);
    } else {
      return plus_multiples(x, minus_n, 0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104);
    }
  }
  [[gnu::always_inline]] static V plus_multiples(V x, V factor, auto... parts) {
    ((x = fused(factor, splat_like(x, parts), x)), ...);
    return x;
  }
};

template <class V>
V sin(V x) {
  const QuarterTurns<V> turns(x);
  return turns.within_limit(x == 0 ? x : turns.sine_after(turns.n), x, [](double v) { return std::sin(v); });
}

template <class V>
V cos(V x) {
  const QuarterTurns<V> turns(x);
  return turns.within_limit(turns.sine_after(turns.n + 1U), x, [](double v) { return std::cos(v); });
}

template <class V>
V tan(V x) {
  const QuarterTurns<V> turns(x);
  const V y = divide(turns.sine_after(turns.n), turns.sine_after(turns.n + 1U));
  return turns.within_limit(x == 0 ? x : y, x, [](double v) { return std::tan(v); });
}

/// Reflections and a turn by pi / 4 leave an angle within pi / 8 of 0, where the polynomials are Chebyshev fits.
template <class V>
V atan2(V y, V x) {
  constexpr double pi = std::numbers::pi;
  const V one = splat_like(x, 1);
  const auto is_steep = abs(y) > abs(x);
  const V shorter = abs(is_steep ? x : y);
  const V longer = abs(is_steep ? y : x);
  const V slope = shorter != longer ? divide(shorter, longer) : longer == 0 ? V{} : one;
  const auto is_turned = slope > splat_like(x, std::numbers::sqrt2 - 1);
  const V t = is_turned ? divide(slope - 1, slope + 1) : slope;
  V angle;
  if constexpr (is_float_vector<V>) {
    angle = t * polynomial(t * t, 1, -0.333333318, 0.199995402, -0.142639464, 0.107436316, -0.0645159726);
  } else {
    angle = t * polynomial(t * t, 1, -0.3333333333333333, 0.19999999999995514, -0.1428571428466518, 0.11111111015146715,
                           -0.0909090457366906, 0.076921830873420259, -0.066645099898180445, 0.058581362519061463,
                           -0.050853834888428314, 0.039229744536612231, -0.019174543572021332);
  }
  angle = is_turned ? in_order(angle + splat_like(x, pi / 4)) : angle;
  angle = is_steep ? in_order(splat_like(x, pi / 2) - angle) : angle;
  return copysign(copysign(one, x) < 0 ? splat_like(x, pi) - angle : angle, y);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
