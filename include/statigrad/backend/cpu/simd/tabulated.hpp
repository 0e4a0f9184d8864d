#ifndef STATIGRAD_ISA

#include <numbers>

#include <statigrad/backend/cpu/simd/arithmetic.hpp>

#define STATIGRAD_KERNELS "simd/tabulated.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// AVX-512 looks up a table of two registers in one instruction. Starting from the nearest entry shortens a function's
// polynomial, and with it the chain of dependent instructions, which is what limits its speed.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

inline constexpr bool has_register_tables = vector_bytes == 64;

/// The entry that the lowest bits of each lane name, in a table that fills two registers.
template <class V>
[[gnu::always_inline]] inline V table_entry(const LaneOf<V>* table, V shifted) {
  const auto index = __builtin_bit_cast(Vector<long long, sizeof(V) / 8>, shifted);
  if constexpr (is_float_vector<V>) {
    return _mm512_permutex2var_ps(load(table), index, load(table + 16));
  } else {
    return _mm512_permutex2var_pd(load(table), index, load(table + 8));
  }
}

/// x times 2 to the whole part of n, which may overflow or vanish.
template <class V>
[[gnu::always_inline]] inline V scaled_by_power(V x, V n) {
  if constexpr (is_float_vector<V>) {
    return _mm512_maskz_scalef_ps(0xffff, x, n);
  } else {
    return _mm512_maskz_scalef_pd(0xff, x, n);
  }
}

/// 2^(j / 16), repeated to fill two registers.
template <class T>
struct RootsOfTwo {
  alignas(64) T entries[128 / sizeof(T)]{};

  constexpr RootsOfTwo() {
    constexpr double roots[] = {1.0,
                                1.0442737824274138,
                                1.0905077326652577,
                                1.1387886347566916,
                                1.189207115002721,
                                1.241857812073484,
                                1.2968395546510096,
                                1.3542555469368927,
                                1.4142135623730951,
                                1.4768261459394993,
                                1.5422108254079407,
                                1.6104903319492543,
                                1.681792830507429,
                                1.7562521603732995,
                                1.8340080864093424,
                                1.9152065613971474};
    for (unsigned j = 0; T & entry : entries) entry = static_cast<T>(roots[j++ % 16]);
  }
};

/// 2^n exp(r), where n is a multiple of 1 / 16. So r is small enough for Taylor's series.
template <class V>
inline V tabulated_exp(V x) {
  static constexpr RootsOfTwo<LaneOf<V>> roots;
  constexpr double end = is_float_vector<V> ? 110 : 750;
  constexpr double log2_high = static_cast<LaneOf<V>>(std::numbers::ln2);
  constexpr double log2_low = is_float_vector<V> ? std::numbers::ln2 - log2_high : 2.3190468138462996e-17;
  x = at_least(at_most(x, end), -end);
  const V shift = splat_like(x, rounder<V> / 16);
  const V shifted = opaque(multiply_add(x, splat_like(x, std::numbers::log2e), shift));
  const V n = in_order(shifted - shift);
  const V r = fused(n, splat_like(x, -log2_low), fused(n, splat_like(x, -log2_high), x));
  const V root = table_entry(roots.entries, shifted);
  V series;
  if constexpr (is_float_vector<V>) {
    series = polynomial(r, 1, 1. / 2, 1. / 6);
  } else {
    series = polynomial(r, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040);
  }
  return scaled_by_power(fused(series, in_order(root * r), root), n);
}

/// tanh(j step) for j from -15 to 15, modulo 32. This step leaves the first entries, whose errors count most, nearly
/// exact. The last one is 1 and the first is -0, which gives the right signs to the results for zeros.
template <class T>
struct TanhSteps {
  static constexpr double step = 2429. / 4096;
  alignas(64) T entries[32]{};

  constexpr TanhSteps() {
    constexpr T values[] = {0,
                            0.532062411F,
                            0.829345167F,
                            0.944593191F,
                            0.982745111F,
                            0.994698048F,
                            0.998377621F,
                            0.999504209F,
                            0.999848545F,
                            0.999953747F,
                            0.999985874F,
                            0.999995708F,
                            0.999998689F,
                            0.999999583F,
                            0.999999881F,
                            1};
    for (int j = 0; j < 16; ++j) {
      entries[j] = values[j];
      entries[(32 - j) % 32] = -values[j];
    }
  }
};

/// For floats. With t = tanh(a) and c = r coth(r), tanh(a + r) is (t c + r) / (t r + c).
template <class V>
inline V tabulated_tanh(V x) {
  static constexpr TanhSteps<LaneOf<V>> steps;
  x = at_least(at_most(x, 9), -9);
  const V shift = splat_like(x, rounder<V>);
  const V shifted = opaque(multiply_add(x, splat_like(x, 1 / steps.step), shift));
  const V r = fused(in_order(shifted - shift), splat_like(x, -steps.step), x);
  const V t = table_entry(steps.entries, shifted);
  const V c = polynomial(in_order(r * r), 1, 0.333326221, -0.021963397);
  return divide(fused(t, c, r), fused(t, r, c));
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
