// The decoder of the Llama family. The members have the names of Hugging Face's model, so its files load as they are.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <statigrad/statigrad.hpp>

namespace llama {

namespace sg = statigrad;

/// The numbers of a config.json.
struct Config {
  int vocabulary, width, inner, layers, heads, key_heads;
  double rope_base, eps;

  [[nodiscard]] constexpr int features() const { return width / heads; }
};

inline constexpr Config smollm2_135m{49152, 576, 1536, 30, 9, 3, 100000, 1e-5};

using Tokens = sg::Tensor<std::int64_t, 1, sg::dim<"length">>;

template <Config C, class T>
struct Attention {
  sg::UnbiasedLinear<C.width, C.width, T> q_proj, o_proj;
  sg::UnbiasedLinear<C.width, C.key_heads * C.features(), T> k_proj, v_proj;
  STATIGRAD_LAYER(Attention, q_proj, o_proj, k_proj, v_proj);

  constexpr auto forward(auto x, auto positions, const auto& cache) const {
    const auto heads = [](auto all) { return sg::transpose<1, 2>(sg::unflatten<2, -1, C.features()>(all)); };
    const auto turned = [&](auto all) { return sg::rotary_embedding<{.base = C.rope_base}>(heads(all), positions); };
    const auto queries = turned(q_proj(x));
    const auto [keys, values] = cache(turned(k_proj(x)), heads(v_proj(x)));
    const auto mixed = sg::scaled_dot_product_attention<{.enable_gqa = true}>(queries, keys, values,
                                                                              sg::causal_lower_right(queries, keys));
    return o_proj(sg::flatten<2>(sg::transpose<1, 2>(mixed)));
  }
};

template <Config C, class T>
struct Mlp {
  sg::UnbiasedLinear<C.width, C.inner, T> gate_proj, up_proj;
  sg::UnbiasedLinear<C.inner, C.width, T> down_proj;
  STATIGRAD_LAYER(Mlp, gate_proj, up_proj, down_proj);

  constexpr auto forward(auto x) const { return down_proj(sg::silu(gate_proj(x)) * up_proj(x)); }
};

template <Config C, class T>
struct Block {
  sg::RMSNorm<C.width, {.eps = C.eps}, T> input_layernorm, post_attention_layernorm;
  Attention<C, T> self_attn;
  Mlp<C, T> mlp;
  STATIGRAD_LAYER(Block, input_layernorm, post_attention_layernorm, self_attn, mlp);

  constexpr auto forward(auto x, auto positions, const auto& cache) const {
    const auto mixed = x + self_attn(input_layernorm(x), positions, cache);
    return mixed + mlp(post_attention_layernorm(mixed));
  }
};

template <Config C>
struct Caches {
  using Cache = sg::KVCache<1, C.key_heads, sg::dim<"capacity">, C.features()>;

  std::array<Cache, C.layers> layers;
  STATIGRAD_STRUCT(Caches, layers);

  Caches() = default;
  explicit Caches(sg::Index capacity) {
    for (Cache& cache : layers) cache = Cache(capacity);
  }
};

template <Config C, class T>
struct Decoder {
  sg::Embedding<C.vocabulary, C.width, {}, T> embed_tokens;
  std::array<Block<C, T>, C.layers> layers;
  sg::RMSNorm<C.width, {.eps = C.eps}, T> norm;
  STATIGRAD_LAYER(Decoder, embed_tokens, layers, norm);

  /// The logits of the token that follows these, which follow those in the caches.
  constexpr auto forward(auto tokens, const auto& caches) const {
    const auto positions = sg::arange<std::int64_t, sg::dim<"length">>() + caches.layers[0].length;
    auto x = embed_tokens(tokens);
    for (std::size_t i = 0; i < layers.size(); ++i) x = layers[i](x, positions, caches.layers[i]);
    return sg::linear(norm(sg::select<1, -1>(x)), embed_tokens.weight);
  }
};

/// T is the type of the weights. All else is float.
template <Config C, class T>
struct Model {
  Decoder<C, T> model;
  STATIGRAD_LAYER(Model, model);

  constexpr auto forward(auto tokens, const auto& caches) const { return model(tokens, caches); }
};

/// Passes `emit` the likeliest token, again and again, until it returns false or has had `most`.
template <Config C, class T>
void generate(const Model<C, T>& model, std::span<const std::int64_t> prompt, int most, const auto& emit) {
  const Caches<C> caches(std::ssize(prompt) + most);
  Tokens tokens = Tokens::from(prompt);
  for (int count = 0; count < most; ++count) {
    const std::int64_t next = sg::predict(sg::argmax(model(tokens, caches))).item();
    if (!emit(next)) return;
    tokens = Tokens::full(next, 1);
  }
}

}  // namespace llama
