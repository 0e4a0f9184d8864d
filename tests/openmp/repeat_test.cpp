#include <vector>

#include <omp.h>

#include "support/gradient.hpp"

TEST_CASE("training repeats bit for bit at each thread count, and takes one thread inside a parallel region") {
  sg::Tensor<float, batch, 3, 20, 20> images(24);
  randomize(1, images);
  const auto fit = [&] {
    sg::Sequential<sg::Conv2d<3, 32, 3>, sg::BatchNorm2d<32>, sg::ReLU<>, sg::MaxPool2d<2>, sg::Flatten<>,
                   sg::Linear<32 * 81, 64>>
        model;
    sg::initialize(model, 2);
    auto optimizer = sg::sgd({.learning_rate = 0.1});
    for (int step = 0; step < 3; ++step) sg::train(sg::mean(sg::tanh(model(images))), optimizer);
    return values(model.get<0>().weight.value());
  };

  const int usual = omp_get_max_threads();
  omp_set_num_threads(1);
  const std::vector<float> serial = fit();
  for (const int threads : {2, 3}) {
    omp_set_num_threads(threads);
    const std::vector<float> first = fit();
    CHECK(fit() == first);
    CHECK_THAT(first, Catch::Matchers::Approx(serial).margin(1e-5F));
  }

  std::vector<float> nested[2];
#pragma omp parallel for num_threads(2)
  for (auto& weights : nested) weights = fit();
  CHECK(nested[0] == serial);
  CHECK(nested[1] == serial);
  omp_set_num_threads(usual);
}
