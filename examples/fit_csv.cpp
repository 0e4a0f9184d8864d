// Learns to predict one column of a CSV file from all the others.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>
#include <tuple>

#include <statigrad/io/csv.hpp>
#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;

// The inputs are padded with zeros to this width. A first layer with a named extent could take the file's own instead.
constexpr int most_inputs = 128;
using Mlp = sg::Sequential<sg::Linear<most_inputs, 64>, sg::ReLU<>, sg::Linear<64, 64>, sg::ReLU<>, sg::Linear<64, 1>>;

// In double, a column such as a time stamp keeps its digits until its mean is taken off.
using Table = sg::Tensor<double, batch, sg::dynamic>;

struct Scale {
  double mean = 0;
  double deviation = 0;

  Scale(const Table& table, sg::Index column) {
    const sg::Index rows = table.extent(0);
    for (sg::Index row = 0; row < rows; ++row) mean += (table(row, column) - mean) / static_cast<double>(row + 1);
    for (sg::Index row = 0; row < rows; ++row) deviation = std::hypot(deviation, table(row, column) - mean);
    deviation /= std::sqrt(static_cast<double>(rows));
  }

  float operator()(double value) const { return deviation > 0 ? static_cast<float>((value - mean) / deviation) : 0; }
};

/// Inputs and targets, scaled so that each column of the training rows has mean 0 and deviation 1.
auto standardize(const Table& table, const Table& training, sg::Index target) {
  sg::Tensor<float, batch, most_inputs> inputs(table.extent(0));
  sg::Tensor<float, batch, 1> targets(table.extent(0));
  for (sg::Index column = 0; column < table.extent(1); ++column) {
    const Scale scale(training, column);
    for (sg::Index row = 0; row < table.extent(0); ++row) {
      (column == target ? targets(row, 0) : inputs(row, column - (column > target ? 1 : 0))) =
          scale(table(row, column));
    }
  }
  return std::tuple(inputs, targets);
}

void fit(Mlp& model, const auto& dataset, int steps, std::uint64_t seed) {
  auto optimizer = sg::chain(sg::adamw({.learning_rate = 3e-3, .weight_decay = 0.1}), sg::CosineDecay{.steps = steps});
  sg::DataLoader loader(dataset, {.batch_size = 64, .shuffle = true, .seed = seed});
  support::Progress progress("training", steps, "rows");
  while (optimizer.steps() < steps) {
    for (const auto [x, y] : loader) {
      progress.step(sg::train(sg::mse_loss(model(x), y), optimizer).item(), y.size());
      if (optimizer.steps() == steps) break;
    }
  }
}

int main(int argc, char** argv) {
  std::string file;
  std::string target_name;
  int steps = 3000;
  support::Command command("Learns to predict one column of a CSV file from all the others.");
  command.option("file", file, "A table of numbers", /*is_required=*/true);
  command.option("--target", target_name, "The column's name; without a header, its number from 0", true);
  command.option("--steps", steps, "Batches to train on");

  return command.run(argc, argv, [&] {
    const auto csv = sg::load_csv<Table>(file);
    const sg::Index target = csv.column(target_name);
    const sg::Index rows = csv.values.extent(0);
    if (rows < 5 || csv.values.extent(1) < 2 || csv.values.extent(1) > most_inputs + 1) {
      throw sg::Error(file + ": needs at least 5 rows, and 2 to " + std::to_string(most_inputs + 1) + " columns");
    }

    // A random fifth of the rows is kept for the test.
    sg::DataLoader all(sg::TensorDataset(csv.values), {.batch_size = rows, .shuffle = true, .seed = command.seed});
    const auto [shuffled] = *all.begin();
    const Table training = shuffled.slice<0>(rows / 5, rows);
    const auto [inputs, targets] = standardize(training, training, target);
    const auto [test_inputs, test_targets] = standardize(shuffled.slice<0>(0, rows / 5), training, target);
    const double unit = Scale(training, target).deviation;
    if (!(unit > 0)) throw sg::Error(file + ": the target does not vary among the training rows");

    Mlp model;
    sg::initialize(model, command.seed);
    fit(model, sg::TensorDataset(inputs, targets), steps, command.seed);
    const auto [error, baseline] =
        sg::predict(std::tuple(sg::mse_loss(model(test_inputs), test_targets), sg::mean(test_targets * test_targets)));
    std::printf("test rmse %.4g (guessing the mean: %.4g)\n", unit * std::sqrt(error.item()),
                unit * std::sqrt(baseline.item()));
  });
}
