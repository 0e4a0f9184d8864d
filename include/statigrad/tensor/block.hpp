#pragma once

#include <cstddef>

#include <statigrad/support/error.hpp>
#include <statigrad/support/index.hpp>
#include <statigrad/support/list.hpp>
#include <statigrad/tensor/dtype.hpp>

namespace statigrad::detail {

/// The untyped, counted body of a tensor or a weight.
struct Block {
  void* data = nullptr;
  Index size = 0;
  Index extents[max_rank]{};
  Index strides[max_rank]{};  ///< In elements.
  int rank = 0;
  DType dtype = DType::float32;
  bool packed = true;  ///< Whether the strides are C order's.
  bool is_view = false;

  int references = 1;
  int size_class = 0;
  Block* owner = nullptr;  ///< The block that a view keeps alive; in a pool, the next free block.

  Block* annex = nullptr;  ///< Memory of the same lifetime, for what a higher layer knows of the block.

  [[nodiscard]] Extents shape() const { return {extents, rank}; }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size * size_of(dtype)); }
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
