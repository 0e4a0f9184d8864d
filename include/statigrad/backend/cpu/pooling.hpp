// Max pooling of channels-last images, and the two linear maps that its derivatives are made of.
#pragma once

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/geometry.hpp>

namespace statigrad::detail::cpu {

/// Windows may overhang the image on any side.
struct PoolShape {
  Index batch, in_height, in_width, channels, out_height, out_width;
  Index kernel_height, kernel_width, stride_height, stride_width;
  Index padding_height, padding_width, dilation_height, dilation_width;

  static constexpr PoolShape of(const ir::WindowGeometry<Index>& window) {
    const ir::SlidingAxis<Index>& down = window.height;
    const ir::SlidingAxis<Index>& across = window.width;
    return {window.batch,  down.in,        across.in,           window.in_channels,
            down.out,      across.out,     down.kernel,         across.kernel,
            down.stride,   across.stride,  down.padding_before, across.padding_before,
            down.dilation, across.dilation};
  }
};

template <PoolShape Known>
[[gnu::always_inline]] inline PoolShape with_constants(const PoolShape& s) {
  return {known_or<Known.batch>(s.batch),
          known_or<Known.in_height>(s.in_height),
          known_or<Known.in_width>(s.in_width),
          known_or<Known.channels>(s.channels),
          known_or<Known.out_height>(s.out_height),
          known_or<Known.out_width>(s.out_width),
          known_or<Known.kernel_height>(s.kernel_height),
          known_or<Known.kernel_width>(s.kernel_width),
          known_or<Known.stride_height>(s.stride_height),
          known_or<Known.stride_width>(s.stride_width),
          known_or<Known.padding_height>(s.padding_height),
          known_or<Known.padding_width>(s.padding_width),
          known_or<Known.dilation_height>(s.dilation_height),
          known_or<Known.dilation_width>(s.dilation_width)};
}

/// A window along one axis. Taps outside the image stand in for the nearest tap inside, which changes neither the
/// maximum nor its place, and gives every window the same constant number of taps.
class PoolAxis {
 public:
  [[gnu::always_inline]] PoolAxis(Index start, Index kernel, Index dilation, Index extent)
      : taps_(kernel), dilation_(dilation), first_(start), last_(start + (kernel - 1) * dilation) {
    if (first_ < 0) {
      first_ += round_up(-first_, dilation);
    }
    if (last_ >= extent) {
      last_ -= round_up(last_ - extent + 1, dilation);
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

  PoolAxis down, across;
  Index row_stride, pixel_stride;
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
    if (down.empty() || across.empty()) {
      return;
    }
    const Index rows = down.taps();
    const Index columns = across.taps();
    Taps tap{};
#pragma GCC unroll 2
    for (Index i = 0; i < rows; ++i) {
#pragma GCC unroll 3
      for (Index j = 0; j < columns; ++j, tap += 1) {
        visit(origin + down.position(i) * row_stride + across.position(j) * pixel_stride, tap);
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

/// Calls `visit(window)` for all of one output row. Rows are numbered through the whole batch.
template <class T, class Visit>
[[gnu::always_inline]] inline void for_each_window(const PoolShape& s, Index row, Visit visit) {
  const Index row_stride = s.in_width * s.channels;
  const Index image = row / s.out_height * s.in_height * row_stride;
  const PoolAxis down(row % s.out_height * s.stride_height - s.padding_height, s.kernel_height, s.dilation_height,
                      s.in_height);
  const Index whole = s.channels / lanes<T> * lanes<T>;
  const Index columns = s.out_width;
#pragma GCC unroll 1
  for (Index column = 0; column < columns; ++column) {
    const PoolAxis across(column * s.stride_width - s.padding_width, s.kernel_width, s.dilation_width, s.in_width);
    const Index pixel = (row * s.out_width + column) * s.channels;
#pragma GCC unroll 1
    for (Index channel = 0; channel < whole; channel += lanes<T>) {
      visit(PoolWindow<T>{down, across, row_stride, s.channels, image + channel, pixel + channel, lanes<T>});
    }
    if (whole < s.channels) {
      visit(PoolWindow<T>{down, across, row_stride, s.channels, image + whole, pixel + whole, s.channels % lanes<T>});
    }
  }
}

inline int pooling_threads(const PoolShape& s) {
  constexpr Index work_per_tap = 8;
  return threads_for(work_per_tap * s.batch * s.out_height * s.out_width * s.channels * s.kernel_height *
                     s.kernel_width);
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
  parallel_for(shape.batch * shape.out_height, pooling_threads(shape), pool_rows);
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
  parallel_for(shape.batch * shape.out_height, pooling_threads(shape), select_rows);
}

/// `dx` becomes zero, plus each element of `dy` at the place of its window's maximum in `x`.
template <class T, PoolShape Known>
void max_pool_spread(const PoolShape& shape, const T* x, const T* dy, T* dx, Finish finish = {}) {
  // Windows overlap, so an image belongs to one thread. Its rows are cleared just before the first window that reaches
  // them and finished soon after the last, so that they pass through the cache once.
  const auto spread_images = [&shape, x, dy, dx, finish](Index begin, Index end, int) __attribute__((noinline)) {
    constexpr Index least_finished = 2048;
    const PoolShape s = with_constants<Known>(shape);
    const Index row_size = s.in_width * s.channels;
    Index cleared = begin * s.in_height * row_size;
    Index finished = cleared;
    const auto clear_until = [&](Index offset) {
      if (cleared < offset) {
        clear(dx + cleared, offset - cleared);
        cleared = offset;
      }
    };
    for (Index row = begin * s.out_height; row < end * s.out_height; ++row) {
      const Index image_row = row / s.out_height * s.in_height;
      const Index top = row % s.out_height * s.stride_height - s.padding_height;
      clear_until((image_row + lesser(top + (s.kernel_height - 1) * s.dilation_height + 1, s.in_height)) * row_size);
      const Index complete = lesser(cleared, (image_row + greater(top, 0)) * row_size);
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
    clear_until(end * s.in_height * row_size);
    finish(finished, cleared);
  };
  parallel_for(shape.batch, pooling_threads(shape), spread_images);
}

}  // namespace statigrad::detail::cpu
