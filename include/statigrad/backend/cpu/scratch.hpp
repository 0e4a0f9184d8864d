// Temporary memory for kernels, which a steady training step gets without allocating.
#pragma once

#include <statigrad/support/index.hpp>

#include <cstddef>
#include <new>
#include <utility>

namespace statigrad::detail::cpu {

/// A grow-only block of memory. Each thread has a chain of them, one for each `Scratch` that is alive at once.
class ScratchBlock {
 public:
  ScratchBlock() = default;
  ScratchBlock(const ScratchBlock&) = delete;
  ScratchBlock& operator=(const ScratchBlock&) = delete;
  ~ScratchBlock() {
    free_memory();
    delete next_;
  }

  static ScratchBlock& first_of_this_thread() {
    thread_local ScratchBlock first;
    return first;
  }

  /// Takes this thread's first idle block, grown to at least `bytes`.
  [[gnu::noinline]] static ScratchBlock& acquire(std::size_t bytes) {
    ScratchBlock* block = &first_of_this_thread();
    for (; block->in_use_; block = block->next_) {
      if (block->next_ == nullptr) {
        block->next_ = new ScratchBlock;
      }
    }
    if (block->capacity_ < bytes) {
      block->free_memory();
      block->memory_ = ::operator new(bytes, alignment);
      block->capacity_ = bytes;
    }
    block->in_use_ = true;
    return *block;
  }

  void give_back() { in_use_ = false; }

  [[nodiscard]] void* memory() const { return memory_; }

  /// Frees the memory of the idle blocks, from this one on.
  void free_idle() {
    for (ScratchBlock* block = this; block != nullptr; block = block->next_) {
      if (!block->in_use_) {
        block->free_memory();
      }
    }
  }

 private:
  static constexpr std::align_val_t alignment{64};

  void free_memory() {
    ::operator delete(memory_, alignment);
    memory_ = nullptr;
    capacity_ = 0;
  }

  void* memory_ = nullptr;
  std::size_t capacity_ = 0;
  bool in_use_ = false;
  ScratchBlock* next_ = nullptr;
};

/// Room for `count` uninitialised elements, aligned to 64 bytes, until the end of the scope. Several may be alive at
/// once. Take it before `parallel_for` and give each thread a slice: running out of memory then throws on the caller's
/// thread, and `release_scratch` finds everything.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index count) : block_(&ScratchBlock::acquire(static_cast<std::size_t>(count) * sizeof(T))) {}
  Scratch() = default;
  Scratch(Scratch&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Scratch& operator=(Scratch&& other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Scratch() {
    if (block_ != nullptr) block_->give_back();
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(block_->memory()); }

 private:
  ScratchBlock* block_ = nullptr;
};

/// Returns the calling thread's scratch memory to the system.
inline void release_scratch() { ScratchBlock::first_of_this_thread().free_idle(); }

}  // namespace statigrad::detail::cpu
