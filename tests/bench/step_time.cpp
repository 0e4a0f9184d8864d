// Times a whole training step, as peers/compare.py describes: step_time WORKLOAD --data DIR --threads N

#include <cstdio>
#include <exception>
#include <string>

#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>

#include "timing.hpp"
#include "workloads.hpp"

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
  const std::string name = argv[1];
  const std::string prefix = std::string(argv[3]) + "/" + name;
  if (name == "tiny") {
    time_step<workloads::Tiny>(prefix);
  } else if (name == "mlp") {
    time_step<workloads::Mlp>(prefix);
  } else if (name == "cnn") {
    time_step<workloads::Cnn>(prefix);
  } else if (name == "autoencoder") {
    time_step<workloads::Autoencoder>(prefix);
  } else if (name == "resnet") {
    time_step<workloads::Resnet>(prefix);
  } else if (name == "gpt") {
    time_step<workloads::Gpt>(prefix);
  } else {
    throw sg::Error("there is no workload " + name);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
