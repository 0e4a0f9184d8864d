#pragma once

#include <statigrad/graph/loop.hpp>
#include <statigrad/graph/results.hpp>
#include <statigrad/ops/broadcast.hpp>
#include <statigrad/ops/iota.hpp>

// One node for a whole batch. The form decides, except for views and kernels, which have rules of their own.
namespace statigrad::detail::ir {

/// The results of the node's op on other inputs, with these axes in front of their own.
constexpr Values record_like(const Node& node, const Inputs& inputs, const Dims& front) {
  Graph& graph = *node.graph;
  const bool has_several = node.kind->result_count > 0;
  const Dims* dims = has_several ? node.dims : graph.intern(join(front, *node.dims));
  const Value value = graph.add(node.kind, node.dtype, dims, inputs, node.attributes);
  Values results;
  if (!has_several) results.push(value);
  for (int i = 0; i < node.kind->result_count; ++i) {
    const Node* result = projection_of(node, i);
    results.push(record<Projection>(result->dtype, join(front, *result->dims), {value.node}, {i}));
  }
  return results;
}

/// For an op without a rule.
constexpr Values batch_by_loop(const Batching& b) {
  const Loop loop = Loop::open(value_of(*b.node.graph, DType::int64, b.size), b.size);
  Inputs inputs;
  for (int i = 0; i < b.node.inputs.size; ++i)
    inputs.push(b.is_mapped[i] ? loop.row(b.input[i]).node : b.input[i].node);
  Values results = record_like(b.node, inputs, {});
  loop.close();
  for (Value& result : results) result = loop.stacked(result);
  return results;
}

constexpr Values batch(const Batching& b) {
  const Kind& kind = *b.node.kind;
  if (kind.form == Form::pointwise || kind.form == Form::reduction || kind.takes_batches) {
    Inputs inputs;
    for (int i = 0; i < b.node.inputs.size; ++i) {
      const bool has_batch = b.is_mapped[i] || kind.takes_batches;
      const Value input = has_batch ? whole_batch(b, i) : b.input[i];
      inputs.push(has_batch && kind.form == Form::pointwise ? align_batch(input, b.dims().size).node : input.node);
    }
    return record_like(b.node, inputs, {b.size});
  }
  Values results = kind.batch(b);
  if (results.size > 0) return results;
  return batch_by_loop(b);
}

}  // namespace statigrad::detail::ir
