// The least program that trains one workload, chosen with -DWORKLOAD: trainer BATCH
// footprint.py measures how long it takes to compile, and its size. It prints its step time and peak memory.

#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "workloads.hpp"

namespace workloads {

struct Step {
  sg::Linear<16, 16> inner, outer;
  STATIGRAD_LAYER(Step, inner, outer);
  constexpr auto forward(auto x) const { return x + outer(sg::relu(inner(x))); }
};

template <std::size_t Blocks>
struct Stack : Regression {
  using Model = sg::Repeat<Step, Blocks>;
  using X = sg::Tensor<float, batch, 16>;
  using Y = X;
};

}  // namespace workloads

#ifndef WORKLOAD
#define WORKLOAD Tiny
#endif

int main(int argc, char** argv) {
  namespace sg = statigrad;
  using Workload = workloads::WORKLOAD;
  const int batch = argc > 1 ? std::atoi(argv[1]) : 32;
  const Workload::Model model;
  const auto x = Workload::X::ones(batch);
  const auto y = Workload::Y::ones(batch);
  auto optimizer = sg::adam();

  double least = 1e9;
  for (int step = 0; step < 5 || std::clock() < CLOCKS_PER_SEC / 2; ++step) {
    const std::clock_t start = std::clock();
    sg::train(Workload::loss(model(x), y), optimizer);
    least = std::min(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("{\"step_us\": %.0f, \"peak_mb\": %.1f}\n", least * 1e6, static_cast<double>(usage.ru_maxrss) / 1024);
}
