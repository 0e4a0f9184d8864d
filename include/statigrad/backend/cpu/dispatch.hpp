// Finds a plan's kernels for the instruction set that this process runs.
#pragma once

#include <statigrad/backend/cpu/build.hpp>
#include <statigrad/backend/cpu/chosen_isa.hpp>

namespace statigrad::detail::cpu {

/// A kernel for each step. The type is the same under all flags, as the linker may take a plan's table from one file
/// and the code that runs it from another.
struct KernelTable {
  const Kernel* (*kernels)();

  const Kernel& operator[](int step) const { return kernels()[step]; }
};

template <const auto& P>
const Kernel* chosen_kernels() {
  return STATIGRAD_CHOSEN(kernels_of<P>.items);
}

}  // namespace statigrad::detail::cpu
