#pragma once

#include <statigrad/backend/gpu/module.hpp>
#include <statigrad/plan/geometry.hpp>

namespace statigrad::detail::gpu {

/// The conversions of tensor/narrow_floats.hpp, bit for bit.
inline Starter write_widening(const StepSpec& step, bool is_half) {
  KernelText kernel(step.dtype);
  kernel.operand(0, "narrow", "unsigned short");
  kernel.operand(1, "result");
  kernel.sizes({{"count", step.geometry<ir::CountGeometry>().size}});
  kernel.for_each("count");
  kernel.add("const unsigned bits = narrow[i];\n", !is_half ? "result[i] = FLOAT_OF(bits << 16);\n" : R"(
    const unsigned magnitude = bits & 0x7fffU;
    const unsigned normal = (magnitude << 13) + ((magnitude >= 0x7c00U ? 224U : 112U) << 23);
    const T value = magnitude < 0x400U ? (T)magnitude * FLOAT_OF(103U << 23) : FLOAT_OF(normal);
    result[i] = bits != magnitude ? -value : value;
  )");
  return step.with_threads<ir::CountGeometry>(kernel, [](const auto& shape) { return shape.size; });
}

}  // namespace statigrad::detail::gpu
