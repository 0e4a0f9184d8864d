// Trains four small networks on Fashion-MNIST, and a gate that sends each image to one of them. Only that one runs, and
// only its weights are updated.

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/fashion_mnist.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

using Image = sg::Tensor<float, 1, 784>;
using Expert = sg::Sequential<sg::Linear<784, 32>, sg::ReLU<>, sg::Linear<32, 10>>;

struct Mixture {
  sg::Linear<784, 4> gate;
  std::array<Expert, 4> experts;
  STATIGRAD_LAYER(Mixture, gate, experts);

  constexpr auto forward(auto image) const {
    const auto shares = sg::softmax(gate(image));
    const auto choice = sg::argmax(shares);
    const auto lower = [&](auto x) { return sg::cond(choice == 0, experts[0], experts[1], x); };
    const auto upper = [&](auto x) { return sg::cond(choice == 2, experts[2], experts[3], x); };
    // A choice has no gradient. The gate learns through the share that scales the expert's answer.
    return sg::max(shares) * sg::cond(choice < 2, lower, upper, image);
  }

  [[nodiscard]] sg::Index choice_for(const Image& image) const { return sg::predict(sg::argmax(gate(image))).item(); }
};

void fit(Mixture& model, const support::FashionMnist& data, int epochs, std::uint64_t seed) {
  auto optimizer = sg::sgd({.learning_rate = 3e-3});
  // Each expert's part of the recent images. Sending more to a busy one costs, or else one would get them all.
  const auto load = sg::Tensor<float, 4>::full(0.25F);
  sg::DataLoader loader(sg::TensorDataset(data.images, data.labels), {.batch_size = 1, .shuffle = true, .seed = seed});
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    support::Progress progress("epoch " + std::to_string(epoch), loader.size(), "images");
    for (const auto [pixels, label] : loader) {
      const Image image = pixels.reshape<1, 784>();
      for (float& part : load.span()) part *= 0.99F;
      load(model.choice_for(image)) += 0.01F;
      const auto crowding = sg::sum(load * sg::softmax(model.gate(image)));
      progress.step(sg::train(sg::cross_entropy(model(image), label) + crowding, optimizer).item());
    }
  }
}

void report(const Mixture& model, const support::FashionMnist& data) {
  const sg::Tensor<int, 4> served;
  int right = 0;
  for (sg::Index i = 0; i < data.labels.size(); ++i) {
    const Image image = data.images.slice<0>(i, i + 1).reshape<1, 784>();
    ++served(model.choice_for(image));
    right += sg::predict(sg::argmax(model(image))).item() == data.labels(i) ? 1 : 0;
  }
  std::printf("test images per expert: %d %d %d %d\n", served(0), served(1), served(2), served(3));
  std::printf("test accuracy %.4f\n", right / static_cast<double>(data.labels.size()));
}

int main(int argc, char** argv) {
  int epochs = 2;
  int samples = 60000;
  std::string folder = support::fashion_mnist_folder;
  support::Command command("Trains a gated mixture of experts on Fashion-MNIST.");
  command.option("--epochs", epochs, "Passes over the training images");
  command.option("--samples", samples, "How many of the training images to use", 1);
  command.option("--data", folder, "The folder with the four IDX files");

  return command.run(argc, argv, [&] {
    const support::FashionMnist training(folder, "train", samples);
    const support::FashionMnist test(folder, "t10k");

    Mixture model;
    sg::initialize(model, command.seed);
    fit(model, training, epochs, command.seed);
    report(model, test);
  });
}
