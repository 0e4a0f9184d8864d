#pragma once

#include <cstdint>
#include <type_traits>

#include <statigrad/nn/dropout.hpp>
#include <statigrad/nn/linear.hpp>
#include <statigrad/ops/attention.hpp>
#include <statigrad/ops/slice.hpp>

namespace statigrad {
namespace detail {

struct MultiheadAttentionOptions {
  double dropout = 0;
  bool bias = true;
  bool batch_first = false;
  bool is_causal = false;
};

namespace ir {

/// Projects the query (0), the key (1) or the value (2) with its third of the weight and bias, to `[N, heads, L, E]`.
constexpr Value project_heads(Value x, Value weight, Value bias, int third, int heads, bool batch_first) {
  const Extent width = weight[1];
  if (!x.graph().require(x.rank() == 3, batch_first ? "an input must be [N, L, E]" : "an input must be [L, N, E]"))
    return x;
  x.graph().require_equal(x[2], width, "the last extent of an input must be the width of the layer");
  Value y = linear_without_bias(x, narrow(weight, 0, width * third, width));
  if (!bias.is_number) y = add_bias(y, narrow(bias, 0, width * third, width), -1);
  return permute(reshape(y, {x[0], x[1], heads, width / heads}), batch_first ? Axes{0, 2, 1, 3} : Axes{1, 2, 0, 3});
}

/// The operands of the layer's op. The mask is optional, and true where it hides. Those of dropout come last.
enum HeadOperand : std::uint8_t { head_query, head_key, head_value, head_weight, head_bias, head_mask };

struct SplitHeads {
  Scores scores;
  Value value;
};

/// The scores and the values of all heads.
constexpr SplitHeads split_heads(const Values& operands, int heads, const MultiheadAttentionOptions& options) {
  const bool has_mask = operands.size > head_mask + (options.dropout != 0 ? 2 : 0);
  Graph& graph = operands[0].graph();
  const auto project = [&](int third) {
    return project_heads(operands[third], operands[head_weight], operands[head_bias], third, heads,
                         options.batch_first);
  };
  const Value query = project(head_query);
  const Value key = project(head_key);
  const Value value = project(head_value);
  graph.require_equal(query[0], key[0], "the query and the key must have the same batch");
  for (const int axis : {0, 2}) graph.require_equal(value[axis], key[axis], "the value must have the shape of the key");
  if (graph.failure.happened) return {};
  const Value mask = has_mask ? operands[head_mask] : Value{};
  const Value allowed = mask && mask.dtype() == DType::boolean ? logical_not(mask) : mask;
  return {scores_of(query, key, allowed, {options.is_causal}), value};
}

constexpr Value join_heads(Value mixed, bool batch_first) {
  if (mixed.graph().failure.happened) return mixed;
  return flatten(permute(mixed, batch_first ? Axes{0, 2, 1, 3} : Axes{2, 0, 1, 3}), 2, 3);
}

template <bool HasDropout>
constexpr Value multihead_attention(const Values& operands, int heads, const MultiheadAttentionOptions& options) {
  const auto [scores, value] = split_heads(operands, heads, options);
  if (!value) return operands[0];
  return join_heads(attend<HasDropout>(scores, value, operands[operands.size - 2], operands[operands.size - 1]),
                    options.batch_first);
}

}  // namespace ir
}  // namespace detail

/// Attention with `Heads` heads over `[L, N, Width]`. It takes a query, a key and a value, or one input for all three.
/// A mask may follow, which broadcasts to `[N, Heads, L, S]` and is true where a query must not attend, or is added to
/// the scores.
template <int Width, int Heads, detail::MultiheadAttentionOptions Options = detail::MultiheadAttentionOptions{},
          class T = float>
struct MultiheadAttention {
  static_assert(Heads > 0 && Width % Heads == 0, "MultiheadAttention: the number of heads must divide the width");

  Weight<T, 3 * Width, Width> in_proj_weight = init::xavier_uniform();
  detail::Optional<Options.bias, Weight<T, 3 * Width>> in_proj_bias = init::constant(0);
  std::conditional_t<Options.bias, Linear<Width, Width, T>, UnbiasedLinear<Width, Width, T>> out_proj = projection();
  detail::Optional<Options.dropout != 0, Dropout<Options.dropout, T>> dropout;
  STATIGRAD_LAYER(MultiheadAttention, in_proj_weight, in_proj_bias, out_proj, dropout);

  constexpr auto forward(auto query, auto key, auto value, auto... mask) const {
    static_assert(sizeof...(mask) <= 1, "MultiheadAttention: give one mask; join several with |");
    const auto& bias = detail::member_or(in_proj_bias, 0);
    using Attend =
        detail::Op<"MultiheadAttention", detail::ir::multihead_attention<Options.dropout != 0>, Heads, Options>;
    if constexpr (Options.dropout == 0) {
      return out_proj(detail::apply<Attend>(query, key, value, in_proj_weight, bias, mask...));
    } else {
      return out_proj(
          detail::apply<Attend>(query, key, value, in_proj_weight, bias, mask..., dropout.p, dropout.generator));
    }
  }
  constexpr auto forward(auto x) const { return forward(x, x, x); }
  constexpr auto forward(auto x, auto mask) const { return forward(x, x, x, mask); }

 private:
  static constexpr auto projection() {
    if constexpr (Options.bias) {
      return Linear<Width, Width, T>{.bias = init::constant(0)};
    } else {
      return UnbiasedLinear<Width, Width, T>{};
    }
  }
};

}  // namespace statigrad
