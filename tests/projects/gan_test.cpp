// A Wasserstein GAN with a gradient penalty, which learns where a cloud of points lies.
#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"
#include "support/training.hpp"

namespace {

namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;
using Points = sg::Tensor<float, batch, 2>;

struct Critic {
  sg::Linear<2, 16> first;
  sg::Linear<16, 16> second;
  sg::Linear<16, 1> score;
  STATIGRAD_LAYER(Critic, first, second, score);

  constexpr auto forward(auto x) const {
    auto h = sg::tanh(first(x));
    h += sg::tanh(second(h));
    return score(h);
  }
};

}  // namespace

TEST_CASE("a GAN with a gradient penalty learns, and each step moves one player") {
  sg::Random random(1);
  sg::Linear<2, 2> generator;
  Critic critic;
  sg::initialize(generator, 1);
  sg::initialize(critic, 2);
  auto generator_optimizer = sg::chain(sg::adam({.learning_rate = 0.02, .beta1 = 0}), sg::CosineDecay{.steps = 600});
  auto critic_optimizer = sg::adam({.learning_rate = 0.005, .beta1 = 0});

  const sg::Tensor<float, 2> centre{3, -2};
  const auto noise = [&] { return Points::randn(random, 64); };
  // Returns the mean slope of the critic between real and fake points.
  const auto train_critic = [&] {
    const Points real = sg::predict(centre + 0.5 * noise());
    const Points fake = sg::predict(sg::train_mode(generator)(noise()));
    const auto share = sg::Tensor<float, batch, 1>::rand(random, 64);
    const Points between = sg::predict(share * real + (1 - share) * fake);
    const auto slopes = sg::norm<1>(sg::grad_of(critic)(between));
    // One-sided, as a critic that must keep a slope of 1 pushes the generator round its goal.
    const auto penalty = sg::mean(sg::pow(sg::relu(slopes - 1), 2));
    sg::train(sg::mean(critic(fake)) - sg::mean(critic(real)) + 10 * penalty, critic_optimizer);
    return sg::predict(sg::mean(slopes)).item();
  };
  const auto train_generator = [&] {
    sg::train(-sg::mean(critic(generator(noise()))), generator_optimizer, generator);
  };

  // Only the penalty bounds the slope: it settles at 1 + distance / 20.
  const auto first_generator = support::weights_of(generator);
  for (int step = 0; step < 200; ++step) train_critic();
  float slope = 0;
  for (int step = 0; step < 100; ++step) slope += train_critic() / 100;
  CHECK_THAT(slope, WithinAbs(1.2, 0.15));
  CHECK(support::weights_of(generator) == first_generator);

  const auto first_critic = support::weights_of(critic);
  train_generator();
  CHECK(support::weights_of(critic) == first_critic);

  for (int round = 1; round < 600; ++round) {
    for (int step = 0; step < 5; ++step) train_critic();
    train_generator();
  }
  CHECK_THAT(generator.bias(0), WithinAbs(3, 0.1));
  CHECK_THAT(generator.bias(1), WithinAbs(-2, 0.1));
}
