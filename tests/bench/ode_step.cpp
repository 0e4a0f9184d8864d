// One training step of examples/neural_ode, for peers/ode.py: ode_step DIR
// It reads the weights and the data from DIR, writes the gradients there, and prints the time of a step.

#include <cstdio>
#include <string>
#include <tuple>

#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>
#include <statigrad/statigrad.hpp>

#include "timing.hpp"

namespace sg = statigrad;

constexpr auto pendulums = sg::dim<"pendulums">;

constexpr auto rk4_step = [](auto y, auto /*no input*/, const auto& field) {
  constexpr double dt = 0.05;
  auto k1 = field(y);
  auto k2 = field(y + dt / 2 * k1);
  auto k3 = field(y + dt / 2 * k2);
  auto next = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + field(y + dt * k3));
  return std::tuple{next, next};
};

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string folder = argv[1];
  sg::Sequential<sg::Linear<2, 32>, sg::Tanh<>, sg::Linear<32, 2>> field;
  sg::load(field, folder + "/weights.safetensors");
  const auto start = sg::load_tensor<sg::Tensor<float, pendulums, 2>>(folder + "/data.safetensors", "start");
  const auto target = sg::load_tensor<sg::Tensor<float, 200, pendulums, 2>>(folder + "/data.safetensors", "target");

  const auto loss = sg::mse_loss(std::get<1>(sg::scan<200>(rk4_step, start, std::tuple{}, field)), target);
  sg::save(std::get<0>(sg::grad(loss, field)), folder + "/gradients.safetensors");
  auto optimizer = sg::adam();
  std::printf("%.1f\n", 1e6 * bench::median_seconds(1.5, [&] { sg::train(loss, optimizer); }));
}
