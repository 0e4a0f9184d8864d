// The SAC and PPO updates of docs/recipes.md, against PyTorch's.
#include <tuple>

#include <statigrad/statigrad.hpp>

#include "optim/sample.hpp"
#include "support/catch.hpp"
#include "support/training.hpp"

namespace sg = statigrad;

namespace {

template <int In, int Out>
using Network = sg::Sequential<sg::Linear<In, 4, double>, sg::Tanh<>, sg::Linear<4, Out, double>>;

/// A squashed Gaussian policy: gives an action and the logarithm of its density.
struct Actor {
  Network<3, 4> body;
  STATIGRAD_LAYER(Actor, body);

  constexpr auto forward(auto state, auto noise) const {
    constexpr double log_root_two_pi = 0.9189385332046727;
    auto [mean, log_deviation] = sg::split<1, 2>(body(state));
    auto action = sg::tanh(mean + sg::exp(log_deviation) * noise);
    auto density = -0.5 * noise * noise - log_deviation - log_root_two_pi - sg::log(1 - action * action + 1e-6);
    return std::tuple(action, sg::sum<1>(density, sg::keepdim));
  }
};

struct Critics {
  Network<5, 1> q1, q2;
  STATIGRAD_LAYER(Critics, q1, q2);

  constexpr auto forward(auto state, auto action) const {
    auto both = sg::concat<1>(state, action);
    return std::tuple(q1(both), q2(both));
  }
};

struct Sac {
  Actor actor;
  Critics critics, targets;
  sg::Weight<double> log_alpha;
  STATIGRAD_STRUCT(Sac, actor, critics, targets, log_alpha);
};

struct Ppo {
  Network<3, 2> policy;
  Network<3, 1> value;
  STATIGRAD_STRUCT(Ppo, policy, value);
};

}  // namespace

TEST_CASE("one SAC update agrees with PyTorch's") {
  auto agent = recorded::model<Sac>("sac.before");
  auto& [actor, critics, targets, log_alpha] = agent;
  const auto state = recorded::rows<double, 3>("sac.state");
  const auto action = recorded::rows<double, 2>("sac.action");
  const auto reward = recorded::rows<double, 1>("sac.reward");
  const auto done = recorded::rows<double, 1>("sac.done");
  const auto next_state = recorded::rows<double, 3>("sac.next_state");
  const auto noise = recorded::rows<double, 2>("sac.noise");
  const auto next_noise = recorded::rows<double, 2>("sac.next_noise");
  auto actor_optimizer = sg::sgd({.learning_rate = 0.1});
  auto critic_optimizer = sg::sgd({.learning_rate = 0.1});
  auto alpha_optimizer = sg::sgd({.learning_rate = 0.1});
  constexpr double target_entropy = -2;

  // The critics' target is data: take its value.
  auto [next_action, next_log_p] = actor(next_state, next_noise);
  auto [next_q1, next_q2] = targets(next_state, next_action);
  auto future = sg::minimum(next_q1, next_q2) - sg::exp(log_alpha) * next_log_p;
  auto target = sg::predict(reward + 0.99 * (1 - done) * future);
  auto [q1, q2] = critics(state, action);
  sg::train(sg::mse_loss(q1, target) + sg::mse_loss(q2, target), critic_optimizer);

  // The actor's loss reaches the critics and log_alpha: name the part to update.
  auto [new_action, log_p] = actor(state, noise);
  auto [new_q1, new_q2] = critics(state, new_action);
  auto old_log_p = sg::predict(log_p);  // after the next line, log_p is the updated actor's
  sg::train(sg::mean(sg::exp(log_alpha) * log_p - sg::minimum(new_q1, new_q2)), actor_optimizer, actor);

  sg::train(-sg::mean(log_alpha * (old_log_p + target_entropy)), alpha_optimizer);
  sg::soft_update(targets, critics, 0.005);

  CHECK(support::distance(agent, recorded::model<Sac>("sac.after")) < 1e-12);
}

TEST_CASE("one PPO update agrees with PyTorch's") {
  auto agent = recorded::model<Ppo>("ppo.before");
  auto& [policy, value] = agent;
  const auto state = recorded::rows<double, 3>("ppo.state");
  const auto one_hot_action = recorded::rows<double, 2>("ppo.action");
  const auto returns = recorded::rows<double, 1>("ppo.returns");
  auto optimizer = sg::chain(sg::ClipByNorm{0.5}, sg::adam({.learning_rate = 0.05}));

  auto log_ps = sg::log_softmax(policy(state));
  auto log_p = sg::sum<1>(log_ps * one_hot_action, sg::keepdim);
  // Without predict, the old policy would follow the new one, and the ratio would always be 1.
  auto [old_log_p, advantage] = sg::predict(std::tuple(log_p, returns - value(state)));

  auto ratio = sg::exp(log_p - old_log_p);
  auto gain = sg::minimum(ratio * advantage, sg::clamp(ratio, 0.8, 1.2) * advantage);
  auto entropy = -sg::sum<1>(sg::exp(log_ps) * log_ps);
  auto loss = 0.5 * sg::mse_loss(value(state), returns) - sg::mean(gain) - 0.01 * sg::mean(entropy);
  for (int epoch = 0; epoch < 4; ++epoch) sg::train(loss, optimizer);

  CHECK(support::distance(agent, recorded::model<Ppo>("ppo.after")) < 1e-12);
}
