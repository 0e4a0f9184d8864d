// Times a whole training step on a GPU, as peers/compare_gpu.py describes: gpu_step WORKLOAD --data DIR --steps N
// Each workload is a program of its own, chosen with -DWORKLOAD, and the script gpu_step picks one by its name.

#include <chrono>
#include <cstdio>
#include <exception>
#include <string>

#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>

#include "gpu/spy.hpp"
#include "timing.hpp"
#include "workloads.hpp"

#ifndef WORKLOAD
#define WORKLOAD Tiny
#endif

namespace sg = statigrad;

namespace {

/// The bytes that one step of a plan reads and writes, if it meets each element of its operands once.
sg::Index traffic_of(const sg::detail::Run<sg::detail::gpu::Backend>& run, int index) {
  namespace ir = sg::detail::ir;
  const ir::PlanStep& step = run.program().steps[index];
  const int rank = run.program().code.steps[index].rank;
  const sg::Index* sizes = run.binding().sizes.items + step.sizes.first;
  sg::Index total = 0;
  for (int i = 0; i < step.operands.count && step.form <= ir::StepForm::map; ++i) {
    const int buffer = run.program().operands[step.operands.first + i].buffer;
    sg::Index visited = size_of(run.program().buffers[buffer].dtype);
    for (int axis = 0; axis < rank; ++axis) visited *= sizes[(1 + i) * rank + axis] != 0 ? sizes[axis] : 1;
    total += step.form == ir::StepForm::map ? visited : run.binding().bytes_of(buffer);
  }
  return total;
}

/// The same for the forward and the backward pass of a loss.
template <class Loss>
sg::Index traffic_of(const Loss& loss) {
  sg::detail::Evaluator<Loss> evaluator(sg::detail::TrainingOf<>{}, loss);
  auto& run = evaluator.evaluation.run;
  sg::Index total = 0;
  run.execute(0, run.program().steps.size, [&](int index) {
    total += traffic_of(run, index);
    return run.perform(index);
  });
  return total;
}

/// With fewer than five steps it only counts, which suits a device as slow as PoCL's.
template <class Workload>
void time_step(const std::string& prefix, int steps) {
  Spy& spy = Spy::make();
  const sg::Gpu gpu = spy.gpu();
  typename Workload::Model model;
  sg::load(model, prefix + ".weights.safetensors");
  const auto x = sg::to(gpu, sg::load_tensor<typename Workload::X>(prefix + ".batch.safetensors", "x"));
  const auto y = sg::to(gpu, sg::load_tensor<typename Workload::Y>(prefix + ".batch.safetensors", "y"));
  auto optimizer = sg::adam({.learning_rate = 1e-3});
  const auto step = [&] {
    spy.counts = {};
    return sg::train(sg::on(gpu, Workload::loss(model(x), y)), optimizer).item();
  };

  const auto start = std::chrono::steady_clock::now();
  std::printf("{\"losses\": [%.8g", step());
  const std::chrono::duration<double> first = std::chrono::steady_clock::now() - start;
  for (int i = 1; i < steps; ++i) std::printf(", %.8g", step());
  std::printf("], \"first_step_s\": %.2f, \"launches\": %ld, \"waits\": %ld, \"copied_bytes\": %ld", first.count(),
              spy.counts.launches, spy.counts.waits, spy.counts.uploaded_bytes + spy.counts.downloaded_bytes);
  if (steps >= 5) {
    std::printf(", \"step_us\": %.2f}\n", 1e6 * bench::median_seconds(1, step));
  } else {
    std::printf(", \"traffic_bytes\": %ld}\n", traffic_of(sg::on(gpu, Workload::loss(model(x), y))));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 6 || std::string(argv[2]) != "--data" || std::string(argv[4]) != "--steps") {
    throw sg::Error("usage: gpu_step WORKLOAD --data DIR --steps N");
  }
  time_step<workloads::WORKLOAD>(std::string(argv[3]) + "/" + argv[1], std::stoi(argv[5]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
