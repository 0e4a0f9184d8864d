#include "fit.hpp"

namespace sg = statigrad;

void fit(Line& model) {
  const sg::Tensor<float, 3, 1> x{{-1}, {0}, {1}};
  const sg::Tensor<float, 3, 1> y{{-1}, {1}, {3}};
  auto optimizer = sg::adam({.learning_rate = 0.05});
  for (int step = 0; step < 500; ++step) sg::train(sg::mse_loss(model(x), y), optimizer);
}
