// Trains the network of fashion_cnn.cpp on several processes: mpirun -n 2 fashion_mpi
// Each rank takes its part of every batch, so the result is that of one process, up to rounding.

#include <cstdint>
#include <cstdio>
#include <string>

#include <statigrad/mpi.hpp>
#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/fashion_mnist.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

template <int In, int Out>
using Stage = sg::Sequential<sg::Conv2d<In, Out, 3, {.padding = 1}>, sg::ReLU<>, sg::MaxPool2d<2>>;
using Cnn = sg::Sequential<Stage<1, 32>, Stage<32, 64>, sg::Flatten<>, sg::Linear<64 * 7 * 7, 128>, sg::ReLU<>,
                           sg::Linear<128, 10>>;

void fit(Cnn& model, const support::FashionMnist& data, int epochs, const sg::DataLoaderOptions& batches) {
  const sg::DataParallel parallel(MPI_COMM_WORLD, model);
  auto optimizer = sg::chain(parallel, sg::adam({.learning_rate = 1e-3}));
  sg::DataLoader loader(sg::TensorDataset(data.images, data.labels), batches);
  parallel.shard(loader);
  while (loader.epoch() < epochs) {
    support::Progress progress("epoch " + std::to_string(loader.epoch() + 1), loader.size(), "images");
    for (const auto [images, labels] : loader) {
      const float loss = sg::train(sg::cross_entropy(model(images), labels), optimizer).item();
      if (parallel.rank() == 0) progress.step(loss, labels.size() * parallel.size());
    }
  }
}

/// Each rank judges every `ranks`th image.
double accuracy(const Cnn& model, const support::FashionMnist& data, int rank, int ranks) {
  const sg::Index count = data.labels.size();
  const sg::TensorDataset own(data.images.slice<0>(rank, count, ranks), data.labels.slice<0>(rank, count, ranks));
  std::int64_t right = 0;
  for (const auto [images, labels] : sg::DataLoader(own, {.batch_size = 250})) {
    right += sg::predict(sg::sum(sg::argmax<1>(model(images)) == labels)).item();
  }
  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return static_cast<double>(right) / static_cast<double>(count);
}

int main(int argc, char** argv) {
  int level = 0;  // OpenMP's threads compute, and only this one calls MPI.
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  int epochs = 2;
  int samples = 60000;
  int batch_size = 64;
  std::string folder = support::fashion_mnist_folder;
  support::Command command("Trains a convolutional network on Fashion-MNIST, on all ranks of an MPI job.");
  command.option("--epochs", epochs, "Passes over the training images");
  command.option("--samples", samples, "How many of the training images to use", 1);
  command.option("--batch-size", batch_size, "Images in a batch, over all ranks", 1);
  command.option("--data", folder, "The folder with the four IDX files");

  const auto job = [&] {
    const support::FashionMnist training(folder, "train", samples);
    const support::FashionMnist test(folder, "t10k");
    Cnn model;
    sg::initialize(model, command.seed);
    fit(model, training, epochs, {.batch_size = batch_size, .shuffle = true, .seed = command.seed});
    const double result = accuracy(model, test, rank, ranks);
    if (rank == 0) std::printf("test accuracy %.4f\n", result);
  };
  const int status = command.run(argc, argv, [&] { sg::abort_on_error(MPI_COMM_WORLD, job); });
  MPI_Finalize();
  return status;
}
