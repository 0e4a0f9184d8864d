// The code of docs/gpu.md.
#include <statigrad/gpu.hpp>

#include "support/gradient.hpp"

TEST_CASE("the manual's program trains on the GPU") {
  sg::Random random(1);
  const auto all_inputs = sg::Tensor<float, batch, 3>::randn(random, 64);
  const auto all_targets = sg::predict(sg::sum<1>(all_inputs, sg::keepdim));
  const sg::Linear<3, 1> model;
  auto optimizer = sg::sgd({.learning_rate = 0.2});

  sg::Gpu gpu;
  const auto x = sg::to(gpu, all_inputs);
  const auto y = sg::to(gpu, all_targets);
  for (int step = 0; step < 100; ++step) sg::train(sg::on(gpu, sg::mse_loss(model(x), y)), optimizer);
  const float loss = sg::predict(sg::on(gpu, sg::mse_loss(model(x), y))).item();

  CHECK(loss < 1e-6);
  CHECK_THAT(model.weight(0, 2), WithinAbs(1, 1e-3));
}
