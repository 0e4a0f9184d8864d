// Times softmax, normalisation and attention on one thread, and prints a JSON line for each. peers/fused.py sets them
// beside PyTorch's kernels.

#include <array>
#include <cstdio>

#include <statigrad/statigrad.hpp>

#include "timing.hpp"

namespace sg = statigrad;

namespace {

/// The milliseconds of the forward pass alone, and with the gradient of each input.
void print_times(const char* name, const auto& output, const auto&... variables) {
  constexpr double seconds = 0.2;
  sg::Random random(2);
  const auto incoming = decltype(sg::predict(output))::rand(random);
  const double forward = bench::least_cpu_seconds(seconds, [&] { sg::predict(output); });
  const double both = bench::least_cpu_seconds(seconds, [&] { sg::grad(sg::sum(output * incoming), variables...); });
  std::printf("{\"name\": \"%s\", \"times\": [%.4f, %.4f]}\n", name, forward * 1e3, both * 1e3);
}

template <int Length, bool IsCausal>
void time_attention(const char* name) {
  using Heads = sg::Tensor<float, 2048 / Length, 4, Length, 64>;
  sg::Random random(1);
  const std::array inputs{Heads::randn(random), Heads::randn(random), Heads::randn(random)};
  const auto& [query, key, value] = inputs;
  print_times(name, sg::scaled_dot_product_attention<{.is_causal = IsCausal}>(query, key, value), query, key, value);
}

}  // namespace

int main() {
  bench::use_one_thread();
  sg::Random random(1);
  const auto rows = sg::Tensor<float, 2048, 512>::randn(random);
  print_times("softmax", sg::softmax(rows), rows);
  const sg::LayerNorm<512> layer_norm;
  print_times("layer norm", layer_norm(rows), rows, layer_norm);
  const auto images = sg::Tensor<float, 32, 32, 32, 32>::randn(random);
  const sg::BatchNorm2d<32> batch_norm;
  print_times("batch norm", sg::train_mode(batch_norm)(images), images, batch_norm);
  time_attention<64, true>("causal attention, 64");
  time_attention<1024, true>("causal attention, 1024");
  time_attention<1024, false>("attention, 1024");
}
