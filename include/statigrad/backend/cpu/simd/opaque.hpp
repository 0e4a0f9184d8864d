#ifndef STATIGRAD_ISA

#define STATIGRAD_KERNELS "simd/opaque.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// The same number or vector, of which the optimiser knows nothing. So it has been rounded: it is neither fused into a
/// multiply-add nor reassociated, whatever the flags. It costs no instruction.
template <class V>
[[gnu::always_inline]] inline V opaque(V value) {
  if constexpr (sizeof(V) == sizeof(double) && requires { value[0]; }) {
    // Clang has no register for a vector of this size.
    return __builtin_bit_cast(V, opaque(__builtin_bit_cast(double, value)));
  } else {
#if STATIGRAD_HAS_AVX512VL
    asm("" : "+v"(value));
#elif defined(__SSE2__)
    asm("" : "+x"(value));
#elif defined(__aarch64__)
    asm("" : "+w"(value));
#else
    asm("" : "+m"(value));
#endif
    return value;
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
