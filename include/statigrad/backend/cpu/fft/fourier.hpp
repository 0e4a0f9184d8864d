// The kernel of ir::Fourier: real and complex transforms along one axis, a bundle of lines at a time.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/fft/bundle.hpp>
#include <statigrad/backend/cpu/fft/tables.hpp>
#include <statigrad/backend/cpu/op_kernels.hpp>
#include <statigrad/ops/fourier.hpp>

#include <bit>
#include <cmath>
#include <cstdint>

#define STATIGRAD_KERNELS "fft/fourier.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

template <ir::RealSide Side, class T>
class FourierKernel {
 public:
  explicit FourierKernel(const Launch& launch)
      : launch_(launch),
        shape_(launch.geometry<ir::FourierGeometry>()),
        used_(lesser(shape_.given, has_real_output ? shape_.length / 2 + 1 : shape_.length)),
        computed_(lesser(shape_.wanted, has_real_input ? shape_.length / 2 + 1 : shape_.length)),
        is_halved_(Side != ir::RealSide::neither && shape_.length % 2 == 0) {}

  void run() const {
    const Index lines = shape_.outer * shape_.inner;
    if (lines == 0 || shape_.wanted == 0) return;
    const auto tables = FourierCache::tables<T>(shape_.length, is_halved_);
    // Empty lanes cost nothing, until they push a long transform out of the cache.
    constexpr Index longest_in_cache = 4096;
    if (lines == 1 || (2 * lines <= lanes<T> && tables->fft.room() > longest_in_cache)) {
      run_bundles<T>(*tables, lines);
    } else {
      run_bundles<Vector<T>>(*tables, lines);
    }
  }

 private:
  static constexpr bool has_real_input = Side == ir::RealSide::input;
  static constexpr bool has_real_output = Side == ir::RealSide::output;
  static constexpr int input_count = has_real_input ? 1 : 2;
  static constexpr int output_count = has_real_output ? 1 : 2;

