// Depthwise convolution at stride 1, and its weight gradient. A product would load an element for each multiplication.
// Here a tile is a run of neighbouring pixels, so a load serves a whole row of the filter, and images are read where
// they lie.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/conv/channel_slots.hpp>
#include <statigrad/backend/cpu/conv/correlation.hpp>
#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/backend/cpu/transpose.hpp>

#define STATIGRAD_KERNELS "conv/depthwise.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Images are channels-last, and their channels fill `Filled` lanes of a vector. Each slice of a volume counts as an
// image. Filters are `[tap][slot]`, as channel_slots.hpp says.
namespace statigrad::detail::cpu::STATIGRAD_ISA::depthwise {

inline constexpr int run_length = 8;

/// The most taps in a row of a filter that fit in the registers beside a run.
inline constexpr int widest_filter = 7;

/// Fewer than fill a vector take masks, which only AVX-512 makes cheap.
template <class T>
inline constexpr Index fewest_channels = vector_bytes == 64 ? 2 : lanes<T>;

template <Index Filled, class T>
[[gnu::always_inline]] inline Vector<T> load_channels(const T* source) {
  return Filled == lanes<T> ? load(source) : load_first(source, Filled);
}

/// A row of the target, and the rows of the source that it reads.
struct Row {
  Index channels, source_width, target_width;
  Index left;            ///< The column of the source at which the first window starts.
  Interval taps;         ///< The rows of the filter that meet the source.
  Index source, target;  ///< Where the first of those source rows starts, and where the target's does.

  Row(const Correlation& shape, Index number)
      : channels(shape.groups),
        source_width(shape.across.source),
        target_width(shape.across.target),
        left(shape.across.window().begin),
        target(number * target_width * channels) {
    const Index top = number % shape.down.target + shape.down.window().begin;
    taps = {greater(0, -top), lesser(shape.down.taps, shape.down.source - top)};
    source = (number / shape.down.target * shape.down.source + top + taps.begin) * source_width * channels;
  }

  /// A bit for each of `count` columns of the source that exists, from the window of the target's column `x` on.
  [[nodiscard]] unsigned columns_inside(Index x, int count) const {
    const auto below = [count](Index end) { return (1U << greater(0, lesser(count, end))) - 1; };
    return below(source_width - x - left) & ~below(-x - left);
  }

