#include <statigrad/backend/cpu/resample.hpp>
#include <statigrad/backend/cpu/running_sum.hpp>

#include <algorithm>
#include <cmath>

#include "checks.hpp"

namespace {

using namespace kernel_checks;

template <class T>
double dot(const Buffer<T>& a, const Buffer<T>& b) {
  double sum = 0;
  for (Index i = 0; i < a.size(); ++i) sum += double{a[i]} * b[i];
  return sum;
}

cpu::ResampleAxis random_axis(Random& random, cpu::Resampling method, Index longest) {
  const Index kernel = random.between(1, 4);
  cpu::ResampleAxis axis{random.between(kernel, longest), random.between(1, longest),    kernel, random.between(1, 3),
                         random.between(0, kernel / 2),   random.between(0, kernel / 2), 1};
  if (method <= cpu::Resampling::window_without_padding)
    axis.out = (axis.in + axis.padding_before + axis.padding_after - kernel) / axis.stride + 1;
  return axis;
}

}  // namespace

// The oracle checks the weights. This checks the loops, on each target and under the sanitizers.
TEMPLATE_TEST_CASE("resampling keeps each channel's constant, and spreading is its transpose", "", float, double) {
  Random random(1);
  for (int trial = 0; trial < 120; ++trial) {
    const ThreadCount threads(random.between(1, 3));
    const auto method = static_cast<cpu::Resampling>(trial % 6);
    const bool is_volume = trial % 5 < 2;
    const auto axis = [&] { return random_axis(random, method, is_volume ? 9 : 30); };
    const Index channels = random.among({0, 1, 3, 16, 17, 40, 70});
    const cpu::ResampleShape shape{
        random.between(0, 3), channels, is_volume ? axis() : flat, axis(), axis(), method, channels, channels};
    INFO(describe(shape));
    const cpu::Resampler<TestType, unknown> resampler(shape, false);
    auto x = random.numbers<TestType>(shape.batch * shape.deep.in * shape.down.in * shape.across.in * shape.channels);
    const auto dy =
        random.numbers<TestType>(shape.batch * shape.deep.out * shape.down.out * shape.across.out * shape.channels);
    Buffer<TestType> y(dy.size());
    Buffer<TestType> dx(x.size());
    resampler.run(x.data(), y.data());
    cpu::Resampler<TestType, unknown>(shape, true).run(dy.data(), dx.data());
    REQUIRE_THAT(dot(y, dy), WithinAbs(dot(x, dx), 1e-3));

    if (method == cpu::Resampling::window) continue;  // It averages in the padding's zeros.
    for (Index i = 0; i < x.size(); ++i) x[i] = static_cast<TestType>(i % shape.channels);
    resampler.run(x.data(), y.data());
    double worst = 0;
    for (Index i = 0; i < y.size(); ++i) worst = worse(worst, std::abs(y[i] - static_cast<double>(i % shape.channels)));
    REQUIRE(worst < 1e-3);
  }
}

TEST_CASE("running sums equal a naive loop's") {
  Random random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const ThreadCount threads(random.between(1, 3));
    const Index outer = random.between(0, 5);
    const Index length = random.among({0, 1, 7, 400});
    const Index inner = random.among({0, 1, 3, 64, 130});
    const auto x = random.numbers<float>(outer * length * inner);
    Buffer<float> expected = x;
    for (Index i = 0; i < x.size(); ++i) expected[i] += i / inner % length > 0 ? expected[i - inner] : 0;
    Buffer<float> y(x.size());
    cpu::running_sum(outer, length, inner, x.data(), y.data());
    require_equal(y, expected);
  }
}
