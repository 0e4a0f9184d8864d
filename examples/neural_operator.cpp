// A Fourier neural operator: learns the map from a velocity field to what Burgers' equation makes of it one unit of
// time later. Its weights belong to frequencies and not to points, so it also runs on a finer grid than it was trained
// on.

#include <cmath>
#include <cstdio>
#include <numbers>
#include <string>

#include <statigrad/fft.hpp>

#include "support/command.hpp"
#include "support/device.hpp"
#include "support/plot.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

constexpr auto grid = sg::dim<"grid">;
constexpr int width = 32;
constexpr int modes = 16;

/// Mixes the channels of `[batch, grid, width]`: at each point, and by a matrix of its own for each low frequency.
struct FourierLayer {
  sg::ComplexWeight<float, modes, width, width> mixing = sg::init::normal(0, 0.02);
  sg::Linear<width, width> local;
  STATIGRAD_LAYER(FourierLayer, mixing, local);

  constexpr auto forward(auto x) const {
    auto low = sg::slice<1, 0, modes>(sg::fft::rfft<{.dim = 1}>(x));
    auto mixed = sg::einsum<"bki,kio->bko">(low, mixing);
    return sg::gelu(sg::fft::irfft<{.n = grid, .dim = 1}>(mixed) + local(x));
  }
};

struct NeuralOperator {
  sg::Linear<1, width> lift;
  sg::Repeat<FourierLayer, 4> layers;
  sg::Linear<width, 1> project;
  STATIGRAD_LAYER(NeuralOperator, lift, layers, project);

  constexpr auto forward(auto u) const { return sg::squeeze<2>(project(layers(lift(sg::unsqueeze<2>(u))))); }
};

constexpr auto relative_error = [](auto before, auto after, const auto& model) {
  return sg::mean(sg::norm<1>(model(before) - after) / sg::norm<1>(after));
};

using Fields = sg::Tensor<float, sg::dim<"batch">, grid>;

struct Flows {
  Fields before, after;
};

/// Solves u_t + u u_x = 0.1 u_xx on a circle, from random waves. By Cole and Hopf, u = -0.2 f_x / f, where f follows
/// the heat equation, and so is a convolution with a Gaussian. That is summed point by point, without a Fourier
/// transform.
Flows solve_burgers(int count, int points, sg::Random random) {
  constexpr double viscosity = 0.1;
  constexpr double pi = std::numbers::pi;
  const double spacing = 2 * pi / points;
  Flows flows{Fields(count, points), Fields(count, points)};
  const sg::Tensor<double, grid> heat(points);
  const sg::Tensor<double, grid> gaussian(points);
  for (int d = 0; d < points; ++d) gaussian(d) = std::exp(-std::pow(d * spacing, 2) / (4 * viscosity));
  for (int flow = 0; flow < count; ++flow) {
    heat.fill(1);
    for (int k = 1; k <= 16; ++k) {
      const double amplitude = random.normal() * 50 / (std::pow(2 * pi * k, 2) + 25);
      const double phase = random.uniform(0, 2 * pi);
      for (int i = 0; i < points; ++i) {
        flows.before(flow, i) += static_cast<float>(amplitude * std::cos(k * i * spacing + phase));
        heat(i) *= std::exp(-amplitude / k * std::sin(k * i * spacing + phase) / (2 * viscosity));
      }
    }
    for (int i = 0; i < points; ++i) {
      double moment = 0;
      double mass = 0;
      for (int d = 1 - points; d < points; ++d) {
        const double share = gaussian(std::abs(d)) * heat((i - d + points) % points);
        moment += share * d * spacing;
        mass += share;
      }
      flows.after(flow, i) = static_cast<float>(moment / mass);
    }
  }
  return flows;
}

/// Six flows, each with its start in grey, its solution in broad blue, and the prediction over that in thin red.
support::Picture draw(const Flows& flows, const Fields& predicted) {
  support::Plot plot(840, 560, {0, -6}, {3, 2});
  const auto curve = [&](const Fields& fields, int flow, support::Colour colour, int thickness) {
    const auto points = static_cast<double>(fields.extent(1));
    const int row = flow / 3;
    const auto point = [&](sg::Index i) {
      return support::Point{flow % 3 + 0.04 + 0.92 * static_cast<double>(i) / points, fields(flow, i) - 4.0 * row};
    };
    plot.curve(fields.extent(1), point, colour, thickness);
  };
  for (int flow = 0; flow < 6; ++flow) {
    curve(flows.before, flow, support::grey, 1);
    curve(flows.after, flow, support::light_blue, 5);
    curve(predicted, flow, support::red, 1);
  }
  return plot.picture();
}

int main(int argc, char** argv) {
  int epochs = 30;
  std::string picture = "neural_operator.png";
  std::string device = "cpu";
  support::Command command("Learns the solution operator of Burgers' equation.");
  command.option("--epochs", epochs, "Passes over the 1,000 training flows", 1);
  command.option("--picture", picture, "Where to write test flows with their predictions");
  command.option("--device", device, support::device_help);

  return command.run(argc, argv, [&] {
    const Flows training = solve_burgers(1000, 128, sg::Random(command.seed + 1));
    NeuralOperator model;
    sg::initialize(model, command.seed);
    sg::DataLoader loader(sg::TensorDataset(training.before, training.after),
                          {.batch_size = 20, .shuffle = true, .seed = command.seed});
    auto optimizer = sg::chain(sg::adam({.learning_rate = 5e-3}), sg::CosineDecay{.steps = epochs * loader.size()});
    {
      const support::Device where(device);
      support::Progress progress("training", epochs * loader.size());
      for (int epoch = 0; epoch < epochs; ++epoch) {
        for (const auto [before, after] : loader)
          progress.step(where.train(sg::compile(relative_error)(before, after, model), optimizer).item());
      }
    }

    for (const int points : {128, 256}) {
      const Flows test = solve_burgers(200, points, sg::Random(command.seed + 2));
      const Fields predicted = sg::predict(model(test.before));
      const float error = sg::predict(sg::mean(sg::norm<1>(predicted - test.after) / sg::norm<1>(test.after))).item();
      std::printf("relative error on %d points: %.2f%%\n", points, 100.0 * error);
      if (points == 256) support::write_png(draw(test, predicted), picture);
    }
  });
}
