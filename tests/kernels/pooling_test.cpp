#include <statigrad/backend/cpu/pooling.hpp>

#include <cmath>
#include <limits>

#include "checks.hpp"

namespace pooling_checks {

using namespace kernel_checks;
using cpu::PoolShape;

constexpr PoolShape any_shape = all_unknown<PoolShape>();

/// The offset in `x` of the maximum for one output element.
template <class T>
Index naive_argmax(const PoolShape& s, const Buffer<T>& x, Index output) {
  Index best = nowhere;
  for (Index tap = 0; tap < tap_count(s); ++tap) {
    const Index pixel = pixel_read(s, output / s.in_channels, tap);
    const Index at = pixel * s.in_channels + output % s.in_channels;
    if (pixel != nowhere && (best == nowhere || x[at] > x[best] || std::isnan(x[at]))) {
      best = at;
    }
  }
  return best;
}

/// Checks all three kernels, on an input with many ties and some NaN and infinity.
template <class T, PoolShape Known = any_shape>
void check(Random& random, const PoolShape& s) {
  INFO(describe(s));
  constexpr T infinity = std::numeric_limits<T>::infinity();
  auto x = random.numbers<T>(input_size(s));
  for (Index i = 0; i < x.size() / 10; ++i) {
    x[random.between(0, x.size() - 1)] = std::numeric_limits<T>::quiet_NaN();
    x[random.between(0, x.size() - 1)] = -infinity;
  }
  const auto v = random.numbers<T>(x.size());
  const auto dy = random.numbers<T>(output_size(s));
  Buffer<T> maxima(dy.size(), -infinity);
  Buffer<T> selected(dy.size(), 0);
  Buffer<T> dx(x.size(), 0);
  for (Index output = 0; output < dy.size(); ++output) {
    if (const Index at = naive_argmax(s, x, output); at != nowhere) {
      maxima[output] = x[at];
      selected[output] = v[at];
      dx[at] += dy[output];
    }
  }

  Buffer<T> y(dy.size());
  cpu::max_pool<T, Known>(s, x.data(), y.data());
  require_equal(y, maxima);
  cpu::max_pool_select<T, Known>(s, x.data(), v.data(), y.data());
  require_equal(y, selected);
  require_finished(dx, s.in_channels, [&](T* result, cpu::Finish finish) {
    cpu::max_pool_spread<T, Known>(s, x.data(), dy.data(), result, finish);
  });
}

WindowAxis random_axis(Random& random) {
  while (true) {
    WindowAxis axis{random.between(1, 13),     0, random.between(1, 4), random.between(1, 3), 0, 0,
                    random.among({1, 1, 2, 3})};
    axis.padding_before = axis.padding_after = random.between(0, axis.kernel / 2);
    const Index ceil_mode_slack = random.among({0, axis.stride - 1});
    const Index room = axis.in + 2 * axis.padding_before - (axis.kernel - 1) * axis.dilation - 1 + ceil_mode_slack;
    if (room >= 0) {
      axis.out = room / axis.stride + 1;
      return axis;
    }
  }
}

constexpr PoolShape halving(Index batch, Index height, Index width, Index channels, const WindowAxis& depth = flat) {
  return {batch, channels, channels, 1, depth, sliding(height, height / 2, 2, 2), sliding(width, width / 2, 2, 2)};
}

Buffer<float> pooled(const PoolShape& s, const Buffer<float>& x) {
  Buffer<float> y(output_size(s));
  cpu::max_pool<float, any_shape>(s, x.data(), y.data());
  return y;
}

Buffer<float> gradient_of_sum(const PoolShape& s, const Buffer<float>& x) {
  Buffer<float> dx(x.size());
  cpu::max_pool_spread<float, any_shape>(s, x.data(), Buffer<float>(output_size(s), 1).data(), dx.data());
  return dx;
}

TEMPLATE_TEST_CASE("max pooling takes any window and any number of channels", "[pooling]", float, double) {
  Random random(1);
  for (int trial = 0; trial < 600; ++trial) {
    const Index channels = random.among({1, 3, 16, 17, 38});
    check<TestType>(random, {random.between(0, 3), channels, channels, 1, trial % 3 == 0 ? random_axis(random) : flat,
                             random_axis(random), random_axis(random)});
  }
}

TEST_CASE("max pooling takes constant fields and several threads", "[pooling]") {
  constexpr PoolShape constant_image = halving(unknown, 29, 26, 32);
  constexpr WindowAxis side = sliding(unknown, unknown, 3, 2, 1);
  constexpr PoolShape constant_window{unknown, 17, 17, 1, side, side, side};
  const ThreadCount threads(GENERATE(1, 2, 5));
  Random random(2);
  check<float, constant_image>(random, halving(4, 29, 26, 32));
  check<float, constant_window>(
      random, {3, 17, 17, 1, sliding(5, 3, 3, 2, 1), sliding(30, 15, 3, 2, 1), sliding(27, 14, 3, 2, 1)});
  check<float>(random, halving(2, 12, 14, 32, sliding(7, 3, 2, 2)));
}

TEST_CASE("max pooling gives PyTorch's values where other libraries did not", "[pooling]") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  SECTION("an odd size leaves the last row and column out") {
    const auto image = counting_from(0.0F, 25);
    require_equal(pooled(halving(1, 5, 5, 1), image), {6, 8, 16, 18});
    require_equal(gradient_of_sum(halving(1, 5, 5, 1), image),
                  {0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0});
  }
  SECTION("NaN wins") {
    CHECK(std::isnan(pooled(halving(1, 2, 2, 1), {1, nan, 5, 6})[0]));
    require_equal(gradient_of_sum(halving(1, 2, 2, 1), {1, nan, 5, 6}), {0, 1, 0, 0});
  }
  SECTION("the first maximum alone gets the gradient") {
    require_equal(gradient_of_sum(halving(1, 2, 2, 1), {1, 2, 2, 2}), {0, 1, 0, 0});
  }
}

}  // namespace pooling_checks
