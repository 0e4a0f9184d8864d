#pragma once

#include <limits>
#include <utility>

#include <statigrad/graph/derivative.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/power.hpp>
#include <statigrad/ops/random.hpp>
#include <statigrad/ops/softmax.hpp>

namespace statigrad {
namespace detail {

struct AttentionOptions {
  bool is_causal = false;
  double scale = std::numeric_limits<double>::max();  ///< Stands for 1 / sqrt(features).
  bool enable_gqa = false;
};

namespace ir {

/// A mask as what it adds to the scores. It is small, and a sum is cheap enough to be repeated instead of stored.
constexpr Value score_bias(Value mask, Value scores) {
  if (mask.dtype() != DType::boolean) return mask;
  return where(mask, number(scores, 0), number(scores, -infinity<double>));
}

/// The softmax of the last axis, except that a row with every position hidden gives zeros and not NaN.
constexpr Value softmax_or_zeros(Value scores) {
  const AxisSet keys = only_axis(scores.rank() - 1);
  const Value highest = reduce<Extreme<true>>(stop_gradient(scores), keys);
  const Value powers = exp(scores - where(highest <= -infinity<double>, 0, highest));
  const Value total = sum(powers, keys);
  const Value shares = powers * where(total <= 0, 0, 1 / total);
  return record<Softmax>(scores.dims(), {shares.node, scores.node}, {scores.rank() - 1});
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

struct AttentionAttributes {
  bool is_causal = false;

  constexpr bool operator==(const AttentionAttributes&) const = default;
  [[nodiscard]] constexpr Numbers numbers() const { return {Index{is_causal}}; }
};

/// What the two ops of attention share. Their inputs have one batch of up to two axes. Backward, the output's gradient
/// stands before the bias. With dropout, they zero the weights that they drop, and leave the others as they are.
template <bool IsBackward, bool HasBias, bool HasDropout>
struct AttentionOp {
  static constexpr Form form = Form::kernel;
  static constexpr bool has_bias = HasBias;
  static constexpr bool has_dropout = HasDropout;
  using Attributes = AttentionAttributes;

  enum Input : std::uint8_t { query, key, value, scale, incoming, bias = IsBackward ? 5 : 4 };
  static constexpr int stream = HasBias ? bias + 1 : bias;
  static constexpr int rate = stream + 1;
  static constexpr int input_count = HasDropout ? rate + 1 : stream;

  /// Weights, or their gradient, without those that are dropped.
  static constexpr Value kept(Value weights, [[maybe_unused]] const Value* input) {
    if constexpr (HasDropout) {
      return where(less(StreamKey::numbers(input[stream], weights.dtype(), weights.dims()), input[rate]), 0, weights);
    } else {
      return weights;
    }
  }

  static constexpr Scores scores_of(const Node& node, const Value* input) {
    return {input[query], input[key], input[scale], HasBias ? input[bias] : Value{},
            attributes_of<AttentionOp>(node).is_causal};
  }

  /// The examples of a vmap are one more axis of the batch, or if that has two already, they join its first.
  static constexpr Inputs batched_inputs(const Batching& b) {
    Inputs inputs;
    for (int i = 0; i < input_count; ++i) {
      const Value all = i == scale ? b.input[i] : whole_batch(b, i);
      inputs.push(all.rank() > 4 ? merge_front(all).node : all.node);
    }
    return inputs;
  }

  /// The gradient of the scores, from that of the output.
  static constexpr Value scores_gradient(Value weights, const Value* input, Value gradient) {
    const Value of_weights = kept(matmul(gradient, transpose(input[value], -2, -1)), input);
    return softmax_gradient(weights, of_weights, only_axis(weights.rank() - 1));
  }

  static constexpr Places input_places(Lowering& lowering, const Node& node) {
    Places places;
    for (int i = 0; i < node.inputs.size; ++i) {
      const Place own = lowering.place(node.inputs[i]);
      const bool may_stay = i == scale || i >= bias || is_one((*node.inputs[i]->dims)[-1]) || is_one(own.strides[-1]);
      places.push(may_stay ? own : lowering.packed(node.inputs[i]));
    }
    return places;
  }

  /// The rows are the first axis of the batch, which is the geometry's `outer` or `inner`.
  static constexpr void divide(Lowering& lowering, const Node& node, const Places& inputs, const Places& outputs) {
    const int rank = node.inputs[query]->dims->size;
    if (rank < 3 || HasDropout) return;
    Pitches pitches;
    for (int i = 0; i < inputs.size; ++i)
      pitches.push(broadcast_strides(*node.inputs[i]->dims, inputs[i].strides, rank)[0]);
    for (const Place& output : outputs) pitches.push(output.strides[0]);
    lowering.divide(4 - rank, pitches);
  }

  /// `output` has the strides of the output, or of its gradient, along four axes.
  static constexpr AttentionGeometry<Extent> geometry_of(const Node& node, const Places& places, const Dims& output) {
    const Dims& queries = *node.inputs[query]->dims;
    const Dims& values = *node.inputs[value]->dims;
    const auto strides = [&](int i) { return broadcast_strides(*node.inputs[i]->dims, places[i].strides, 4); };
    const auto heads = [](const Dims& all) { return HeadStrides<Extent>{all[0], all[1], all[2]}; };
    const Dims of_bias = strides(HasBias ? bias : scale);
    return {.outer = queries.size > 3 ? queries[-4] : 1,
            .inner = queries.size > 2 ? queries[-3] : 1,
            .queries = queries[-2],
            .keys = values[-2],
            .features = queries[-1],
            .width = values[-1],
            .is_causal = Index{attributes_of<AttentionOp>(node).is_causal},
            .query = heads(strides(query)),
            .key = heads(strides(key)),
            .value = heads(strides(value)),
            .output = heads(output),
            .bias = heads(of_bias),
            .bias_column = of_bias[3]};
  }
};

/// Gives the gradients of the query, the key and the value.
template <bool HasBias, bool HasDropout = false>
struct AttentionBackward : AttentionOp<true, HasBias, HasDropout> {
  using Base = AttentionOp<true, HasBias, HasDropout>;
  static constexpr const char* name = "attention_backward";
  static constexpr int result_count = 3;

  static constexpr Value derive(const Derivation& d, int input) {
    return derive_composite<AttentionBackward>(d, input);
  }

  static constexpr Values composite(const Node& node, const Value* input) {
    const Scores scores = Base::scores_of(node, input);
    const Value weights = scores.weights();
    const Value of_scores = Base::scores_gradient(weights, input, input[Base::incoming]);
    return {matmul(of_scores, scores.key) * scores.scale,
            matmul(transpose(of_scores, -2, -1), scores.query) * scores.scale,
            matmul(transpose(Base::kept(weights, input), -2, -1), input[Base::incoming])};
  }

  static constexpr Values batch(const Batching& b)
    requires(!HasDropout)
  {
    const Inputs inputs = Base::batched_inputs(b);
    List<ResultSpec> specs;
    for (int i = 0; i < result_count; ++i) specs.push({b.node.dtype, *inputs[i]->dims});
    Values gradients = record_results<AttentionBackward>(specs, inputs, attributes_of<AttentionBackward>(b.node));
    for (int i = 0; i < result_count; ++i)
      gradients[i] = reshape(gradients[i], join({b.size}, *b.node.inputs[i]->dims));
    return gradients;
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Places places = Base::input_places(lowering, node);
    Places gradients;
    for (int i = 0; i < result_count; ++i) {
      const Dims& dims = *node.inputs[i]->dims;
      gradients.push(lowering.new_buffer(node.dtype, dims, c_order(dims.size)));
    }
    lowering.set_places(node, gradients);
    const Dims output = broadcast_strides(*node.inputs[Base::incoming]->dims, places[Base::incoming].strides, 4);
    lowering.emit<AttentionBackward>(node.dtype, places, gradients, flattened(Base::geometry_of(node, places, output)));
    Base::divide(lowering, node, places, gradients);
  }
};

template <bool HasBias, bool HasDropout = false>
struct Attention : AttentionOp<false, HasBias, HasDropout> {
  using Base = AttentionOp<false, HasBias, HasDropout>;
  static constexpr const char* name = "attention";

  static constexpr Value derive(const Derivation& d, int input) {
    if (input >= Base::stream) return {};
    if (input == Base::bias) {
      const Value weights = Base::scores_of(d.node, d.input).weights();
      return sum_to(Base::scores_gradient(weights, d.input, d.gradient), d.input[input].dims());
    }
    Inputs inputs;
    for (int i = 0; i <= Base::scale; ++i) inputs.push(d.input[i].node);
    inputs.push(d.gradient.node);
    for (int i = Base::bias; i < Base::input_count; ++i) inputs.push(d.input[i].node);
    List<ResultSpec> specs;
    for (int i = 0; i <= Base::value; ++i) specs.push({d.node.dtype, d.input[i].dims()});
    const Values gradients =
        record_results<AttentionBackward<HasBias, HasDropout>>(specs, inputs, attributes_of<Attention>(d.node));
    return gradients[input];
  }

  static constexpr Value composite(const Node& node, const Value* input) {
    return matmul(Base::kept(Base::scores_of(node, input).weights(), input), input[Base::value]);
  }

  static constexpr Value batch(const Batching& b)
    requires(!HasDropout)
  {
    const Inputs inputs = Base::batched_inputs(b);
    Dims dims = *inputs[Base::query]->dims;
    dims[-1] = b.dims()[-1];
    return reshape(record<Attention>(dims, inputs, attributes_of<Attention>(b.node)), b.dims());
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Places places = Base::input_places(lowering, node);
    // If the query's heads lie side by side in its rows, so do the result's, and joining them again is free.
    AxisOrder order = c_order(node.dims->size);
    if (order.size > 2 && places[Base::query].strides[-3] == (*node.inputs[Base::query]->dims)[-1]) {
      std::swap(order[-3], order[-2]);
    }
    const Place result = lowering.allocate(node, order);
    const Dims output = broadcast_strides(*node.dims, result.strides, 4);
    lowering.emit<Attention>(node.dtype, places, {result}, flattened(Base::geometry_of(node, places, output)));
    Base::divide(lowering, node, places, {result});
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

/// `scores.weights()` times the value, without storing the weights. With dropout, it draws what `dropout` of them
/// would.
template <bool HasDropout>
constexpr Value attend(const Scores& scores, Value value, Value probability = {}, Value generator = {}) {
  Graph& graph = value.graph();
  if constexpr (HasDropout) {
    if (!drops(probability)) return attend<!HasDropout>(scores, value);
  }
  const Extent queries = scores.query[-2];
  const Extent keys = graph.require_equal(scores.key[-2], value[-2], "there must be as many values as keys");
  const Dims batch =
      broadcast_dims(graph, broadcast_dims(graph, batch_of(scores.query), batch_of(scores.key)), batch_of(value));
  if (graph.failure.happened) return value;
  if constexpr (HasDropout) {
    // Under vmap, only a Draw knows how to give each example numbers of its own.
    if (graph.example != nullptr || is_one(queries))
      return matmul(dropout(scores.weights(), probability, generator), value);
  }
  // One query cannot repay transposing the keys.
  if (is_one(queries)) return matmul(scores.weights(), value);

  const Extent features = scores.query[-1];
  Inputs inputs{batched(scores.query, batch, {queries, features}).node,
                batched(scores.key, batch, {keys, features}).node, batched(value, batch, {keys, value[-1]}).node,
                scores.scale.node};
  const Dims dims = join(folded(batch), {queries, value[-1]});
  const AttentionAttributes attributes{scores.is_causal};
  if (const Value bias = scores.bias) {
    const auto along = [&](int axis, Extent full) { return bias.rank() < -axis || is_one(bias[axis]) ? 1 : full; };
    inputs.push(batched(bias, batch, {along(-2, queries), along(-1, keys)}).node);
  }
  Value growth;
  if constexpr (HasDropout) {
    const Value rate = stop_gradient(cast(probability, value.dtype()));
    const Value draw = rand_like(rate, generator);
    if (graph.failure.happened) return value;
    growth = record<DropoutScale>({}, {rate.node});
    inputs.push(StreamKey::of(*draw.node).node);
    inputs.push(rate.node);
  }
  const Value mixed = scores.bias ? record<Attention<true, HasDropout>>(dims, inputs, attributes)
                                  : record<Attention<false, HasDropout>>(dims, inputs, attributes);
  return reshape(HasDropout ? mixed * growth : mixed, join(batch, {queries, value[-1]}));
}

/// Splits the heads, which are axis -3, into so many groups. A single head stays one for all.
constexpr Value in_groups(Value x, Extent groups) {
  if (!x || x.rank() < 3) return x;
  Graph& graph = x.graph();
  if (is_one(x[-3])) return unsqueeze(x, -3);
  const Extent members = graph.symbols.divide(x[-3], groups);
  graph.require_equal(members * groups, x[-3], "the heads of the key and the value must divide those of the query");
  return graph.failure.happened ? x : reshape_axes(x, x.rank() - 3, x.rank() - 2, {groups, members});
}

/// After the query, the key and the value may come a mask, and with dropout, its probability and its generator.
template <bool HasDropout>
constexpr Value attention(const Values& operands, const AttentionOptions& options) {
  Value query = operands[0];
  Value key = operands[1];
  Value value = operands[2];
  Value mask = operands.size > (HasDropout ? 5 : 3) ? operands[3] : Value{};
  Graph& graph = query.graph();
  if (!require_same_floating(query, key) || !require_same_floating(query, value) ||
      !graph.require(query.rank() >= 2 && key.rank() >= 2 && value.rank() >= 2,
                     "the query must be [..., L, E], the key [..., S, E] and the value [..., S, V]")) {
    return query;
  }
  if (options.enable_gqa) {
    if (!graph.require(query.rank() >= 3 && key.rank() >= 3 && value.rank() >= 3, "enable_gqa needs an axis of heads"))
      return query;
    const Extent groups = graph.require_equal(key[-3], value[-3], "the key and the value must have the same heads");
    if (is_one(query[-3])) graph.require_equal(groups, 1, "the key must not have more heads than the query");
    if (mask && mask.rank() >= 3 && !is_one(mask[-3]))
      graph.require_equal(mask[-3], query[-3], "the mask must broadcast to the scores, [..., L, S]");
    query = in_groups(query, groups);
    mask = in_groups(mask, groups);
    key = unsqueeze(key, -3);
    value = unsqueeze(value, -3);
  }
  const Value mixed = attend<HasDropout>(scores_of(query, key, mask, options), value, operands[operands.size - 2],
                                         operands[operands.size - 1]);
  return options.enable_gqa && !graph.failure.happened ? flatten(mixed, -4, -3) : mixed;
}

constexpr Value causal_lower_right(Value query, Value key) {
  Graph& graph = query.graph();
  if (!graph.require(query.rank() >= 2 && key.rank() >= 2, "the query must be [..., L, E] and the key [..., S, E]"))
    return query;
  const Value rows = Count::of(graph, DType::int32, {query[-2], 1}, graph.symbols.subtract(key[-2], query[-2]));
  return less_equal(positions(graph, DType::int32, key[-2], 1, 2), rows);
}

}  // namespace ir
}  // namespace detail

/// `softmax(query * key' * scale) * value`, for `[..., L, E]`, `[..., S, E]` and `[..., S, V]`. A mask may follow: one
/// of bools is true where a query may attend, and one of numbers is added to the scores. Last may come a probability
/// and a Generator, for `dropout` of the weights.
template <detail::AttentionOptions Options = detail::AttentionOptions{}, detail::Array Q, detail::Array K,
          detail::Array V, detail::Array... M>
  requires(sizeof...(M) <= 3)
constexpr auto scaled_dot_product_attention(Q&& query, K&& key, V&& value, M&&... more) {
  constexpr bool has_dropout = sizeof...(M) >= 2;
  using Attend = detail::Op<"scaled_dot_product_attention", detail::ir::attention<has_dropout>, Options>;
  if constexpr (has_dropout) {
    return detail::apply_once<Attend>(std::forward<Q>(query), std::forward<K>(key), std::forward<V>(value),
                                      std::forward<M>(more)...);
  } else {
    return detail::apply<Attend>(std::forward<Q>(query), std::forward<K>(key), std::forward<V>(value),
                                 std::forward<M>(more)...);
  }
}

namespace outside_adl {

/// The causal mask `[L, S]` for queries that are the last L of the S positions, as they are beside a `KVCache`.
template <detail::Array Q, detail::Array K>
constexpr auto causal_lower_right(Q&& query, K&& key) {
  return detail::apply<detail::Op<"causal_lower_right", detail::ir::causal_lower_right>>(std::forward<Q>(query),
                                                                                         std::forward<K>(key));
}

}  // namespace outside_adl
}  // namespace statigrad
