// Fits a line with nothing but scalars.

#include <cstdio>

#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

int main() {
  const sg::Weight<double> slope = 0.0;
  const sg::Weight<double> intercept = 0.0;
  auto optimizer = sg::sgd({.learning_rate = 0.05});

  sg::Random random(1);
  for (int step = 0; step < 500; ++step) {
    const double x = random.uniform(-1, 1);
    const double y = 3 * x - 2;
    const auto error = slope * x + intercept - y;  // an expression: nothing is computed until train
    const double loss = sg::train(error * error, optimizer).item();
    if (step % 50 == 0) std::printf("step %d  loss %.4g\n", step, loss);
  }
  std::printf("y = %.4f x %+.4f\n", slope.item(), intercept.item());
}
