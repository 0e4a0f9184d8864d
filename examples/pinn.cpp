// A physics-informed network: solves u'' = -pi^2 sin(pi x) on [0, 1], with u(0) = u(1) = 0, from the equation alone.

#include <cstdio>
#include <numbers>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

constexpr double pi = std::numbers::pi;
using Points = sg::Tensor<float, sg::dim<"points">, 1>;

struct Solution {
  sg::Sequential<sg::Linear<1, 32>, sg::Tanh<>, sg::Linear<32, 32>, sg::Tanh<>, sg::Linear<32, 1>> network;
  STATIGRAD_LAYER(Solution, network);

  // The factor meets the boundary conditions exactly, so the loss needs no term for them.
  constexpr auto forward(auto x) const { return x * (1 - x) * network(x); }
};

// Each point's output depends on that point alone, so the gradient of their sum holds each one's own derivative.
constexpr auto residual = [](auto x, const auto& u) {
  auto error = sg::grad_of(sg::grad_of(u))(x) + pi * pi * sg::sin(pi * x);
  return sg::mean(error * error);
};

int main(int argc, char** argv) {
  int steps = 4000;
  support::Command command("Solves a boundary value problem with a second derivative in the loss.");
  command.option("--steps", steps, "Training steps, each on 64 new random points", 1);

  return command.run(argc, argv, [&] {
    Solution u;
    sg::initialize(u, command.seed);
    sg::Random random(command.seed);
    auto optimizer = sg::chain(sg::adam({.learning_rate = 1e-2}), sg::CosineDecay{.steps = steps});
    {
      support::Progress progress("training", steps);
      for (int step = 0; step < steps; ++step) {
        progress.step(sg::train(sg::compile(residual)(Points::rand(random, 64), u), optimizer).item());
      }
    }
    const auto x = Points::arange(1000) / 999;
    std::printf("max error %.2e\n", sg::predict(sg::max(sg::abs(u(x) - sg::sin(pi * x)))).item());
  });
}
