#ifndef STATIGRAD_ISA

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>

#include <statigrad/backend/cpu/linalg/batch.hpp>
#include <statigrad/backend/cpu/matmul/matmul.hpp>

#define STATIGRAD_KERNELS "linalg/exponential.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// The matrix exponential by scaling and squaring. As in PyTorch, it takes a Taylor polynomial, which needs nothing but
// products. Eigen's Padé approximant allocates, and compiles a solver for each size that the derivatives double it to.
namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg {

template <class T, Index KnownSize>
class Exponential {
 public:
  static constexpr Index room_size(Index size) { return (stride + 1) * size * size; }

  [[gnu::noinline]] static void compute(const T* a, Index actual_size, T* result, T* room) {
    const Index size = known_or<KnownSize>(actual_size);
    const Index area = size * size;
    if (!is_finite(largest_magnitude(a, area))) {
      std::fill_n(result, area, static_cast<T>(not_a_number));
      return;
    }
    const int squarings = halvings_to_unit_norm(a, size);
    const auto power = [&](Index exponent) { return room + (exponent - 1) * area; };
    const double scale = std::ldexp(1.0, -squarings);
    for (Index i = 0; i < area; ++i) power(1)[i] = static_cast<T>(static_cast<double>(a[i]) * scale);
    for (Index k = 2; k <= stride; ++k) multiply(power(k - 1), power(1), size, power(k));

    // Paterson and Stockmeyer: Horner's rule in the highest power, whose coefficients are polynomials in the others.
    T* sum = result;
    T* spare = power(stride + 1);
    clear(sum, area);
    for (Index first = terms - stride; first >= 0; first -= stride) {
      if (first < terms - stride) {
        multiply(sum, power(stride), size, spare);
        std::swap(sum, spare);
      }
      for (Index k = stride - 1; k > 0; --k) {
        const T factor = coefficient(first + k);
        for (Index i = 0; i < area; ++i) sum[i] += factor * power(k)[i];
      }
      for (Index i = 0; i < size; ++i) sum[i * size + i] += coefficient(first);
    }
    for (int i = 0; i < squarings; ++i) {
      multiply(sum, sum, size, spare);
      std::swap(sum, spare);
    }
    if (sum != result) copy_elements(sum, area, result);
  }

 private:
  static constexpr Index stride = 4;
  /// At a norm of 1, the next term is below the rounding error.
  static constexpr Index terms = sizeof(T) == sizeof(float) ? 12 : 20;

  static T coefficient(Index exponent) {
    static constexpr auto table = [] {
      std::array<T, terms> reciprocals{};
      double factorial = 1;
      for (double next = 1; T & reciprocal : reciprocals) {
        reciprocal = static_cast<T>(1 / factorial);
        factorial *= next++;
      }
      return reciprocals;
    }();
    return table[static_cast<std::size_t>(exponent)];
  }

  static int halvings_to_unit_norm(const T* a, Index size) {
    double norm = 0;
    for (Index row = 0; row < size; ++row) {
      double sum = 0;
      for (Index column = 0; column < size; ++column) sum += static_cast<double>(std::abs(a[row * size + column]));
      norm = std::max(norm, sum);
    }
    return norm > 1 ? std::min(std::ilogb(norm), std::numeric_limits<double>::max_exponent) + 1 : 0;
  }

  static constexpr MatmulShape square(Index size) { return {1, 1, size, size, size, 0, 0, size, 1, 0, 0, size, 1}; }

  [[gnu::noinline]] static void multiply(const T* a, const T* b, Index size, T* c) {
    matmul<T, square(KnownSize)>(square(known_or<KnownSize>(size)), a, b, c);
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg
#endif
