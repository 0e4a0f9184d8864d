#pragma once

#include <statigrad/eval/host.hpp>

namespace statigrad::detail {

STATIGRAD_CALLS_KERNELS void run_kernel(const cpu::Kernel& kernel, const Launch& launch) { kernel.run(launch, {}); }

/// Runs one step of another back end's plan on the host, and compiles the host's code for that step alone.
template <const auto& P, int Step>
void run_on_host(const Launch& launch) {
  const Host::Scope scope;
  run_kernel(STATIGRAD_CHOSEN(Kernels<P>::template kernel<Step>(cpu::Upto<P.steps[Step].sizes.count>{})), launch);
}

}  // namespace statigrad::detail
