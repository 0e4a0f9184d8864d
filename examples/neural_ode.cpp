// Learns the equation of a damped pendulum from its trajectories, by differentiating through 200 steps of RK4.

#include <cmath>
#include <cstdio>
#include <tuple>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

using States = sg::Tensor<float, sg::dim<"pendulums">, 2>;  // angle, angular velocity
using Field = sg::Sequential<sg::Linear<2, 32>, sg::Tanh<>, sg::Linear<32, 2>>;

constexpr auto pendulum = [](auto state) {
  auto [angle, velocity] = sg::split<1, 1>(state);
  return sg::concat<1>(velocity, -sg::sin(angle) - 0.3 * velocity);
};

// The states after each step, [200, pendulums, 2]. The body is compiled once.
constexpr auto trajectory = [](auto start, const auto& field) {
  const auto step = [&](auto y, auto /*no input*/) {
    constexpr double dt = 0.05;
    auto k1 = field(y);
    auto k2 = field(y + dt / 2 * k1);
    auto k3 = field(y + dt / 2 * k2);
    auto k4 = field(y + dt * k3);
    auto next = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
    return std::tuple{next, next};
  };
  return std::get<1>(sg::scan<200>(step, start, std::tuple{}));
};

int main(int argc, char** argv) {
  int steps = 2000;
  support::Command command("Learns a damped pendulum as a neural ODE.");
  command.option("--steps", steps, "Training steps, each on 16 new trajectories", 1);

  return command.run(argc, argv, [&] {
    Field field;
    sg::initialize(field, command.seed);
    sg::Random random(command.seed);
    const auto solve = sg::compile(trajectory);
    const auto error_on = [&](int count) {
      const States start = sg::predict(3 * States::rand(random, count) - 1.5);
      return sg::mse_loss(solve(start, field), solve.predict(start, pendulum));
    };

    auto optimizer = sg::chain(sg::ClipByNorm{1}, sg::adam({.learning_rate = 1e-2}), sg::CosineDecay{.steps = steps});
    {
      support::Progress progress("training", steps);
      for (int step = 0; step < steps; ++step) progress.step(sg::train(error_on(16), optimizer).item());
    }
    std::printf("test rms error %.4f\n", std::sqrt(sg::predict(error_on(1000)).item()));
  });
}
