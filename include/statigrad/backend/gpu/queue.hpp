#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include <statigrad/backend/gpu/device.hpp>

namespace statigrad::detail::gpu {

constexpr Index groups_for(Index threads) { return divide_up(threads, group_size); }

inline void* advanced(const void* address, Index bytes) {
  return std::bit_cast<void*>(std::bit_cast<std::intptr_t>(address) + bytes);
}

/// Gathers commands, so that a driver gets a whole step at once, and recycles the device's memory. All work is done in
/// order, so memory may be given back as soon as the last command that uses it has been queued.
class Queue {
 public:
  class Memory {
   public:
    Memory() = default;
    Memory(std::vector<void*>& shelf, void* address) : shelf_(&shelf), address_(address) {}
    Memory(Memory&& other) noexcept { *this = std::move(other); }
    Memory& operator=(Memory&& other) noexcept {
      std::swap(shelf_, other.shelf_);
      std::swap(address_, other.address_);
      return *this;
    }
    ~Memory() {
      if (address_ != nullptr) shelf_->push_back(address_);
    }

    [[nodiscard]] void* data() const { return address_; }

   private:
    std::vector<void*>* shelf_ = nullptr;
    void* address_ = nullptr;
  };

  bool allows_tf32 = false;

  explicit Queue(Device& device) : device_(device) {}

  [[nodiscard]] Device& device() const { return device_; }

  /// Sizes are rounded up to one of eight in each power of two.
  [[nodiscard]] Memory allocate(Index bytes) {
    const Index unit = std::max<Index>(512, static_cast<Index>(std::bit_floor(static_cast<std::size_t>(bytes))) / 8);
    const Index rounded = divide_up(std::max<Index>(bytes, 1), unit) * unit;
    Shelf& shelf = shelves_[rounded];
    if (shelf.idle.empty()) {
      shelf.idle.reserve(shelf.count + 1);  // so that giving back cannot throw
      void* address = device_.allocate(rounded);
      if (address == nullptr) {
        free_idle();
        address = device_.allocate(rounded);
      }
      if (address == nullptr) fail("the GPU is out of memory: ", device_.name(), " has no room for ", bytes, " bytes");
      ++shelf.count;
      return {shelf.idle, address};
    }
    void* address = shelf.idle.back();
    shelf.idle.pop_back();
    return {shelf.idle, address};
  }

  void free_idle() {
    finish();
    for (auto& [bytes, shelf] : shelves_) {
      for (; !shelf.idle.empty(); shelf.idle.pop_back(), --shelf.count) device_.free(shelf.idle.back());
    }
  }

  void launch(void* kernel, Index groups, std::span<void* const> buffers, std::span<const Index> numbers) {
    if (groups == 0) return;
    if (!fits_int(groups)) fail("a step is too large for the GPU: it needs ", groups, " groups of threads");
    const auto first = static_cast<int>(commands_.arguments.size());
    for (void* buffer : buffers) commands_.arguments.push_back(std::bit_cast<std::uint64_t>(buffer));
    for (const Index number : numbers) commands_.arguments.push_back(static_cast<std::uint64_t>(number));
    push({kernel, groups, first, static_cast<int>(buffers.size()), static_cast<int>(numbers.size())});
  }

  void launch(Gemm gemm) {
    gemm.allows_tf32 = allows_tf32;
    push({.gemm = gemm});
  }

  void upload(void* to, const void* from, Index bytes) {
    if (bytes == 0) return;
    flush();
    device_.upload(to, from, bytes);
  }

  void download(void* to, const void* from, Index bytes) {
    if (bytes == 0) return;
    flush();
    device_.download(to, from, bytes);
  }

  void flush() {
    if (commands_.list.empty()) return;
    try {
      device_.start(commands_);
    } catch (...) {
      discard();
      throw;
    }
    discard();
  }

  void finish() {
    flush();
    device_.finish();
  }

  /// Drops the commands that the driver has not been given.
  void discard() noexcept {
    commands_.list.clear();
    commands_.arguments.clear();
  }

  /// An int64 that a kernel sets to 1 if it meets a value that it must refuse, such as a bad label.
  [[nodiscard]] void* fault_flag() {
    if (flag_.data() == nullptr) {
      Memory flag = allocate(sizeof(Index));
      clear(flag);
      flag_ = std::move(flag);
    }
    may_have_faulted_ = true;
    return flag_.data();
  }

  /// Whether a kernel has done so since this was last asked. It waits for the device only if one could have.
  [[nodiscard]] bool take_fault() {
    if (!may_have_faulted_) return false;
    Index flag = 0;
    download(&flag, flag_.data(), sizeof flag);
    if (flag != 0) clear(flag_);
    may_have_faulted_ = false;
    return flag != 0;
  }

 private:
  struct Shelf {
    std::vector<void*> idle;
    std::size_t count = 0;
  };

  void clear(const Memory& flag) {
    constexpr Index zero = 0;
    upload(flag.data(), &zero, sizeof zero);
  }

  /// A long loop starts before the host has come to its end.
  void push(const Command& command) {
    constexpr std::size_t most_commands = 4096;
    commands_.list.push_back(command);
    if (commands_.list.size() == most_commands) flush();
  }

  Device& device_;
  Commands commands_;
  std::map<Index, Shelf> shelves_;
  Memory flag_;
  bool may_have_faulted_ = false;
};

}  // namespace statigrad::detail::gpu
