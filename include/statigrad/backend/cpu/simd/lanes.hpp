#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/simd/boxed.hpp>
#include <statigrad/backend/cpu/simd/exact.hpp>

#define STATIGRAD_KERNELS "simd/lanes.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

// GCC gives a friend no extensions but those that it names itself.
#if STATIGRAD_ADDED_BITS > 0
#define STATIGRAD_FRIEND [[gnu::target(STATIGRAD_EXTENSIONS)]] friend
#else
#define STATIGRAD_FRIEND friend
#endif

/// What an elementwise plugin computes with: one register of elements, which behaves like one number.
template <class T>
struct Lanes : PassedByAddress {
  using Vector = cpu::Vector<T>;
  Vector values{};

  Lanes() = default;
  Lanes(Vector vector) : values(vector) {}
  Lanes(double number) : values(splat(static_cast<T>(number))) {}

  STATIGRAD_FRIEND Lanes operator-(Lanes x) { return -x.values; }
  STATIGRAD_FRIEND Lanes operator+(Lanes a, Lanes b) { return in_order(a.values + b.values); }
  STATIGRAD_FRIEND Lanes operator-(Lanes a, Lanes b) { return in_order(a.values - b.values); }
  STATIGRAD_FRIEND Lanes operator*(Lanes a, Lanes b) { return in_order(a.values * b.values); }
  STATIGRAD_FRIEND Lanes operator/(Lanes a, Lanes b) { return divide(a.values, b.values); }
  Lanes& operator+=(Lanes other) { return *this = *this + other; }
  Lanes& operator-=(Lanes other) { return *this = *this - other; }
  Lanes& operator*=(Lanes other) { return *this = *this * other; }
  Lanes& operator/=(Lanes other) { return *this = *this / other; }

  // As in the standard library, a NaN in `a` is passed on.
  STATIGRAD_FRIEND Lanes min(Lanes a, Lanes b) { return b.values < a.values ? b.values : a.values; }
  STATIGRAD_FRIEND Lanes max(Lanes a, Lanes b) { return a.values < b.values ? b.values : a.values; }
  STATIGRAD_FRIEND Lanes abs(Lanes x) { return max(x, -x); }
  STATIGRAD_FRIEND Lanes sign(Lanes x) {
    return x.values > 0 ? Lanes(1).values : x.values < 0 ? Lanes(-1).values : x.values;
  }
  STATIGRAD_FRIEND Lanes sqrt(Lanes x) { return cpu::sqrt(x.values); }

  /// `factor * x`, except that a factor of 0 turns the term off: it gives 0 for an infinite `x` too.
  STATIGRAD_FRIEND Lanes times_or_zero(Lanes factor, Lanes x) {
    return factor * Lanes(factor.values != 0 ? x.values : Vector{});
  }

  STATIGRAD_FRIEND Lanes finite_or_zero(Lanes x) {
    return in_order(x.values - in_order(x.values)) == 0 ? x.values : Vector{};
  }
};

#undef STATIGRAD_FRIEND

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
