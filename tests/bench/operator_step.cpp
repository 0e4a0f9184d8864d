// One training step of examples/neural_operator, for peers/neural_operator.py: operator_step DIR
// It reads the weights and the batch from DIR, and prints the first losses and the time of a step, on one thread.

#include <cstdio>
#include <string>

#include <statigrad/fft.hpp>
#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>

#include "timing.hpp"

namespace sg = statigrad;

constexpr auto grid = sg::dim<"grid">;

struct Block {
  sg::ComplexWeight<float, 16, 32, 32> mixing;
  sg::Linear<32, 32> local;
  STATIGRAD_LAYER(Block, mixing, local);

  constexpr auto forward(auto x) const {
    auto low = sg::slice<1, 0, 16>(sg::fft::rfft<{.dim = 1}>(x));
    auto mixed = sg::einsum<"bki,kio->bko">(low, mixing);
    return sg::gelu(sg::fft::irfft<{.n = grid, .dim = 1}>(mixed) + local(x));
  }
};

struct Operator {
  sg::Linear<1, 32> lift;
  sg::Repeat<Block, 4> layers;
  sg::Linear<32, 1> project;
  STATIGRAD_LAYER(Operator, lift, layers, project);

  constexpr auto forward(auto u) const { return sg::squeeze<2>(project(layers(lift(sg::unsqueeze<2>(u))))); }
};

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  bench::use_one_thread();
  const std::string folder = argv[1];
  using Fields = sg::Tensor<float, sg::dim<"batch">, grid>;
  Operator model;
  sg::load(model, folder + "/weights.safetensors");
  const auto x = sg::load_tensor<Fields>(folder + "/batch.safetensors", "x");
  const auto y = sg::load_tensor<Fields>(folder + "/batch.safetensors", "y");
  auto optimizer = sg::adam({.learning_rate = 1e-3});
  const auto step = [&] { return sg::train(sg::mse_loss(model(x), y), optimizer).item(); };

  std::printf("{\"losses\": [");
  for (int i = 0; i < 5; ++i) std::printf("%s%.8g", i > 0 ? ", " : "", step());
  std::printf("], \"step_us\": %.1f}\n", 1e6 * bench::least_cpu_seconds(1.5, step));
}
