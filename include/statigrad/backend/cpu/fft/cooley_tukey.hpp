// The transform of a length whose prime factors are small: Cooley and Tukey's, in place, by decimation in time.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/fft/phasor.hpp>
#include <statigrad/backend/launch.hpp>

#include <cstddef>
#include <vector>

#define STATIGRAD_KERNELS "fft/cooley_tukey.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// A butterfly's cost for each element grows with its radix. About here it passes that of Bluestein's algorithm.
inline constexpr Index largest_radix = 61;

constexpr bool has_no_prime_factor_above(Index bound, Index n) {
  for (Index factor = 2; factor <= bound; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

template <class T>
class CooleyTukey {
 public:
  explicit CooleyTukey(Index length) : length_(length), slots_{0} {
    slots_.reserve(static_cast<std::size_t>(length));
    for (Index span = 1; span < length;) {
      const Index rest = length / span;
      Index radix = rest % 4 == 0 ? 4 : 2;
      while (rest % radix != 0) ++radix;
      add_stage(radix, span);
      span *= radix;
    }
  }

  [[nodiscard]] Index length() const { return length_; }

  /// Where element `j` of the input must lie: at its number with the digits reversed.
  [[nodiscard, gnu::always_inline]] Index slot(Index j) const { return slots_.data()[j]; }

  /// Leaves the bins in their natural order.
  template <class V>
  void run(Phasor<V>* data) const {
    if (!stages_.empty()) run_up_to(stages_.back(), data);
  }

 private:
  /// Makes transforms of the length `radix * span` from those of the length `span`.
  struct Stage {
    Index radix, span;
    std::vector<Phasor<T>> twiddles;  ///< `[span, radix - 1]`
    std::vector<Phasor<T>> roots;     ///< `[radix]`
  };

  void add_stage(Index radix, Index span) {
    Stage& stage = stages_.emplace_back(Stage{radix, span, {}, {}});
    for (Index q = 0; q < radix; ++q) stage.roots.push_back(root_of_unity<T>(q, radix));
    for (Index k = 0; k < span; ++k) {
      for (Index q = 1; q < radix; ++q) stage.twiddles.push_back(root_of_unity<T>(q * k, radix * span));
    }
    slots_.resize(static_cast<std::size_t>(radix * span));
    Index* const slots = slots_.data();
    for (Index j = radix * span - 1; j > 0; --j) slots[j] = j % radix * span + slots[j / radix];
  }

  /// Depth first, until a block fits the first-level cache.
  template <class V>
  void run_up_to(const Stage& last, Phasor<V>* data) const {
    constexpr Index cached = 16384 / sizeof(Phasor<V>);
    const Index size = last.radix * last.span;
    const Stage* stage = stages_.data();
    if (size > cached && stage != &last) {
      for (Index q = 0; q < last.radix; ++q) run_up_to(*(&last - 1), data + q * last.span);
      stage = &last;
    }
    for (; stage <= &last; ++stage) {
      switch (stage->radix) {
        case 2: pass<2>(*stage, data, size); break;
        case 3: pass<3>(*stage, data, size); break;
        case 4: pass<4>(*stage, data, size); break;
        case 5: pass<5>(*stage, data, size); break;
        default: pass<unknown>(*stage, data, size);
      }
    }
  }

  template <Index Radix, class V>
  [[gnu::noinline]] static void pass(const Stage& stage, Phasor<V>* data, Index size) {
    const Index radix = known_or<Radix>(stage.radix);
    const Index span = stage.span;
    const Phasor<T>* const twiddles = stage.twiddles.data();
    for (Phasor<V>* block = data; block != data + size; block += radix * span) {
      for (Index k = 0; k < span; ++k) {
        Phasor<V>* const y = block + k;
        Phasor<V> x[Radix == unknown ? largest_radix : Radix];
        x[0] = y[0];
        for (Index q = 1; q < radix; ++q) x[q] = k == 0 ? y[q * span] : y[q * span] * twiddles[k * (radix - 1) + q - 1];
        if constexpr (Radix == 2) {
          y[0] = x[0] + x[1];
          y[span] = x[0] - x[1];
        } else if constexpr (Radix == 4) {
          butterfly_of_four(x, y, span);
        } else {
          odd_butterfly(x, radix, stage.roots.data(), y, span);
        }
      }
    }
  }

  template <class V>
  [[gnu::always_inline]] static void butterfly_of_four(const Phasor<V>* x, Phasor<V>* y, Index span) {
    const Phasor<V> even_sum = x[0] + x[2];
    const Phasor<V> even_difference = x[0] - x[2];
    const Phasor<V> odd_sum = x[1] + x[3];
    const Phasor<V> odd_difference = (x[1] - x[3]).times_i();
    y[0] = even_sum + odd_sum;
    y[span] = even_difference - odd_difference;
    y[2 * span] = even_sum - odd_sum;
    y[3 * span] = even_difference + odd_difference;
  }

  /// Opposite inputs meet conjugate roots, so their sums need only the cosines, and their differences the sines.
  template <class V>
  [[gnu::always_inline]] static void odd_butterfly(Phasor<V>* x, Index radix, const Phasor<T>* roots, Phasor<V>* y,
                                                   Index span) {
    const Index half = radix / 2;
    Phasor<V> total = x[0];
    for (Index q = 1; q <= half; ++q) {
      const Phasor<V> sum = x[q] + x[radix - q];
      x[radix - q] = x[q] - x[radix - q];
      x[q] = sum;
      total = total + sum;
    }
    y[0] = total;
    for (Index p = 1; p <= half; ++p) {
      Phasor<V> cosines = x[0];
      Phasor<V> sines{};
      for (Index q = 1, power = p; q <= half; ++q, power += power + p < radix ? p : p - radix) {
        cosines = cosines + x[q].scaled(roots[power].re);
        sines = sines + x[radix - q].scaled(roots[power].im);
      }
      y[p * span] = cosines + sines.times_i();
      y[(radix - p) * span] = cosines - sines.times_i();
    }
  }

  Index length_;
  std::vector<Stage> stages_;
  std::vector<Index> slots_;
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
