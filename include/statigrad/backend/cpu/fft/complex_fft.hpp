// The complex transform of any length.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/fft/cooley_tukey.hpp>
#include <statigrad/backend/cpu/kernel.hpp>

#include <cstddef>
#include <vector>

#define STATIGRAD_KERNELS "fft/complex_fft.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// A length with a large prime factor takes Bluestein's algorithm. As 2jk = j^2 + k^2 - (k - j)^2, the transform is a
/// convolution with a chirp, which two transforms of a longer, smooth length compute.
template <class T>
class ComplexFft {
 public:
  explicit ComplexFft(Index length) : length_(length), smooth_(smooth_length(length)) {
    if (is_direct()) return;
    const Index size = smooth_.length();
    filter_.resize(static_cast<std::size_t>(size));
    Phasor<T>* const filter = filter_.data();
    for (Index j = 0, square = 0; j < length; square = (square + 2 * j + 1) % (2 * length), ++j) {
      chirp_.push_back(root_of_unity<T>(square, 2 * length));
      filter[smooth_.slot(j)] = filter[smooth_.slot((size - j) % size)] =
          chirp_.back().conjugate().scaled(1 / static_cast<T>(size));
    }
    smooth_.run(filter);
  }

  [[nodiscard]] Index length() const { return length_; }

  /// How many elements `run` works on.
  [[nodiscard]] Index room() const { return is_direct() ? length_ : 2 * smooth_.length(); }

  /// Transforms `input(j)`, for `j` below the length, and leaves the bins at the start of `work`.
  template <class V>
  [[gnu::always_inline]] void run(const auto& input, Phasor<V>* work) const {
    const bool is_permuted = is_direct();
    const Index length = length_;
    for (Index j = 0; j < length; ++j) work[is_permuted ? smooth_.slot(j) : j] = input(j);
    is_permuted ? smooth_.run(work) : convolve(work);
  }

 private:
  static Index smooth_length(Index length) {
    if (has_no_prime_factor_above(largest_radix, length)) return length;
    Index longer = 2 * length - 1;
    while (!has_no_prime_factor_above(5, longer)) ++longer;
    return longer;
  }

  [[nodiscard]] bool is_direct() const { return smooth_.length() == length_; }

  template <class V>
  [[gnu::noinline]] void convolve(Phasor<V>* data) const {
    const Index size = smooth_.length();
    const Phasor<T>* const chirp = chirp_.data();
    const Phasor<T>* const filter = filter_.data();
    Phasor<V>* const spectrum = data + size;
    clear(spectrum, size);
    for (Index j = 0; j < length_; ++j) spectrum[smooth_.slot(j)] = data[j] * chirp[j];
    smooth_.run(spectrum);
    for (Index k = 0; k < size; ++k) data[smooth_.slot(k)] = (spectrum[k] * filter[k]).swapped();
    smooth_.run(data);
    for (Index k = 0; k < length_; ++k) data[k] = data[k].swapped() * chirp[k];
  }

  Index length_;
  CooleyTukey<T> smooth_;
  std::vector<Phasor<T>> chirp_;
  std::vector<Phasor<T>> filter_;  // the spectrum of the conjugate chirp
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