  template <class V>
  void run_bundles(const FourierTables<T>& tables, Index lines) const {
    constexpr Index width = Bundle<V, T>::width;
    const Index bundles = divide_up(lines, width);
    const Index room = tables.fft.room();
    const Index spare_size = width > 1 ? greater(used_, shape_.wanted) * width : 0;
    const Index work = 5 * lines * room * static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(room)));
    const auto threads = static_cast<int>(lesser(threads_for(work), bundles));
    const Scratch<Phasor<V>> rooms(threads * room);
    const Scratch<T> spares(2 * spare_size * threads);

    parallel_for(bundles, threads, [&](Index begin, Index end, int thread) {
      const auto spare = [&](int part) { return spares.data() + (2 * thread + part) * spare_size; };
      const auto result = [&](int part) { return launch_.operand<T>(input_count + part); };
      for (Index line = begin * width; line < end * width; line += width) {
        const Bundle<V, T> bundle({line, lesser(line + width, lines)}, shape_.inner);
        Lines<V, const T> in[input_count];
        Lines<V, T> out[output_count];
        for (int i = 0; i < input_count; ++i) in[i] = bundle.read(launch_.operand<T>(i), shape_.given, used_, spare(i));
        for (int i = 0; i < output_count; ++i) out[i] = bundle.target(result(i), shape_.wanted, spare(i));
        transform(tables, in, out, rooms.data() + thread * room);
        for (int i = 0; i < output_count; ++i) {
          for (Index position = computed_; position < shape_.wanted; ++position) out[i].set(position, V{});
          bundle.write(result(i), shape_.wanted, spare(i));
        }
      }
    });
  }

  // Each of the three reads all its input before it writes, as the two may share a spare array. They copy what their
  // loops need, since the compiler takes each store for a change to any member.

  template <class V>
  void transform(const FourierTables<T>& tables, const Lines<V, const T> (&in)[2], const Lines<V, T> (&out)[2],
                 Phasor<V>* work) const {
    const auto input = [re = in[0], im = in[1], used = used_](Index j) {
      return j < used ? Phasor<V>{re[j], im[j]} : Phasor<V>{};
    };
    tables.fft.run(input, work);
    write_bins(out, [work, factor = scale()](Index k) { return work[k].scaled(factor); });
  }

  template <class V>
  void transform(const FourierTables<T>& tables, const Lines<V, const T> (&in)[1], const Lines<V, T> (&out)[2],
                 Phasor<V>* work) const {
    const auto sample = [signal = in[0], used = used_](Index j) { return j < used ? signal[j] : V{}; };
    const T alone = scale();
    const T mirrored = shape_.counts_mirrors != 0 ? 2 * alone : alone;
    if (!is_halved_) {
      tables.fft.run([=](Index j) { return Phasor<V>{sample(j), V{}}; }, work);
      write_bins(out, [=](Index k) { return k == 0 ? Phasor<V>{work[0].re * alone, V{}} : work[k].scaled(mirrored); });
      return;
    }
    tables.fft.run([=](Index j) { return Phasor<V>{sample(2 * j), sample(2 * j + 1)}; }, work);
    write_bins(out, [=, half = tables.fft.length(), twiddles = tables.twiddles.data()](Index k) {
      if (k == 0 || k == half) return Phasor<V>{(work[0].re + work[0].im * twiddles[k].re) * alone, V{}};
      const Phasor<V> mirror = work[half - k].conjugate();
      return (work[k] + mirror - ((work[k] - mirror) * twiddles[k]).times_i()).scaled(mirrored / 2);
    });
  }

  template <class V>
  void transform(const FourierTables<T>& tables, const Lines<V, const T> (&in)[2], const Lines<V, T> (&out)[1],
                 Phasor<V>* work) const {
    const T alone = scale();
    // An odd length takes the real part of the sum over the given bins. An even one sums their mirror images too.
    const T mirrored = (shape_.counts_mirrors != 0 ? 2 * alone : alone) / (is_halved_ ? 2 : 1);
    const auto bin = [=, re = in[0], im = in[1], used = used_, length = shape_.length](Index k) {
      if (k >= used) return Phasor<V>{};
      return k == 0 || 2 * k == length ? Phasor<V>{re[k] * alone, V{}} : Phasor<V>{re[k], im[k]}.scaled(mirrored);
    };
    const Lines<V, T> signal = out[0];
    const Index count = computed_;
    if (!is_halved_) {
      tables.fft.run([=](Index k) { return bin(k).swapped(); }, work);
      for (Index j = 0; j < count; ++j) signal.set(j, work[j].im);
      return;
    }
    const auto tangled = [=, half = tables.fft.length(), twiddles = tables.twiddles.data()](Index k) {
      const Phasor<V> own = bin(k);
      const Phasor<V> mirror = bin(half - k).conjugate();
      return (own + mirror + ((own - mirror) * twiddles[k].conjugate()).times_i()).swapped();
    };
    tables.fft.run(tangled, work);
    for (Index j = 0; j < count; ++j) signal.set(j, j % 2 == 0 ? work[j / 2].im : work[j / 2].re);
  }

  template <class V>
  [[gnu::always_inline]] void write_bins(const Lines<V, T> (&out)[2], const auto& bin) const {
    const auto [re, im] = out;
    for (Index k = 0, count = computed_; k < count; ++k) {
      const Phasor<V> value = bin(k);
      re.set(k, value.re);
      im.set(k, value.im);
    }
  }

  [[nodiscard]] T scale() const {
    const auto length = static_cast<double>(shape_.length);
    switch (static_cast<ir::FourierScale>(shape_.scale)) {
      case ir::FourierScale::by_root: return static_cast<T>(1 / std::sqrt(length));
      case ir::FourierScale::by_length: return static_cast<T>(1 / length);
      default: return 1;
    }
  }

  const Launch& launch_;
  ir::FourierGeometry<Index> shape_;
  Index used_;      // positions of the input that count
  Index computed_;  // positions of the output before its zeros
  bool is_halved_;
};

/// All shapes share one copy of the code.
template <ir::RealSide Side, class T>
[[gnu::noinline]] void fourier_transform(const Launch& launch) {
  FourierKernel<Side, T>(launch).run();
}

template <ir::RealSide Side>
struct KernelOf<ir::Fourier<Side>> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    fourier_transform<Side, T>(launch);
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
