// Average pooling and upsampling of channels-last images and volumes: each output pixel is a weighted sum over a box of
// the input, with weights that are a slice's times a row's times a column's. The transposed map is of the same kind. So
// a row of either's result first blends whole rows of its source into one, and then takes its columns from that.
#ifndef STATIGRAD_ISA

#include <cstddef>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/simd/exact.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/geometry.hpp>

#define STATIGRAD_KERNELS "resample.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

using ir::Resampling;
using ResampleAxis = ir::SlidingAxis<Index>;

struct ResampleShape {
  Index batch, channels;
  ResampleAxis deep, down, across;
  Resampling method;
  Index source_pitch, result_pitch;  ///< The elements from one pixel to the next.
};

/// The input positions that one output position reads. All but the first have the same weight.
template <class T>
struct Taps {
  Index begin, end;
  T first_weight, other_weight;

  [[nodiscard]] T weight(Index position) const { return position == begin ? first_weight : other_weight; }

  static Taps equal(Index begin, Index end, Index divisor) {
    const T share = 1 / static_cast<T>(divisor);
    return {begin, end, share, share};
  }

  /// Interpolates at a real position, which is first moved into the input.
  static Taps around(T position, Index extent) {
    const Index below = position > 0 ? lesser(static_cast<Index>(position), extent - 1) : 0;
    const T fraction = position - static_cast<T>(below);
    if (fraction <= 0 || below == extent - 1) return equal(below, below + 1, 1);
    return {below, below + 2, 1 - fraction, fraction};
  }

  /// The formulas are PyTorch's, down to the precision in which it rounds the nearest position.
  static Taps of(Resampling method, const ResampleAxis& axis, Index output) {
    const T scale = divide(splat(static_cast<T>(axis.in)), splat(static_cast<T>(axis.out)))[0];
    switch (method) {
      case Resampling::adaptive: {
        const Interval part{output * axis.in / axis.out, divide_up((output + 1) * axis.in, axis.out)};
        return equal(part.begin, part.end, part.size());
      }
      case Resampling::nearest: {
        const Index source =
            lesser(static_cast<Index>(static_cast<float>(scale * static_cast<T>(output))), axis.in - 1);
        return equal(source, source + 1, 1);
      }
      case Resampling::linear: return around(scale * (static_cast<T>(output) + T{0.5}) - T{0.5}, axis.in);
      case Resampling::linear_between_corners:
        return around(static_cast<T>(axis.in - 1) / static_cast<T>(greater(axis.out - 1, 1)) * static_cast<T>(output),
                      axis.in);
      default: {
        const Index start = output * axis.stride - axis.padding_before;
        const Interval padded{start, lesser(start + axis.kernel, axis.in + axis.padding_after)};
        const Interval inside{greater(start, 0), lesser(padded.end, axis.in)};
        return equal(inside.begin, inside.end, (method == Resampling::window ? padded : inside).size());
      }
    }
  }
};

/// For each position of the result along one axis, the positions of the source that it reads.
template <class T>
class TapTable {
 public:
  struct Tap {
    Index offset;
    T weight;
  };
  struct Range {
    const Tap* first;
    const Tap* last;
  };

  /// The source's positions lie `stride` apart.
  TapTable(Resampling method, const ResampleAxis& axis, bool is_transposed, Index stride)
      : size(is_transposed ? axis.in : axis.out), starts_(size + 2) {
    const Scratch<Taps<T>> boxes(axis.out);
    Index* const starts = starts_.data();
    clear(starts, size + 2);
    for (Index output = 0; output < axis.out; ++output) {
      const Taps<T> box = boxes.data()[output] = Taps<T>::of(method, axis, output);
      for (Index input = box.begin; input < box.end; ++input) ++starts[2 + (is_transposed ? input : output)];
    }
    for (Index i = 2; i < size + 2; ++i) {
      longest = greater(longest, starts[i]);
      starts[i] += starts[i - 1];
    }
    taps_ = Scratch<Tap>(starts[size + 1]);
    for (Index output = 0; output < axis.out; ++output) {
      const Taps<T> box = boxes.data()[output];
      for (Index input = box.begin; input < box.end; ++input) {
        const Index at = starts[1 + (is_transposed ? input : output)]++;
        taps_.data()[at] = {(is_transposed ? output : input) * stride, box.weight(input)};
      }
    }
  }

  Range operator[](Index position) const {
    return {taps_.data() + starts_.data()[position], taps_.data() + starts_.data()[position + 1]};
  }

  Index size;
  Index longest = 0;

 private:
  Scratch<Index> starts_;
  Scratch<Tap> taps_;
};

