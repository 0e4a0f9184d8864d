#pragma once

#include <cstdio>
#include <optional>
#include <string>

#include <statigrad/gpu.hpp>

namespace support {

inline constexpr const char* device_help = "Where to train: cpu, gpu, or one such as cuda:1 or opencl:0";

/// What the option --device names. A program that always uses a GPU needs only `on`.
class Device {
 public:
  explicit Device(const std::string& name) {
    if (name == "cpu") return;
    gpu_.emplace(name == "gpu" ? "" : name);
    std::printf("training on %s\n", gpu_->name().c_str());
  }

  auto train(const auto& loss, auto& optimizer) const {
    return gpu_ ? statigrad::train(statigrad::on(*gpu_, loss), optimizer) : statigrad::train(loss, optimizer);
  }

 private:
  std::optional<statigrad::Gpu> gpu_;
};

}  // namespace support
