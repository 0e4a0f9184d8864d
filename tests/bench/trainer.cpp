// The least program that trains one workload, chosen with -DWORKLOAD: trainer BATCH [TIMES]
// footprint.py measures how long it takes to compile, and its size. It prints its step time and peak memory, or
// with TIMES, how much longer a step takes at that many times the batch.

#include <sys/resource.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "timing.hpp"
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

/// Every run-time extent is `size`.
template <class T>
T ones(int size) {
  return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
    return T::ones((static_cast<void>(Axis), size)...);
  }(std::make_index_sequence<T::Shape::dynamic_rank>{});
}

}  // namespace workloads

#ifndef WORKLOAD
#define WORKLOAD Tiny
#endif

int main(int argc, char** argv) {
  namespace sg = statigrad;
  using Workload = workloads::WORKLOAD;
  const int batch = argc > 1 ? std::atoi(argv[1]) : 32;
  const Workload::Model model;
  auto optimizer = sg::adam();
  const auto step_at = [&](int size) {
    return [&, x = workloads::ones<Workload::X>(size), y = workloads::ones<Workload::Y>(size)] {
      sg::train(Workload::loss(model(x), y), optimizer);
    };
  };
  const auto step = step_at(batch);

  if (argc > 2) {
    // Both samples are equally long, so that both meet as much of the machine's noise. A lone step warms the cache.
    const int times = std::atoi(argv[2]);
    const auto many_steps = [&] {
      for (int i = 0; i < times; ++i) step();
    };
    const auto [warming, many, large] = bench::medians_in_turns(2, step, many_steps, step_at(times * batch));
    std::printf("{\"ratio\": %.2f}\n", times * large / many);
    return 0;
  }
  const double least = bench::least_cpu_seconds(0.5, step);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("{\"step_us\": %.0f, \"peak_mb\": %.1f}\n", least * 1e6, static_cast<double>(usage.ru_maxrss) / 1024);
}
