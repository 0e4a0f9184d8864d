#pragma once

#include <bit>
#include <cstddef>
#include <new>
#include <utility>

#include <statigrad/support/thread_exit.hpp>
#include <statigrad/tensor/block.hpp>

namespace statigrad::detail {

inline constexpr std::size_t cache_line = 64;

/// Recycles blocks within one thread, so that a loop that returns a tensor at every step allocates only at first.
/// A block and its elements are one allocation.
class Pool {
 public:
  /// A fresh block whose `address` has room for this many bytes, which are not cleared.
  [[gnu::noinline]] static Block* take(std::size_t bytes) {
    const int size_class = static_cast<int>(std::bit_width((bytes + header - 1) / cache_line));
    void* memory = size_class < classes ? pop(size_class) : nullptr;
    if (memory == nullptr) {
      memory = ::operator new(size_class < classes ? capacity(size_class) : header + bytes, alignment);
    }
    auto* block = new (memory) Block;
    block->address = static_cast<std::byte*>(memory) + header;
    block->size_class = size_class;
    return block;
  }

  [[gnu::noinline]] static void give_back(Block* block) noexcept {
    Shelves& kept = shelves();
    if (block->size_class >= classes || kept.bytes + capacity(block->size_class) > byte_limit ||
        !close_at_thread_exit<clear>()) {
      ::operator delete(block, alignment);
      return;
    }
    kept.bytes += capacity(block->size_class);
    block->owner = std::exchange(kept.free[block->size_class], block);
  }

  /// Frees the blocks that this thread has kept.
  static void clear() noexcept {
    for (int size_class = 0; size_class < classes; ++size_class) {
      while (Block* block = pop(size_class)) ::operator delete(block, alignment);
    }
  }

 private:
  static constexpr int classes = 21;  // up to 64 MiB
  static constexpr std::size_t byte_limit = std::size_t{256} << 20U;
  static constexpr std::size_t header = (sizeof(Block) + cache_line - 1) / cache_line * cache_line;
  static constexpr std::align_val_t alignment{cache_line};

  // Has no destructor, so that it can still be asked while global tensors are destroyed.
  struct Shelves {
    Block* free[classes];
    std::size_t bytes;
  };

  static Shelves& shelves() noexcept {
    static thread_local constinit Shelves kept{};
    return kept;
  }

  static constexpr std::size_t capacity(int size_class) { return cache_line << static_cast<unsigned>(size_class); }

  static Block* pop(int size_class) noexcept {
    Shelves& kept = shelves();
    Block* block = kept.free[size_class];
    if (block != nullptr) {
      kept.free[size_class] = block->owner;
      kept.bytes -= capacity(size_class);
    }
    return block;
  }
};

}  // namespace statigrad::detail
