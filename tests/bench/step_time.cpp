// Times a whole training step, as peers/compare.py describes: step_time WORKLOAD --data DIR --threads N
// Each workload is a program of its own, chosen with -DWORKLOAD, and the script step_time picks one by its name.

#include <cstdio>
#include <exception>
#include <string>

#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>

#include "timing.hpp"
#include "workloads.hpp"

#ifndef WORKLOAD
#define WORKLOAD Tiny
#endif

namespace sg = statigrad;

namespace {

template <class Workload>
void time_step(const std::string& prefix) {
  typename Workload::Model model;
  sg::load(model, prefix + ".weights.safetensors");
  const auto x = sg::load_tensor<typename Workload::X>(prefix + ".batch.safetensors", "x");
  const auto y = sg::load_tensor<typename Workload::Y>(prefix + ".batch.safetensors", "y");
  auto optimizer = sg::adam({.learning_rate = 1e-3});
  const auto step = [&] { return sg::train(Workload::loss(model(x), y), optimizer).item(); };

  std::printf("{\"losses\": [");
  for (int i = 0; i < 5; ++i) std::printf("%s%.8g", i > 0 ? ", " : "", step());
  const double seconds = bench::median_seconds(1.5, step);
  std::printf("], \"step_us\": %.2f, \"peak_gflops\": %.1f}\n", seconds * 1e6, bench::peak_flops() / 1e9);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 6 || std::string(argv[2]) != "--data" || std::string(argv[4]) != "--threads") {
    throw sg::Error("usage: step_time WORKLOAD --data DIR --threads N");
  }
#if defined(_OPENMP)
  omp_set_num_threads(std::stoi(argv[5]));
#endif
  time_step<workloads::WORKLOAD>(std::string(argv[3]) + "/" + argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
