// Depthwise 3x3 convolution at stride 1. A product would load an element for each multiplication. Sliding along a row
// with the filter in registers loads one for three, and reads the image where it lies.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>

#define STATIGRAD_KERNELS "conv/depthwise.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::depthwise {

inline constexpr int side = 3;

/// Packed channels-last images, with at least a vector of channels. The padding may be negative.
struct Shape {
  Index batch, channels, source_height, source_width, target_height, target_width, padding_height, padding_width;
};

/// Computes one row of the target from three of the source. `filters` is `[tap][channel]`.
template <class T>
[[gnu::noinline]] void slide(const Shape& shape, const T* const (&rows)[side], const T* upcoming, const T* filters,
                             T* target) {
  const Index channels = shape.channels;
  const Index width = shape.source_width;
  const Index padding = shape.padding_width;
  for (Index start = 0; start < channels; start += lanes<T>) {
    const Index first = lesser(start, channels - lanes<T>);  // The last vector may overlap the one before.
    const T* const own[side] = {rows[0] + first, rows[1] + first, rows[2] + first};
    Vector<T> filter[side * side];
#pragma GCC unroll 9
    for (int tap = 0; tap < side * side; ++tap) filter[tap] = load(filters + tap * channels + first);

    // The sums of the windows that this column begins, continues and ends.
    Vector<T> sums[side]{};
    for (Index column = 0, end = shape.target_width + side - 1; column < end; ++column) {
      sums[2] = sums[1];
      sums[1] = sums[0];
      sums[0] = Vector<T>{};
      if (const Index x = column - padding; x >= 0 && x < width) {
        __builtin_prefetch(upcoming + first * width + x * lanes<T>, 0, 2);
#pragma GCC unroll 3
        for (int i = 0; i < side; ++i) {
          const Vector<T> value = load(own[i] + x * channels);
#pragma GCC unroll 3
          for (int j = 0; j < side; ++j) sums[j] = multiply_add(value, filter[i * side + j], sums[j]);
        }
      }
      if (column >= side - 1) store(target + (column - side + 1) * channels + first, sums[2]);
    }
  }
}

/// `weights` is `[channel][tap]`. Flipping the taps gives the gradient for the input.
template <class T>
[[gnu::noinline]] void correlate(const Shape& shape, bool flips, const T* source, const T* weights, T* target,
                                 Finish finish) {
  constexpr Index taps = side * side;
  const Index source_row = shape.source_width * shape.channels;
  const Index target_row = shape.target_width * shape.channels;
  const Scratch<T> scratch(taps * shape.channels + source_row);
  T* const filters = scratch.data();
  T* const zeros = filters + taps * shape.channels;
  for (Index i = 0; i < taps * shape.channels; ++i) {
    filters[(flips ? taps - 1 - i % taps : i % taps) * shape.channels + i / taps] = weights[i];
  }
  clear(zeros, source_row);

  const Index all_rows = shape.batch * shape.target_height;
  parallel_for(all_rows, threads_for(2 * taps * all_rows * target_row), [&](Index begin, Index end, int) {
    for (Index row = begin; row < end; ++row) {
      const auto source_at = [&](Index below) {
        const Index y = row % shape.target_height - shape.padding_height + below;
        const bool is_inside = y >= 0 && y < shape.source_height;
        return is_inside ? source + (row / shape.target_height * shape.source_height + y) * source_row : zeros;
      };
      slide<T>(shape, {source_at(0), source_at(1), source_at(2)}, source_at(side), filters, target + row * target_row);
      finish(row * target_row, (row + 1) * target_row);
    }
  });
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::depthwise
#endif
