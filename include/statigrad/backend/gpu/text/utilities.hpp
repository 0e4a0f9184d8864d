#pragma once

#include <cstdint>

#include <statigrad/backend/gpu/text/kernel.hpp>
#include <statigrad/support/index.hpp>

// The small kernels that no plan has: for results, loop counters, the state of layers, and gradients.
namespace statigrad::detail::gpu {

enum class Utility : std::uint8_t { copy, fill, add, scale, blend, pack };

/// Each takes the buffers `to` and `from`, and the number `count`. Some take more.
inline KernelText utility_text(Utility utility, DType dtype) {
  KernelText kernel(dtype);
  kernel.buffer("to");
  kernel.buffer("from");
  kernel.numbers({"count"});
  kernel.for_each("count");
  switch (utility) {
    case Utility::copy: kernel.add("to[i] = from[i];\n"); break;
    case Utility::add: kernel.add("to[i] += from[i];\n"); break;
    case Utility::fill:
      kernel.numbers({"value"});
      kernel.add("to[i] = value;\n");
      break;
    case Utility::scale:  // twice by the root of the factor, which may itself be too small for a float
      kernel.numbers({"root"});
      kernel.add("const T factor = ", number_of(dtype, "root"), ";\n", "to[i] = from[i] * factor * factor;\n");
      break;
    case Utility::blend:
      kernel.buffer("keep");
      kernel.add("to[i] = *keep == 0 ? from[i] : to[i] * *keep + from[i];\n");
      break;
    case Utility::pack:  // the innermost axis first
      kernel.add("i64 rest = i, offset = 0;\n");
      for (int axis = 0; axis < max_rank; ++axis) {
        kernel.numbers({joined("extent", axis), joined("stride", axis)});
        kernel.add("offset += rest % extent", axis, " * stride", axis, ";\nrest /= extent", axis, ";\n");
      }
      kernel.add("to[i] = from[offset];\n");
      break;
  }
  return kernel;
}

}  // namespace statigrad::detail::gpu
