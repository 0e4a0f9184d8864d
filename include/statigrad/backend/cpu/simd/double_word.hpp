#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/simd/arithmetic.hpp>

#define STATIGRAD_KERNELS "simd/double_word.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Sums and products together with their rounding errors, which doubles the precision.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// The number `high + low`.
template <class V>
struct DoubleWord {
  V high;
  V low;
};

/// `larger` is 0, or at least as large in magnitude as `smaller`.
template <class V>
[[gnu::always_inline]] inline DoubleWord<V> exact_sum(V larger, V smaller) {
  const V sum = in_order(larger + smaller);
  return {sum, in_order(in_order(larger - sum) + smaller)};
}

/// Two parts of half the digits each, so that the product of any two such is exact.
template <class V>
[[gnu::always_inline]] inline DoubleWord<V> split_digits(V x) {
  constexpr unsigned dropped = fraction_bits<V> / 2 + 1;
  const V high = __builtin_bit_cast(V, (to_bits(x) + (1U << (dropped - 1))) >> dropped << dropped);
  return {high, in_order(x - high)};
}

/// Without a fused multiply-add, this is Dekker's method.
template <class V>
[[gnu::always_inline]] inline DoubleWord<V> exact_product(V a, V b) {
  const V product = opaque(a * b);
  if constexpr (has_multiply_add && sizeof(V) >= 16) {
    return {product, fused(a, b, -product)};
  } else {
    const DoubleWord<V> x = split_digits(a);
    const DoubleWord<V> y = split_digits(b);
    return {product, fused(x.low, y.low, fused(x.low, y.high, fused(x.high, y.low, fused(x.high, y.high, -product))))};
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
