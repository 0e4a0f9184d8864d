#ifndef STATIGRAD_ISA

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include <statigrad/backend/cpu/simd/exact.hpp>

#define STATIGRAD_KERNELS "simd/arithmetic.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// What the functions of vectors are built from. tests/kernels/fit_polynomials.py fits their polynomials, except
// those of `atan2` and the Taylor series.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

template <class V>
inline constexpr int lane_count = sizeof(V) / sizeof(LaneOf<V>);

template <class V>
inline constexpr bool is_float_vector = std::is_same_v<LaneOf<V>, float>;

template <class V>
using VectorBits = Vector<BitsOf<LaneOf<V>>, lane_count<V>>;

template <class V>
inline constexpr unsigned fraction_bits = std::numeric_limits<LaneOf<V>>::digits - 1;

template <class V>
inline constexpr int exponent_bias = std::numeric_limits<LaneOf<V>>::max_exponent - 1;

/// Adding this rounds a number of moderate size to a whole one, and leaves that in the lowest bits.
template <class V>
inline constexpr double rounder = is_float_vector<V> ? 0x1.8p23 : 0x1.8p52;

template <class V>
[[gnu::always_inline]] inline VectorBits<V> to_bits(V x) {
  return __builtin_bit_cast(VectorBits<V>, x);
}

template <class V>
[[gnu::always_inline]] inline V splat_like(V /*like*/, double value) {
  return splat<LaneOf<V>, lane_count<V>>(static_cast<LaneOf<V>>(value));
}

/// `mask` is the result of a comparison, of vectors of any element type.
template <class Mask, class V>
[[gnu::always_inline]] inline V select(Mask mask, V yes, V no) {
  if constexpr (std::is_same_v<Mask, decltype(yes < no)>) {
    return mask ? yes : no;
  } else {
    return __builtin_convertvector(mask, decltype(yes < no)) != 0 ? yes : no;
  }
}

template <class Mask>
[[gnu::always_inline]] inline bool any_lane(Mask mask) {
  if constexpr (sizeof(Mask) == sizeof(std::uint64_t)) {
    return __builtin_bit_cast(std::uint64_t, mask) != 0;
  } else {
    constexpr int half = lane_count<Mask> / 2;
    constexpr auto half_lanes = std::make_integer_sequence<int, half>{};
    return any_lane(half_from<0>(mask, half_lanes) | half_from<half>(mask, half_lanes));
  }
}

/// `y`, with `function(x...)` in the lanes of the mask. The others stay, so no result depends on its neighbours.
template <class V, class... X>
[[gnu::noinline, gnu::cold]] V with_rare_lanes(V y, auto mask, auto function, X... x) {
  for (int lane = 0; lane < lane_count<V>; ++lane) {
    if (mask[lane] != 0) y[lane] = static_cast<LaneOf<V>>(function(x[lane]...));
  }
  return y;
}

/// `a * b + c`, as one step of a formula whose order matters.
template <class V>
[[gnu::always_inline]] inline V fused(V a, V b, V c) {
  return in_order(multiply_add(a, b, c));
}

/// The polynomial with these coefficients, from the constant one up.
template <class V, class... Higher>
[[gnu::always_inline]] inline V polynomial(V x, double constant, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return splat_like(x, constant);
  } else {
    return fused(polynomial(x, higher...), x, splat_like(x, constant));
  }
}

/// The same, with the even and the odd terms in two chains, which the processor works on side by side.
template <class V, std::size_t Count>
[[gnu::always_inline]] inline V long_polynomial(V x, const double (&coefficients)[Count]) {
  const V square = in_order(x * x);
  V lower = splat_like(x, coefficients[Count - 2]);
  V higher = splat_like(x, coefficients[Count - 1]);
#pragma GCC unroll 32
  for (std::size_t power = Count - 3; power > 0; --power) {
    const V next = fused(higher, square, splat_like(x, coefficients[power]));
    higher = lower;
    lower = next;
  }
  return fused(fused(higher, x, lower), x, splat_like(x, coefficients[0]));
}

/// Subtracting from zero turns -0 into 0, and so a denormal number too.
template <class V>
[[gnu::always_inline]] inline V abs(V x) {
  return x <= 0 ? V{} - x : x;
}

/// The absolute value in one instruction, for further arithmetic.
template <class V>
[[gnu::always_inline]] inline V magnitude(V x) {
  return __builtin_bit_cast(V, to_bits(x) & (~VectorBits<V>{} >> 1U));
}

template <class V>
[[gnu::always_inline]] inline V copysign(V size, V sign) {
  return __builtin_bit_cast(V, to_bits(magnitude(size)) | (to_bits(sign) & ~(~VectorBits<V>{} >> 1U)));
}

// These two pass a NaN on. GCC makes them one instruction only if it does not know the limit.

template <class V>
[[gnu::always_inline]] inline V at_most(V x, double limit) {
  const V most = opaque(splat_like(x, limit));
  return in_order(most < x) ? most : x;
}

template <class V>
[[gnu::always_inline]] inline V at_least(V x, double limit) {
  const V least = opaque(splat_like(x, limit));
  return in_order(x < least) ? least : x;
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
