// The code of docs/rollouts.md.

#include <cmath>
#include <numbers>
#include <tuple>

#include <statigrad/fft.hpp>
#include <statigrad/linalg.hpp>

#include "support/gradient.hpp"

namespace rollout_page {

using Fields = sg::Tensor<double, 2, 16>;  // two species on a ring of 16 cells

struct Step {
  sg::Weight<double, 2, 2> rates{{0, 0}, {0, 0}};
  sg::Weight<double> diffusivity = 0.5;
  STATIGRAD_LAYER(Step, rates, diffusivity);

  constexpr auto forward(auto u, auto /*number*/) const {
    constexpr double dt = 0.01;
    const auto k = sg::fft::rfftfreq<16, double>(1.0 / 16);
    const auto spread = sg::fft::irfft<{.n = 16}>(sg::fft::rfft(u) * sg::exp(-dt * diffusivity * k * k));
    const auto reacted = sg::linalg::solve(sg::eye<double, 2>() - dt * rates, spread);
    return std::tuple{reacted, std::tuple{}};
  }
};

TEST_CASE("the manual fits a simulation with a solve and a Fourier transform in its loop") {
  // The first species decays at the rate 0.3, and a wave of number k at the rate 0.2 k^2.
  Fields first;
  Fields measured;
  for (int cell = 0; cell < 16; ++cell) {
    const double angle = 2 * std::numbers::pi * cell / 16;
    first(0, cell) = 1 + std::sin(angle);
    first(1, cell) = std::cos(2 * angle);
    measured(0, cell) = (1 + std::sin(angle) * std::exp(-0.2)) * std::pow(1.003, -100);
    measured(1, cell) = std::cos(2 * angle) * std::exp(-0.8);
  }

  Step step;
  const int steps = 100;
  const auto last = std::get<0>(sg::scan(sg::recompute(step), first, steps));
  auto optimizer = sg::lbfgs({.max_iter = 100});
  sg::train(sg::mse_loss(last, measured), optimizer);

  CHECK_THAT(step.diffusivity.item(), WithinAbs(0.2, 1e-3));
  CHECK_THAT(step.rates(0, 0), WithinAbs(-0.3, 1e-3));
}

}  // namespace rollout_page
