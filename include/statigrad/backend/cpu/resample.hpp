// Average pooling and upsampling of channels-last images and volumes: each output pixel is a weighted sum over a box of
// the input, with weights that are a slice's times a row's times a column's. So a row of the output first blends whole
// rows of the input into one, and then takes its columns from that.
#ifndef STATIGRAD_ISA

#include <initializer_list>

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

/// `Channels` is their number if that is a constant.
template <class T, Index Channels>
class Resampler {
 public:
  explicit Resampler(const ResampleShape& shape)
      : shape_(shape),
        row_size_(shape.across.in * shape.channels),
        threads_(threads_for(8 * shape.batch * (image_size(&ResampleAxis::in) + image_size(&ResampleAxis::out)))),
        taps_(shape.across.out + shape.down.out + shape.deep.out),
        blends_(threads_ * round_up(row_size_, line_elements<T>)) {
    Taps<T>* next = taps_.data();
    for (const ResampleAxis* axis : {&shape.across, &shape.down, &shape.deep}) {
      for (Index output = 0; output < axis->out; ++output) *next++ = Taps<T>::of(shape.method, *axis, output);
    }
  }

  void resample(const T* x, T* y) const {
    parallel_for(shape_.batch * image_rows(), threads_, [&](Index begin, Index end, int thread) {
      T* const blend = blend_of(thread);
      for (Index row = begin; row < end; ++row) {
        clear(blend, row_size_);
        for_each_input_row(row, [&](Index input, T weight) { add_row(x + input, weight, blend); });
        for_each_vector(row, [blend, y](Index output, Index count, const auto& for_each_tap) {
          Vector<T> sum{};
          for_each_tap([&](Index input, T weight) { sum += weight * read(blend + input, count); });
          write(y + output, sum, count);
        });
      }
    });
  }

  /// The transposed map. Boxes overlap, so a thread takes whole images.
  void spread(const T* y, T* x) const {
    const Index size = image_size(&ResampleAxis::in);
    parallel_for(shape_.batch, threads_, [&](Index begin, Index end, int thread) {
      T* const blend = blend_of(thread);
      for (Index row = begin * image_rows(); row < end * image_rows(); ++row) {
        if (row % image_rows() == 0) clear(x + row / image_rows() * size, size);
        clear(blend, row_size_);
        for_each_vector(row, [blend, y](Index output, Index count, const auto& for_each_tap) {
          const Vector<T> value = read(y + output, count);
          for_each_tap(
              [&](Index input, T weight) { write(blend + input, read(blend + input, count) + weight * value, count); });
        });
        for_each_input_row(row, [&](Index input, T weight) { add_row(blend, weight, x + input); });
      }
    });
  }

 private:
  static constexpr bool has_tail = Channels == unknown || Channels % lanes<T> != 0;

  static Vector<T> read(const T* source, Index count) {
    return has_tail && count < lanes<T> ? load_first(source, count) : load(source);
  }
  static void write(T* target, Vector<T> value, Index count) {
    has_tail&& count < lanes<T> ? store_first(target, value, count) : store(target, value);
  }

  [[nodiscard]] Index image_size(Index ResampleAxis::* side) const {
    return shape_.deep.*side * shape_.down.*side * shape_.across.*side * shape_.channels;
  }
  [[nodiscard]] Index image_rows() const { return shape_.deep.out * shape_.down.out; }
  [[nodiscard]] T* blend_of(int thread) const {
    return blends_.data() + thread * round_up(row_size_, line_elements<T>);
  }

  void add_row(const T* source, T weight, T* target) const {
    for (Index i = 0, size = row_size_; i < size; i += lanes<T>) {
      write(target + i, read(target + i, size - i) + weight * read(source + i, size - i), size - i);
    }
  }

  /// Calls `visit(offset, weight)` for each row that an output row reads. Rows count through the batch.
  void for_each_input_row(Index row, const auto& visit) const {
    const Taps<T>* const row_taps = taps_.data() + shape_.across.out;
    const Taps<T> rows = row_taps[row % shape_.down.out];
    const Taps<T> slices = row_taps[shape_.down.out + row / shape_.down.out % shape_.deep.out];
    const Index front = row / image_rows() * shape_.deep.in;
    for (Index k = slices.begin; k < slices.end; ++k) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        visit(((front + k) * shape_.down.in + i) * row_size_, slices.weight(k) * rows.weight(i));
      }
    }
  }

  /// Calls `visit(offset, channel count, for_each_tap)` for each vector of an output row. The taps lie in its blend.
  [[gnu::flatten]] void for_each_vector(Index row, const auto& visit) const {
    const Index channels = known_or<Channels>(shape_.channels);
    const Index width = shape_.across.out;
    const Taps<T>* const column_taps = taps_.data();
    for (Index column = 0; column < width; ++column) {
      const Taps<T> columns = column_taps[column];
      for (Index channel = 0; channel < channels; channel += lanes<T>) {
        visit((row * width + column) * channels + channel, channels - channel, [&](const auto& visit_tap) {
          for (Index j = columns.begin; j < columns.end; ++j) visit_tap(j * channels + channel, columns.weight(j));
        });
      }
    }
  }

  ResampleShape shape_;
  Index row_size_;  ///< Of the input.
  int threads_;
  Scratch<Taps<T>> taps_;
  Scratch<T> blends_;
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
