// Learns to balance a pole on a cart by REINFORCE. The policy acts inside the simulation, one state at a time, and is
// trained on however many states the last episodes had.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;
constexpr int longest_episode = 500;

/// The cart and pole of Barto, Sutton and Anderson, with the constants of Gymnasium's CartPole-v1.
struct CartPole {
  double position, velocity, angle, spin;

  explicit CartPole(sg::Random& random) {
    for (double* value : {&position, &velocity, &angle, &spin}) *value = random.uniform(-0.05, 0.05);
  }

  [[nodiscard]] bool has_fallen() const { return std::abs(position) > 2.4 || std::abs(angle) > 0.2094395; }

  void push(bool right) {
    constexpr double gravity = 9.8, mass = 1.1, pole_mass = 0.1, half_length = 0.5, seconds = 0.02;
    const double cos = std::cos(angle);
    const double sin = std::sin(angle);
    const double thrust = ((right ? 10 : -10) + pole_mass * half_length * spin * spin * sin) / mass;
    const double turn = (gravity * sin - cos * thrust) / (half_length * (4.0 / 3 - pole_mass * cos * cos / mass));
    position += seconds * velocity;
    velocity += seconds * (thrust - pole_mass * half_length * turn * cos / mass);
    angle += seconds * spin;
    spin += seconds * turn;
  }
};

/// From a state to the logits of left and right.
using Policy = sg::Sequential<sg::Linear<4, 32>, sg::Tanh<>, sg::Linear<32, 2>>;

struct Experience {
  std::vector<float> states;
  std::vector<std::int64_t> actions;
  std::vector<double> returns;  ///< Of each step: the discounted number of steps that the pole then stayed up.
};

/// Plays episodes, drawing each action from the policy. Returns their mean length.
double play(const Policy& policy, int episodes, sg::Random& random, Experience& experience) {
  const sg::Tensor<float, 4> state;
  const auto chances = sg::softmax(policy(state));  // reads `state` anew each time that it is evaluated
  for (int episode = 0; episode < episodes; ++episode) {
    CartPole world(random);
    int length = 0;
    for (; length < longest_episode && !world.has_fallen(); ++length) {
      for (int i = 0; const double value : {world.position, world.velocity, world.angle, world.spin}) {
        experience.states.push_back(state(i++) = static_cast<float>(value));
      }
      const bool right = random.uniform() < sg::predict(chances)(1);
      experience.actions.push_back(right ? 1 : 0);
      world.push(right);
    }
    // A pole that still stands when time is up counts as standing for ever.
    constexpr double discount = 0.99;
    for (int left = length; left > 0; --left) {
      experience.returns.push_back(world.has_fallen() ? 1 - std::pow(discount, left) : 1);
    }
  }
  return static_cast<double>(experience.actions.size()) / episodes;
}

void fit(Policy& policy, int updates, sg::Random& random) {
  auto optimizer = sg::chain(sg::adam({.learning_rate = 0.02}), sg::CosineDecay{.steps = updates});
  support::Progress progress("training", updates, "steps");
  for (int update = 0; update < updates; ++update) {
    Experience experience;
    const double length = play(policy, 16, random, experience);
    const auto states = sg::Tensor<float, batch, 4>::borrow(experience.states);
    const auto actions = sg::Tensor<std::int64_t, batch>::borrow(experience.actions);
    const auto returns = sg::Tensor<float, batch>::from(experience.returns);

    // Make the actions that did better than average more likely.
    const auto surprise = sg::cross_entropy<{.reduction = sg::Reduction::none}>(policy(states), actions);
    sg::train(sg::mean(surprise * (returns - sg::mean(returns))), optimizer);
    // That objective's value says nothing of progress, so the loss shown is the reward that an episode missed.
    progress.step(longest_episode - length, actions.size());
  }
}

int main(int argc, char** argv) {
  int updates = 200;
  support::Command command("Learns to balance a pole on a cart.");
  command.option("--updates", updates, "Updates of the policy, each from 16 episodes");

  return command.run(argc, argv, [&] {
    sg::Random random(command.seed);
    Policy policy;
    sg::initialize(policy, random());
    fit(policy, updates, random);
    Experience unused;
    std::printf("mean return %.1f over 100 fresh episodes\n", play(policy, 100, random, unused));
  });
}
