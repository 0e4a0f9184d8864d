// One training step of a 3-d U-Net, for peers/unet3d.py: unet3d DIR
// It reads the weights and the batch from DIR, and prints the first losses and the time of a step, on one thread.

#include <cstdio>
#include <string>

#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>
#include <statigrad/statigrad.hpp>

#include "timing.hpp"

namespace sg = statigrad;

template <int In, int Out>
using Stage = sg::Sequential<sg::Conv3d<In, Out, 3, {.padding = 1}>, sg::GroupNorm<4, Out>, sg::SiLU<>,
                             sg::Conv3d<Out, Out, 3, {.padding = 1}>, sg::GroupNorm<4, Out>, sg::SiLU<>>;

struct Unet {
  Stage<2, 16> down1;
  Stage<16, 32> down2;
  Stage<32, 64> bottom;
  sg::ConvTranspose3d<64, 32, 2, {.stride = 2}> larger;
  Stage<64, 32> up2;
  Stage<48, 16> up1;
  sg::Conv3d<16, 2, 1> head;
  STATIGRAD_LAYER(Unet, down1, down2, bottom, larger, up2, up1, head);

  constexpr auto forward(auto x) const {
    auto a = down1(x);
    auto b = down2(sg::max_pool3d<{.kernel = 2}>(a));
    auto c = up2(sg::concat<1>(b, larger(bottom(sg::avg_pool3d<{.kernel = 2}>(b)))));
    return head(up1(sg::concat<1>(a, sg::upsample<{.scale_factor = 2, .mode = sg::Interpolation::trilinear}>(c))));
  }
};

using Volumes = sg::Tensor<float, sg::dim<"batch">, 2, 32, 32, 32>;

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  bench::use_one_thread();
  const std::string folder = argv[1];
  Unet model;
  sg::load(model, folder + "/weights.safetensors");
  const auto x = sg::load_tensor<Volumes>(folder + "/batch.safetensors", "x");
  const auto y = sg::load_tensor<Volumes>(folder + "/batch.safetensors", "y");
  auto optimizer = sg::adam({.learning_rate = 1e-3});
  const auto step = [&] { return sg::train(sg::mse_loss(model(x), y), optimizer).item(); };

  std::printf("{\"losses\": [");
  for (int i = 0; i < 5; ++i) std::printf("%s%.8g", i > 0 ? ", " : "", step());
  std::printf("], \"step_ms\": %.2f}\n", 1e3 * bench::least_cpu_seconds(1.5, step));
}
