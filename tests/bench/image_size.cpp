// Times a training step of one network with named height and width, beside the same with constant ones.

#include <algorithm>
#include <cstdio>
#include <limits>

#include "support/skip_network.hpp"
#include "timing.hpp"

namespace sg = statigrad;

namespace {

constexpr double allowed_ratio = 1.3;

double step_seconds(const auto& images) {
  SkipNetwork<16> model;
  sg::initialize(model, 1);
  auto optimizer = sg::adam({.learning_rate = 1e-3});
  return bench::least_cpu_seconds(0.2, [&] { sg::train(sg::mse_loss(model(images), images), optimizer); });
}

template <int Height, int Width>
bool is_fast_enough() {
  sg::Random random(1);
  const auto images = sg::Tensor<float, 8, 3, Height, Width>::rand(random);
  double constant = std::numeric_limits<double>::infinity();
  double named = constant;
  for (int round = 0; round < 4; ++round) {
    constant = std::min(constant, step_seconds(images));
    named = std::min(named, step_seconds(sg::Tensor<float, 8, 3, sg::dim<"height">, sg::dim<"width">>(images)));
  }
  std::printf("%3d x %-3d  constant %.2f ms, named %.2f ms: %.2fx the speed, at least %.2fx\n", Height, Width,
              constant * 1e3, named * 1e3, constant / named, 1 / allowed_ratio);
  return named <= allowed_ratio * constant;
}

}  // namespace

int main() {
  bench::use_one_thread();
  const bool results[] = {is_fast_enough<64, 96>(), is_fast_enough<128, 80>()};
  return results[0] && results[1] ? 0 : 1;
}
