// The adding problem (Hochreiter and Schmidhuber, 1997): an LSTM reads a sequence of numbers, two of which are marked,
// and must give their sum. One compiled program serves every length. Always answering 1 has an error of 0.167.

#include <cstdio>
#include <tuple>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

constexpr int batch = 32;
constexpr int hidden = 32;

struct Adder {
  sg::LSTM<2, hidden> lstm;
  sg::Linear<hidden, 1> head;
  STATIGRAD_LAYER(Adder, lstm, head);

  constexpr auto forward(auto sequences) const {
    const auto [outputs, last] = lstm(sequences);
    return sg::reshape<batch>(head(std::get<0>(last)));
  }
};

/// The error on a new batch. Each step holds a number and a mark, and each half of a sequence has one mark.
auto loss_on_new_batch(const Adder& model, sg::Index length, sg::Random& random) {
  sg::Tensor<float, sg::dim<"length">, batch, 2> sequences(length);
  sg::Tensor<float, batch> sums;
  for (int i = 0; i < batch; ++i) {
    for (sg::Index step = 0; step < length; ++step) sequences(step, i, 0) = static_cast<float>(random.uniform());
    for (const sg::Index step : {random.below(length / 2), length - 1 - random.below(length / 2)}) {
      sequences(step, i, 1) = 1;
      sums(i) += sequences(step, i, 0);
    }
  }
  return sg::mse_loss(model(sequences), sums);
}

void fit(Adder& model, int steps, int longest, sg::Random& random) {
  auto optimizer = sg::chain(sg::ClipByNorm{1}, sg::adam({.learning_rate = 1e-2}), sg::CosineDecay{steps});
  support::Progress progress("training", steps, "sequences");
  for (int step = 0; step < steps; ++step) {
    const sg::Index length = 2 + random.below(longest - 1);
    progress.step(sg::train(loss_on_new_batch(model, length, random), optimizer).item(), batch);
  }
}

int main(int argc, char** argv) {
  int steps = 3000;
  int longest = 100;
  support::Command command("Trains an LSTM to add two marked numbers in sequences of varying length.");
  command.option("--steps", steps, "Batches to train on");
  command.option("--length", longest, "The length of the longest sequences", 2);

  return command.run(argc, argv, [&] {
    sg::Random random(command.seed);
    Adder model;
    sg::initialize(model, random());
    fit(model, steps, longest, random);

    double of_longest = 0;
    double of_all = 0;
    for (int length = 2; length <= longest; ++length) {
      of_longest += sg::predict(loss_on_new_batch(model, longest, random)).item();
      of_all += sg::predict(loss_on_new_batch(model, length, random)).item();
    }
    std::printf("error at length %d: %.5f\n", longest, of_longest / (longest - 1));
    std::printf("test mse %.5f\n", of_all / (longest - 1));
  });
}
