// A variational autoencoder (Kingma and Welling, 2013) learns to draw new pictures of clothes.

#include <cstdio>
#include <string>
#include <tuple>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/fashion_mnist.hpp"
#include "support/picture.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

constexpr int latent = 8;

/// Gives the mean and the log-variance of an image's code.
struct Encoder {
  // clang-format off
  sg::Sequential<sg::Conv2d<1, 16, 4, {.stride = 2, .padding = 1}>, sg::ReLU<>,
                 sg::Conv2d<16, 32, 4, {.stride = 2, .padding = 1}>, sg::ReLU<>,
                 sg::Flatten<>, sg::Linear<32 * 7 * 7, 128>, sg::ReLU<>> body;
  // clang-format on
  sg::Linear<128, latent> mean, log_variance;
  STATIGRAD_LAYER(Encoder, body, mean, log_variance);

  constexpr auto forward(auto images) const {
    const auto features = body(images);
    return std::tuple{mean(features), log_variance(features)};
  }
};

// Gives the logit of each pixel.
// clang-format off
using Decoder = sg::Sequential<
    sg::Linear<latent, 128>, sg::ReLU<>, sg::Linear<128, 32 * 7 * 7>, sg::ReLU<>, sg::Unflatten<1, {32, 7, 7}>,
    sg::ConvTranspose2d<32, 16, 4, {.stride = 2, .padding = 1}>, sg::ReLU<>,
    sg::ConvTranspose2d<16, 1, 4, {.stride = 2, .padding = 1}>>;
// clang-format on

/// Gives the negative evidence lower bound, in nats for each image.
struct Vae {
  Encoder encoder;
  Decoder decoder;
  sg::Generator noise;
  STATIGRAD_LAYER(Vae, encoder, decoder, noise);

  constexpr auto forward(auto images) const {
    const auto [mean, log_variance] = encoder(images);
    const auto code = mean + sg::exp(log_variance / 2) * sg::randn_like(mean, noise);
    const auto misfit = sg::binary_cross_entropy_with_logits<{.reduction = sg::Reduction::sum}>(decoder(code), images);
    const auto divergence = sg::sum(mean * mean + sg::exp(log_variance) - log_variance - 1) / 2;
    return (misfit + divergence) / sg::size<0>(images);
  }
};

void fit(Vae& model, const support::FashionMnist& data, int epochs, std::uint64_t seed) {
  auto optimizer = sg::adam({.learning_rate = 2e-3});
  sg::DataLoader loader(sg::TensorDataset(data.images), {.batch_size = 64, .shuffle = true, .seed = seed});
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    support::Progress progress("epoch " + std::to_string(epoch), loader.size(), "images");
    for (const auto [images] : loader) progress.step(sg::train(model(images), optimizer).item(), images.extent(0));
  }
}

double mean_loss(const Vae& model, const support::FashionMnist& data) {
  double sum = 0;
  for (const auto [images] : sg::DataLoader(sg::TensorDataset(data.images), {.batch_size = 100})) {
    sum += sg::predict(model(images)).item() * static_cast<double>(images.extent(0));
  }
  return sum / static_cast<double>(data.images.extent(0));
}

int main(int argc, char** argv) {
  int epochs = 3;
  int samples = 60000;
  std::string folder = support::fashion_mnist_folder;
  std::string picture = "vae.png";
  support::Command command("Trains a variational autoencoder on Fashion-MNIST, and draws samples from it.");
  command.option("--epochs", epochs, "Passes over the training images");
  command.option("--samples", samples, "How many of the training images, and of the test images, to use at most", 1);
  command.option("--data", folder, "The folder with the four IDX files");
  command.option("--picture", picture, "Where to write the new pictures");

  return command.run(argc, argv, [&] {
    const support::FashionMnist training(folder, "train", samples);
    const support::FashionMnist test(folder, "t10k", samples);

    Vae model;
    sg::initialize(model, command.seed);
    fit(model, training, epochs, command.seed);

    sg::Random random(command.seed);
    const auto codes = sg::Tensor<float, support::batch, latent>::randn(random, 48);
    support::write_png(support::tile(sg::predict(sg::sigmoid(model.decoder(codes))), 16), picture);
    std::printf("test negative ELBO %.1f\n", mean_loss(model, test));
  });
}
