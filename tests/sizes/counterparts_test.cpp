#include <cstdint>
#include <tuple>

#include "sizes/networks.hpp"
#include "support/catch.hpp"
#include "support/training.hpp"

// A layer with run-time sizes must do what its counterpart with constants does.
namespace counterparts {

using namespace networks;

void require_counterparts(auto constant, auto sized, const auto& loss) {
  sg::initialize(constant, 3);
  sg::initialize(sized, 3);
  REQUIRE(support::weights_of(sized) == support::weights_of(constant));
  const auto [value, gradient] = sg::value_and_grad(loss(sized), sized);
  const auto [expected, expected_gradient] = sg::value_and_grad(loss(constant), constant);
  CHECK_THAT(value.item(), WithinRel(expected.item(), 1e-12));
  CHECK(support::distance(gradient, expected_gradient) < 1e-12);
}

template <auto Words, auto Width>
using Tower = sg::Sequential<sg::Embedding<Words, Width, {.padding_idx = -2}, double>, sg::LayerNorm<Width, {}, double>,
                             sg::Linear<Width, 2 * Width, double>, sg::GroupNorm<2, 2 * Width, {}, double>,
                             sg::UnbiasedLinear<2 * Width, 3, double>>;

TEST_CASE("embeddings, norms and linear layers with named sizes are their constant counterparts") {
  const sg::Tensor<std::int64_t, batch> words{0, 5, 6, 2, 5};
  Tower<sg::dim<"words">, hidden> tower({7, 3}, {3}, {3, 6}, {6}, {6});
  CHECK(tower.get<0>().weight(5, 1) == 0);
  require_counterparts(Tower<7, 3>(), std::move(tower),
                       [&](const auto& model) { return sg::sum(sg::sin(model(words))); });
}

TEST_CASE("recurrent layers with run-time sizes are their constant counterparts") {
  sg::Random random(1);
  const auto x = sg::Tensor<double, 4, 2, 3>::randn(random);
  const auto loss = [&](const auto& model) { return sg::sum(std::get<0>(model(x))); };
  require_counterparts(sg::LSTM<3, 5, {}, double>(), sg::LSTM<sg::dim<"in">, hidden, {}, double>(3, 5), loss);
  require_counterparts(sg::GRU<3, 5, {}, double>(), sg::GRU<3, sg::dynamic, {}, double>(5), loss);
}

template <auto Colours, auto Width>
using Hourglass = sg::Sequential<sg::Conv2d<Colours, Width, {3, 2}, {.padding = 1}, double>, sg::Tanh<>,
                                 sg::Conv2d<Width, 2 * Width, 1, {.groups = 2, .bias = false}, double>,
                                 sg::ConvTranspose2d<2 * Width, 2, 2, {.stride = 2, .groups = 2}, double>>;

TEST_CASE("convolutions with run-time channels are their constant counterparts") {
  sg::Random random(1);
  const auto x = sg::Tensor<double, batch, 3, 5, 4>::randn(random, 2);
  const auto loss = [&](const auto& model) { return sg::sum(sg::sin(model(x))); };
  require_counterparts(Hourglass<3, 4>(), Hourglass<sg::dim<"colours">, hidden>({3, 4}, {}, {4, 8}, {8}), loss);
}

template <auto Width>
using Cell = sg::Sequential<sg::Linear<Width, 2 * Width, double>, sg::Tanh<>, sg::RMSNorm<2 * Width, {}, double>,
                            sg::Linear<2 * Width, Width, double>>;

constexpr auto step = [](auto state, auto input, const auto& cell) {
  return std::tuple{cell(state + input), sg::sum(state * state)};
};
constexpr auto rollout = [](auto first, auto inputs, const auto& cell) {
  return std::get<1>(sg::scan(step, first, inputs, cell));
};

TEST_CASE("a layer with run-time sizes is its constant counterpart under scan and vmap, and to the second derivative") {
  sg::Random random(1);
  const auto states = sg::Tensor<double, batch, 3>::randn(random, 4);
  const auto inputs = sg::Tensor<double, 5, 3>::randn(random);
  const auto loss = [&](const auto& model) {
    constexpr auto width = sg::extent_of<decltype(model.template get<0>().weight), 1>;
    const auto slopes = sg::vmap(sg::grad_of(rollout));
    return sg::sum(
        sg::sin(slopes(sg::Tensor<double, batch, width>(states), sg::Tensor<double, 5, width>(inputs), model)));
  };
  require_counterparts(Cell<3>(), Cell<hidden>({3, 6}, {}, {6}, {6, 3}), loss);
}

}  // namespace counterparts
