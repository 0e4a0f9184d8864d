// Values that are computed again from what the backward pass keeps anyway.
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <statigrad/eval/on.hpp>

#include "support/gradient.hpp"

namespace {

template <class E>
constexpr int training_instructions(std::string_view name) {
  constexpr const auto& plan = sg::detail::plan_of<E, sg::detail::Training, sg::detail::Guess::all_nodes>;
  int count = 0;
  for (int i = 0; i < plan.instructions.size; ++i) count += plan.instructions[i].kind->name == name ? 1 : 0;
  return count;
}

template <class Activation>
using OneHiddenLayer = sg::Sequential<sg::Linear<3, 5, double>, Activation, sg::Linear<5, 2, double>>;

template <class Activation, auto Rows>
using HiddenLoss = decltype(sg::sum(sg::tanh(OneHiddenLayer<Activation>()(sg::Tensor<double, Rows, 3>()))));

static_assert(training_instructions<HiddenLoss<sg::SiLU<>, batch>>("sigmoid") == 3, "forward, slope and fallback");
static_assert(training_instructions<HiddenLoss<sg::SiLU<>, 4>>("sigmoid") == 1, "a small value is stored");
static_assert(training_instructions<HiddenLoss<sg::Sigmoid<>, batch>>("sigmoid") == 1, "its input is not kept");

// The second weight's gradient gets its input from the loop of the slope, or from that loop's fallback.
static_assert(training_instructions<HiddenLoss<sg::SiLU<>, batch>>("silu") == 3);
static_assert(training_instructions<HiddenLoss<sg::SiLU<>, 4>>("silu") == 1, "a small value waits in the cache");

using NormalizedBlock = sg::Sequential<sg::Conv2d<2, 3, 1, {.bias = false}, double>, sg::BatchNorm2d<3, {}, double>,
                                       sg::SiLU<>, sg::Conv2d<3, 2, 3, {.padding = 1}, double>>;
using Images = sg::Tensor<double, batch, 2, 4, 4>;
static_assert(training_instructions<decltype(sg::sum(sg::tanh(NormalizedBlock()(Images()))))>("silu") == 3,
              "the weight's gradient comes before the second pass of the normalisation's");

constexpr auto hidden_energy = [](auto x, auto v, auto w) {
  return sg::sum(sg::tanh(sg::matmul(sg::silu(sg::matmul(x, v)), w)));
};
using LossOnSlopes = decltype(sg::sum(sg::sin(sg::grad_of(hidden_energy)(
    sg::Tensor<double, batch, 3>(), sg::Weight<double, 3, 5>(), sg::Weight<double, 5, 2>()))));
static_assert(training_instructions<LossOnSlopes>("sigmoid") == 1, "three ops read it");

// A large sum moves ahead of a kernel together with what follows it, if an epilogue waits for that.
constexpr auto normalized_head = [](auto x, auto w) {
  return sg::relu(sg::matmul(x, w) * sg::rsqrt(sg::sum<0>(w * w)));
};
using Head = decltype(sg::compile(normalized_head)(sg::Tensor<float, 64, 256>(), sg::Tensor<float, 256, 256>()));
static_assert(sg::detail::plan_of<Head, sg::detail::Prediction, sg::detail::Guess::all_nodes>.steps[2].has_epilogue);

/// The host, which counts its launches. An epilogue is part of its kernel's.
struct CountingHost : sg::detail::Host {
  static inline int launches = 0;

  static void launch(Code code, const auto&... arguments) {
    ++launches;
    sg::detail::Host::launch(code, arguments...);
  }
};

}  // namespace

TEST_CASE("a weight's gradient is right when its input is stored anew") {
  auto x = Images::zeros(3);
  randomize(2, x);
  NormalizedBlock block;
  sg::initialize(block, 3);
  auto& last = block.get<3>().weight;
  const auto loss = sg::sum(sg::tanh(block(x)));

  // Training's statistics, with no change of the weights.
  auto still = sg::sgd({.learning_rate = 0});
  const auto value = [&] { return sg::train(loss, still, block).item(); };
  std::vector<double> slopes;
  for (sg::Index i = 0; i < last.size(); ++i) {
    const double original = std::exchange(last.data()[i], last.data()[i] + 1e-6);
    const double above = value();
    last.data()[i] = original - 1e-6;
    slopes.push_back((above - value()) / 2e-6);
    last.data()[i] = original;
  }
  const auto before = values(last.value());
  auto descent = sg::sgd({.learning_rate = 1});
  sg::train(loss, descent, block);
  for (std::size_t i = 0; i < slopes.size(); ++i) CHECK_THAT(before[i] - last.data()[i], WithinAbs(slopes[i], 1e-6));
}

TEST_CASE("a value that is stored anew may have other readers") {
  auto x = sg::Tensor<double, batch, 3>::zeros(7);
  sg::Weight<double, 5, 3> first;
  sg::Weight<double, 5, 5> second;
  randomize(4, x, first, second);
  const auto loss = sg::compile([](auto a, const auto& v, const auto& w) {
    const auto hidden = sg::silu(sg::linear(a, v));
    return sg::sum(sg::tanh(sg::linear(hidden, w)) * hidden);
  })(x, first, second);
  static_assert(training_instructions<std::remove_const_t<decltype(loss)>>("silu") == 3);
  check_gradients(loss, x, first, second);
}

TEST_CASE("storing a value anew runs nothing that serves only frozen weights") {
  auto x = sg::Tensor<double, batch, 3>::zeros(7);
  randomize(5, x);
  const auto train_once = [&](bool is_frozen) {
    OneHiddenLayer<sg::SiLU<>> network;
    sg::initialize(network, 6);
    sg::freeze(network.get<0>(), is_frozen);
    auto optimizer = sg::sgd({.learning_rate = 1});
    CountingHost::launches = 0;
    sg::train(sg::detail::on(CountingHost{}, sg::sum(sg::tanh(network(x)))), optimizer);
    return std::pair{values(network.get<2>().weight.value()), CountingHost::launches};
  };
  const auto [expected, all] = train_once(false);
  const auto [actual, fewer] = train_once(true);
  CHECK_THAT(actual, Catch::Matchers::Approx(expected).epsilon(1e-12));
  CHECK(fewer == all - 2);  // the hidden layer's gradient and the first weight's; the fallback replaces a loop
}

TEST_CASE("a loss on slopes has its gradient through two SiLUs") {
  auto x = sg::Tensor<double, batch, 3>::zeros(7);
  sg::Tensor<double, 3, 5> first;
  sg::Tensor<double, 5, 5> second;
  randomize(1, x, first, second);
  const auto energy = [](auto a, auto v, auto w) {
    const auto h = sg::matmul(a, v);
    const auto gate = sg::matmul(sg::silu(h), w);
    return sg::sum(sg::sin(sg::matmul(sg::silu(gate) * (gate * h), w)));
  };
  check_gradients(sg::grad_of(energy)(x, first, second), x, first, second);
}
