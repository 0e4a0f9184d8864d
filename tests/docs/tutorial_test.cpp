// The code of the README, and of the tutorial and the pages on shapes, control flow and derivatives.
#include <cmath>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "support/catch.hpp"

// clang-format off
#include <statigrad/statigrad.hpp>
namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;  // an extent that is known at run time

struct Residual {  // a layer is a plain struct
  sg::Conv2d<8, 8, 3, {.padding = 1}> conv1, conv2;
  STATIGRAD_LAYER(Residual, conv1, conv2);

  constexpr auto forward(auto x) const { return sg::relu(x + conv2(sg::relu(conv1(x)))); }
};

using Model = sg::Sequential<sg::Conv2d<1, 8, 3, {.padding = 1}>, sg::Repeat<Residual, 2>, sg::MaxPool2d<2>,
                             sg::Flatten<>, sg::Linear<8 * 14 * 14, 10>>;

float step(Model& model, auto& optimizer, sg::Tensor<float, batch, 1, 28, 28> images,
           sg::Tensor<std::int64_t, batch> labels) {
  return sg::train(sg::cross_entropy(model(images), labels), optimizer).item();
}
// clang-format on

TEST_CASE("tutorial: a scalar") {
  sg::Weight<double> x = 0;
  auto loss = (x - 3) * (x - 3);          // an expression: nothing is computed yet
  double now = sg::predict(loss).item();  // 9
  auto [slope] = sg::grad(loss, x);       // -6

  auto optimizer = sg::sgd({.learning_rate = 0.1});
  for (int i = 0; i < 100; ++i) sg::train(loss, optimizer);  // x is now 3

  CHECK(now == 9);
  CHECK(slope.item() == -6);
  CHECK_THAT(x.item(), WithinAbs(3, 1e-8));
}

TEST_CASE("tutorial: tensors") {
  sg::Tensor<float, batch, 2> inputs{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  sg::Tensor<float, batch> targets{1, 0, 3, 2};
  sg::Weight<float, 2> slope;
  sg::Weight<float> offset;

  auto loss = sg::mse_loss(sg::matmul(inputs, slope) + offset, targets);
  auto optimizer = sg::adam({.learning_rate = 0.1});
  for (int i = 0; i < 500; ++i) sg::train(loss, optimizer);

  CHECK_THAT(slope(0), WithinAbs(2, 1e-3));
  CHECK_THAT(slope(1), WithinAbs(-1, 1e-3));
  CHECK_THAT(offset.item(), WithinAbs(1, 1e-3));
}

TEST_CASE("tutorial: a convolutional network") {
  sg::Random random(1);
  const auto all_images = sg::Tensor<float, batch, 1, 28, 28>::rand(random, 10);
  const auto all_labels = sg::Tensor<std::int64_t, batch>::arange(10);

  Model model;
  sg::initialize(model, /*seed=*/1);
  auto optimizer = sg::adam({.learning_rate = 1e-3});
  sg::DataLoader loader(sg::TensorDataset(all_images, all_labels), {.batch_size = 4, .shuffle = true});
  for (int epoch = 0; epoch < 40; ++epoch) {
    for (auto [images, labels] : loader) step(model, optimizer, images, labels);
  }
  auto classes = sg::predict(sg::argmax<1>(model(all_images)));  // Tensor<std::int64_t, batch>

  for (int i = 0; i < 10; ++i) CHECK(classes(i) == i);
}

TEST_CASE("shapes") {
  constexpr auto height = sg::dim<"height">;
  sg::Tensor<float, batch, height, 96> x(8, 50);  // one argument for each run-time extent
  auto rows = sg::reshape<-1, 96>(x);
  static_assert(std::is_same_v<sg::ShapeOf<decltype(rows)>, sg::Shape<batch * height, 96>>);
  static_assert(sg::extent_of<decltype(sg::reshape<batch, -1, 96>(rows)), 1> == height);

  CHECK(sg::predict(rows).extent(0) == 400);
}

TEST_CASE("control flow") {
  sg::Linear<4, 4> cell;
  sg::Tensor<float, 4> first;
  sg::Tensor<float, sg::dim<"time">, 4> inputs(100);

  auto body = [](auto h, auto x, const auto& layer) {
    auto next = sg::tanh(layer(h) + x);
    return std::tuple{next, sg::sum(next)};
  };
  auto [last, sums] = sg::scan(body, first, inputs, cell);  // [4] and [time]
  CHECK_THAT(sg::predict(sums)(99), WithinAbs(sg::predict(sg::sum(last)).item(), 1e-6));

  sg::Linear<4, 2> left, right;
  auto routed = sg::cond(sg::sum(first) > 0, left, right, first);
  CHECK(sg::predict(routed)(1) == right.bias(1));
}

TEST_CASE("derivatives") {
  sg::Sequential<sg::Linear<3, 16>, sg::Tanh<>, sg::Linear<16, 1>> energy;
  sg::initialize(energy, 1);
  sg::Random random(1);
  const auto positions = sg::Tensor<float, batch, 3>::randn(random, 32);
  const auto measured = sg::predict(-positions);
  auto optimizer = sg::adam({.learning_rate = 0.01});

  auto forces = -sg::grad_of(energy)(positions);
  auto loss = sg::mse_loss(forces, measured);  // training it takes second derivatives

  const float before = sg::train(loss, optimizer).item();
  for (int i = 0; i < 500; ++i) sg::train(loss, optimizer);
  CHECK(sg::train(loss, optimizer).item() < before / 20);
}
