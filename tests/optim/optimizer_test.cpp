#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"
#include "support/training.hpp"

namespace sg = statigrad;

namespace {

using Number = sg::Weight<double>;

struct Pair {
  Number a = 1.0;
  Number b = 2.0;
  STATIGRAD_STRUCT(Pair, a, b);
};

auto plain(double rate) { return sg::chain(sg::LearningRate{rate}); }
auto heavy() { return sg::sgd({.learning_rate = 1, .momentum = 0.5}); }

/// Updates a weight from a given gradient.
void push(auto& optimizer, const Number& weight, double gradient) { optimizer.step(weight, gradient); }

/// Throws while `*armed`.
struct Trap {
  const bool* armed;
  void apply(sg::Gradients& /*gradients*/) const {
    if (*armed) throw std::runtime_error("trap");
  }
};

int slopes_taken = 0;

constexpr auto fragile = sg::pointwise<"fragile">([](double x) { return x; },
                                                  [](double x) {
                                                    if (x < 0) throw std::runtime_error("no slope here");
                                                    ++slopes_taken;
                                                    return 1.0;
                                                  });

}  // namespace

TEST_CASE("a weight used twice gets one update, from the summed gradient") {
  const Number w = 3.0;
  auto optimizer = sg::sgd({.learning_rate = 0.1});
  CHECK(sg::train(w * w, optimizer).item() == 9);
  CHECK_THAT(w.item(), WithinAbs(2.4, 1e-15));
  CHECK(optimizer.steps() == 1);
}

TEST_CASE("the first Adam step moves a weight by the learning rate") {
  const double gradient = GENERATE(1e-2, -3.0, 1e6);
  const Number w = 1.0;
  auto optimizer = sg::adam({.learning_rate = 1e-3});
  push(optimizer, w, gradient);
  CHECK_THAT(w.item(), WithinAbs(1 - std::copysign(1e-3, gradient), 1e-8));
}

TEST_CASE("train updates all weights, or the given parts") {
  const Pair pair;
  auto optimizer = plain(0.25);
  sg::train(pair.a * pair.b, optimizer, pair.b);
  CHECK(support::weights_of(pair) == std::vector{1.0, 1.75});
  sg::train(pair.a * pair.b, optimizer);
  CHECK(support::weights_of(pair) == std::vector{0.5625, 1.5});
}

TEST_CASE("train asks for the parts while another optimizer trains a weight") {
  const Pair pair;
  const auto loss = pair.a * pair.b;
  auto own = plain(0.25);
  std::optional other = plain(0.25);
  sg::train(loss, *other, pair.b);
  CHECK_THROWS_WITH(sg::train(loss, own), ContainsSubstring("name the parts"));
  CHECK(support::weights_of(pair) == std::vector{1.0, 1.75});
  CHECK_NOTHROW(sg::train(loss, own, pair.a));

  SECTION("a moved optimizer keeps its claim") {
    const auto moved = std::move(*other);
    CHECK_THROWS_WITH(sg::train(loss, *other, pair.b), ContainsSubstring("moved from"));
    other.reset();
    CHECK_THROWS_AS(sg::train(loss, own), sg::Error);
  }
  SECTION("a destroyed one has none") {
    other.reset();
    CHECK_NOTHROW(sg::train(loss, own));
  }
  SECTION("nor has a replaced one") {
    *other = plain(0.5);
    CHECK_NOTHROW(sg::train(loss, own));
  }
}

TEST_CASE("state follows a weight's identity") {
  auto optimizer = heavy();
  std::optional<Number> weight(std::in_place, 0.0);
  push(optimizer, *weight, 1);

  SECTION("into a moved model") {
    const Number moved = std::move(*weight);
    push(optimizer, moved, 1);
    CHECK(moved.item() == -2.5);
  }
  SECTION("and not to a new weight at the same address") {
    for (int i = 0; i < 5; ++i) {
      weight.emplace(0.0);
      push(optimizer, *weight, 1);
      CHECK(weight->item() == -1);
    }
    CHECK(sg::detail::Access::handle(optimizer).weights().size() == 1);
  }
  SECTION("and not to a clone") {
    const Number copy = sg::clone(*weight);
    push(optimizer, copy, 1);
    push(optimizer, *weight, 1);
    CHECK(copy.item() == -2);
    CHECK(weight->item() == -2.5);
  }
}

