#include <statigrad/backend/cpu/conv/plain.hpp>

#include "checks.hpp"

namespace plain_convolution_checks {

using namespace kernel_checks;

void check(Random& random, const Window& s, bool is_planar) {
  INFO(describe(s) << ", planar " << is_planar);
  const Index inputs = s.in_channels / s.groups;
  const auto x = random.numbers<float>(input_size(s));
  const auto w = random.numbers<float>(s.out_channels * inputs * tap_count(s));
  const auto dy = random.numbers<float>(output_size(s));

  const auto offset = [&](Index pixel, Index pixels, Index channel, Index channels) {
    return is_planar ? (pixel / pixels * channels + channel) * pixels + pixel % pixels : pixel * channels + channel;
  };
  Buffer<float> y(dy.size(), 0);
  Buffer<float> dx(x.size(), 0);
  Buffer<float> dw(w.size(), 0);
  for (Index weight = 0; weight < w.size(); ++weight) {
    const Index out = weight / tap_count(s) / inputs;
    const Index in = out / (s.out_channels / s.groups) * inputs + weight / tap_count(s) % inputs;
    for (Index pixel = 0; pixel < output_pixels(s); ++pixel) {
      const Index source = pixel_read(s, pixel, weight % tap_count(s));
      if (source == nowhere) continue;
      const Index from = offset(source, s.depth.in * s.height.in * s.width.in, in, s.in_channels);
      const Index to = offset(pixel, output_pixels(s) / s.batch, out, s.out_channels);
      y[to] += x[from] * w[weight];
      dx[from] += dy[to] * w[weight];
      dw[weight] += dy[to] * x[from];
    }
  }

  const cpu::PlainConvolution<float> convolution(s, is_planar);
  require_finished(y, s.out_channels,
                   [&](float* result, cpu::Finish finish) { convolution.output(x.data(), w.data(), result, finish); });
  require_finished(dx, s.in_channels, [&](float* result, cpu::Finish finish) {
    convolution.input_gradient(dy.data(), w.data(), result, finish);
  });
  Buffer<float> result(w.size());
  convolution.weight_gradient(x.data(), dy.data(), result.data());
  require_equal(result, dw);
}

TEST_CASE("the plain convolution takes any window, in either layout", "[convolution]") {
  const ThreadCount threads(GENERATE(1, 3));
  const bool is_planar = GENERATE(false, true);
  Random random(21);
  const auto axis = [&](Index longest) {
    return WindowAxis{random.between(0, 2 * longest),
                      random.between(1, longest),
                      random.between(1, 3),
                      random.between(1, 3),
                      random.between(0, 2),
                      0,
                      random.between(1, 2)};
  };
  for (int trial = 0; trial < 60; ++trial) {
    const Index groups = random.among({1, 1, 2, 5});
    check(random,
          {random.between(0, 3), groups * random.between(0, 9), groups * random.between(0, 9), groups,
           trial % 3 == 0 ? axis(3) : flat, axis(9), axis(9)},
          is_planar);
  }
  check(random, {2, 40, 7, 1, flat, sliding(19, 19, 3, 1, 1), sliding(21, 21, 3, 1, 1)}, is_planar);
}

}  // namespace plain_convolution_checks