  /// Fetches a tile's worth of the next row, since the processor does not foresee it from the jumps between pixels.
  template <class T>
  [[gnu::always_inline]] void look_ahead(const T* sources, const T* targets, Index x, Index slot) const {
    const Index at = x * channels + slot * run_length;
#pragma GCC unroll 8
    for (Index i = 0; i < run_length * lanes<T>; i += line_elements<T>) {
      __builtin_prefetch(sources + (source + taps.size() * source_width * channels + at + i), 0, 2);
      __builtin_prefetch(targets + (target + target_width * channels + at + i), 0, 2);
    }
  }
};

/// Calls `visit(value, pixel, tap)` for each pixel of a run and each tap by which it reads the source at `first`.
template <int Taps, Index Filled, class T>
[[gnu::always_inline]] inline void for_each_term(const T* source, Index first, Index channels, unsigned inside,
                                                 const auto& visit) {
#pragma GCC unroll 16
  for (int column = 0; column < run_length + Taps - 1; ++column, first += channels) {
    asm("" : "+r"(first), "+r"(inside));  // Or GCC works out each offset and each bit beforehand, and spills them.
    if (__builtin_expect((inside & 1U << column) == 0, 0)) continue;
    const Vector<T> value = opaque(load_channels<Filled>(source + first));
#pragma GCC unroll 8
    for (int tap = 0; tap < Taps; ++tap) {
      if (column >= tap && column - tap < run_length) visit(value, column - tap, tap);
    }
  }
}

template <class T, int Taps, Index Filled>
[[gnu::noinline]] void correlate_row(const Row row, const T* source, const T* filters, T* target) {
  const Index channels = row.channels;
  const Index slots = slot_count<T>(channels);
  for (Index x = 0; x < row.target_width; x += run_length) {
    const unsigned inside = row.columns_inside(x, run_length + Taps - 1);
    const Index count = row.target_width - x;
    for (Index slot = 0; slot < slots; slot += lanes<T>) {
      row.look_ahead<T>(source, target, x, slot);
      const Index channel = channel_in_slot<T>(slot, channels);
      Vector<T> sums[run_length]{};
      Index first = row.source + (x + row.left) * channels + channel;
      for (Index y = row.taps.begin; y < row.taps.end; ++y, first += row.source_width * channels) {
        Vector<T> filter[Taps];
#pragma GCC unroll 8
        for (int tap = 0; tap < Taps; ++tap) filter[tap] = opaque(load(filters + (y * Taps + tap) * slots + slot));
        for_each_term<Taps, Filled>(source, first, channels, inside,
                                    [&](Vector<T> value, int pixel, int tap) __attribute__((always_inline)) {
                                      sums[pixel] = multiply_add(value, filter[tap], sums[pixel]);
                                    });
      }
      Index at = row.target + x * channels + channel;
#pragma GCC unroll 8
      for (int pixel = 0; pixel < run_length; ++pixel, at += channels) {
        if (__builtin_expect(pixel >= count, 0)) continue;
        Filled == lanes<T> ? store(target + at, sums[pixel]) : store_first(target + at, sums[pixel], Filled);
      }
    }
  }
}

/// Adds a row's part of the weight gradient to `filters`.
template <class T, int Taps, Index Filled>
[[gnu::noinline]] void add_up_row(const Row row, const T* source, const T* target_gradient, T* filters) {
  const Index channels = row.channels;
  const Index slots = slot_count<T>(channels);
  for (Index x = 0; x < row.target_width; x += run_length) {
    const unsigned inside = row.columns_inside(x, run_length + Taps - 1);
    const Index count = row.target_width - x;
    for (Index slot = 0; slot < slots; slot += lanes<T>) {
      row.look_ahead<T>(source, target_gradient, x, slot);
      const Index channel = channel_in_slot<T>(slot, channels);
      Vector<T> gradients[run_length]{};
      Index at = row.target + x * channels + channel;
#pragma GCC unroll 8
      for (int pixel = 0; pixel < run_length; ++pixel, at += channels) {
        if (__builtin_expect(pixel < count, 1)) gradients[pixel] = load_channels<Filled>(target_gradient + at);
      }
      Index first = row.source + (x + row.left) * channels + channel;
      for (Index y = row.taps.begin; y < row.taps.end; ++y, first += row.source_width * channels) {
        T* const filter = filters + y * Taps * slots + slot;
        Vector<T> sums[Taps];
#pragma GCC unroll 8
        for (int tap = 0; tap < Taps; ++tap) sums[tap] = load(filter + tap * slots);
        for_each_term<Taps, Filled>(source, first, channels, inside,
                                    [&](Vector<T> value, int pixel, int tap) __attribute__((always_inline)) {
                                      sums[tap] = multiply_add(value, gradients[pixel], sums[tap]);
                                    });
#pragma GCC unroll 8
        for (int tap = 0; tap < Taps; ++tap) store(filter + tap * slots, sums[tap]);
      }
    }
  }
}

/// `Taps` are those in a row of the filter.
template <class T, int Taps, Index Filled>
[[gnu::noinline]] void correlate(const Correlation& shape, const T* source, const T* weights, T* target,
                                 Finish finish) {
  const Index taps = shape.taps();
  const Index slots = slot_count<T>(shape.groups);
  const Scratch<T> filters(taps * slots);
  if (Filled < lanes<T>) clear(filters.data(), taps * slots);
  for (Index slot = 0; slot < slots; slot += lanes<T>) {
    // The adjoint's filter is rotated by half a turn.
    transpose_block(weights + channel_in_slot<T>(slot, shape.groups) * taps, taps, Filled, taps,
                    filters.data() + (shape.backwards() ? (taps - 1) * slots : 0) + slot,
                    shape.backwards() ? -slots : slots);
  }
  parallel_for(shape.cell_rows(), threads_for(shape.flops()), [&](Index begin, Index end, int) {
    for (Index number = begin; number < end; ++number) {
      const Row row(shape, number);
      correlate_row<T, Taps, Filled>(row, source, filters.data(), target);
      finish(row.target, row.target + row.target_width * row.channels);
    }
  });
}

template <class T>
void add_to(T* totals, const T* terms, Index size) {
  for (Index i = 0; i < size; i += lanes<T>) store(totals + i, load(totals + i) + load(terms + i));
}

/// The weight gradient of a forward correlation.
template <class T, int Taps, Index Filled>
[[gnu::noinline]] void weight_gradient(const Correlation& shape, const T* source, const T* target_gradient,
                                       T* gradient) {
  const Index taps = shape.taps();
  const Index slots = slot_count<T>(shape.groups);
  const Index size = round_up(taps * slots, line_elements<T>);
  const int shares = threads_for(shape.flops());
  // Each share adds up a few hundred pixels at a time, and then those sums, which rounds less than one long sum.
  const Index block_rows = divide_up(256, greater(1, shape.across.target));
  const Scratch<T> sums(2 * shares * size);
  parallel_for(shape.cell_rows(), shares, [&](Index begin, Index end, int share) {
    T* const total = sums.data() + 2 * share * size;
    T* const block = total + size;
    clear(total, size);
    for (; begin < end; begin += block_rows) {
      clear(block, size);
      for (Index number = begin; number < lesser(end, begin + block_rows); ++number) {
        add_up_row<T, Taps, Filled>(Row(shape, number), source, target_gradient, block);
      }
      add_to(total, block, size);
    }
  });
  T* const total = sums.data();
  for (int share = 1; share < shares; ++share) add_to(total, total + 2 * share * size, size);
  for (Index slot = 0; slot < slots; slot += lanes<T>) {
    transpose_block(total + slot, slots, taps, Filled, gradient + channel_in_slot<T>(slot, shape.groups) * taps, taps);
  }
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::depthwise
#endif
