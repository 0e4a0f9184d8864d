#ifndef STATIGRAD_ISA

#include <cmath>

#include <statigrad/backend/cpu/simd/vector_math.hpp>
#include <statigrad/support/polygamma.hpp>

#define STATIGRAD_KERNELS "simd/gamma.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// The logarithm of the gamma function, and its derivatives. Each lane is computed alone, in double.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// std::lgamma writes to a global variable, for which threads would race.
template <class V>
V lgamma(V x) {
  int sign = 0;
  return each_lane([&](double v) { return ::lgamma_r(v, &sign); }, x);
}

template <class V>
V polygamma(V order, V x) {
  return each_lane([](double n, double v) { return detail::polygamma(static_cast<int>(n), v); }, order, x);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
