#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/simd/boxed.hpp>
#include <statigrad/backend/cpu/simd/gamma.hpp>
#include <statigrad/backend/cpu/simd/power.hpp>

#define STATIGRAD_KERNELS "simd/math.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// The `math` of pointwise formulas, on vectors.
struct VectorMath {
  [[gnu::always_inline]] static auto constant(auto like, double value) { return splat_like(like, value); }
  [[gnu::always_inline]] static auto select(auto mask, auto yes, auto no) { return cpu::select(mask, yes, no); }
  [[gnu::always_inline]] static auto polynomial(auto x, auto... factors) { return cpu::polynomial(x, factors...); }
  [[gnu::always_inline]] static auto divide(auto a, auto b) { return cpu::divide(a, b); }
  [[gnu::always_inline]] static auto abs(auto x) { return cpu::abs(x); }
  [[gnu::always_inline]] static auto copysign(auto size, auto sign) { return cpu::copysign(size, sign); }
  [[gnu::always_inline]] static auto floor(auto x) { return cpu::floor(x); }
  [[gnu::always_inline]] static auto round(auto x) { return cpu::round(x); }
  [[gnu::always_inline]] static auto fmod(auto a, auto b) { return cpu::fmod(a, b); }
  [[gnu::always_inline]] static auto sqrt(auto x) { return cpu::sqrt(x); }
  [[gnu::always_inline]] static auto exp(auto x) { return cpu::exp(x); }
  [[gnu::always_inline]] static auto expm1(auto x) { return cpu::expm1(x); }
  [[gnu::always_inline]] static auto log(auto x) { return cpu::log(x); }
  [[gnu::always_inline]] static auto log1p(auto x) { return cpu::log1p(x); }
  [[gnu::always_inline]] static auto log2(auto x) { return cpu::log2(x); }
  [[gnu::always_inline]] static auto log10(auto x) { return cpu::log10(x); }
  [[gnu::always_inline]] static auto sigmoid(auto x) { return cpu::sigmoid(x); }
  [[gnu::always_inline]] static auto tanh(auto x) { return cpu::tanh(x); }
  [[gnu::always_inline]] static auto erf(auto x) { return cpu::erf(x); }
  [[gnu::always_inline]] static auto sin(auto x) { return cpu::sin(x); }
  [[gnu::always_inline]] static auto cos(auto x) { return cpu::cos(x); }
  [[gnu::always_inline]] static auto tan(auto x) { return cpu::tan(x); }
  [[gnu::always_inline]] static auto atan2(auto y, auto x) { return cpu::atan2(y, x); }
  [[gnu::always_inline]] static auto pow(auto base, auto exponent) { return cpu::pow(base, exponent); }
  [[gnu::always_inline]] static auto lgamma(auto x) { return cpu::lgamma(x); }
  [[gnu::always_inline]] static auto polygamma(auto order, auto x) { return cpu::polygamma(order, x); }
};

/// The result of a pointwise op or a reduction.
#if STATIGRAD_ADDED_BITS == 0
template <class Op, class... V>
[[gnu::always_inline]] inline auto formula(V... inputs) {
  return Op::apply(VectorMath{}, inputs...);
}
#else
template <class Op, class... V>
[[gnu::flatten]] inline auto formula(V... inputs) {
  return Op::apply(boxed::Math<VectorMath>{}, boxed::Box<V>(inputs)...).vector;
}
#endif

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
