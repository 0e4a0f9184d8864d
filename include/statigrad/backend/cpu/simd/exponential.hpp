#ifndef STATIGRAD_ISA

#include <numbers>

#include <statigrad/backend/cpu/simd/tabulated.hpp>

#define STATIGRAD_KERNELS "simd/exponential.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// The exponential of vectors, and the functions that follow from it. The short ones that networks spend their time in
// are `inline`, because a call spills the registers of the loop around it.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// log 2 in two parts. The first is short, so that its product with any exponent is exact.
inline constexpr double ln2_high = 0.693145751953125;
inline constexpr double ln2_low = 1.4286068203094172e-6;

/// x as n log 2 + r, for the whole n that leaves r nearest to 0.
template <class V>
struct ExpArgument {
  V n;
  V r;
  VectorBits<V> exponent;  ///< n plus an offset, in the place of a number's exponent.

  [[gnu::always_inline]] ExpArgument(V x, int offset) {
    const V shift = splat_like(x, rounder<V> + offset);
    const V shifted = opaque(multiply_add(x, splat_like(x, std::numbers::log2e), shift));
    n = in_order(shifted - shift);
    r = fused(n, splat_like(x, -ln2_low), fused(n, splat_like(x, -ln2_high), x));
    exponent = to_bits(shifted) << fraction_bits<V>;
  }
};

/// (exp(r) - 1 - r) / r^2, within log(2) / 2 of 0.
template <class V>
[[gnu::always_inline]] inline V exp_excess(V r) {
  if constexpr (is_float_vector<V>) {
    return polynomial(r, 0.5, 0.166665405, 0.0416664779, 0.0083668381, 0.00139337103);
  } else {
    return long_polynomial(r, {0.5000000000000006, 0.16666666666666677, 0.041666666666573364, 0.008333333333321428,
                               0.001388888893250904, 0.00019841269886631242, 2.4801504252362964e-05,
                               2.7557243702649166e-06, 2.76264147580722e-07, 2.510921428216453e-08});
  }
}

/// (r coth(r / 2) - 2) / r^2 of r^2, in the same range. With c = r coth(r / 2), exp(r) is (c + r) / (c - r), which
/// takes half the terms. That suits a function that divides anyway.
template <class V>
[[gnu::always_inline]] inline V coth_excess(V square) {
  if constexpr (is_float_vector<V>) {
    return polynomial(square, 0.166666254, -0.00276671886);
  } else {
    return polynomial(square, 0.166666666666666, -0.0027777777776993935, 6.61375631629916e-05, -1.6533897225635038e-06,
                      4.1379671272898804e-08);
  }
}

template <class V>
inline V computed_exp(V x) {
  const ExpArgument<V> parts(x, 0);
  const V one = splat_like(x, 1);
  const V power = fused(fused(exp_excess(parts.r), parts.r, one), parts.r, one);
  const V y = __builtin_bit_cast(V, to_bits(power) + parts.exponent);
  // The logarithms of the least normal number and of the largest. The sum passes a NaN on.
  const V lowest = splat_like(x, is_float_vector<V> ? -87.33654022216797 : -708.3964185322641);
  const V highest = splat_like(x, is_float_vector<V> ? 88.72283172607422 : 709.782712893384);
  return in_order(x < lowest) ? V{} : in_order(x <= highest) ? y : x + splat_like(x, infinity<double>);
}

/// Half a register takes the same way as a whole one, so that all loops agree to the last bit.
template <class V>
[[gnu::always_inline]] inline V exp(V x) {
  if constexpr (has_register_tables) {
    return resized<V>(tabulated_exp(resized<Vector<LaneOf<V>>>(x)));
  } else {
    return computed_exp(x);
  }
}