/// `Channels` is their number if that is a constant.
template <class T, Index Channels>
class Resampler {
 public:
  Resampler(const ResampleShape& shape, bool is_transposed)
      : shape_(shape),
        side_(is_transposed ? &ResampleAxis::out : &ResampleAxis::in),
        columns_(shape.method, shape.across, is_transposed, shape.channels),
        rows_(shape.method, shape.down, is_transposed, shape.across.*side_ * shape.source_pitch),
        slices_(shape.method, shape.deep, is_transposed, shape.down.*side_ * shape.across.*side_ * shape.source_pitch) {
  }

  [[gnu::noinline]] void run(const T* source, T* result) const {
    const Index image_rows = slices_.size * rows_.size;
    const Index width = shape_.across.*side_;
    const Index source_pixels = shape_.deep.*side_ * shape_.down.*side_ * width;
    const int threads = threads_for(8 * shape_.batch * (source_pixels + image_rows * columns_.size) * shape_.channels);
    const Index blend_size = round_up(width * shape_.channels, line_elements<T>);
    const Index most_taps = round_up(slices_.longest * rows_.longest, 4);
    const Scratch<T> blends(threads * blend_size);
    const Scratch<Tap> row_taps(threads * most_taps);
    parallel_for(shape_.batch * image_rows, threads, [&](Index begin, Index end, int thread) {
      T* const blend = blends.data() + thread * blend_size;
      for (Index row = begin; row < end; ++row) {
        const Range taps = taps_of_row(row % image_rows, row_taps.data() + thread * most_taps);
        blend_rows(source + row / image_rows * source_pixels * shape_.source_pitch, taps, width, blend);
        take_columns(blend, result + row * columns_.size * shape_.result_pitch);
      }
    });
  }

 private:
  using Tap = typename TapTable<T>::Tap;
  using Range = typename TapTable<T>::Range;

  Range taps_of_row(Index row, Tap* room) const {
    const Range slices = slices_[row / rows_.size];
    const Range rows = rows_[row % rows_.size];
    Tap* next = room;
    for (const Tap* slice = slices.first; slice != slices.last; ++slice) {
      for (const Tap* tap = rows.first; tap != rows.last; ++tap)
        *next++ = {slice->offset + tap->offset, slice->weight * tap->weight};
    }
    return {room, next};
  }

  void blend_rows(const T* image, Range taps, Index width, T* blend) const {
    const Index channels = shape_.channels;
    const Index pitch = shape_.source_pitch;
    if (pitch == channels) return weigh<unknown>(image, taps, width * channels, blend);
    for (Index column = 0; column < width; ++column)
      weigh<Channels>(image + column * pitch, taps, channels, blend + column * channels);
  }

  void take_columns(const T* blend, T* row) const {
    const Index channels = shape_.channels;
    const Index pitch = shape_.result_pitch;
    Range taps{nullptr, columns_[0].first};
    for (Index column = 0, width = columns_.size; column < width; ++column) {
      taps = {taps.last, columns_[column].last};
      weigh<Channels>(blend, taps, channels, row + column * pitch);
    }
  }

  /// The weighted sum of the runs of `length` numbers at the taps. `Length` is that if it is a constant.
  template <Index Length>
  [[gnu::always_inline]] static void weigh(const T* source, Range taps, Index length, T* target) {
    constexpr Index block = 4 * lanes<T>;
    length = known_or<Length>(length);
    Index i = 0;
#pragma GCC unroll 1
    for (; i + block <= length; i += block) weigh_vectors<4>(source + i, taps, lanes<T>, target + i);
    if constexpr (Length == unknown) {
#pragma GCC unroll 1
      for (; i < length; i += lanes<T>) weigh_vectors<1>(source + i, taps, lesser(lanes<T>, length - i), target + i);
    } else if constexpr (Length % block != 0) {
      weigh_vectors<divide_up(Length % block, lanes<T>)>(source + i, taps, (Length - 1) % lanes<T> + 1, target + i);
    }
  }

  /// The last vector has `rest` numbers.
  template <Index Count>
  [[gnu::always_inline]] static void weigh_vectors(const T* source, Range taps, Index rest, T* target) {
    Vector<T> sums[std::size_t{Count}]{};
#pragma GCC unroll 1
    for (const Tap* tap = taps.first; tap != taps.last; ++tap) {
#pragma GCC unroll 4
      for (Index k = 0; k < Count; ++k) {
        const T* from = source + tap->offset + k * lanes<T>;
        sums[k] += tap->weight * (k + 1 < Count || rest == lanes<T> ? load(from) : load_first(from, rest));
      }
    }
#pragma GCC unroll 4
    for (Index k = 0; k < Count; ++k) {
      T* const to = target + k * lanes<T>;
      k + 1 < Count || rest == lanes<T> ? store(to, sums[k]) : store_first(to, sums[k], rest);
    }
  }

  ResampleShape shape_;
  Index ResampleAxis::* side_;  ///< The source's extent.
  TapTable<T> columns_, rows_, slices_;
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
