// Trains a small convolutional network to tell ten kinds of clothes apart.

#include <cstdio>
#include <string>

#include <statigrad/io/model.hpp>
#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/device.hpp"
#include "support/fashion_mnist.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

// The compiler checks these sizes against each other and against the images.
// clang-format off
using Cnn = sg::Sequential<
    sg::Conv2d<1, 32, 3, {.padding = 1}>,  sg::ReLU<>, sg::MaxPool2d<2>,  // [batch, 32, 14, 14]
    sg::Conv2d<32, 64, 3, {.padding = 1}>, sg::ReLU<>, sg::MaxPool2d<2>,  // [batch, 64, 7, 7]
    sg::Flatten<>,
    sg::Linear<64 * 7 * 7, 128>, sg::ReLU<>,
    sg::Linear<128, 10>>;
// clang-format on

void fit(Cnn& model, const support::FashionMnist& data, int epochs, std::uint64_t seed, const support::Device& device) {
  auto optimizer = sg::adam({.learning_rate = 1e-3});
  sg::DataLoader loader(sg::TensorDataset(data.images, data.labels), {.batch_size = 64, .shuffle = true, .seed = seed});
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    support::Progress progress("epoch " + std::to_string(epoch), loader.size(), "images");
    for (const auto [images, labels] : loader) {
      const auto loss = sg::cross_entropy(model(images), labels);
      progress.step(device.train(loss, optimizer).item(), labels.size());
    }
  }
}

double accuracy(const Cnn& model, const support::FashionMnist& data) {
  sg::Index right = 0;
  for (const auto [images, labels] : sg::DataLoader(sg::TensorDataset(data.images, data.labels), {.batch_size = 250})) {
    right += sg::predict(sg::sum(sg::argmax<1>(model(images)) == labels)).item();
  }
  return static_cast<double>(right) / static_cast<double>(data.labels.size());
}

int main(int argc, char** argv) {
  int epochs = 2;
  int samples = 60000;
  std::string folder = support::fashion_mnist_folder;
  std::string load_from;
  std::string save_to;
  std::string device = "cpu";
  support::Command command("Trains a convolutional network on Fashion-MNIST.");
  command.option("--epochs", epochs, "Passes over the training images");
  command.option("--samples", samples, "How many of the training images to use", 1);
  command.option("--data", folder, "The folder with the four IDX files");
  command.option("--load", load_from, "Start from the weights in this safetensors file");
  command.option("--save", save_to, "Write the trained weights to this safetensors file");
  command.option("--device", device, support::device_help);

  return command.run(argc, argv, [&] {
    const support::FashionMnist training(folder, "train", samples);
    const support::FashionMnist test(folder, "t10k");

    Cnn model;
    sg::initialize(model, command.seed);
    if (!load_from.empty()) sg::load(model, load_from);
    fit(model, training, epochs, command.seed, support::Device(device));
    if (!save_to.empty()) sg::save(model, save_to);
    std::printf("test accuracy %.4f\n", accuracy(model, test));
  });
}
