// Per-sample gradients and batched Jacobians of `tiny`, for peers/per_sample.py: per_sample DIR
// It reads the weights and the data from DIR, writes the results there, and prints the two times.

#include <cstdio>
#include <string>
#include <tuple>

#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>
#include <statigrad/io/npy.hpp>

#include "timing.hpp"
#include "workloads.hpp"

namespace sg = statigrad;

constexpr auto sample_loss = [](const auto& model, auto x, auto y) { return sg::mse_loss(model(x), y); };
constexpr auto gradients = sg::vmap([](auto sample, const auto& model) {
  return sg::grad_of(sample_loss)(model, std::get<0>(sample), std::get<1>(sample));
});
constexpr auto jacobians = sg::vmap([](auto x, const auto& model) { return sg::jacobian(model, x); });

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  bench::use_one_thread();
  const std::string folder = argv[1];
  workloads::Tiny::Model model;
  sg::load(model, folder + "/weights.safetensors");
  const auto x = sg::load_tensor<workloads::Tiny::X>(folder + "/data.safetensors", "x");
  const auto y = sg::load_tensor<workloads::Tiny::Y>(folder + "/data.safetensors", "y");

  const auto run_gradients = [&] { return sg::predict(gradients(std::tuple{x, y}, model)); };
  const auto run_jacobians = [&] { return sg::predict(jacobians(x, model)); };
  sg::save_npy(std::get<0>(run_gradients()), folder + "/gradients.npy");
  sg::save_npy(run_jacobians(), folder + "/jacobians.npy");
  std::printf("%.1f %.1f\n", 1e6 * bench::median_seconds(0.5, run_gradients),
              1e6 * bench::median_seconds(0.5, run_jacobians));
}
