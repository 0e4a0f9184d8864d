#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;

template <auto... E>
const sg::Tensor<float, E...> floats;
template <auto... E>
const sg::Tensor<std::int64_t, E...> integers;

// case: batch norm has its channels
// error: BatchNorm2d: the input must have as many channels as the layer
// error: float[batch, 3, 4, 4] and float[8]
void batch_norm_channels(const sg::BatchNorm2d<8>& norm) {
#ifdef MISTAKE
  (void)norm(floats<batch, 3, 4, 4>);
#else
  (void)norm(floats<batch, 8, 4, 4>);
#endif
}

// case: batch norm has its rank
// error: BatchNorm1d: the input must be [N, C] or [N, C, L]
void batch_norm_rank(const sg::BatchNorm1d<8>& norm) {
#ifdef MISTAKE
  (void)norm(floats<batch, 8, 4, 4>);
#else
  (void)norm(floats<batch, 8, 4>);
#endif
}

// case: running statistics do not change in a solver
// found in the whole program
// error: BatchNorm1d: running statistics cannot change inside a solver
void batch_norm_in_solver(const sg::BatchNorm1d<2>& norm) {
  const auto total = sg::fixed_point([](auto x, const auto& layer) { return 0.1 * layer(x); }, floats<4, 2>, norm);
#ifdef MISTAKE
  (void)sg::grad(total, norm.weight);
#else
  (void)sg::predict(total);
#endif
}

// case: layer norm has its shape
// error: LayerNorm: the input must end in the normalised shape
// error: float[batch, 4, 3] and float[3, 4]
void layer_norm_shape(const sg::LayerNorm<{3, 4}>& norm) {
#ifdef MISTAKE
  (void)norm(floats<batch, 4, 3>);
#else
  (void)norm(floats<batch, 3, 4>);
#endif
}

// case: groups divide the channels
// error: GroupNorm: the number of groups must divide that of the channels
void group_norm_groups() {
#ifdef MISTAKE
  (void)sg::GroupNorm<4, 6>{}(floats<batch, 6, 5>);
#else
  (void)sg::GroupNorm<3, 6>{}(floats<batch, 6, 5>);
#endif
}

// case: indices are integers
// error: embedding: the indices must be integers
void float_indices(const sg::Embedding<5, 2>& table) {
#ifdef MISTAKE
  (void)table(floats<batch>);
#else
  (void)table(integers<batch>);
#endif
}

// case: gather has an index for each axis
// error: gather: the indices must have the rank of the input
void gather_rank() {
#ifdef MISTAKE
  (void)sg::gather<1>(floats<batch, 5>, integers<batch>);
#else
  (void)sg::gather<1>(floats<batch, 5>, integers<batch, 1>);
#endif
}

// case: index_add has a row for each index
// error: index_add: the source must have the shape of the input, but one row along the axis for each index
void index_add_rows() {
#ifdef MISTAKE
  (void)sg::index_add<0>(floats<5, 2>, integers<3>, floats<4, 2>);
#else
  (void)sg::index_add<0>(floats<5, 2>, integers<3>, floats<3, 2>);
#endif
}

// case: scatter_add has an element for each index
// error: scatter_add: the source must have an element for each index
void scatter_add_source() {
#ifdef MISTAKE
  (void)sg::scatter_add<0>(floats<5>, integers<3>, floats<2>);
#else
  (void)sg::scatter_add<0>(floats<5>, integers<3>, floats<3>);
#endif
}

// case: at has no more indices than axes
// error: at: there must not be more indices than axes
void too_many_indices() {
#ifdef MISTAKE
  (void)sg::at(floats<5>, 1, 2);
#else
  (void)sg::at(floats<5>, 1);
#endif
}

// case: a mask fits the scores
// error: scaled_dot_product_attention: the mask must broadcast to the scores
void attention_mask() {
#ifdef MISTAKE
  (void)sg::scaled_dot_product_attention(floats<3, 2>, floats<5, 2>, floats<5, 4>, floats<5, 3>);
#else
  (void)sg::scaled_dot_product_attention(floats<3, 2>, floats<5, 2>, floats<5, 4>, floats<3, 5>);
#endif
}

// case: attention has its width
// error: MultiheadAttention: the last extent of an input must be the width of the layer
void attention_width(const sg::MultiheadAttention<8, 2>& attention) {
#ifdef MISTAKE
  (void)attention(floats<5, batch, 6>);
#else
  (void)attention(floats<5, batch, 8>);
#endif
}

// case: an LSTM has its input size
// error: LSTM: the last extent of the input must be the input size of the layer
void lstm_input(const sg::LSTM<2, 3>& lstm) {
#ifdef MISTAKE
  auto [outputs, state] = lstm(floats<5, batch, 3>);
#else
  auto [outputs, state] = lstm(floats<5, batch, 2>);
#endif
}

// case: a state has an axis for the layers
// error: GRU: a state must be [1, N, hidden]
void gru_state(const sg::GRU<2, 3>& gru) {
#ifdef MISTAKE
  (void)gru(floats<5, batch, 2>, floats<batch, 3>);
#else
  (void)gru(floats<5, batch, 2>, floats<1, batch, 3>);
#endif
}

// case: the classes are on axis 1
// error: cross_entropy: the labels must have the shape of the logits without their class axis
void class_axis() {
#ifdef MISTAKE
  (void)sg::cross_entropy(floats<batch, 7, 10>, integers<batch, 7>);
#else
  (void)sg::cross_entropy(floats<batch, 10, 7>, integers<batch, 7>);
#endif
}

// case: each class has a weight
// error: cross_entropy: the weight must have one element for each class
void class_weights() {
#ifdef MISTAKE
  (void)sg::cross_entropy(floats<batch, 10>, integers<batch>, floats<9>);
#else
  (void)sg::cross_entropy(floats<batch, 10>, integers<batch>, floats<10>);
#endif
}

// case: a loss does not broadcast
// error: huber_loss: the input and the target must have the same shape
void loss_broadcast() {
#ifdef MISTAKE
  (void)sg::huber_loss(floats<batch, 1>, floats<batch>);
#else
  (void)sg::huber_loss(floats<batch>, floats<batch>);
#endif
}

// case: weights of 16 bits are not trained
// error: train: weights of 16 bits are not trained, and there are no others
void train_narrow(const sg::Linear<2, 2, sg::bfloat16>& narrow, [[maybe_unused]] const sg::Linear<2, 2>& wide) {
#ifdef MISTAKE
  sg::train(narrow(floats<2>), sg::sgd());
#else
  sg::train(wide(narrow(floats<2>)), sg::sgd());
#endif
}

// case: a cache has its heads
// error: KVCache: the keys and values must be [N, heads, L, features], with the extents of the cache
// error: float[1, 3, 5, 4] and float[1, 2, 8, 4]
void cache_heads(const sg::KVCache<1, 2, 8, 4>& cache) {
#ifdef MISTAKE
  (void)cache(floats<1, 3, 5, 4>, floats<1, 3, 5, 4>);
#else
  (void)cache(floats<1, 2, 5, 4>, floats<1, 2, 5, 4>);
#endif
}

// case: groups divide the heads
// error: the heads of the key and the value must divide those of the query
void grouped_heads() {
#ifdef MISTAKE
  (void)sg::scaled_dot_product_attention<{.enable_gqa = true}>(floats<5, 3, 4>, floats<2, 3, 4>, floats<2, 3, 4>);
#else
  (void)sg::scaled_dot_product_attention<{.enable_gqa = true}>(floats<6, 3, 4>, floats<2, 3, 4>, floats<2, 3, 4>);
#endif
}
