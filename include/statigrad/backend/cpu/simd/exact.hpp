#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/simd/opaque.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/support/floats.hpp>

#define STATIGRAD_KERNELS "simd/exact.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Arithmetic that -ffast-math cannot change. Without that flag it is the plain operators.
//
// For floats on x86, the flag replaces division and the square root by an estimate and a step of Newton's method. That
// gives NaN at 0 and at infinity, 0 for a divisor above 2^126, and a quotient 3 / 3 that is not 1.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// A result that is not reassociated with the arithmetic that uses it.
template <class V>
[[gnu::always_inline]] inline V in_order(V value) {
  if constexpr (is_math_relaxed) {
    return opaque(value);
  } else {
    return value;
  }
}

/// A loop that mixes types has vectors of half a register, and the other half is then zeros.
template <class Packet, class V>
[[gnu::always_inline]] inline Packet resized(V x) {
  Packet packet{};
  __builtin_memcpy(&packet, &x, sizeof x < sizeof packet ? sizeof x : sizeof packet);
  return packet;
}

/// The correctly rounded quotient of each lane.
template <class V>
[[gnu::always_inline]] inline V divide(V a, V b) {
#if defined(__SSE2__)
  if constexpr (is_math_relaxed) {
    constexpr bool is_float = sizeof(LaneOf<V>) == sizeof(float);
    auto x = resized<Vector<LaneOf<V>>>(a);
    const auto y = resized<Vector<LaneOf<V>>>(b);
#if STATIGRAD_HAS_AVX
    if constexpr (is_float) asm("vdivps {%2, %1, %0|%0, %1, %2}" : "=v"(x) : "v"(x), "v"(y));
    if constexpr (!is_float) asm("vdivpd {%2, %1, %0|%0, %1, %2}" : "=v"(x) : "v"(x), "v"(y));
#else
    if constexpr (is_float) asm("divps {%1, %0|%0, %1}" : "+x"(x) : "x"(y));
    if constexpr (!is_float) asm("divpd {%1, %0|%0, %1}" : "+x"(x) : "x"(y));
#endif
    return resized<V>(x);
  }
#endif
  return in_order(in_order(a) / in_order(b));
}

/// The correctly rounded square root of each lane.
template <class V>
[[gnu::always_inline]] inline V sqrt(V x) {
  auto whole = resized<Vector<LaneOf<V>>>(x);
#if defined(__SSE2__)
  if constexpr (is_math_relaxed && sizeof(LaneOf<V>) == sizeof(float)) {
#if STATIGRAD_HAS_AVX
    asm("vsqrtps %0, %0" : "+v"(whole));
#else
    asm("sqrtps %0, %0" : "+x"(whole));
#endif
    return resized<V>(whole);
  }
#endif
  return in_order(resized<V>(square_root(whole)));
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
