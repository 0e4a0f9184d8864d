#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <statigrad/backend/gpu/gemm.hpp>

namespace statigrad::detail::gpu {

/// The threads of a block in CUDA's words, or of a work-group in OpenCL's. All kernels have this many.
inline constexpr Index group_size = 256;

/// A launch of one of our kernels, or else of a BLAS's.
struct Command {
  void* kernel = nullptr;
  Index groups = 0;
  int first_argument = 0;
  int buffers = 0;  ///< The first arguments are addresses, and the others 64-bit integers.
  int numbers = 0;
  std::optional<Gemm> gemm{};
};

struct Commands {
  std::vector<Command> list;
  std::vector<std::uint64_t> arguments;

  [[nodiscard]] std::span<const std::uint64_t> arguments_of(const Command& command) const {
    return {arguments.data() + command.first_argument, static_cast<std::size_t>(command.buffers + command.numbers)};
  }
};

/// What a driver does. Copies and commands take effect in the order of the calls. The host may count from a device's
/// address, but never follows one.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// All that a binary depends on besides the kernels' text: the device, the compiler, its options and the dialect.
  [[nodiscard]] virtual std::string toolchain() const = 0;
  [[nodiscard]] virtual bool has_double() const = 0;
  [[nodiscard]] virtual bool has_blas() = 0;

  /// Null if the device is full.
  [[nodiscard]] virtual void* allocate(Index bytes) = 0;
  /// No command that uses the memory may be running.
  virtual void free(void* address) = 0;
  /// The host may change its memory as soon as this returns.
  virtual void upload(void* to, const void* from, Index bytes) = 0;
  /// Waits for the copy.
  virtual void download(void* to, const void* from, Index bytes) = 0;

  /// Returns a module, and gives the binary from which `load` can make it again.
  [[nodiscard]] virtual void* compile(const std::string& text, std::string& binary) = 0;
  /// Null if the driver refuses the binary.
  [[nodiscard]] virtual void* load(const std::string& binary) = 0;
  [[nodiscard]] virtual void* kernel(void* module, const char* name) = 0;

  virtual void start(const Commands& commands) = 0;
  virtual void finish() = 0;
};

}  // namespace statigrad::detail::gpu
