// Max pooling of channels-last images and volumes, and the two linear maps that its derivatives are made of.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/geometry.hpp>

#define STATIGRAD_KERNELS "pooling.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Windows may overhang the image on any side.
using PoolShape = ir::WindowGeometry<Index>;

template <ir::SlidingAxis<Index> Known>
[[gnu::always_inline]] inline ir::SlidingAxis<Index> with_constants(const ir::SlidingAxis<Index>& axis) {
  return {known_or<Known.in>(axis.in),
          known_or<Known.out>(axis.out),
          known_or<Known.kernel>(axis.kernel),
          known_or<Known.stride>(axis.stride),
          known_or<Known.padding_before>(axis.padding_before),
          axis.padding_after,
          known_or<Known.dilation>(axis.dilation)};
}

template <PoolShape Known>
[[gnu::always_inline]] inline PoolShape with_constants(const PoolShape& s) {
  const Index channels = known_or<Known.in_channels>(s.in_channels);
  return {known_or<Known.batch>(s.batch),
          channels,
          channels,
          1,
          with_constants<Known.depth>(s.depth),
          with_constants<Known.height>(s.height),
          with_constants<Known.width>(s.width)};
}

/// From the first tap of a window to its last, whether they are inside the image or not.
[[gnu::always_inline]] inline Interval span_of(const ir::SlidingAxis<Index>& axis, Index output) {
  const Index start = output * axis.stride - axis.padding_before;
  return {start, start + (axis.kernel - 1) * axis.dilation + 1};
}

/// A window along one axis. It starts at its first tap inside the image, and repeats its last for those outside. That
/// changes neither the maximum nor its place, and gives every window the same constant number of taps.
class PoolAxis {
 public:
  [[gnu::always_inline]] PoolAxis(const ir::SlidingAxis<Index>& axis, Index output)
      : taps_(axis.kernel),
        dilation_(axis.dilation),
        first_(span_of(axis, output).begin),
        last_(span_of(axis, output).end - 1) {
    if (first_ < 0) {
      first_ += round_up(-first_, dilation_);
    }
    if (last_ >= axis.in) {
      last_ -= round_up(last_ - axis.in + 1, dilation_);
    }
  }

  [[nodiscard, gnu::always_inline]] Index taps() const { return taps_; }
  [[nodiscard, gnu::always_inline]] bool empty() const { return first_ > last_; }
  [[nodiscard, gnu::always_inline]] Index position(Index tap) const { return lesser(first_ + tap * dilation_, last_); }

 private:
  Index taps_, dilation_, first_, last_;
};

/// One vector of channels of one window.
template <class T>
struct PoolWindow {
  using Taps = Vector<MaskLane<T>>;
  struct Maximum {
    Vector<T> value;
    Taps tap;
  };

  PoolAxis deep, down, across;
  Index slice_stride, row_stride, pixel_stride;
  Index origin;  ///< The offset of these channels in the image's first pixel.
  Index output;  ///< Their offset in the pooled tensor.
  Index count;   ///< How many they are.

  [[gnu::always_inline]] Vector<T> read(const T* source) const {
    return count == lanes<T> ? load(source) : load_first(source, count);
  }

  [[gnu::always_inline]] void write(T* target, Vector<T> value) const {
    count == lanes<T> ? store(target, value) : store_first(target, value, count);
  }

  /// Calls `visit(offset, tap)` for each tap, with its number in every lane. Dilation can leave a window with none.
  template <class Visit>
  [[gnu::always_inline]] void for_each_tap(Visit visit) const {
    if (deep.empty() || down.empty() || across.empty()) {
      return;
    }
    const Index rows = down.taps();
    const Index columns = across.taps();
    Taps tap{};
    for (Index k = 0; k < deep.taps(); ++k) {
      const Index slice = origin + deep.position(k) * slice_stride;
#pragma GCC unroll 2
      for (Index i = 0; i < rows; ++i) {
#pragma GCC unroll 3
        for (Index j = 0; j < columns; ++j, tap += 1) {
          visit(slice + down.position(i) * row_stride + across.position(j) * pixel_stride, tap);
        }
      }
    }
  }

  /// As in PyTorch, the first of equal maxima wins, and the last NaN beats all.
  [[gnu::always_inline]] Maximum maximum(const T* x) const {
    Maximum best{splat(-infinity<T>), Taps{}};
    for_each_tap([&](Index offset, Taps tap) __attribute__((always_inline)) {
      const Vector<T> value = read(x + offset);
      const auto wins = (value > best.value) | (value != value);  // NOLINT(misc-redundant-expression): finds NaN
      best.value = wins ? value : best.value;
      best.tap = wins ? tap : best.tap;
    });
    return best;
  }
};

