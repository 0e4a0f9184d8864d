// The memory and the time of a long rollout's gradient, with and without recompute, on one thread.

#include <cstdio>
#include <tuple>

#include <statigrad/statigrad.hpp>

#include "timing.hpp"

namespace sg = statigrad;

constexpr sg::Index steps = 1000;
using State = sg::Tensor<float, 1, 1, 64, 64>;

struct Step {
  sg::Conv2d<1, 8, 3, {.padding = 1}> widen;
  sg::Conv2d<8, 1, 3, {.padding = 1}> narrow;
  STATIGRAD_LAYER(Step, widen, narrow);

  constexpr auto forward(auto u, auto /*no input*/) const {
    return std::tuple{0.99 * u + 0.01 * narrow(sg::tanh(widen(u))), std::tuple{}};
  }
};

int main() {
  bench::use_one_thread();
  Step step;
  sg::initialize(step, 1);
  sg::Random random(1);
  const auto first = State::randn(random);
  const auto loss = [&](const auto& body) {
    return sg::mse_loss(std::get<0>(sg::scan<steps>(body, first, std::tuple{})), first);
  };
  const auto stored = loss(step);
  const auto one_level = loss(sg::recompute(step));
  const auto two_levels = loss(sg::recompute<2>(step));

  const auto gradient = [&](const auto& of) { return [&] { (void)sg::grad(of, step); }; };
  const auto seconds = bench::medians_in_turns(1, gradient(stored), gradient(one_level), gradient(two_levels));
  const auto megabytes = [](const auto& of) {
    return 1e-6 * static_cast<double>(sg::detail::measured_workspace<sg::detail::Training>(of));
  };
  const double states = 1e-6 * static_cast<double>(steps * first.size()) * sizeof(float);
  std::printf("the states take %.1f MB\n", states);
  std::printf("storing all   %6.1f MB  %4.0f ms\n", megabytes(stored), 1e3 * seconds[0]);
  std::printf("recompute     %6.1f MB  %.2fx the speed\n", megabytes(one_level), seconds[0] / seconds[1]);
  std::printf("recompute<2>  %6.1f MB  %.2fx the speed\n", megabytes(two_levels), seconds[0] / seconds[2]);
  return megabytes(one_level) <= 2 * states && seconds[1] <= 1.5 * seconds[0] ? 0 : 1;
}
