#pragma once

#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <statigrad/backend/gpu/cuda/cuda.hpp>
#include <statigrad/backend/gpu/opencl.hpp>
#include <statigrad/gpu/context.hpp>
#include <statigrad/io/float_environment.hpp>
#include <statigrad/support/natural_number.hpp>

// From a device's name to its Context.
namespace statigrad::detail::gpu {

/// This process's rank among those on its machine, as the launchers of Open MPI, MPICH, MVAPICH and Slurm tell it.
inline int local_rank() {
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name)) return natural_number(value).value_or(0);
  }
  return 0;
}

/// A context lasts as long as the process, since a global tensor may lie on its device.
inline Context& open_context(bool is_cuda, std::optional<int> wanted) {
  struct Registry {
    std::mutex mutex;
    std::map<std::pair<bool, int>, Context> contexts;
  };
  static auto& registry = *new Registry;
  const std::lock_guard lock(registry.mutex);
  const io::DefaultFloatEnvironment environment;  // The driver's threads inherit it.
  const auto found = is_cuda ? std::vector<OpenCl::Found>() : OpenCl::devices();
  const int count = is_cuda ? Cuda::device_count() : static_cast<int>(found.size());
  if (count == 0) fail(is_cuda ? "the driver has no device" : "no platform with a device is installed");
  const auto gpus = static_cast<int>(std::ranges::count(found, true, &OpenCl::Found::is_gpu));
  const int number = wanted.value_or(local_rank() % (gpus > 0 ? gpus : count));
  if (number >= count) fail("there is no device ", number, "; the last is ", count - 1);

  const std::pair key{is_cuda, number};
  if (const auto known = registry.contexts.find(key); known != registry.contexts.end()) return known->second;
  std::unique_ptr<Device> device;
  if (is_cuda) {
    device = std::make_unique<Cuda>(number);
  } else {
    device = std::make_unique<OpenCl>(found.data()[number].device);
  }
  return registry.contexts.try_emplace(key, std::move(device)).first->second;
}

/// `name` is a driver's, with a device's number after a colon or without, or empty for the first driver that works.
inline Context& context_named(std::string_view name) {
  const std::string_view driver = name.substr(0, name.find(':'));
  const bool has_number = driver.size() < name.size();
  const std::optional<int> number = has_number ? natural_number(name.substr(driver.size() + 1)) : std::nullopt;
  if (!name.empty() && ((driver != "cuda" && driver != "opencl") || (has_number && !number)))
    fail("Gpu: \"", std::string(name), R"(" is no device's name; those are such as "cuda", "cuda:1" and "opencl:0")");
  std::string reasons;
  for (const bool is_cuda : {true, false}) {
    if (!name.empty() && is_cuda != (driver == "cuda")) continue;
    try {
      return open_context(is_cuda, number);
    } catch (const Error& error) {
      append_all(reasons, {is_cuda ? "\n  CUDA, which needs NVIDIA's driver and NVRTC, from version 12 on: "
                                   : "\n  OpenCL, which needs its loader and a vendor's driver: ",
                           error.what()});
    }
  }
  fail("Gpu: no device can be used", reasons);
}

}  // namespace statigrad::detail::gpu
