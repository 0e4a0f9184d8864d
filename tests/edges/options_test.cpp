// An option that is off has no effect, even on infinities. These tests also hold under -ffast-math.
#include <cmath>
#include <cstdint>
#include <sstream>
#include <tuple>

#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"

namespace sg = statigrad;

namespace {

using sg::detail::is_infinite;
using Triple = sg::Tensor<float, 3>;

/// From its bits, since -ffast-math allows no such literal.
void make_infinite(float& number, bool is_negative = false) {
  const volatile std::uint32_t bits = is_negative ? 0xff800000 : 0x7f800000;
  const std::uint32_t read = bits;
  __builtin_memcpy(&number, &read, sizeof number);
}

/// Catch's own comparisons would let a NaN pass under -ffast-math.
bool is_about(float actual, double expected) {
  return sg::detail::is_finite(actual) && std::abs(actual - expected) <= 1e-6 * std::abs(expected);
}

void require_mask_survives(auto optimizer) {
  sg::Weight<float, 3> logits{0.F, 1.F, 0.F};
  make_infinite(logits(2), true);
  for (int step = 0; step < 2; ++step) optimizer.step(logits, Triple{1, 1, 0});
  CHECK(is_infinite(logits(2)));
  CHECK(logits(2) < 0);
  CHECK(logits(0) < 0);
}

}  // namespace

TEST_CASE("a weight of minus infinity stays so, with and without weight decay") {
  require_mask_survives(sg::sgd());
  require_mask_survives(sg::sgd({.momentum = 0.9, .weight_decay = 0.5}));
  require_mask_survives(sg::adam());
  require_mask_survives(sg::adamw());
}

TEST_CASE("a decay rate of 0 forgets a square that overflowed") {
  sg::Weight<float, 3> weight{0.F, 0.F, 0.F};
  auto optimizer = sg::adam({.learning_rate = 1, .beta1 = 0, .beta2 = 0});
  optimizer.step(weight, Triple{1e30F, 0, 3e38F});
  CHECK(is_about(weight(0), 0));
  optimizer.step(weight, Triple{2, 0, -2});
  CHECK(is_about(weight(0), -1));
  CHECK(is_about(weight(1), 0));
  CHECK(is_about(weight(2), 1));
}

TEST_CASE("a learning rate of 0 changes nothing, and a momentum of 0 remembers nothing") {
  sg::Weight<float, 3> weight{1.F, 1.F, 1.F};
  auto optimizer = sg::sgd({.learning_rate = 0});
  Triple gradient{1, 1, 1};
  make_infinite(gradient(0));
  optimizer.step(weight, gradient);
  CHECK(is_about(weight(0), 1));
  optimizer.get<sg::LearningRate>().value = 0.25;
  optimizer.step(weight, Triple{1, 1, 1});
  CHECK(is_about(weight(0), 0.75));
}

TEST_CASE("clipping by norm shrinks the largest gradients to the limit, and not to 0") {
  sg::Weight<float, 3> weight{0.F, 0.F, 0.F};
  sg::chain(sg::ClipByNorm{0.5}, sg::LearningRate{1}).step(weight, Triple{3e38F, 0, 0});
  CHECK(is_about(weight(0), -0.5));
}

TEST_CASE("nesterov needs a momentum and no dampening") {
  CHECK_THROWS_WITH(sg::sgd({.nesterov = true}), ContainsSubstring("nesterov needs"));
  CHECK_THROWS_WITH(sg::sgd({.momentum = 0.9, .dampening = 0.1, .nesterov = true}),
                    ContainsSubstring("nesterov needs"));
  auto optimizer = sg::sgd({.momentum = 0.9, .nesterov = true});
  optimizer.get<sg::Momentum>().momentum = 0;
  const sg::Weight<float, 3> weight{0.F, 0.F, 0.F};
  CHECK_THROWS_WITH(optimizer.step(weight, Triple{}), ContainsSubstring("nesterov needs"));
}

TEST_CASE("soft_update by 0 or 1 ignores the other model") {
  sg::Linear<1, 1> broken;
  sg::Linear<1, 1> sound;
  make_infinite(broken.weight(0, 0));
  sound.weight(0, 0) = 2;
  sg::soft_update(sound, broken, 0);
  CHECK(is_about(sound.weight(0, 0), 2));
  sg::soft_update(broken, sound, 1);
  CHECK(is_about(broken.weight(0, 0), 2));
}

TEST_CASE("batch norm's momentum of 0 ignores the batch, and that of 1 the past") {
  const sg::BatchNorm1d<1, {.momentum = 0}> frozen;
  std::ignore = sg::predict(sg::train_mode(frozen)(sg::Tensor<float, 2, 1>{{-1e30F}, {1e30F}}));
  CHECK(is_about(frozen.running_var(0), 1));

  sg::BatchNorm1d<1, {.momentum = 1}> forgetful;
  make_infinite(forgetful.running_var(0));
  std::ignore = sg::predict(sg::train_mode(forgetful)(sg::Tensor<float, 2, 1>{{-1.F}, {1.F}}));
  CHECK(is_about(forgetful.running_var(0), 2));
}

TEST_CASE("check_finite and printing see NaN and infinity") {
  CHECK_THROWS_WITH(sg::predict(sg::check_finite(sg::sqrt(Triple{1, -1, 1}))), ContainsSubstring("made NaN"));
  CHECK_THROWS_WITH(sg::predict(sg::check_finite(sg::sqrt(Triple{1, 1, 1}) / Triple{1, 0, 1})),
                    ContainsSubstring("made an infinity"));
  std::ostringstream text;
  text << sg::predict(Triple{0, -1, 3} / Triple{0, 0, 3});
  CHECK_THAT(text.str(), Equals("[ nan -inf   1.]"));
}
