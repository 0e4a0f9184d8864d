// Temporary memory for kernels, which a steady training step gets without allocating.
#pragma once

#include <statigrad/support/index.hpp>
#include <statigrad/support/thread_exit.hpp>

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace statigrad::detail::cpu {

/// A grow-only block of memory. Each thread has a list of them, one for each `Scratch` that is alive at once.
class ScratchBlock {
 public:
  ScratchBlock() = default;
  ScratchBlock(const ScratchBlock&) = delete;
  ScratchBlock& operator=(const ScratchBlock&) = delete;
  ~ScratchBlock() { free_memory(); }

  /// Takes this thread's first idle block, grown to room for at least `count` elements of this size.
  [[gnu::noinline]] static ScratchBlock& acquire(Index count, std::size_t element_size) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, element_size, &bytes)) throw std::bad_array_new_length();
    ScratchBlock** link = &first();
    while (*link != nullptr && (*link)->in_use_) link = &(*link)->next_;
    if (*link == nullptr) {
      *link = new ScratchBlock;
      (*link)->is_kept_ = close_at_thread_exit<free_idle>();
    }
    ScratchBlock& block = **link;
    if (block.capacity_ < bytes) {
      block.free_memory();
      block.memory_ = ::operator new(bytes, alignment);
      block.ask_for_huge_pages(bytes);
      block.capacity_ = bytes;
    }
    block.in_use_ = true;
    return block;
  }

  void give_back() {
    in_use_ = false;
    if (!is_kept_) free_idle();
  }

  [[nodiscard]] void* memory() const { return memory_; }

  /// Frees this thread's idle blocks.
  [[gnu::cold, gnu::noinline]] static void free_idle() noexcept {
    for (ScratchBlock** link = &first(); *link != nullptr;) {
      if ((*link)->in_use_) {
        link = &(*link)->next_;
      } else {
        delete std::exchange(*link, (*link)->next_);
      }
    }
  }

 private:
  static ScratchBlock*& first() {
    static thread_local constinit ScratchBlock* block = nullptr;
    return block;
  }

  static constexpr std::align_val_t alignment{64};

  /// A large workspace has more small pages than the processor can keep track of. The system is free to refuse.
  void ask_for_huge_pages([[maybe_unused]] std::size_t bytes) const {
#if defined(MADV_HUGEPAGE)
    constexpr std::size_t page = std::size_t{1} << 21U;
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory_) % page;
    if (bytes >= 2 * page)
      madvise(static_cast<std::byte*>(memory_) + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
#endif
  }

  void free_memory() {
    ::operator delete(memory_, alignment);
    memory_ = nullptr;
    capacity_ = 0;
  }

  void* memory_ = nullptr;
  std::size_t capacity_ = 0;
  bool in_use_ = false;
  bool is_kept_ = false;
  ScratchBlock* next_ = nullptr;
};

/// Room for `count` uninitialised elements, aligned to 64 bytes, until the end of the scope. Several may be alive at
/// once. A kernel takes it before its `parallel_for`, and gives each thread a slice.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index count) : block_(&ScratchBlock::acquire(count, sizeof(T))) {}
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

using Release = void (*)() noexcept;

/// Frees the tables that kernels keep for this thread, if there are any.
inline thread_local constinit Release release_tables = nullptr;

/// Frees the scratch memory of the threads that have run chains for this one, if there are any.
inline thread_local constinit Release release_team = nullptr;

/// Returns the calling thread's scratch memory to the system.
inline void release_scratch() {
  ScratchBlock::free_idle();
  if (release_tables != nullptr) release_tables();
  if (release_team != nullptr) std::exchange(release_team, nullptr)();
}

}  // namespace statigrad::detail::cpu