/// Calls `visit(window)` for all of one output row. Rows are numbered through all slices of the batch.
template <class T, class Visit>
[[gnu::always_inline]] inline void for_each_window(const PoolShape& s, Index row, Visit visit) {
  const Index channels = s.in_channels;
  const Index row_stride = s.width.in * channels;
  const Index slice_stride = s.height.in * row_stride;
  const Index slice = row / s.height.out;
  const Index image = slice / s.depth.out * s.depth.in * slice_stride;
  const PoolAxis deep(s.depth, slice % s.depth.out);
  const PoolAxis down(s.height, row % s.height.out);
  const Index whole = channels / lanes<T> * lanes<T>;
  const Index columns = s.width.out;
#pragma GCC unroll 1
  for (Index column = 0; column < columns; ++column) {
    const PoolAxis across(s.width, column);
    const Index pixel = (row * columns + column) * channels;
#pragma GCC unroll 1
    for (Index channel = 0; channel < whole; channel += lanes<T>) {
      visit(PoolWindow<T>{deep, down, across, slice_stride, row_stride, channels, image + channel, pixel + channel,
                          lanes<T>});
    }
    if (whole < channels) {
      visit(PoolWindow<T>{deep, down, across, slice_stride, row_stride, channels, image + whole, pixel + whole,
                          channels % lanes<T>});
    }
  }
}

inline Index pooled_rows(const PoolShape& s) { return s.batch * s.depth.out * s.height.out; }

inline int pooling_threads(const PoolShape& s) {
  constexpr Index work_per_tap = 8;
  const Index taps = s.depth.kernel * s.height.kernel * s.width.kernel;
  return threads_for(work_per_tap * pooled_rows(s) * s.width.out * s.in_channels * taps);
}

/// `y` becomes the maximum of each window of `x`.
template <class T, PoolShape Known>
void max_pool(const PoolShape& shape, const T* x, T* y) {
  const auto pool_rows = [&shape, x, y](Index begin, Index end, int) __attribute__((noinline)) {
    const PoolShape s = with_constants<Known>(shape);
    for (Index row = begin; row < end; ++row) {
      for_each_window<T>(s, row, [x, y](const PoolWindow<T>& window) __attribute__((always_inline)) {
        window.write(y + window.output, window.maximum(x).value);
      });
    }
  };
  parallel_for(pooled_rows(shape), pooling_threads(shape), pool_rows);
}

/// `y` becomes the element of `v` at the place of each window's maximum in `x`.
template <class T, PoolShape Known>
void max_pool_select(const PoolShape& shape, const T* x, const T* v, T* y) {
  const auto select_rows = [&shape, x, v, y](Index begin, Index end, int) __attribute__((noinline)) {
    const PoolShape s = with_constants<Known>(shape);
    for (Index row = begin; row < end; ++row) {
      for_each_window<T>(s, row, [x, v, y](const PoolWindow<T>& window) __attribute__((always_inline)) {
        const auto winner = window.maximum(x).tap;
        Vector<T> selected{};
        window.for_each_tap([&](Index offset, auto tap) __attribute__((always_inline)) {
          selected = tap == winner ? window.read(v + offset) : selected;
        });
        window.write(y + window.output, selected);
      });
    }
  };
  parallel_for(pooled_rows(shape), pooling_threads(shape), select_rows);
}

/// `dx` becomes zero, plus each element of `dy` at the place of its window's maximum in `x`.
template <class T, PoolShape Known>
void max_pool_spread(const PoolShape& shape, const T* x, const T* dy, T* dx, Finish finish = {}) {
  // Windows overlap, so an image belongs to one thread. Its rows are cleared just before the first window that reaches
  // them and finished soon after the last, so that they pass through the cache once.
  const auto spread_images = [&shape, x, dy, dx, finish](Index begin, Index end, int) __attribute__((noinline)) {
    constexpr Index least_finished = 2048;
    const PoolShape s = with_constants<Known>(shape);
    const auto offset_of = [&s](Index image, Index z, Index y) __attribute__((always_inline)) {
      return ((image * s.depth.in + z) * s.height.in + greater(0, lesser(y, s.height.in))) * s.width.in * s.in_channels;
    };
    const Index image_rows = s.depth.out * s.height.out;
    Index cleared = offset_of(begin, 0, 0);
    Index finished = cleared;
    const auto clear_until = [&](Index offset) {
      if (cleared < offset) {
        clear(dx + cleared, offset - cleared);
        cleared = offset;
      }
    };
    for (Index row = begin * image_rows; row < end * image_rows; ++row) {
      const Index image = row / image_rows;
      const Interval slices = span_of(s.depth, row / s.height.out % s.depth.out);
      const Interval rows = span_of(s.height, row % s.height.out);
      clear_until(slices.end > s.depth.in ? offset_of(image + 1, 0, 0) : offset_of(image, slices.end - 1, rows.end));
      const Index complete =
          lesser(cleared, slices.begin < 0 ? offset_of(image, 0, 0) : offset_of(image, slices.begin, rows.begin));
      if (complete - finished >= least_finished) {
        finish(finished, complete);
        finished = complete;
      }
      for_each_window<T>(s, row, [x, dy, dx](const PoolWindow<T>& window) __attribute__((always_inline)) {
        const auto winner = window.maximum(x).tap;
        const Vector<T> gradient = window.read(dy + window.output);
        window.for_each_tap([&](Index offset, auto tap) __attribute__((always_inline)) {
          window.write(dx + offset, window.read(dx + offset) + (tap == winner ? gradient : Vector<T>{}));
        });
      });
    }
    clear_until(offset_of(end, 0, 0));
    finish(finished, cleared);
  };
  parallel_for(shape.batch, pooling_threads(shape), spread_images);
}

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
