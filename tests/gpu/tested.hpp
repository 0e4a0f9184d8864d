#pragma once

#include <cstdlib>

#include <statigrad/gpu.hpp>

/// The device that STATIGRAD_TEST_DEVICE names, or else the best one.
inline statigrad::Gpu tested_gpu() {
  const char* name = std::getenv("STATIGRAD_TEST_DEVICE");
  return statigrad::Gpu(name != nullptr ? name : "");
}

inline statigrad::detail::gpu::Backend tested_backend() {
  const statigrad::Gpu gpu = tested_gpu();
  return statigrad::detail::Access::handle(gpu);
}
