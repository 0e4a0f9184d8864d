#pragma once

#include <statigrad/backend/cpu/simd/vector_math.hpp>

namespace statigrad::detail::cpu {

/// The `math` of pointwise formulas, on vectors.
struct VectorMath {
  [[gnu::always_inline]] static auto constant(auto like, double value) { return splat_like(like, value); }
  [[gnu::always_inline]] static auto select(auto mask, auto yes, auto no) { return cpu::select(mask, yes, no); }
  [[gnu::always_inline]] static auto polynomial(auto x, auto... factors) { return cpu::polynomial(x, factors...); }
  [[gnu::always_inline]] static auto divide(auto a, auto b) { return cpu::divide(a, b); }
  [[gnu::always_inline]] static auto abs(auto x) { return cpu::abs(x); }
  [[gnu::always_inline]] static auto sqrt(auto x) { return cpu::sqrt(x); }
  [[gnu::always_inline]] static auto exp(auto x) { return cpu::exp(x); }
  [[gnu::always_inline]] static auto log(auto x) { return cpu::log(x); }
  [[gnu::always_inline]] static auto log1p(auto x) { return cpu::log1p(x); }
  [[gnu::always_inline]] static auto tanh(auto x) { return cpu::tanh(x); }
  [[gnu::always_inline]] static auto erf(auto x) { return cpu::erf(x); }
  [[gnu::always_inline]] static auto sin(auto x) { return cpu::sin(x); }
  [[gnu::always_inline]] static auto cos(auto x) { return cpu::cos(x); }
  [[gnu::always_inline]] static auto atan2(auto y, auto x) { return cpu::atan2(y, x); }
  [[gnu::always_inline]] static auto pow(auto base, auto exponent) { return cpu::pow(base, exponent); }
};

}  // namespace statigrad::detail::cpu
