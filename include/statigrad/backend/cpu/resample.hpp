// Average pooling and upsampling of channels-last images: each output pixel is a weighted sum over a rectangle of the
// input, with weights that are a row's times a column's.
#pragma once

#include <initializer_list>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/backend/cpu/simd/exact.hpp>
#include <statigrad/backend/cpu/simd/vector.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/geometry.hpp>

namespace statigrad::detail::cpu {

using ir::Resampling;
using ResampleAxis = ir::SlidingAxis<Index>;

struct ResampleShape {
  Index batch, channels;
  ResampleAxis down, across;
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
  explicit Resampler(const ResampleShape& shape) : shape_(shape), taps_(shape.down.out + shape.across.out) {
    Taps<T>* next = taps_.data();
    for (const ResampleAxis* axis : {&shape.down, &shape.across}) {
      for (Index output = 0; output < axis->out; ++output) *next++ = Taps<T>::of(shape.method, *axis, output);
    }
  }

  void resample(const T* x, T* y) const {
    parallel_for(shape_.batch * shape_.down.out, threads(), [&](Index begin, Index end, int /*thread*/) {
      for_each_vector(begin, end, [&](Index output, Index count, const auto& for_each_tap) {
        Vector<T> sum{};
        for_each_tap([&](Index input, T weight) { sum += weight * read(x + input, count); });
        write(y + output, sum, count);
      });
    });
  }

  /// The transposed map. Rectangles overlap, so a thread takes whole images.
  void spread(const T* y, T* x) const {
    const Index image_size = shape_.down.in * shape_.across.in * shape_.channels;
    parallel_for(shape_.batch, threads(), [&](Index begin, Index end, int /*thread*/) {
      for (Index image = begin; image < end && image_size > 0; ++image) {
        clear(x + image * image_size, image_size);
        const Index first_row = image * shape_.down.out;
        for_each_vector(
            first_row, first_row + shape_.down.out, [&](Index output, Index count, const auto& for_each_tap) {
              const Vector<T> value = read(y + output, count);
              for_each_tap(
                  [&](Index input, T weight) { write(x + input, read(x + input, count) + weight * value, count); });
            });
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

  [[nodiscard]] int threads() const {
    const Index pixels = shape_.down.in * shape_.across.in + shape_.down.out * shape_.across.out;
    return threads_for(8 * shape_.batch * pixels * shape_.channels);
  }

  /// Calls `visit(offset, channel count, for_each_tap)` for each vector of these output rows, which count through the
  /// batch.
  [[gnu::flatten]] void for_each_vector(Index begin, Index end, const auto& visit) const {
    const Index channels = known_or<Channels>(shape_.channels);
    const ResampleAxis down = shape_.down;
    const ResampleAxis across = shape_.across;
    for (Index row = begin; row < end; ++row) {
      const Taps<T> rows = taps_.data()[row % down.out];
      const Index top = row / down.out * down.in;
      for (Index column = 0; column < across.out; ++column) {
        const Taps<T> columns = taps_.data()[down.out + column];
        for (Index channel = 0; channel < channels; channel += lanes<T>) {
          visit((row * across.out + column) * channels + channel, channels - channel, [&](const auto& visit_tap) {
            for (Index i = rows.begin; i < rows.end; ++i) {
              for (Index j = columns.begin; j < columns.end; ++j)
                visit_tap(((top + i) * across.in + j) * channels + channel, rows.weight(i) * columns.weight(j));
            }
          });
        }
      }
    }
  }

  ResampleShape shape_;
  Scratch<Taps<T>> taps_;
};

}  // namespace statigrad::detail::cpu
