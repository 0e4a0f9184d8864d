// Times training steps over ranges of channels, widths and batch sizes, on one thread, and fails at a cliff.
//
// From one size to the next, the time for each multiply-add may rise by at most `allowed_jump`, and the whole time may
// fall by at most as much. So the fixed costs that make small sizes slow are no cliff.

#include <algorithm>
#include <cstdio>
#include <initializer_list>
#include <limits>
#include <utility>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "timing.hpp"

namespace sg = statigrad;

namespace {

constexpr double allowed_jump = 1.75;
constexpr int side = 32;

constexpr auto batch = sg::dim<"batch">;
constexpr auto wide = sg::dim<"wide">;

struct Timing {
  double multiply_adds;  ///< Of the forward pass.
  double seconds;
};

struct Point {
  int size;
  Timing (*measure)(int size);
  Timing least{0, std::numeric_limits<double>::infinity()};
};

struct Curve {
  const char* name;
  std::vector<Point> points;

  /// Prints the points, each compared with the one before, and returns how many are cliffs.
  [[nodiscard]] int report() const {
    std::printf("%s\n", name);
    int cliffs = 0;
    Timing last = points.front().least;
    for (const Point& point : points) {
      const auto [multiply_adds, seconds] = point.least;
      const double rise = seconds / multiply_adds / (last.seconds / last.multiply_adds);
      const double jump = std::max({1.0, rise, last.seconds / seconds});
      std::printf("%6d %10.1f us %7.1f GFLOP/s   jump %.2f%s\n", point.size, seconds * 1e6,
                  6e-9 * multiply_adds / seconds, jump, jump > allowed_jump ? "   CLIFF" : "");
      cliffs += jump > allowed_jump ? 1 : 0;
      last = point.least;
    }
    return cliffs;
  }
};

/// Times a step that trains two such layers, with a ReLU between them, on a random input of these run-time extents.
template <class X, class Layer>
Timing time_step(double multiply_adds, Layer first, Layer second, auto... extents) {
  sg::Sequential<Layer, sg::ReLU<typename X::value_type>, Layer> model(std::move(first), {}, std::move(second));
  sg::initialize(model, 1);
  sg::Random random(1);
  const X x = X::randn(random, extents...);
  auto optimizer = sg::adam();
  const int steps = 1 + static_cast<int>(2e6 / (multiply_adds + 1e5));  // The clock counts whole microseconds.
  const double seconds = bench::least_cpu_seconds(0.002, [&] {
    for (int step = 0; step < steps; ++step) sg::train(sg::mse_loss(model(x), x), optimizer);
  });
  return {2 * multiply_adds, seconds / steps};
}

constexpr double taps_in(int examples) { return 9.0 * examples * side * side; }

template <class T>
Timing time_convolutions(int examples, int channels) {
  using Layer = sg::Conv2d<wide, wide, 3, {.padding = 1}, T>;
  return time_step<sg::Tensor<T, batch, wide, side, side>>(taps_in(examples) * channels * channels,
                                                           Layer(channels, channels), Layer(channels, channels),
                                                           examples, channels);
}

template <class T>
Timing time_linear_layers(int examples, int width) {
  using Layer = sg::Linear<wide, wide, T>;
  return time_step<sg::Tensor<T, batch, wide>>(1.0 * examples * width * width, Layer(width, width), Layer(width, width),
                                               examples, width);
}

/// Planar and depthwise kernels are chosen only for constant channels.
template <int Channels, int Groups>
Timing time_constant_channels(int /*size*/) {
  using Layer = sg::Conv2d<Channels, Channels, 3, {.padding = 1, .groups = Groups}>;
  return time_step<sg::Tensor<float, batch, Channels, side, side>>(taps_in(4) * Channels * Channels / Groups, Layer{},
                                                                   Layer{}, 4);
}

template <bool IsDepthwise, int... Channels>
std::vector<Point> by_constant_channels() {
  return {{Channels, time_constant_channels < Channels, IsDepthwise ? Channels : 1 > }...};
}

template <class T>
std::vector<Point> by_channels() {
  std::vector<Point> points;
  for (int channels = 8; channels <= 96; channels += channels < 20 ? 1 : 4) {
    points.push_back({channels, [](int size) { return time_convolutions<T>(4, size); }});
  }
  return points;
}

template <class T>
std::vector<Point> by_width() {
  std::vector<Point> points;
  for (int width = 4; width <= 520; width += width < 72 ? 4 : width < 136 ? 8 : 32) {
    points.push_back({width, [](int size) { return time_linear_layers<T>(128, size); }});
  }
  return points;
}

template <auto Time, int Width>
std::vector<Point> by_batch(std::initializer_list<int> batches) {
  std::vector<Point> points;
  for (const int examples : batches) points.push_back({examples, [](int size) { return Time(size, Width); }});
  return points;
}

}  // namespace

int main() {
  bench::use_one_thread();
  Curve curves[] = {
      {"3x3 convolutions at batch 4, by constant channels", by_constant_channels<false, 2, 4, 8, 11, 12, 16>()},
      {"the same, depthwise", by_constant_channels<true, 8, 11, 12, 16, 17, 19, 20, 24, 32>()},
      {"3x3 convolutions at batch 4, by named channels", by_channels<float>()},
      {"the same in double", by_channels<double>()},
      {"linear layers at batch 128, by width", by_width<float>()},
      {"the same in double", by_width<double>()},
      {"3x3 convolutions of 24 channels, by batch size",
       by_batch<time_convolutions<float>, 24>({1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32})},
      {"linear layers of width 256, by batch size",
       by_batch<time_linear_layers<float>, 256>(
           {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 17, 24, 25, 32, 33, 48, 64, 65, 96, 128, 192, 193, 256, 512})}};

  // A shared host is slow for seconds on end, so each point is timed once in each of several rounds.
  constexpr int rounds = 5;
  for (int round = 0; round < rounds; ++round) {
    for (Curve& curve : curves) {
      for (Point& point : curve.points) {
        const Timing timing = point.measure(point.size);
        if (timing.seconds < point.least.seconds) point.least = timing;
      }
    }
  }
  int cliffs = 0;
  for (const Curve& curve : curves) cliffs += curve.report();
  return cliffs == 0 ? 0 : 1;
}
