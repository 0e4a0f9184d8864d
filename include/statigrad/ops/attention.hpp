#pragma once

#include <limits>
#include <utility>

#include <statigrad/backend/cpu/attention.hpp>
#include <statigrad/graph/derivative.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/power.hpp>
#include <statigrad/ops/softmax.hpp>
#include <statigrad/ops/strided.hpp>

namespace statigrad {
namespace detail {

struct AttentionOptions {
  bool is_causal = false;
  double scale = std::numeric_limits<double>::max();  ///< Stands for 1 / sqrt(features).
};

namespace ir {

/// A mask as what it adds to the scores. It is small, and a sum is cheap enough to be repeated instead of stored.
constexpr Value score_bias(Value mask, Value scores) {
  if (mask.dtype() != DType::boolean) return mask;
  return where(mask, number(scores, 0), number(scores, -std::numeric_limits<double>::infinity()));
}

/// The softmax of the last axis, except that a row with every position hidden gives zeros and not NaN.
constexpr Value softmax_or_zeros(Value scores) {
  const AxisSet keys = only_axis(scores.rank() - 1);
  const Value highest = reduce<Extreme<true>>(stop_gradient(scores), keys);
  const Value powers = exp(scores - where(highest <= -std::numeric_limits<double>::infinity(), 0, highest));
  const Value total = sum(powers, keys);
  const Value shares = powers * where(total <= 0, 0, 1 / total);
  return record<Softmax>(scores.dims(), {shares.node, scores.node}, {Index{keys}});
}

/// `query * key' * scale + bias`, `[..., L, S]`, before it is computed. There may be no bias.
struct Scores {
  Value query;
  Value key;
  Value scale;
  Value bias;
  bool is_causal = false;

  /// How much each query attends to each key.
  [[nodiscard]] constexpr Value weights() const {
    Graph& graph = query.graph();
    Value scores = matmul(query, transpose(key, -2, -1)) * scale;
    if (graph.failure.happened) return scores;
    if (is_causal) {
      const Value rows = positions(graph, DType::int32, query[-2], 0, 2);
      scores = scores + score_bias(less_equal(positions(graph, DType::int32, key[-2], 1, 2), rows), scores);
    }
    return softmax_or_zeros(bias ? scores + bias : scores);
  }
};

/// The kernels of backend/cpu/attention.hpp. Their inputs share a batch of up to two axes, and the attribute is
/// `is_causal`. Backward, the output's gradient stands before the bias, and the result holds the three gradients in a
/// row.
template <bool IsBackward, bool HasBias>
struct AttentionKernel {
  static constexpr const char* name = IsBackward ? "attention_backward" : "attention";
  static constexpr Form form = Form::kernel;
  enum Input : std::uint8_t { query, key, value, scale, incoming, bias = IsBackward ? 5 : 4 };

  /// The backward kernel is quick but has no derivative, so each gradient is also written with ordinary ops.
  static constexpr Value derive(const Derivation& d, int input)
    requires(!IsBackward)
  {
    const Scores scores{d.input[query], d.input[key], d.input[scale], d.input[bias], d.node.attribute(0) != 0};
    const Value weights = scores.weights();
    const Value of_weights = matmul(d.gradient, transpose(d.input[value], -2, -1));
    const Value of_scores = weights * (of_weights - sum(of_weights * weights, only_axis(weights.rank() - 1)));
    if (input == bias) return sum_to(of_scores, scores.bias.dims());
    const Value by_ops = input == query ? matmul(of_scores, scores.key) * scores.scale
                         : input == key ? matmul(transpose(of_scores, -2, -1), scores.query) * scores.scale
                                        : matmul(transpose(weights, -2, -1), d.gradient);
    const Value by_kernel = gradient_by_kernel(d, input);
    return record<Equivalent>(by_kernel.dims(), {by_kernel.node, by_ops.node});
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Dims& queries = *node.inputs[query]->dims;
    const Dims& values = *node.inputs[value]->dims;
    Places places;
    for (int i = 0; i < node.inputs.size; ++i) {
      places.push(i == scale || i == bias ? lowering.place(node.inputs[i]) : with_whole_rows(lowering, node.inputs[i]));
    }
    // If the query's heads lie side by side in its rows, so do the result's, and joining them again is free.
    AxisOrder order = c_order(node.dims->size);
    if (!IsBackward && order.size > 2 && places[query].strides[-3] == queries[-1]) std::swap(order[-3], order[-2]);
    const Place result = lowering.allocate(node, order);

    Attributes sizes{queries.size > 3 ? queries[-4] : 1,
                     queries.size > 2 ? queries[-3] : 1,
                     queries[-2],
                     values[-2],
                     queries[-1],
                     values[-1],
                     node.attributes[0]};
    const auto add_strides = [&](const Dims& dims, const Place& place, int count) {
      const Dims strides = broadcast_strides(dims, place.strides, 4);
      for (int axis = 0; axis < count; ++axis) sizes.push(strides[axis]);
    };
    for (const int i : {query, key, value}) add_strides(*node.inputs[i]->dims, places[i], 3);
    add_strides(IsBackward ? *node.inputs[incoming]->dims : *node.dims, IsBackward ? places[incoming] : result, 3);
    add_strides(*node.inputs[HasBias ? bias : scale]->dims, places[HasBias ? bias : scale], 4);
    lowering.emit<AttentionKernel>(node.dtype, places, result, sizes);
  }

