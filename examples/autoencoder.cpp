// Halves pictures of clothes twice with convolutions, and restores them with transposed ones.

#include <cstdio>
#include <string>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/fashion_mnist.hpp"
#include "support/picture.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

template <int In, int Out>
using Halve = sg::Conv2d<In, Out, 3, {.stride = 2, .padding = 1}>;
template <int In, int Out>
using Double = sg::ConvTranspose2d<In, Out, 3, {.stride = 2, .padding = 1, .output_padding = 1}>;

// clang-format off
using Autoencoder = sg::Sequential<
    Halve<1, 32>,   sg::ReLU<>,      // [batch, 32, 14, 14]
    Halve<32, 64>,  sg::ReLU<>,      // [batch, 64, 7, 7]
    Double<64, 32>, sg::ReLU<>,      // [batch, 32, 14, 14]
    Double<32, 1>,  sg::Sigmoid<>>;  // [batch, 1, 28, 28]
// clang-format on

void fit(Autoencoder& model, const support::FashionMnist& data, int epochs, std::uint64_t seed) {
  auto optimizer = sg::adam({.learning_rate = 1e-3});
  sg::DataLoader loader(sg::TensorDataset(data.images), {.batch_size = 64, .shuffle = true, .seed = seed});
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    support::Progress progress("epoch " + std::to_string(epoch), loader.size(), "images");
    for (const auto [images] : loader) {
      progress.step(sg::train(sg::mse_loss(model(images), images), optimizer).item(), images.extent(0));
    }
  }
}

double mean_squared_error(const Autoencoder& model, const support::FashionMnist& data) {
  double sum = 0;
  for (const auto [images] : sg::DataLoader(sg::TensorDataset(data.images), {.batch_size = 100})) {
    sum += sg::predict(sg::mse_loss<{.reduction = sg::Reduction::sum}>(model(images), images)).item();
  }
  return sum / static_cast<double>(data.images.size());
}

int main(int argc, char** argv) {
  int epochs = 1;
  int samples = 60000;
  std::string folder = support::fashion_mnist_folder;
  std::string picture = "autoencoder.png";
  support::Command command("Trains a convolutional autoencoder on Fashion-MNIST.");
  command.option("--epochs", epochs, "Passes over the training images");
  command.option("--samples", samples, "How many of the training images, and of the test images, to use at most", 1);
  command.option("--data", folder, "The folder with the four IDX files");
  command.option("--picture", picture, "Where to write test images beside their reconstructions");

  return command.run(argc, argv, [&] {
    const support::FashionMnist training(folder, "train", samples);
    const support::FashionMnist test(folder, "t10k", samples);

    Autoencoder model;
    sg::initialize(model, command.seed);
    fit(model, training, epochs, command.seed);

    const auto shown = test.images.slice<0>(0, 24);
    support::write_png(support::tile(sg::predict(sg::concat<3>(shown, model(shown))), 8), picture);
    std::printf("test mse %.5f\n", mean_squared_error(model, test));
  });
}
