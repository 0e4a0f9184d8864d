#pragma once

#include <cstddef>

#include <statigrad/support/error.hpp>
#include <statigrad/support/index.hpp>
#include <statigrad/support/list.hpp>
#include <statigrad/tensor/dtype.hpp>

namespace statigrad::detail {

struct Block;

/// A copy of a block's elements in a device's memory. It is destroyed with the block.
struct Replica {
  void (*recall)(Block& storage);  ///< Brings the host's elements up to date, and ends `is_lent`.
  void (*destroy)(Replica* replica) noexcept;
};

/// Another library's memory, which a view keeps alive.
struct Loan {
  void (*end)(Loan* loan) noexcept;
};

/// The untyped, counted body of a tensor or a weight.
struct Block {
  void* address = nullptr;  ///< To compare or to count from. Elements are read and written through `data`.
  Index size = 0;
  Index extents[max_rank]{};
  Index strides[max_rank]{};  ///< In elements.
  int rank = 0;
  DType dtype = DType::float32;
  bool packed = true;  ///< Whether the strides are C order's.
  bool is_view = false;
  bool is_lent = false;  ///< Whether the replica's elements are the ones that count.

  int references = 1;
  int size_class = 0;
  Block* owner = nullptr;  ///< The block that a view keeps alive; in a pool, the next free block.

  Block* annex = nullptr;  ///< Memory of the same lifetime, for what a higher layer knows of the block.
  Replica* replica = nullptr;
  Loan* loan = nullptr;

  /// The block that holds the elements: this one, or the one of which it is a view.
  [[nodiscard]] Block& storage() const {
    const Block* block = this;
    while (block->owner != nullptr) block = block->owner;
    return const_cast<Block&>(*block);
  }

  [[nodiscard]] bool is_on_device() const { return __atomic_load_n(&storage().is_lent, __ATOMIC_ACQUIRE); }

  /// The first element, for the host to read and write.
  [[nodiscard]] void* data() const {
    if (is_on_device()) recall();
    return address;
  }

  [[nodiscard]] Extents shape() const { return {extents, rank}; }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size * size_of(dtype)); }

 private:
  [[gnu::cold, gnu::noinline]] void recall() const { storage().replica->recall(storage()); }
};

namespace ir {
class Graph;
struct Node;
}  // namespace ir

/// Stands for a block inside the compiler, where there is no data.
struct Placeholder : Block {
  int node = -1;
  ir::Graph* graph = nullptr;  ///< That of the node.
  // Of a constant array that a traced function has made:
  List<Index> element_bits;
  ir::Node* (*record)(ir::Graph&, const Placeholder&) = nullptr;
};

}  // namespace statigrad::detail
