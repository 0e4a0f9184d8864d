#pragma once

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

/// Operands: the query, the key, the weight, the bias, and maybe a mask, which is true where it hides.
constexpr Value multihead_weights(const Values& operands, int heads, const MultiheadAttentionOptions& options) {
  const Value query = project_heads(operands[0], operands[2], operands[3], 0, heads, options.batch_first);
  const Value key = project_heads(operands[1], operands[2], operands[3], 1, heads, options.batch_first);
  query.graph().require_equal(query[0], key[0], "the query and the key must have the same batch");
  if (query.graph().failure.happened) return query;
  const Value mask = operands.size > 4 ? operands[4] : Value{};
  return attention_weights(query, key, mask && mask.dtype() == DType::boolean ? logical_not(mask) : mask,
                           {options.is_causal});
}

/// The weighted values of all heads, side by side.
constexpr Value mix_heads(Value weights, Value value, Value weight, Value bias, int heads, bool batch_first) {
  constexpr const char* rule = "the value must have the shape of the key";
  Graph& graph = value.graph();
  const Value values = project_heads(value, weight, bias, 2, heads, batch_first);
  graph.require_equal(values[0], weights[0], rule);
  graph.require_equal(values[2], weights[3], rule);
  if (graph.failure.happened) return value;
  return flatten(permute(matmul(weights, values), batch_first ? Axes{0, 2, 1, 3} : Axes{2, 0, 1, 3}), 2, 3);
}

}  // namespace ir
}  // namespace detail

/// Attention with `Heads` heads over `[L, N, Width]`. It takes a query, a key and a value, or one input for all three.
/// A mask may follow, which broadcasts to `[N, Heads, L, S]` and is true where a query must not attend, or is added to
/// the scores. Options: dropout, bias, batch_first, is_causal.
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
    using Attend = detail::Op<"MultiheadAttention", detail::ir::multihead_weights, Heads, Options>;
    using Mix = detail::Op<"MultiheadAttention", detail::ir::mix_heads, Heads, Options.batch_first>;
    const auto& bias = detail::member_or(in_proj_bias, 0);
    auto weights = detail::apply<Attend>(query, key, in_proj_weight, bias, mask...);
    if constexpr (Options.dropout != 0) weights = dropout(weights);
    return out_proj(detail::apply<Mix>(weights, value, in_proj_weight, bias));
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
