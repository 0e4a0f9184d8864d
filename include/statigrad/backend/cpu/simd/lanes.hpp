#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/simd/exact.hpp>

#define STATIGRAD_KERNELS "simd/lanes.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// What an elementwise plugin computes with: one register of elements, which behaves like one number.
template <class T>
struct Lanes {
  using Vector = cpu::Vector<T>;
  Vector values{};

  Lanes() = default;
  Lanes(Vector vector) : values(vector) {}
  Lanes(double number) : values(splat(static_cast<T>(number))) {}

  friend Lanes operator-(Lanes x) { return -x.values; }
  friend Lanes operator+(Lanes a, Lanes b) { return in_order(a.values + b.values); }
  friend Lanes operator-(Lanes a, Lanes b) { return in_order(a.values - b.values); }
  friend Lanes operator*(Lanes a, Lanes b) { return in_order(a.values * b.values); }
  friend Lanes operator/(Lanes a, Lanes b) { return divide(a.values, b.values); }
  Lanes& operator+=(Lanes other) { return *this = *this + other; }
  Lanes& operator-=(Lanes other) { return *this = *this - other; }
  Lanes& operator*=(Lanes other) { return *this = *this * other; }
  Lanes& operator/=(Lanes other) { return *this = *this / other; }

  // As in the standard library, a NaN in `a` is passed on.
  friend Lanes min(Lanes a, Lanes b) { return b.values < a.values ? b.values : a.values; }
  friend Lanes max(Lanes a, Lanes b) { return a.values < b.values ? b.values : a.values; }
  friend Lanes abs(Lanes x) { return max(x, -x); }
  friend Lanes sign(Lanes x) { return x.values > 0 ? Lanes(1).values : x.values < 0 ? Lanes(-1).values : x.values; }
  friend Lanes sqrt(Lanes x) { return cpu::sqrt(x.values); }

  /// `factor * x`, except that a factor of 0 turns the term off: it gives 0 for an infinite `x` too.
  friend Lanes times_or_zero(Lanes factor, Lanes x) { return factor * Lanes(factor.values != 0 ? x.values : Vector{}); }

  friend Lanes finite_or_zero(Lanes x) { return in_order(x.values - in_order(x.values)) == 0 ? x.values : Vector{}; }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
