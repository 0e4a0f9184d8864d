#include <statigrad/backend/cpu/conv/convolution.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include "checks.hpp"

namespace convolution_checks {

using namespace kernel_checks;
using cpu::ConvShape;

constexpr ConvShape any_shape = all_unknown<ConvShape>();

Index weight_size(const ConvShape& s) { return s.out_channels * s.in_channels / s.groups * tap_count(s); }

/// Calls `visit(input, weight, output)` with the offsets of every multiplication of the convolution.
template <class Visit>
void for_each_term(const ConvShape& s, Visit visit) {
  const Index inputs = s.in_channels / s.groups;
  const Index taps = tap_count(s);
  for (Index pixel = 0; pixel < output_pixels(s); ++pixel) {
    for (Index tap = 0; tap < taps; ++tap) {
      const Index source = pixel_read(s, pixel, tap);
      for (Index out = 0; out < s.out_channels && source != nowhere; ++out) {
        const Index group = source * s.in_channels + out / (s.out_channels / s.groups) * inputs;
        for (Index in = 0; in < inputs; ++in) {
          visit(group + in, (out * inputs + in) * taps + tap, pixel * s.out_channels + out);
        }
      }
    }
  }
}

bool takes_winograd(const ConvShape& s, const cpu::Correlation& direction) {
  return cpu::admits_winograd(s) && cpu::winograd::Squares(direction).repay();
}

/// None for the direct method. For Winograd's, 1e-5 of the root mean square in float, and as many roundings in double.
template <class T>
T tolerance(const ConvShape& s, const cpu::Correlation& direction, const Buffer<T>& expected) {
  if (!takes_winograd(s, direction)) {
    return 0;
  }
  T squares = 0;
  T count = 0;
  for (Index i = 0; i < expected.size(); ++i) {
    if (std::isnormal(expected[i])) {  // Windows that hold only padding say nothing of the scale.
      squares += expected[i] * expected[i];
      count += 1;
    }
  }
  return 84 * std::numeric_limits<T>::epsilon() * std::sqrt(squares / count);
}

template <class T>
struct Results {
  Buffer<T> y, dx, dw;
};

template <class T>
Results<T> by_naive_loop(const ConvShape& s, const Buffer<T>& x, const Buffer<T>& w, const Buffer<T>& dy) {
  Results<T> sums{Buffer<T>(dy.size(), 0), Buffer<T>(x.size(), 0), Buffer<T>(w.size(), 0)};
  for_each_term(s, [&](Index input, Index weight, Index output) {
    sums.y[output] += x[input] * w[weight];
    sums.dx[input] += dy[output] * w[weight];
    sums.dw[weight] += dy[output] * x[input];
  });
  return sums;
}

/// Checks all three directions.
template <class T, ConvShape Known = any_shape>
void check(const ConvShape& s, const Buffer<T>& x, const Buffer<T>& w, const Buffer<T>& dy) {
  INFO(describe(s));
  const auto [y, dx, dw] = by_naive_loop(s, x, w, dy);
  require_finished(
      y, s.out_channels,
      [&](T* result, cpu::Finish finish) { cpu::convolve<T, Known>(s, x.data(), w.data(), result, finish); },
      tolerance(s, s.forwards(), y));
  require_finished(
      dx, s.in_channels,
      [&](T* result, cpu::Finish finish) {
        cpu::convolve_input_gradient<T, Known>(s, dy.data(), w.data(), result, finish);
      },
      tolerance(s, s.backwards(), dx));
  Buffer<T> actual_dw(w.size());
  cpu::convolve_weight_gradient<T, Known>(s, x.data(), dy.data(), actual_dw.data());
  require_equal(actual_dw, dw, tolerance(s, s.forwards(), dw));
}

template <class T, ConvShape Known = any_shape>
void check(Random& random, const ConvShape& s) {
  const auto x = random.numbers<T>(input_size(s));
  const auto w = random.numbers<T>(weight_size(s));
  check<T, Known>(s, x, w, random.numbers<T>(output_size(s)));
}

/// Draws the output first, as a transposed convolution does, which reaches every ordinary convolution too.
WindowAxis random_axis(Random& random, Index longest) {
  while (true) {
    const Index out = random.between(1, longest);
    const Index kernel = random.among({1, 1, 2, 3, 3, 4});
    const Index stride = random.among({1, 1, 1, 2, 2, 3});
    const Index padding = random.among({0, 0, 1, 2, 4});
    const Index dilation = random.among({1, 1, 2, 3});
    const Index output_padding = random.between(0, std::max(stride, dilation) - 1);
    const Index in = (out - 1) * stride - 2 * padding + (kernel - 1) * dilation + 1 + output_padding;
    if (in > 0) return sliding(in, out, kernel, stride, padding, dilation);
  }
}

/// One in three is a volume.
ConvShape random_shape(Random& random, Index groups, Index inputs, Index outputs) {
  const bool is_volume = random.between(0, 2) == 0;
  const Index longest = is_volume ? 4 : 7;
  return {{random.among({0, 1, 1, 2, 2, 3, 3}), groups * inputs, groups * outputs, groups,
           is_volume ? random_axis(random, longest) : flat, random_axis(random, longest),
           random_axis(random, longest)}};
}

/// With the padding that keeps the size.
constexpr WindowAxis centred(Index size, Index kernel, Index stride = 1) {
  return sliding(size, (size - 1) / stride + 1, kernel, stride, kernel / 2);
}

constexpr WindowAxis padded(Index size, Index kernel, Index padding) {
  return sliding(size, size + 2 * padding - kernel + 1, kernel, 1, padding);
}

constexpr ConvShape layer(Index batch, Index height, Index width, Index in, Index out, Index kernel, Index stride = 1,
                          Index groups = 1) {
  return {{batch, in, out, groups, flat, centred(height, kernel, stride), centred(width, kernel, stride)}};
}

constexpr ConvShape deepened(const WindowAxis& depth, const ConvShape& image) {
  ConvShape volume = image;
  volume.depth = depth;
  return volume;
}

Buffer<float> convolved(const ConvShape& s, const Buffer<float>& x, const Buffer<float>& w) {
  Buffer<float> y(output_size(s));
  cpu::convolve<float, any_shape>(s, x.data(), w.data(), y.data());
  return y;
}

TEMPLATE_TEST_CASE("convolution takes any window and any number of channels", "[convolution]", float, double) {
  Random random(1);
  const auto channels = [&] { return random.among({1, 3, 16, 17, 64, random.between(1, 70)}); };
  for (int trial = 0; trial < 400; ++trial) {
    const Index inputs = channels();
    check<TestType>(random, random_shape(random, 1, inputs, channels()));
  }
}

TEMPLATE_TEST_CASE("convolution takes groups of any size", "[convolution]", float, double) {
  Random random(2);
  const auto channels = [&] { return random.among({1, 1, 1, 2, 3, 16}); };
  for (int trial = 0; trial < 400; ++trial) {
    const Index groups = random.among({2, 3, 8, 17, 35, 64});
    const Index inputs = channels();
    check<TestType>(random, random_shape(random, groups, inputs, channels()));
  }
}

TEMPLATE_TEST_CASE("convolution spans several bands and threads", "[convolution]", float, double) {
  const ThreadCount threads(GENERATE(1, 2, 5));
  Random random(3);
  check<TestType>(random, layer(3, 37, 30, 5, 9, 3));
  check<TestType>(random, layer(3, 61, 58, 3, 17, 3, 2));
  check<TestType>(random, layer(2, 45, 40, 33, 1, 3));
  check<TestType>(random, layer(2, 45, 40, 1, 33, 3, 2));
  check<TestType>(random, layer(2, 45, 40, 19, 19, 3, 1, 19));
  check<TestType>(random, layer(2, 45, 40, 10, 20, 3, 2, 10));
  check<TestType>(random, layer(5, 31, 26, 12, 20, 1));
  check<TestType>(random, layer(5, 51, 46, 12, 20, 1, 2));
  check<TestType>(random, layer(1, 5, 4, 130, 135, 3));
  check<TestType>(random, layer(700, 2, 1, 6, 10, 3));
  check<TestType>(random, layer(2, 1, 2500, 4, 6, 3));
  check<TestType>(random, deepened(centred(3, 3), layer(2, 37, 30, 5, 9, 3)));
  check<TestType>(random, deepened(centred(7, 3, 2), layer(1, 41, 38, 3, 17, 3, 2)));
  check<TestType>(random, deepened(centred(5, 3), layer(1, 25, 20, 19, 19, 3, 1, 19)));
  check<TestType>(random, deepened(centred(4, 1), layer(2, 21, 16, 12, 20, 1)));
}

TEMPLATE_TEST_CASE("Winograd's method takes any size and padding", "[convolution]", float, double) {
  const ThreadCount threads(GENERATE(1, 2, 5));
  Random random(9);
  for (int checked = 0; checked < 12;) {
    ConvShape s = layer(random.among({1, 1, 2, 9}), random.between(1, 30), random.between(1, 30),
                        random.among({12, 16, 19, 24, 32, 48}), random.among({13, 16, 24, 40, 67, 80}), 3);
    s.height = padded(s.height.in, 3, random.among({0, 1, 1, 2, 7}));
    s.width = padded(s.width.in, 3, random.among({0, 1, 1, 2, 7}));
    if (std::min(s.height.out, s.width.out) > 0 && takes_winograd(s, s.forwards())) {
      check<TestType>(random, s);
      ++checked;
    }
  }
}

TEMPLATE_TEST_CASE("Winograd's method takes pillars of any length, and any taps along them", "[convolution]", float,
                   double) {
  const ThreadCount threads(GENERATE(1, 3));
  Random random(12);
  const auto axis = [&](Index longest, Index kernel) {
    const Index size = random.between(1, longest);
    return padded(size, kernel, random.among({0, 1, 1, 3}));
  };
  for (int checked = 0; checked < 8;) {
    const Index longest = random.among({3, 7, 60});
    const ConvShape s{{random.between(1, 2), random.among({16, 21, 32}), random.among({16, 17, 80}), 1,
                       axis(longest, random.among({1, 2, 3, 3, 4})), axis(9, 3), axis(9, 3)}};
    if (std::min({s.depth.out, s.height.out, s.width.out}) > 0 && output_pixels(s) < 1500 &&
        takes_winograd(s, s.forwards())) {
      check<TestType>(random, s);
      ++checked;
    }
  }
}

TEST_CASE("Winograd's method spans rows longer than a block, and leaves few squares alone", "[convolution]") {
  const ThreadCount threads(2);
  constexpr ConvShape wide = layer(1, 7, 230, 16, 32, 3);
  REQUIRE(takes_winograd(wide, wide.backwards()));
  Random random(10);
  check<float, wide>(random, wide);
  constexpr ConvShape small = layer(1, 7, 7, 256, 256, 3);
  CHECK_FALSE(takes_winograd(small, small.forwards()));
  STATIC_REQUIRE_FALSE(cpu::admits_winograd(layer(unknown, 32, 32, 16, 32, 3, 2)));
}

TEST_CASE("an infinity or a NaN reaches only the windows that hold it", "[convolution]") {
  const ThreadCount threads(GENERATE(1, 3));
  const float odd = GENERATE(std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN());
  const ConvShape s = GENERATE(layer(4, 18, 27, 16, 16, 3), deepened(centred(3, 3), layer(2, 18, 27, 16, 16, 3)));
  // In a volume it is a middle slice, since the padding's zeros would make NaNs that the naive loop skips.
  const Index image = GENERATE(0, 1) * (s.depth.in == 1 ? 2 : 3) + s.depth.in / 2;
  REQUIRE(takes_winograd(s, s.forwards()));
  Random random(11);
  auto x = random.numbers<float>(input_size(s));
  auto dy = random.numbers<float>(output_size(s));
  x[((image * 18 + 14) * 27 + 6) * 16 + 3] = odd;
  dy[((image * 18 + 2) * 27 + 21) * 16 + 12] = -odd;
  check(s, x, random.numbers<float>(weight_size(s)), dy);
}

TEST_CASE("Winograd's method takes fewer channels than fill a vector", "[convolution]") {
  const ThreadCount threads(1);
  Random random(13);
  for (const ConvShape& s : {layer(2, 18, 27, 12, 15, 3), layer(2, 18, 27, 13, 40, 3),
                             deepened(centred(3, 3), layer(1, 9, 14, 14, 12, 3))}) {
    REQUIRE(takes_winograd(s, s.forwards()));
    check<float>(random, s);
  }
}

TEST_CASE("convolution takes constant fields", "[convolution]") {
  constexpr ConvShape dense = layer(2, 9, 7, 3, 20, 3, 2);
  constexpr WindowAxis side = sliding(unknown, unknown, 3, 1, 1);
  constexpr ConvShape depthwise{{unknown, 12, 12, 12, flat, side, side}};
  Random random(4);
  check<float, dense>(random, dense);
  check<float, depthwise>(random, layer(2, 9, 7, 12, 12, 3, 1, 12));
  check<float, depthwise>(random, layer(1, 3, 21, 12, 12, 3, 1, 12));
}

TEMPLATE_TEST_CASE("depthwise convolution slides over any size and padding", "[convolution]", float, double) {
  constexpr WindowAxis any_side = sliding(unknown, unknown, 3, 1, unknown);
  constexpr ConvShape known{{unknown, 19, 19, 19, sliding(unknown, unknown, 1), any_side, any_side}};
  Random random(6);
  for (const Index padding : {0, 1, 2, 4}) {
    for (const Index side : {3, 4, 30}) {
      check<TestType, known>(random, {{side / 4, 19, 19, 19, flat, padded(side, 3, padding), centred(side + 2, 3)}});
      check<TestType, known>(random, {{2, 19, 19, 19, centred(3, 1), centred(1, 3), padded(side, 3, padding)}});
    }
  }
  constexpr ConvShape wide{{unknown, 32, 32, 32, flat, sliding(unknown, unknown, unknown, 1, unknown),
                            sliding(unknown, unknown, 7, 1, unknown)}};
  const ThreadCount threads(3);
  for (const Index padding : {0, 3, 17}) {
    for (const Index taps : {1, 4}) {
      check<TestType, wide>(random, {{2, 32, 32, 32, flat, padded(13, taps, padding / 2), padded(21, 7, padding)}});
    }
  }
}

/// Turns channels-last images into channels-first ones.
template <class T>
Buffer<T> planes_of(const Buffer<T>& images, Index batch, Index channels) {
  Buffer<T> planes(images.size());
  for (Index i = 0; i < images.size(); ++i) {
    const Index pixels = images.size() / batch / channels;
    planes[(i / channels / pixels * channels + i % channels) * pixels + i / channels % pixels] = images[i];
  }
  return planes;
}

/// Checks all three directions on random windows of stride 1. `Taps` are those down the window, and `Across` those
/// along its rows, if they are known.
template <class T, Index In, Index Out, Index Groups = 1, Index Taps = unknown, Index Across = unknown>
void check_planar(Random& random) {
  constexpr WindowAxis any_axis = sliding(unknown, unknown, unknown, 1, unknown, unknown);
  constexpr ConvShape known{
      {unknown, In, Out, Groups, any_axis, sliding(unknown, unknown, Taps, 1, unknown, Taps == unknown ? unknown : 1),
       sliding(unknown, unknown, Across, 1, unknown, unknown)},
      0,
      1};
  for (int trial = 0; trial < 40; ++trial) {
    const Index most_padding = random.among({0, 1, 1, 11});
    const Index most_taps = random.among({1, 3, 3, 4});
    const auto axis = [&](Index longest, Index taps, Index dilation) {
      const Index out = random.between(1, longest);
      const Index reach = out + (taps - 1) * dilation;
      const Index padding = std::min(random.between(0, most_padding), reach / 2);
      return sliding(reach - 2 * padding, out, taps, 1, padding, dilation);
    };
    const auto any = [&](Index longest) {
      return axis(longest, random.between(1, most_taps), random.among({1, 1, 3}));
    };
    const Index height = random.among({1, 4, 20, 70});
    const Index width = height == 1 ? 2500 : 40;
    ConvShape s{{random.among({0, 1, 1, 2, 3}), In, Out, Groups, trial % 4 == 0 ? any(3) : flat,
                 Taps == unknown ? any(height) : axis(height, Taps, 1),
                 Across == unknown ? any(width) : axis(width, Across, random.among({1, 1, 9}))},
                0,
                1};
    // A window of one voxel makes one long row of a volume.
    if (trial == 0 && Taps == unknown && Across == unknown)
      s = {{2, In, Out, Groups, sliding(3, 3, 1, 1, 0, 1), sliding(5, 5, 1, 1, 0, 1), sliding(9, 9, 1, 1, 0, 1)}, 0, 1};
    INFO(describe(s));
    const auto x = random.numbers<T>(input_size(s));
    const auto w = random.numbers<T>(weight_size(s));
    const auto dy = random.numbers<T>(output_size(s));
    const auto [y, dx, dw] = by_naive_loop(s, x, w, dy);
    const auto x_planes = planes_of(x, s.batch, In);
    const auto dy_planes = planes_of(dy, s.batch, Out);
    Results<T> results{Buffer<T>(y.size()), Buffer<T>(dx.size()), Buffer<T>(dw.size())};
    cpu::convolve<T, known>(s, x_planes.data(), w.data(), results.y.data());
    cpu::convolve_input_gradient<T, known>(s, dy_planes.data(), w.data(), results.dx.data());
    cpu::convolve_weight_gradient<T, known>(s, x_planes.data(), dy_planes.data(), results.dw.data());
    require_equal(results.y, planes_of(y, s.batch, Out));
    require_equal(results.dx, planes_of(dx, s.batch, In));
    require_equal(results.dw, dw);
  }
}

TEST_CASE("planar convolution takes any window of stride 1", "[convolution]") {
  const int count = GENERATE(1, 3);
  const ThreadCount threads(count);
  Random random(static_cast<std::uint32_t>(12 + count));
  check_planar<float, 1, 8, 1, 3>(random);
  check_planar<float, 7, 2>(random);
  check_planar<float, 3, 6, 3, 5>(random);
  check_planar<double, 3, 1, 1, 2>(random);
  STATIC_REQUIRE(cpu::planar::suits_shifts(8, 2, 7));
  check_planar<float, 1, 8, 1, unknown, 3>(random);
  check_planar<double, 16, 4, 2, unknown, 7>(random);
}

TEST_CASE("convolution takes extents of zero", "[convolution]") {
  Random random(5);
  check<float>(random, layer(2, 5, 4, 0, 3, 3));
  check<float>(random, layer(2, 5, 4, 3, 0, 3));
  check<float>(random, {{2, 3, 5, 1, flat, padded(0, 1, 1), centred(4, 1)}});
  check<float>(random, deepened(padded(0, 1, 1), layer(2, 5, 4, 3, 2, 3)));
}

TEST_CASE("the weight gradient rounds the same way in every run", "[convolution]") {
  const ThreadCount threads(3);
  const ConvShape s = layer(8, 20, 18, GENERATE(8, 16), 16, 3);
  Random random(6);
  const auto x = random.numbers(input_size(s), 0.1F);
  const auto dy = random.numbers(output_size(s), 0.3F);
  const auto gradient = [&] {
    Buffer<float> dw(weight_size(s));
    cpu::convolve_weight_gradient<float, any_shape>(s, x.data(), dy.data(), dw.data());
    return dw;
  };
  const auto first = gradient();
  for (int run = 0; run < 5; ++run) {
    require_equal(gradient(), first);
  }
}

TEST_CASE("convolution gives PyTorch's values where other libraries did not", "[convolution]") {
  const auto image = counting_from(1.0F, 16);
  SECTION("with padding") {
    require_equal(convolved(layer(1, 4, 4, 1, 1, 3), image, Buffer<float>(9, 1)),
                  {14, 24, 30, 22, 33, 54, 63, 45, 57, 90, 99, 69, 46, 72, 78, 54});
  }
  SECTION("without padding") {
    require_equal(convolved({{1, 1, 1, 1, flat, sliding(4, 2, 3), sliding(4, 2, 3)}}, image, Buffer<float>(9, 1)),
                  {54, 63, 90, 99});
  }
  SECTION("groups see only their own channels") {
    require_equal(convolved(layer(1, 1, 1, 4, 16, 1, 1, 2), {0, 0, 0, 1}, Buffer<float>(32, 1)),
                  {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1});
  }
  SECTION("a last row and column that no window reaches") {
    Random random(7);
    check<float>(random, {{1, 2, 3, 1, flat, sliding(32, 14, 5, 2), sliding(32, 14, 5, 2)}});
  }
  SECTION("a transposed convolution whose output padding exceeds its stride") {
    Random random(8);
    check<float>(random, {{2, 4, 2, 2, flat, sliding(22, 4, 4, 3, 1, 4), sliding(22, 4, 5, 2, 2, 4)}});
  }
}

}  // namespace convolution_checks
