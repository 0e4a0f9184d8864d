#pragma once

#include <limits>
#include <utility>

#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/power.hpp>
#include <statigrad/ops/softmax.hpp>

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

/// How much each query attends to each key, `[..., L, S]`. There may be no mask.
constexpr Value attention_weights(Value query, Value key, Value mask, const AttentionOptions& options) {
  Graph& graph = query.graph();
  graph.require_equal(query[-1], key[-1], "the query and the key must have the same last extent");
  const Value scale = options.scale == AttentionOptions{}.scale ? rsqrt(value_of(graph, query.dtype(), query[-1]))
                                                                : number(query, options.scale);
  Value scores = matmul(query, transpose(key, -2, -1)) * scale;
  if (graph.failure.happened) return scores;
  if (options.is_causal) {
    const Value rows = positions(graph, DType::int32, query[-2], 0, 2);
    scores = scores + score_bias(less_equal(positions(graph, DType::int32, key[-2], 1, 2), rows), scores);
  }
  if (mask) {
    graph.require(mask.dtype() == DType::boolean || mask.dtype() == scores.dtype(),
                  "the mask must be of bools, or have the element type of the query");
    require_stretches(mask, scores.dims(), "the mask must broadcast to the scores, [..., L, S]");
    scores = scores + score_bias(mask, scores);
  }
  return softmax_or_zeros(scores);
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
  graph.require_equal(key[-2], value[-2], "there must be as many values as keys");
  return matmul(attention_weights(query, key, operands.size > 3 ? operands[3] : Value{}, options), value);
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
