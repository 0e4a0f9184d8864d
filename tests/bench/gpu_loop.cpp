// Prints the bytes a second that a fused loop on large arrays reads and writes on a GPU: gpu_loop [PEAK]
// Given the device's peak in GB/s, it fails under 80% of that.

#include <cstdio>
#include <exception>
#include <string>

#include "gpu/tested.hpp"
#include "timing.hpp"

namespace sg = statigrad;

int main(int argc, char** argv) try {
  constexpr sg::Index size = sg::Index{1} << 26U;
  const sg::Gpu gpu = tested_gpu();
  const auto a = sg::to(gpu, sg::Tensor<float, sg::dim<"size">>::ones(size));
  const auto b = sg::to(gpu, a);
  const sg::Tensor<float, 1> one{1};
  // Reading a later result waits for the loop, and leaves its own result on the device.
  const double seconds = bench::median_seconds(1, [&] {
    const auto result = sg::predict(sg::on(gpu, sg::relu(a * b + a) - b));
    return sg::predict(sg::on(gpu, -one)).item();
  });
  const double rate = 3e-9 * size * sizeof(float) / seconds;
  std::printf("a fused loop on %s: %.0f GB/s\n", gpu.name().c_str(), rate);
  return argc > 1 && rate < 0.8 * std::stod(argv[1]) ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
