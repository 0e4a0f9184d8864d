// Complex arithmetic on numbers, and on vectors whose lanes belong to different transforms.
#ifndef STATIGRAD_ISA

#include <statigrad/support/index.hpp>

#include <cmath>
#include <numbers>

#define STATIGRAD_KERNELS "fft/phasor.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

template <class V>
struct Phasor {
  V re, im;

  [[gnu::always_inline]] Phasor operator+(const Phasor& z) const { return {re + z.re, im + z.im}; }
  [[gnu::always_inline]] Phasor operator-(const Phasor& z) const { return {re - z.re, im - z.im}; }
  template <class T>
  [[gnu::always_inline]] Phasor operator*(const Phasor<T>& z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }

  [[nodiscard, gnu::always_inline]] Phasor scaled(auto factor) const { return {re * factor, im * factor}; }
  [[nodiscard, gnu::always_inline]] Phasor conjugate() const { return {re, -im}; }
  [[nodiscard, gnu::always_inline]] Phasor times_i() const { return {-im, re}; }
  /// A transform between two swaps has the other sign.
  [[nodiscard, gnu::always_inline]] Phasor swapped() const { return {im, re}; }
};

/// exp(-2 pi i k / n), for k from 0 to n. Whole quarter turns are exact, which leaves a small angle to round.
template <class T>
Phasor<T> root_of_unity(Index k, Index n) {
  const Index quarters = (8 * k + n) / (2 * n);
  const double angle = std::numbers::pi / 2 * static_cast<double>(4 * k - quarters * n) / static_cast<double>(n);
  Phasor<T> root{static_cast<T>(std::cos(angle)), static_cast<T>(std::sin(angle))};
  for (Index turn = 0; turn < quarters; ++turn) root = root.times_i();
  return root.conjugate();
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