  template <class T, Index... Known>
  static void run(const cpu::Launch& launch) {
    const auto shape = launch.copied_shape<cpu::AttentionShape>();
    const cpu::AttentionInputs<T> inputs{launch.operand<T>(query), launch.operand<T>(key), launch.operand<T>(value),
                                         HasBias ? launch.operand<T>(bias) : nullptr, *launch.operand<T>(scale)};
    T* const result = launch.operand<T>(HasBias ? bias + 1 : bias);
    if constexpr (IsBackward) {
      cpu::attend_backward(shape, inputs, launch.operand<T>(incoming), result);
    } else {
      cpu::attend(shape, inputs, result);
    }
  }

 private:
  static constexpr Value gradient_by_kernel(const Derivation& d, int input) {
    Symbols& symbols = d.gradient.graph().symbols;
    Extent starts[4]{0, 0, 0, 0};
    for (const int i : {query, key, value}) starts[i + 1] = symbols.add(starts[i], product(d.input[i].dims()));
    Inputs inputs{d.input[query].node, d.input[key].node, d.input[value].node, d.input[scale].node, d.gradient.node};
    if (HasBias) inputs.push(d.input[bias].node);
    const Value all = record<AttentionKernel<true, HasBias>>({starts[3]}, inputs, d.node.attributes);

    const Dims& dims = d.input[input].dims();
    Striding part{{}, packed_strides(dims, c_order(dims.size)), {starts[input]}};
    while (part.source_axis.size < dims.size) part.source_axis.push(0);
    return strided(all, dims, part);
  }

  static constexpr Place with_whole_rows(Lowering& lowering, const Node* node) {
    const Place place = lowering.place(node);
    return is_one((*node->dims)[-1]) || is_one(place.strides[-1]) ? place : lowering.packed(node);
  }
};

/// Checks the query and the key against each other, and against a mask if there is one.
constexpr Scores scores_of(Value query, Value key, Value mask, const AttentionOptions& options) {
  Graph& graph = query.graph();
  graph.require_equal(query[-1], key[-1], "the query and the key must have the same last extent");
  const Dims batch = broadcast_dims(graph, batch_of(query), batch_of(key));
  if (mask) {
    graph.require(mask.dtype() == DType::boolean || mask.dtype() == query.dtype(),
                  "the mask must be of bools, or have the element type of the query");
    require_stretches(mask, join(batch, {query[-2], key[-2]}), "the mask must broadcast to the scores, [..., L, S]");
  }
  const Value scale = options.scale == AttentionOptions{}.scale ? rsqrt(value_of(graph, query.dtype(), query[-1]))
                                                                : number(query, options.scale);
  return {query, key, scale, mask ? score_bias(mask, query) : mask, options.is_causal};
}

/// `scores.weights()` times the value, without storing the weights.
constexpr Value attend(const Scores& scores, Value value) {
  Graph& graph = value.graph();
  const Extent queries = scores.query[-2];
  const Extent keys = graph.require_equal(scores.key[-2], value[-2], "there must be as many values as keys");
  const Dims batch =
      broadcast_dims(graph, broadcast_dims(graph, batch_of(scores.query), batch_of(scores.key)), batch_of(value));
  if (graph.failure.happened) return value;
  // One query cannot repay transposing the keys.
  if (is_one(queries)) return matmul(scores.weights(), value);

  const Extent features = scores.query[-1];
  Inputs inputs{batched(scores.query, batch, {queries, features}).node,
                batched(scores.key, batch, {keys, features}).node, batched(value, batch, {keys, value[-1]}).node,
                scores.scale.node};
  const Dims dims = join(folded(batch), {queries, value[-1]});
  const Attributes is_causal{scores.is_causal ? 1 : 0};
  if (const Value bias = scores.bias) {
    const auto along = [&](int axis, Extent full) { return bias.rank() < -axis || is_one(bias[axis]) ? 1 : full; };
    inputs.push(batched(bias, batch, {along(-2, queries), along(-1, keys)}).node);
  }
  const Value mixed = scores.bias ? record<AttentionKernel<false, true>>(dims, inputs, is_causal)
                                  : record<AttentionKernel<false, false>>(dims, inputs, is_causal);
  return reshape(mixed, join(batch, {queries, value[-1]}));
}

constexpr Value attention(const Values& operands, const AttentionOptions& options) {
  const Value query = operands[0];
  const Value key = operands[1];
  const Value value = operands[2];
  Graph& graph = query.graph();
  if (!require_same_floating(query, key) || !require_same_floating(query, value) ||
      !graph.require(query.rank() >= 2 && key.rank() >= 2 && value.rank() >= 2,
                     "the query must be [..., L, E], the key [..., S, E] and the value [..., S, V]")) {
    return query;
  }
  return attend(scores_of(query, key, operands.size > 3 ? operands[3] : Value{}, options), value);
}

}  // namespace ir
}  // namespace detail

/// `softmax(query * key' * scale) * value`, for `[..., L, E]`, `[..., S, E]` and `[..., S, V]`. A mask of bools is true
/// where a query may attend, and one of numbers is added to the scores. Options: is_causal, scale.
template <detail::AttentionOptions Options = detail::AttentionOptions{}, detail::Array Q, detail::Array K,
          detail::Array V, detail::Array... M>
  requires(sizeof...(M) <= 1)
constexpr auto scaled_dot_product_attention(Q&& query, K&& key, V&& value, M&&... mask) {
  return detail::apply<detail::Op<"scaled_dot_product_attention", detail::ir::attention, Options>>(
      std::forward<Q>(query), std::forward<K>(key), std::forward<V>(value), std::forward<M>(mask)...);
}

}  // namespace statigrad