TEST_CASE("a weight that joins late has its own Adam bias correction") {
  Pair pair;
  auto optimizer = sg::adam({.learning_rate = 0.125, .eps = 0});
  for (int i = 0; i < 3; ++i) push(optimizer, pair.a, 1);
  optimizer.step(pair, Pair{});
  CHECK_THAT(pair.a.item(), WithinAbs(0.5, 1e-12));
  CHECK_THAT(pair.b.item(), WithinAbs(1.875, 1e-12));
}

TEST_CASE("float and double weights of any size meet in one optimizer") {
  struct Mixed {
    sg::Weight<float, 70'001> large;  // enough to be shared among threads
    sg::Weight<double, 13> small;
    sg::Weight<float, 0> empty;
  } model;
  auto optimizer = heavy();
  const auto ramp = sg::Tensor<float, 70'001>::arange();
  for (int i = 0; i < 2; ++i) {
    optimizer.step(model.large, ramp);
    optimizer.step(model.small, sg::Tensor<double, 13>::arange());
    optimizer.step(model.empty, {});
  }
  int wrong = 0;
  for (int i = 0; i < 70'001; ++i) wrong += model.large(i) != -2.5F * static_cast<float>(i) ? 1 : 0;
  for (int i = 0; i < 13; ++i) wrong += model.small(i) != -2.5 * i ? 1 : 0;
  CHECK(wrong == 0);
  CHECK(ramp(70'000) == 70'000);
}

TEST_CASE("frozen weights do not move, and a loss may have no others") {
  Pair pair;
  auto optimizer = sg::chain(sg::ClipByNorm{100}, sg::L2{1}, sg::LearningRate{0.25});
  sg::freeze(pair);
  sg::train(pair.a * pair.b, optimizer);
  optimizer.step(pair, Pair{});
  CHECK(support::weights_of(pair) == std::vector{1.0, 2.0});
  sg::freeze(pair.b, false);
  sg::train(pair.a * pair.b, optimizer);
  CHECK(support::weights_of(pair) == std::vector{1.0, 1.25});
}

TEST_CASE("no gradient is computed for a frozen weight") {
  sg::Weight<double, 2, 3> first;
  const sg::Weight<double, 3, 4> second;
  const auto loss = sg::sum(sg::matmul(fragile(first), second));
  auto optimizer = plain(0.25);
  sg::freeze(first);
  slopes_taken = 0;
  sg::train(loss, optimizer);
  CHECK(slopes_taken == 0);
  sg::freeze(first, false);
  sg::train(loss, optimizer);
  CHECK(slopes_taken == 6);
}

TEST_CASE("an exception from a kernel changes neither weights nor state") {
  Pair pair;
  auto optimizer = heavy();
  const auto loss = fragile(pair.a) + pair.b;
  sg::train(loss, optimizer);
  pair.a = -1.0;
  CHECK_THROWS_WITH(sg::train(loss, optimizer), "no slope here");
  CHECK(optimizer.steps() == 1);
  pair.a = 0.0;
  sg::train(loss, optimizer);
  CHECK(support::weights_of(pair) == std::vector{-1.5, -0.5});
}

TEST_CASE("a soft update copies running statistics") {
  sg::BatchNorm1d<1> target;
  const sg::BatchNorm1d<1> source;
  source.running_mean.fill(4);
  sg::soft_update(target, source, 0.25);
  source.running_mean.fill(5);
  CHECK(target.running_mean.item() == 4);
}

TEST_CASE("tied weights are visited, updated and averaged once") {
  Pair pair;
  sg::tie_weights(pair.b, pair.a);
  Pair target = sg::clone(pair);
  CHECK(support::weights_of(pair).size() == 1);
  auto optimizer = plain(0.25);
  optimizer.step(pair, std::get<0>(sg::grad(pair.a * pair.b, pair)));
  CHECK(pair.b.item() == 0.5);
  sg::soft_update(target, pair, 0.5);
  CHECK(target.b.item() == 0.75);
  CHECK_THROWS_WITH(sg::soft_update(target, pair, 1.5), ContainsSubstring("tau"));
}

TEST_CASE("an exception from a plugin changes neither weights nor state") {
  bool armed = true;
  const Number w = 0.0;
  auto optimizer = sg::chain(sg::Accumulate(2), Trap{&armed}, heavy());
  push(optimizer, w, 1);
  CHECK_THROWS_WITH(push(optimizer, w, 100), "trap");
  CHECK(w.item() == 0);
  CHECK(optimizer.steps() == 0);
  armed = false;
  push(optimizer, w, 3);
  CHECK(w.item() == -2);
}

TEST_CASE("a failed update claims no weight") {
  const Number w = 3.0;
  auto failing = plain(-1);
  CHECK_THROWS_WITH(sg::train(w * w, failing), ContainsSubstring("LearningRate"));
  CHECK(w.item() == 3);
  CHECK_NOTHROW(sg::train(w * w, plain(0.1)));
}

TEST_CASE("settings that would train nonsense are refused") {
  const Number w = 1.0;
  const auto run = [&](auto optimizer) { push(optimizer, w, 1); };
  CHECK_THROWS_WITH(run(plain(std::numeric_limits<double>::quiet_NaN())), ContainsSubstring("LearningRate"));
  CHECK_THROWS_WITH(run(sg::adam({.beta2 = 1})), ContainsSubstring("beta2"));
  CHECK_THROWS_WITH(run(sg::sgd({.momentum = -1})), ContainsSubstring("momentum"));
  CHECK_THROWS_WITH(run(sg::sgd({.weight_decay = -1})), ContainsSubstring("weight_decay"));
  CHECK_THROWS_WITH(run(sg::chain(plain(1), sg::CosineDecay{})), ContainsSubstring("steps must be positive"));
  CHECK(w.item() == 1);

  auto used = plain(1);
  push(used, w, 1);
  CHECK_THROWS_WITH(sg::chain(std::move(used), sg::CosineDecay{1}), ContainsSubstring("would lose its state"));
}

TEST_CASE("chain splices optimizers in place, and only moves their plugins") {
  struct Owner {
    std::unique_ptr<int> number;
    void apply(sg::Gradients& /*gradients*/) const {}
  };
  auto inner = sg::chain(sg::LearningRate{3}, Owner{std::make_unique<int>(2)});
  const auto outer = sg::chain(Owner{std::make_unique<int>(1)}, std::move(inner), sg::L2{4});
  static_assert(std::is_same_v<decltype(outer), const sg::Optimizer<Owner, sg::LearningRate, Owner, sg::L2>>);
  CHECK(*outer.get<0>().number == 1);
  CHECK(*outer.get<2>().number == 2);
}

TEST_CASE("accumulation counts a batch that misses a weight as a gradient of zero") {
  const Pair pair;
  auto optimizer = sg::chain(sg::Accumulate(2), heavy());
  push(optimizer, pair.a, 4);
  push(optimizer, pair.b, 2);
  CHECK(support::weights_of(pair) == std::vector{-1.0, 1.0});

  optimizer.get<sg::Accumulate>().batches = 3;
  for (const double gradient : {1.0, 2.0, 3.0}) push(optimizer, pair.b, gradient);
  CHECK(support::weights_of(pair) == std::vector{-1.0, -1.5});
  CHECK(optimizer.steps() == 2);
}

TEST_CASE("clipping by norm survives gradients whose squares overflow a float") {
  const sg::Weight<float, 2> w;
  auto optimizer = sg::chain(sg::ClipByNorm{5}, sg::LearningRate{1});
  optimizer.step(w, {3e30F, 4e30F});
  CHECK_THAT(w(1), WithinAbs(-4, 1e-5));
}

TEST_CASE("the log reports names, shapes and figures") {
  sg::Sequential<sg::Tanh<>, sg::Linear<2, 2>> model;
  model.get<1>().weight.value().copy_from({{1, -1}, {3, 5}});
  auto gradients = sg::clone(model);
  gradients.get<1>().bias(1) = std::numeric_limits<float>::quiet_NaN();

  std::vector<std::string> lines;
  const auto check = [&](const sg::WeightReport& report) {
    lines.push_back(std::to_string(report.step) + ' ' + std::string(report.name));
    CHECK(std::isnan(report.gradient.max) == (report.shape.size() == 1));
    if (report.step > 0 || report.shape.size() == 1) return;
    CHECK(report.shape[1] == 2);
    CHECK(report.weight.mean == 2);
    CHECK(report.weight.deviation == std::sqrt(5.0));
    CHECK(report.weight.min == -1);
    CHECK(report.weight.max == 5);
    CHECK(report.gradient.norm == 12);
  };
  auto optimizer = sg::chain(sg::LearningRate{2}, sg::LogWeights(model, check, 2));
  for (int i = 0; i < 3; ++i) optimizer.step(model, gradients);
  CHECK(lines == std::vector<std::string>{"0 1.weight", "0 1.bias", "2 1.weight", "2 1.bias"});
}
