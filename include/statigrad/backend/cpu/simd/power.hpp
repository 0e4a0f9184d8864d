#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/simd/double_word.hpp>
#include <statigrad/backend/cpu/simd/logarithm.hpp>
#include <statigrad/backend/cpu/simd/rounding.hpp>

#define STATIGRAD_KERNELS "simd/power.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Powers of vectors, as exp(y log x). The exponential magnifies an error some 700 times, so the logarithm needs ten
// more bits than a number has.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// For x that is positive and finite: k log 2 + 2 s + 2 s^3 / 3 in double words, and the rest of the series in one.
template <class V>
[[gnu::always_inline]] inline DoubleWord<V> precise_log(V x) {
  const LogArgument<V> parts(x);
  const DoubleWord<V> divisor = exact_sum(splat_like(x, 2), parts.f);
  const V inverse = divide(splat_like(x, 1), divisor.high);
  const V s = opaque(parts.f * inverse);
  const DoubleWord<V> taken = exact_product(s, divisor.high);
  const V s_low = in_order(fused(-s, divisor.low, in_order(in_order(parts.f - taken.high) - taken.low)) * inverse);

  const DoubleWord<V> square = exact_product(s, s);
  const DoubleWord<V> cube = exact_product(s, square.high);
  V series;
  if constexpr (is_float_vector<V>) {
    series = polynomial(square.high, 0.400001556, 0.285468429, 0.234246135);
  } else {
    series = long_polynomial(square.high,
                             {0.39999999999999974, 0.2857142857144667, 0.22222222217220086, 0.18181818903592875,
                              0.1538455488466578, 0.13336385334355863, 0.11673578004689741, 0.11998403229552074});
  }
  const V two_thirds = splat_like(x, 2. / 3);
  const V two_thirds_low = splat_like(x, is_float_vector<V> ? -0x1p-24 / 3 : 0x1p-53 / 3);
  const DoubleWord<V> factor = exact_sum(two_thirds, fused(series, square.high, two_thirds_low));
  const DoubleWord<V> cubic = exact_product(cube.high, factor.high);
  V low = fused(fused(s, square.low, cube.low), factor.high, fused(cube.high, factor.low, cubic.low));
  // The slope of 2 atanh(s) is 2 / (1 - s^2).
  low = fused(s_low, polynomial(square.high, 2, 2, 2), low);

  const DoubleWord<V> fraction = exact_sum(in_order(s + s), cubic.high);
  const DoubleWord<V> sum =
      exact_sum(in_order(parts.k * splat_like(x, is_float_vector<V> ? ln2_high : 0x1.62e42fefa4p-1)), fraction.high);
  low = in_order(in_order(low + fraction.low) + sum.low);
  return exact_sum(sum.high, fused(parts.k, splat_like(x, is_float_vector<V> ? ln2_low : -0x1.8432a1b0e2634p-43), low));
}

/// Little but the last sum is rounded, so a power that the type can hold is exact.
template <class V>
[[gnu::always_inline]] inline V precise_exp(V high, V low) {
  constexpr double end = is_float_vector<V> ? 100 : 750;
  const V x = at_least(at_most(high, end), -end);
  const ExpArgument<V> parts(x, 0);
  const DoubleWord<V> r =
      exact_sum(fused(parts.n, splat_like(x, -ln2_high), x),
                fused(parts.n, splat_like(x, -ln2_low), magnitude(high) < splat_like(x, end) ? low : V{}));
  const DoubleWord<V> linear = exact_sum(splat_like(x, 1), r.high);
  const V rest = fused(exp_excess(r.high), in_order(r.high * r.high), fused(r.low, linear.high, linear.low));
  // 2^n is applied in two halves, each of which is in range.
  const VectorBits<V> half = to_bits(opaque(polynomial(parts.n, rounder<V>, 0.5))) << fraction_bits<V>;
  const VectorBits<V> one = to_bits(splat_like(x, 1));
  const V scaled = in_order(in_order(linear.high + rest) * __builtin_bit_cast(V, one + half));
  return in_order(scaled * __builtin_bit_cast(V, one + parts.exponent - half));
}

template <class V>
V pow(V base, V exponent) {
  const V size = magnitude(base);
  const V endless = splat_like(base, infinity<double>);
  const DoubleWord<V> logarithm = precise_log(size);
  // Beyond this all is 0, 1 or infinite, and no infinity meets the logarithm of 1.
  const V y = at_least(at_most(exponent, 1e30), -1e30);
  const DoubleWord<V> product = exact_product(y, with_ends_of_log(logarithm.high, size));
  V power = precise_exp(product.high, fused(y, logarithm.low, product.low));

  const V half = in_order(y * splat_like(y, 0.5));
  const auto is_whole = round(y) == y;
  power = (is_whole & (round(half) != half)) ? copysign(power, base) : power;
  power = (~is_whole & (base < 0) & (size < endless)) ? splat_like(base, not_a_number) : power;
  return ((y == 0) | (base == 1)) ? splat_like(base, 1) : power;
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
