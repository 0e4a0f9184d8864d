#pragma once

#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/matmul.hpp>

// A leaf of 16-bit floats is an int16 node, which is widened to float as soon as it is recorded, so no other op knows
// of such elements. Products and lookups then reach past the widening, which leaves a large weight's widening dead.
namespace statigrad::detail::ir {

template <NarrowFloat Narrow>
struct Widen {
  static constexpr const char* name = "widen";
  static constexpr Form form = Form::kernel;
  static constexpr bool takes_batches = true;

  static constexpr Value of(Value bits) { return record<Widen>(DType::float32, bits.dims(), {bits.node}); }

  /// If a node is a view of a widened one, the same view of its bits.
  static constexpr Value bits_behind(const Node* node) {
    if (is<Widen>(node)) return {node->inputs[0]};
    if (!is<Permute>(node) && !is<Reshape>(node) && !is<Strided>(node) && !is<Relabel>(node)) return {};
    const Value source = bits_behind(node->inputs[0]);
    return source ? node->graph->add(node->kind, DType::int16, node->dims, {source.node}, node->attributes) : source;
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Places operands{lowering.packed(node.inputs[0])};
    const CountGeometry<Extent> geometry{0, product(*node.dims)};
    lowering.emit<Widen>(node.dtype, operands, {lowering.allocate(node)}, flattened(geometry));
  }
};

/// The product of a matrix of floats and one of such bits.
template <NarrowFloat Narrow>
struct WideningMatMul {
  static constexpr const char* name = "widening_matmul";
  static constexpr Form form = Form::kernel;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return matmul(d.gradient, transpose(Widen<Narrow>::of(d.input[1]), 0, 1));
  }

  static constexpr Value batch(const Batching& b) { return matmul(b.input[0], Widen<Narrow>::of(b.input[1])); }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Dims& c = *node.dims;
    const Places operands{lowering.packed(node.inputs[0]), lowering.place(node.inputs[1])};
    const Extent k = (*node.inputs[0]->dims)[1];
    const Dims& b = operands[1].strides;
    const MatmulGeometry<Extent> geometry{1, 1, c[0], c[1], k, 0, 0, k, 1, 0, 0, b[0], b[1]};
    lowering.emit<WideningMatMul>(node.dtype, operands, {lowering.allocate(node)}, flattened(geometry));
  }
};

/// For `Graph::widen_later`. The node is a MatMul, or a Lookup that takes.
template <NarrowFloat Narrow>
constexpr Value widen_later(Value reader) {
  const Node& node = *reader.node;
  Graph& graph = *node.graph;
  if (!is<MatMul>(&node)) {
    const Value table = Widen<Narrow>::bits_behind(node.inputs[0]);
    if (!table) return reader;
    return Widen<Narrow>::of(
        graph.add(node.kind, DType::int16, node.dims, {table.node, node.inputs[1]}, node.attributes));
  }
  if (node.dims->size != 2 || !graph.target.has_widening_products) return reader;
  if (const Value right = Widen<Narrow>::bits_behind(node.inputs[1]))
    return record<WideningMatMul<Narrow>>(*node.dims, {node.inputs[0], right.node});
  const Value left = Widen<Narrow>::bits_behind(node.inputs[0]);
  if (!left) return reader;
  const Inputs swapped{transpose({node.inputs[1]}, 0, 1).node, transpose(left, 0, 1).node};
  return transpose(record<WideningMatMul<Narrow>>({reader[1], reader[0]}, swapped), 0, 1);
}

template <class Narrow>
constexpr Value widened(Value bits) {
  Graph& graph = bits.graph();
  graph.widen_later[std::same_as<Narrow, float16> ? 1 : 0] = widen_later<Narrow>;
  graph.has_narrow_floats = true;
  return Widen<Narrow>::of(bits);
}

}  // namespace statigrad::detail::ir
