#pragma once

#include <cstddef>

#include <statigrad/support/error.hpp>
#include <statigrad/support/index.hpp>
#include <statigrad/tensor/dtype.hpp>

namespace statigrad {

class Random;

namespace detail {

struct Block;

/// How a weight gets its first values.
struct Filling {
  void (*fill)(Block&, Random&, double first, double second) = nullptr;
  double first = 0;
  double second = 0;
};

/// The untyped, counted body of a tensor or a weight. Inside the compiler it has no data, only a `node`.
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

  Filling filling;
  int trainers = 0;  ///< How many live optimizers update this weight.
  bool frozen = false;

  int node = -1;
  const int* open_scope = nullptr;  ///< With a node: where its graph notes the loop that is being traced.

  [[nodiscard]] Extents shape() const { return {extents, rank}; }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size * size_of(dtype)); }
};

}  // namespace detail
}  // namespace statigrad
