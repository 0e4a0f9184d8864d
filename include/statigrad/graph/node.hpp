#pragma once

#include <type_traits>

#include <statigrad/graph/attributes.hpp>
#include <statigrad/tensor/dtype.hpp>

namespace statigrad::detail::ir {

class Graph;
class Lowering;
struct Batching;
struct Derivation;
struct Node;
struct Value;

/// All that the passes know about an op.
enum class Form : std::uint8_t {
  input,
  constant,    ///< One number at every position.
  alias,       ///< Its first input, with another derivative.
  pointwise,   ///< Has `apply(math, inputs...)`: see ops/pointwise.hpp. Its inputs broadcast.
  reduction,   ///< Has `apply` and `identity`. It keeps the reduced axes, with extent 1.
  view,        ///< Has `lower`, which finds other strides for its input's memory.
  kernel,      ///< Has `lower`, which emits steps.
  projection,  ///< One result of a kernel that has several: see results.hpp.
  loop,        ///< A part of a loop: see loop.hpp.
};

/// An op as a value. An op is a struct with a `name`, a `form`, what that form asks for, and the rule
/// `derive(derivation, i)`, which gives the gradient of input i, or no Value if that is zero. A fused op also has
/// `composite(node, inputs)`, which records the same value with simpler ops. A view or a kernel either `takes_batches`
/// or has the rule `batch(batching)`, which records it for all examples of a vmap; failing both, it runs in a loop.
struct Kind {
  const char* name;
  Form form;
  bool is_cheap;        ///< Quicker to compute again than to store and load.
  bool stops_gradient;  ///< Gradients stop here.
  bool takes_batches;   ///< It is the same op if all inputs and results get one more axis in front.
  bool slides_window;   ///< Its kernel takes images in the layout that the target names.
  bool fuses_inputs;    ///< A kernel that may get an input which is not in memory: see `Lowering::store`.
  int result_count;     ///< How many projections follow its node; 0 if the node is itself the result.
  Value (*derive)(const Derivation&, int input);
  List<Value> (*batch)(const Batching&);
  void (*lower)(Lowering&, const Node&);
  bool is_sum = false;
  bool is_repeatable = false;  ///< Quicker to compute again than to store and load, if that goes beyond the cache.
};

constexpr bool same(const Kind* a, const Kind* b) {
  // Under -fsanitize=undefined GCC cannot tell at compile time that two addresses differ, only that they are equal.
  return std::is_constant_evaluated() ? __builtin_constant_p(a == b) && a == b : a == b;
}

inline constexpr int max_inputs = 8;
using Inputs = Small<Node*, max_inputs>;

struct Node {
  const Kind* kind = nullptr;
  DType dtype = DType::float32;
  const Dims* dims = nullptr;  ///< Equal shapes have one address.
  Inputs inputs;
  const AnyAttributes* attributes = nullptr;
  double number = 0;  ///< The value of a floating-point constant.
  Index integer = 0;  ///< The value of any other.

  Graph* graph = nullptr;
  int id = 0;
  int scope = 0;        ///< The loop that runs it; 0 is the program itself.
  int lifted_from = 0;  ///< The loop that it has been moved out of, if that or one around it may not run at all.

  bool is_recomputed = false;  ///< See recomputation.hpp.
  bool is_number = false;      ///< An input that is a plain number or a Scalar, and no data.

  // Nodes whose newest input is the same form a chain, in which to look for an equal node.
  Node* last_user = nullptr;
  Node* previous_user = nullptr;
};

/// A node in the hands of an op's rules.
struct Value {
  Node* node = nullptr;
  bool is_number = false;  ///< A plain number takes the element type of the array beside it.

  constexpr explicit operator bool() const { return node != nullptr; }
  [[nodiscard]] constexpr Graph& graph() const { return *node->graph; }
  [[nodiscard]] constexpr DType dtype() const { return node->dtype; }
  [[nodiscard]] constexpr const Dims& dims() const { return *node->dims; }
  [[nodiscard]] constexpr int rank() const { return node->dims->size; }
  /// The extent of an axis; a negative one counts from the last.
  constexpr Extent operator[](int axis) const { return (*node->dims)[axis]; }
};

using Values = List<Value>;

/// What a derivative rule is given.
struct Derivation {
  const Node& node;  ///< For its attributes.
  Value gradient;    ///< Of the output.
  Value output;
  Value input[max_inputs];
  // In place of `gradient` and `output`, for an op with several results:
  const Value* gradients = nullptr;  ///< No Value for a result that has none.
  const Value* outputs = nullptr;
};

/// What a batching rule is given. Its results have the batch as their first axis.
struct Batching {
  const Node& node;  ///< For one example.
  Extent size;
  Value input[max_inputs];
  bool is_mapped[max_inputs];  ///< Whether the input has the batch as its first axis. At least one has.

  [[nodiscard]] constexpr Dims dims() const { return join({size}, *node.dims); }
};

}  // namespace statigrad::detail::ir
