// What the kernels' tests share. Inputs are small whole numbers, whose sums are exact in any order, so results must
// equal the naive loops' with no tolerance, unless the method multiplies by fractions.
#pragma once

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/threads.hpp>
#include <statigrad/plan/geometry.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace kernel_checks {

using statigrad::Index;
using statigrad::detail::unknown;
namespace cpu = statigrad::detail::cpu;

using Window = statigrad::detail::ir::WindowGeometry<Index>;
using WindowAxis = statigrad::detail::ir::SlidingAxis<Index>;

constexpr WindowAxis sliding(Index in, Index out, Index kernel, Index stride = 1, Index padding = 0,
                             Index dilation = 1) {
  return {in, out, kernel, stride, padding, padding, dilation};
}

/// The depth of an image.
inline constexpr WindowAxis flat = sliding(1, 1, 1);

constexpr Index input_size(const Window& s) { return s.batch * s.depth.in * s.height.in * s.width.in * s.in_channels; }
constexpr Index output_pixels(const Window& s) { return s.batch * s.depth.out * s.height.out * s.width.out; }
constexpr Index output_size(const Window& s) { return output_pixels(s) * s.out_channels; }
constexpr Index tap_count(const Window& s) { return s.depth.kernel * s.height.kernel * s.width.kernel; }

inline constexpr Index nowhere = -1;

/// The pixel of the input that one of the output reads through a tap.
inline Index pixel_read(const Window& s, Index pixel, Index tap) {
  Index source = 0;
  Index stride = 1;
  for (const WindowAxis& axis : {s.width, s.height, s.depth}) {
    const Index at = pixel % axis.out * axis.stride + tap % axis.kernel * axis.dilation - axis.padding_before;
    if (at < 0 || at >= axis.in) return nowhere;
    source += at * stride;
    stride *= axis.in;
    pixel /= axis.out;
    tap /= axis.kernel;
  }
  return source + pixel * stride;
}

template <class Shape>
using Fields = std::array<Index, sizeof(Shape) / sizeof(Index)>;

template <class Shape>
constexpr Shape all_unknown() {
  Fields<Shape> fields{};
  fields.fill(unknown);
  return std::bit_cast<Shape>(fields);
}

template <class Shape>
std::string describe(const Shape& shape) {
  std::string text = "shape";
  for (const Index field : std::bit_cast<Fields<Shape>>(shape)) {
    text.append(" ").append(std::to_string(field));
  }
  return text;
}

/// Exactly as many elements as asked for, so that AddressSanitizer sees any access beyond. They start as NaN, so that
/// one left unwritten shows.
template <class T>
class Buffer {
 public:
  explicit Buffer(Index size, T value = std::numeric_limits<T>::quiet_NaN())
      : elements_(static_cast<std::size_t>(size), value) {}
  Buffer(std::initializer_list<T> elements) : elements_(elements) {}

  [[nodiscard]] Index size() const { return std::ssize(elements_); }
  [[nodiscard]] T* data() { return elements_.data(); }
  [[nodiscard]] const T* data() const { return elements_.data(); }
  T& operator[](Index i) { return data()[i]; }
  T operator[](Index i) const { return data()[i]; }

 private:
  std::vector<T> elements_;
};

template <class T>
Buffer<T> counting_from(T first, Index size) {
  Buffer<T> result(size);
  for (Index i = 0; i < size; ++i) {
    result[i] = first + static_cast<T>(i);
  }
  return result;
}

template <class T>
void require_equal(const Buffer<T>& actual, const Buffer<T>& expected, T tolerance = 0) {
  REQUIRE(actual.size() == expected.size());
  for (Index i = 0; i < actual.size(); ++i) {
    const bool agrees = actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= tolerance;
    if (!agrees && !(__builtin_isnan(actual[i]) && __builtin_isnan(expected[i]))) {
      FAIL("element " << i << " is " << actual[i] << ", not " << expected[i]);
    }
  }
}

class Random {
 public:
  explicit Random(std::uint32_t seed) : engine_(seed) {}

  Index between(Index low, Index high) { return low + static_cast<Index>(engine_()) % (high - low + 1); }

  Index among(std::initializer_list<Index> choices) { return choices.begin()[between(0, std::ssize(choices) - 1)]; }

  /// Whole multiples of `unit`.
  template <class T>
  Buffer<T> numbers(Index size, T unit = 1) {
    Buffer<T> result(size);
    for (Index i = 0; i < size; ++i) {
      result[i] = unit * static_cast<T>(between(-4, 4));
    }
    return result;
  }

 private:
  std::minstd_rand engine_;
};

/// Runs `kernel(output, finish)`, and checks the output and the epilogue's contract: it sees each element once, with
/// its final value, in ranges made of whole `unit`s.
template <class T, class Kernel>
void require_finished(const Buffer<T>& expected, Index unit, Kernel kernel, T tolerance = 0) {
  struct Record {
    Index unit;
    Buffer<T> output, seen, visits;
  };
  Record record{unit, Buffer<T>(expected.size()), Buffer<T>(expected.size()), Buffer<T>(expected.size(), 0)};
  const auto note = [](void* context, Index begin, Index end) {
    auto& notes = *static_cast<Record*>(context);
    if (begin % notes.unit == 0 && end % notes.unit == 0) {
      for (Index i = begin; i < end; ++i) {
        notes.seen[i] = notes.output[i];
        notes.visits[i] += 1;
      }
    }
  };
  kernel(record.output.data(), cpu::Finish{note, &record});
  require_equal(record.output, expected, tolerance);
  require_equal(record.seen, record.output);
  require_equal(record.visits, Buffer<T>(expected.size(), 1));
}

/// Sets the number of threads until the end of the scope, whatever the machine has.
class ThreadCount {
 public:
  explicit ThreadCount(Index count) { set(static_cast<int>(count)); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { set(previous_); }

 private:
  static void set([[maybe_unused]] int count) {
#if defined(_OPENMP)
    omp_set_num_threads(count);
#endif
  }

  int previous_ = cpu::available_threads();
};

}  // namespace kernel_checks
