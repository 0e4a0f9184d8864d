// Trains a small residual network (He et al., 2015), with batch normalisation and a schedule, on Fashion-MNIST.

#include <cstdio>
#include <string>
#include <type_traits>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/fashion_mnist.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

template <int In, int Out, int Kernel, int Stride = 1>
using ConvNorm = sg::Sequential<sg::Conv2d<In, Out, Kernel, {.stride = Stride, .padding = Kernel / 2, .bias = false}>,
                                sg::BatchNorm2d<Out>>;

template <int In, int Out, int Stride = 1>
struct Residual {
  ConvNorm<In, Out, 3, Stride> first;
  ConvNorm<Out, Out, 3> second;
  std::conditional_t<In == Out && Stride == 1, sg::Identity<>, ConvNorm<In, Out, 1, Stride>> skip;
  STATIGRAD_LAYER(Residual, first, second, skip);

  constexpr auto forward(auto x) const { return sg::relu(second(sg::relu(first(x))) + skip(x)); }
};

// clang-format off
using ResNet = sg::Sequential<
    ConvNorm<1, 16, 3>, sg::ReLU<>,          // [batch, 16, 28, 28]
    Residual<16, 32, 2>,                     // [batch, 32, 14, 14]
    Residual<32, 64, 2>, Residual<64, 64>,   // [batch, 64, 7, 7]
    sg::AdaptiveAvgPool2d<1>, sg::Flatten<>, sg::Linear<64, 10>>;
// clang-format on

/// `train` normalises by each batch's statistics and keeps their running averages, which `predict` then uses.
void fit(ResNet& model, const support::FashionMnist& data, int epochs, std::uint64_t seed) {
  sg::DataLoader loader(sg::TensorDataset(data.images, data.labels), {.batch_size = 64, .shuffle = true, .seed = seed});
  const sg::Index steps = epochs * loader.size();
  auto optimizer = sg::chain(sg::adamw({.learning_rate = 5e-3}), sg::WarmUp{steps / 10}, sg::CosineDecay{steps});
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    support::Progress progress("epoch " + std::to_string(epoch), loader.size(), "images");
    for (const auto [images, labels] : loader) {
      progress.step(sg::train(sg::cross_entropy(model(images), labels), optimizer).item(), labels.size());
    }
  }
}

int main(int argc, char** argv) {
  int epochs = 2;
  int samples = 60000;
  std::string folder = support::fashion_mnist_folder;
  support::Command command("Trains a residual network on Fashion-MNIST.");
  command.option("--epochs", epochs, "Passes over the training images");
  command.option("--samples", samples, "How many of the training images, and of the test images, to use at most", 1);
  command.option("--data", folder, "The folder with the four IDX files");

  return command.run(argc, argv, [&] {
    const support::FashionMnist training(folder, "train", samples);
    const support::FashionMnist test(folder, "t10k", samples);

    ResNet model;
    sg::initialize(model, command.seed);
    fit(model, training, epochs, command.seed);

    sg::Index right = 0;
    for (const auto [images, labels] :
         sg::DataLoader(sg::TensorDataset(test.images, test.labels), {.batch_size = 50})) {
      right += sg::predict(sg::sum(sg::argmax<1>(model(images)) == labels)).item();
    }
    std::printf("test accuracy %.4f\n", static_cast<double>(right) / static_cast<double>(test.labels.size()));
  });
}
