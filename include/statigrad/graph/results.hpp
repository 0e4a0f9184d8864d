#pragma once

#include <statigrad/graph/kind.hpp>

// A kernel with several results, such as a decomposition, is a node without a value of its own. One Projection for each
// result follows it at once, and other nodes read those. Its op has `result_count`, and a `composite` gives Values.
namespace statigrad::detail::ir {

struct Projection {
  static constexpr const char* name = "result";
  static constexpr Form form = Form::projection;
  using Attributes = Serial;
};

constexpr Node* projection_of(const Node& kernel, int result) { return kernel.graph->nodes[kernel.id + 1 + result]; }

struct ResultSpec {
  DType dtype = DType::float32;
  Dims dims;
};

/// As `record`, for an op with several results.
template <class Op>
constexpr Values record_results(const List<ResultSpec>& specs, const Inputs& inputs,
                                const typename Op::Attributes& attributes) {
  Graph& graph = *inputs.items[0]->graph;
  Node* kernel =
      graph.add(kind_of<Op>(), inputs.items[0]->dtype, graph.intern({}), inputs, graph.keep(attributes)).node;
  Values results;
  for (int i = 0; i < Op::result_count; ++i)
    results.push(record<Projection>(specs[i].dtype, specs[i].dims, {kernel}, {i}));
  if constexpr (FusedOp<Op>) {
    if (!graph.failure.happened && !graph.target.has_kernel(*kernel)) {
      const Values operands = inputs_of(*kernel);
      return Op::composite(*kernel, operands.items);
    }
  }
  return results;
}

}  // namespace statigrad::detail::ir