/// It is twice its half, because 2^n overflows before the result does.
template <class V>
V expm1(V x) {
  const ExpArgument<V> parts(at_least(at_most(x, is_float_vector<V> ? 89 : 710), -40), exponent_bias<V> - 1);
  const V half_scale = __builtin_bit_cast(V, parts.exponent);
  const V less_one = fused(exp_excess(parts.r), in_order(parts.r * parts.r), parts.r);
  const V half = fused(half_scale, less_one, in_order(half_scale - splat_like(x, 0.5)));
  // Half of the least numbers is flushed to zero.
  return in_order(magnitude(x) < splat_like(x, 1e-20)) ? x : in_order(half + half);
}

/// 1 / (1 + exp(-x)). At the lower limit the scale is infinite.
template <class V>
inline V sigmoid(V x) {
  const ExpArgument<V> parts(-at_least(at_most(x, 40), is_float_vector<V> ? -88.7 : -709.7), exponent_bias<V>);
  const V square = in_order(parts.r * parts.r);
  const V c = fused(coth_excess(square), square, splat_like(x, 2));
  const V below = in_order(c - parts.r);
  return divide(below, fused(__builtin_bit_cast(V, parts.exponent), in_order(c + parts.r), below));
}

/// e / (e + 2) for e = expm1(2 |x|), with both sides times (c - r) / 2.
template <class V>
inline V computed_tanh(V x) {
  const V size = at_most(magnitude(x), 20);
  const ExpArgument<V> parts(size + size, exponent_bias<V>);
  // The error of log 2 in one part grows with n, but the slope falls faster.
  const V r = fused(parts.n, splat_like(x, -std::numbers::ln2), size + size);
  const V scale = __builtin_bit_cast(V, parts.exponent);
  const V square = in_order(r * r);
  const V below = in_order(fused(coth_excess(square), square, -r) + 2);
  const V above = fused(polynomial(scale, -0.5, 0.5), below, opaque(scale * r));
  return copysign(divide(above, in_order(above + below)), x);
}

template <class V>
[[gnu::always_inline]] inline V tanh(V x) {
  if constexpr (has_register_tables && is_float_vector<V>) {
    return resized<V>(tabulated_tanh(resized<Vector<LaneOf<V>>>(x)));
  } else {
    return computed_tanh(x);
  }
}

/// -expm1(log(erfc(x))), up to where that rounds to 1. The polynomials are log(erfc(x)) / x + 1.
template <class V>
V erf(V x) {
  const V size = at_most(magnitude(x), is_float_vector<V> ? 4 : 6);
  V excess;
  if constexpr (is_float_vector<V>) {
    excess = long_polynomial(size, {-0.128379166, -0.636619568, -0.102776177, 0.019146936, 0.000171774533,
                                    -0.00167846819, 0.000639133155, -0.000119416705, 9.45602824e-06});
  } else {
    excess = long_polynomial(
        size, {-0.12837916709551256,    -0.6366197723675908,    -0.10277260330128589,    0.01912844699200042,
               0.0002091948702491694,   -0.00169620780599154,   0.0005901331542172338,   -2.590714688259224e-05,
               -6.441349331106841e-05,  2.9561954275361087e-05, -3.149108549627164e-06,  -3.156890964506177e-06,
               2.0590520964027597e-06,  -5.864370491450967e-07, 2.078201250979237e-08,   6.15947429913234e-08,
               -3.3090278284685414e-08, 1.0349470075933092e-08, -2.2673928960892986e-09, 3.6057167308689874e-10,
               -4.113146621982127e-11,  3.2062077805044324e-12, -1.5333476015094243e-13, 3.3976176510111467e-15});
  }
  const V logarithm = fused(excess, size, -size);
  const ExpArgument<V> parts(logarithm, exponent_bias<V>);
  // As in tanh, one part of log 2 is enough.
  const V r = fused(parts.n, splat_like(x, -std::numbers::ln2), logarithm);
  const V scale = __builtin_bit_cast(V, parts.exponent);
  return copysign(fused(scale, fused(exp_excess(r), in_order(r * r), r), in_order(scale - 1)), x);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
