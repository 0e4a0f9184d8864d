#include <span>

#include "support/gradient.hpp"

namespace {

template <int Width>
struct Gated {
  sg::LayerNorm<Width> norm;
  sg::Linear<Width, 2 * Width> project;
  sg::Weight<float, Width> gain = sg::init::constant(0.1);
  sg::Scalar<float> noise = 0.01F;
  sg::Generator generator;
  STATIGRAD_LAYER(Gated, norm, project, gain, noise, generator);

  constexpr auto forward(auto x) const {
    const auto [value, gate] = sg::split<-1, Width>(project(norm(x)));
    return x + gain * value * sg::silu(gate) + noise * sg::randn_like(x, generator);
  }
};

}  // namespace

TEST_CASE("layers.md: writing a layer") {
  Gated<2> layer;
  const sg::Tensor<float, 2> x{1, 2};
  CHECK(values(sg::predict(layer(x))) != values(sg::predict(layer(x))));
  layer.noise = 0;
  CHECK(values(sg::predict(layer(x))) == values(sg::predict(layer(x))));
}

TEST_CASE("layers.md: training and evaluation") {
  const sg::Sequential<sg::BatchNorm1d<1>, sg::Dropout<1>> body;
  const sg::Linear<1, 1> head;
  const sg::Tensor<float, 2, 1> x{{1}, {2}};
  const sg::Tensor<float, 2, 1> y{{5}, {7}};
  auto optimizer = sg::sgd();

  // clang-format off
  const auto sample = sg::predict(sg::train_mode(body)(x));  // Monte Carlo dropout
  sg::train(sg::mse_loss(head(sg::eval_mode(body)(x)), y), optimizer);  // running statistics stay as they are
  // clang-format on

  CHECK(values(sample) == std::vector<float>{0, 0});
  CHECK(body.get<0>().num_batches_tracked.item() == 1);
}

TEST_CASE("layers.md: recurrent layers") {
  const sg::LSTM<1, 2> lstm;
  const auto x = sg::Tensor<float, 1, 1, 1>::ones();

  const auto [outputs, state] = sg::predict(lstm(x));  // for an LSTM, the state is std::tuple{h, c}
  const auto [more, later] = sg::predict(lstm(x, state));

  CHECK(values(outputs) != values(more));
}

TEST_CASE("layers.md: losses and initializers") {
  const sg::Tensor<float, 1, 2> logits{{0, 1}};
  const sg::Tensor<std::int64_t, 1> labels{1};
  const auto losses = sg::cross_entropy<{.reduction = sg::Reduction::none, .label_smoothing = 0.1}>(logits, labels);
  CHECK(sg::predict(losses)(0) == Approx(std::log1p(std::exp(-1)) + 0.05));

  sg::Linear<2, 1> layer;
  layer.weight = sg::init::orthogonal();
  layer.bias = sg::init::custom([](std::span<double> values, std::span<const sg::Index> /*shape*/, sg::Random& random) {
    for (double& value : values) value = random.uniform() < 0.5 ? -1 : 1;
  });
  sg::initialize(layer, /*seed=*/1);

  CHECK(std::hypot(layer.weight(0, 0), layer.weight(0, 1)) == Approx(1));
  CHECK(std::abs(layer.bias(0)) == 1);
}
