#ifndef STATIGRAD_ISA

#include <limits>
#include <numbers>

#include <statigrad/backend/cpu/simd/exponential.hpp>

#define STATIGRAD_KERNELS "simd/logarithm.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Logarithms of vectors. With s = f / (2 + f), log(1 + f) is 2 atanh(s), whose series converges quickly.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// A positive number as 2^k (1 + f), where 1 + f lies between sqrt(1 / 2) and sqrt(2).
template <class V>
struct LogArgument {
  V k;
  V f;

  [[gnu::always_inline]] explicit LogArgument(V x) {
    const VectorBits<V> one = to_bits(splat_like(x, 1));
    const VectorBits<V> exponent =
        (to_bits(x) + (one - to_bits(splat_like(x, std::numbers::sqrt2 / 2)))) >> fraction_bits<V>;
    // Only AVX-512 has an instruction that converts integers of 64 bits.
    k = in_order(__builtin_bit_cast(V, exponent | to_bits(splat_like(x, rounder<V>))) -
                 splat_like(x, rounder<V> + exponent_bias<V>));
    f = in_order(__builtin_bit_cast(V, to_bits(x) + one - (exponent << fraction_bits<V>)) - 1);
  }

  /// log(1 + f) - f.
  [[nodiscard, gnu::always_inline]] V excess() const {
    const V s = divide(f, in_order(f + 2));
    const V square = in_order(s * s);
    V series;
    if constexpr (is_float_vector<V>) {
      series = polynomial(square, 0.666667759, 0.399775892, 0.298705727);
    } else {
      series =
          long_polynomial(square, {0.6666666666666736, 0.39999999999405483, 0.28571428744061894, 0.22222198426151224,
                                   0.18183571057432849, 0.15313895728652202, 0.1479736350587642});
    }
    return in_order(s * fused(series, square, -f));
  }

  /// The natural logarithm plus a small number.
  [[nodiscard, gnu::always_inline]] V log_plus(V small) const {
    const V low = in_order(fused(k, splat_like(k, ln2_low), small) + excess());
    return fused(k, splat_like(k, ln2_high), in_order(f + low));
  }
};

/// `y` where x is positive and finite, and elsewhere what every logarithm gives.
template <class V>
[[gnu::always_inline]] inline V with_ends_of_log(V y, V x) {
  const V endless = splat_like(x, infinity<double>);
  const V low = x < 0 ? splat_like(x, not_a_number) : -endless;
  return in_order(x < std::numeric_limits<LaneOf<V>>::min()) ? low : in_order(x < endless) ? y : x;
}

template <class V>
V log(V x) {
  return with_ends_of_log(LogArgument<V>(x).log_plus(V{}), x);
}

/// The quotient makes up for the rounding of 1 + x.
template <class V>
V log1p(V x) {
  const V rounded = in_order(1 + x);
  const V lost = divide(in_order(x - in_order(rounded - 1)), rounded);
  return rounded == 1 ? x : with_ends_of_log(LogArgument<V>(rounded).log_plus(lost), rounded);
}

template <class V>
V log2(V x) {
  const LogArgument<V> parts(x);
  // log2(e) is 1 and a rest, whose product is rounded less.
  const V rest =
      fused(parts.f, splat_like(x, 0.4426950408889634), in_order(parts.excess() * splat_like(x, std::numbers::log2e)));
  return with_ends_of_log(in_order(parts.k + in_order(parts.f + rest)), x);
}

/// log10(2) has two parts, so that the result is whole at the powers of ten.
template <class V>
V log10(V x) {
  const LogArgument<V> parts(x);
  const V factor = splat_like(x, std::numbers::log10e);
  const V low = fused(parts.k, splat_like(x, 4.605038981195214e-6), in_order(parts.excess() * factor));
  return with_ends_of_log(fused(parts.k, splat_like(x, 0x1.344p-2), fused(parts.f, factor, low)), x);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
