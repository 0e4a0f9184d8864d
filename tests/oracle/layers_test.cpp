// Written by `./dev oracle --samples layers`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace layers_sample {

// layers/ReLU sample
static void configuration_0(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::ReLU<>{}(x); };
  const auto x = reference.input<float, sg::dim<"a">>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// layers/Tanh sample
static void configuration_1(oracle::Reference& reference) {
  const auto x = reference.input<double, 2, sg::dim<"b">, sg::dim<"c">>("x");
  reference.check_gradients(sg::Tanh<>{}(x), x);
}

// layers/Sigmoid sample
static void configuration_2(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">, 2>("x");
  reference.check_gradients(sg::Sigmoid<>{}(x), x);
}

// layers/GELU sample
static void configuration_3(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::GELU<"tanh">{}(x); return y * y; };
  const auto x = reference.input<double, 38>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// layers/SiLU sample
static void configuration_4(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::SiLU<>{}(x); };
  const auto x = reference.input<double, 1, 3, 3>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// layers/LeakyReLU sample
static void configuration_5(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::LeakyReLU<0.3>{}(x); };
  const auto x = reference.input<float, sg::dim<"a">, 4>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// layers/ELU sample
static void configuration_6(oracle::Reference& reference) {
  const auto x = reference.input<double, 1, 39>("x");
  reference.check_gradients(sg::ELU<>{}(x), x);
}

// layers/Softplus sample
static void configuration_7(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::Softplus<>{}(x); return y * y; };
  const auto x = reference.input<float, 1, 4, 2>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// layers/BatchNorm1d sample
static void configuration_8(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x, const auto& layer) { return layer(x); };
  const auto x = reference.input<float, 3, 2, 3>("x");
  const auto direction = reference.input<float, 3, 2, 3>("direction");
  sg::BatchNorm1d<2, {.eps = 1e-05, .momentum = 0.7, .affine = false, .track_running_stats = true}, float> layer;
  reference.load(layer);
  reference.check_gradients(std::get<1>(sg::jvp(function, x, direction, layer)), direction, layer);
  reference.check_state(layer);
}

// layers/BatchNorm2d sample
static void configuration_9(oracle::Reference& reference) {
  const auto x = reference.input<float, sg::dim<"batch">, 1, sg::dim<"h">, sg::dim<"w">>("x");
  sg::BatchNorm2d<1, {.eps = 0.1, .momentum = 0.1, .affine = false, .track_running_stats = true}, float> layer;
  reference.load(layer);
  reference.check_gradients(sg::eval_mode(layer)(x), x, layer);
  reference.check_state(layer);
}

// layers/LayerNorm sample
static void configuration_10(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x, const auto& layer) { return layer(x); };
  const auto x = reference.input<double, 4, 4>("x");
  const auto direction = reference.input<double, 4, 4>("direction");
  sg::LayerNorm<{4, 4}, {.elementwise_affine = true, .bias = true}, double> layer;
  reference.load(layer);
  reference.check_gradients(std::get<1>(sg::jvp(function, x, direction, layer)), direction, layer);
  reference.check_state(layer);
}

// layers/RMSNorm sample
static void configuration_11(oracle::Reference& reference) {
  const auto square = [](const auto& x, const auto& layer) { const auto y = layer(x); return y * y; };
  const auto x = reference.input<double, 6>("x");
  sg::RMSNorm<{6}, {.eps = 0.1, .elementwise_affine = false}, double> layer;
  reference.load(layer);
  reference.check_gradients(sg::grad_of(square)(x, layer), x, layer);
  reference.check_state(layer);
}

// layers/group_norm sample
static void configuration_12(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x, const auto& layer) { return layer(x); };
  const auto x = reference.input<double, sg::dim<"batch">, 4, 2, 5>("x");
  const auto direction = reference.input<double, sg::dim<"batch">, 4, 2, 5>("direction");
  sg::GroupNorm<2, 4, {.eps = 1e-05, .affine = true}, double> layer;
  reference.load(layer);
  reference.check_gradients(std::get<1>(sg::jvp(function, x, direction, layer)), direction, layer);
  reference.check_state(layer);
}

// layers/embedding sample
static void configuration_13(oracle::Reference& reference) {
  const auto x = reference.input<std::int64_t>("x");
  sg::Embedding<3, 7, {}, float> layer;
  reference.load(layer);
  reference.check_gradients(layer(x), layer);
  reference.check_state(layer);
}

// layers/attention sample
static void configuration_14(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& query, const auto& key, const auto& value) { return sg::scaled_dot_product_attention<{.is_causal = true}>(query, key, value); };
  const auto query = reference.input<double, 1, sg::dim<"queries">, sg::dim<"features">>("query");
  const auto direction = reference.input<double, 1, sg::dim<"queries">, sg::dim<"features">>("direction");
  const auto key = reference.input<double, 1, sg::dim<"keys">, sg::dim<"features">>("key");
  const auto value = reference.input<double, 1, sg::dim<"keys">, 2>("value");
  reference.check_gradients(std::get<1>(sg::jvp(function, query, direction, key, value)), query, direction, key, value);
}

// layers/grouped_query_attention sample
static void configuration_15(oracle::Reference& reference) {
  const auto square = [](const auto& query, const auto& key, const auto& value) { const auto y = sg::scaled_dot_product_attention<{.enable_gqa = true}>(query, key, value, sg::causal_lower_right(query, key)); return y * y; };
  const auto query = reference.input<double, 1, 1, 3, 4>("query");
  const auto key = reference.input<double, 1, 1, 7, 4>("key");
  const auto value = reference.input<double, 1, 1, 7, 2>("value");
  reference.check_gradients(sg::grad_of(square)(query, key, value), query, key, value);
}

// layers/rotary_embedding sample
static void configuration_16(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x, const auto& positions, const auto& frequencies) { return sg::rotary_embedding<{.base = 10000, .interleaved = true}>(x, positions, frequencies); };
  const auto traced = [](auto all) { const auto& [x, direction, positions, frequencies] = all; return std::get<1>(sg::jvp(function, x, direction, positions, frequencies)); };
  const auto x = reference.input<float, sg::dim<"batch">, sg::dim<"length">, 6>("x");
  const auto direction = reference.input<float, sg::dim<"batch">, sg::dim<"length">, 6>("direction");
  const auto positions = reference.input<float, sg::dim<"length">>("positions");
  const auto frequencies = reference.input<float, 3>("frequencies");
  reference.check_gradients(sg::share(std::make_tuple(x, direction, positions, frequencies), traced), x, direction, positions, frequencies);
}

// layers/multihead_attention sample
static void configuration_17(oracle::Reference& reference) {
  const auto query = reference.input<double, 3, 1, 4>("query");
  const auto key = reference.input<double, 3, 1, 4>("key");
  const auto value = reference.input<double, 3, 1, 4>("value");
  const auto mask = reference.input<bool, 1, 1>("mask");
  sg::MultiheadAttention<4, 2, {.bias = true, .batch_first = true, .is_causal = false}, double> layer;
  reference.load(layer);
  reference.check_gradients(layer(query, key, value, mask), query, key, value, layer);
  reference.check_state(layer);
}

// layers/LSTM sample
static void configuration_18(oracle::Reference& reference) {
  const auto x = reference.input<double, 1, 1, 1>("x");
  const auto h = reference.input<double, 1, 1, 2>("h");
  const auto c = reference.input<double, 1, 1, 2>("c");
  sg::LSTM<1, 2, {.batch_first = true}, double> layer;
  reference.load(layer);
  reference.check_gradients(std::get<0>(layer(x, std::make_tuple(h, c))), x, h, c, layer);
  reference.check_state(layer);
}

// layers/GRU sample
static void configuration_19(oracle::Reference& reference) {
  const auto square = [](const auto& x, const auto& h, const auto& layer) { const auto y = std::get<0>(layer(x, h)); return y * y; };
  const auto x = reference.input<float, sg::dim<"length">, 2, 4>("x");
  const auto h = reference.input<float, 1, 2, 4>("h");
  sg::GRU<4, 4, {.batch_first = false}, float> layer;
  reference.load(layer);
  reference.check_gradients(sg::grad_of(square)(x, h, layer), x, h, layer);
  reference.check_state(layer);
}

// layers/LSTM sample
static void configuration_20(oracle::Reference& reference) {
  const auto x = reference.input<float, 2, sg::dim<"length">, 2>("x");
  sg::LSTM<2, 1, {.num_layers = 2, .batch_first = true, .bidirectional = true}, float> layer;
  reference.load(layer);
  reference.check_gradients(sg::share(layer(x), [](auto both) { return sg::concat(sg::flatten(std::get<0>(both)), sg::flatten(std::get<1>(std::get<1>(both)))); }), x, layer);
  reference.check_state(layer);
}

// layers/GRU sample
static void configuration_21(oracle::Reference& reference) {
  const auto x = reference.input<float, sg::dim<"length">, 2, 2>("x");
  sg::GRU<2, 2, {.num_layers = 2, .batch_first = false, .bidirectional = false}, float> layer;
  reference.load(layer);
  reference.check_gradients(sg::share(layer(x), [](auto both) { return sg::concat(sg::flatten(std::get<0>(both)), sg::flatten(std::get<1>(both))); }), x, layer);
  reference.check_state(layer);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: layers") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/layers.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/layers.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/layers.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/layers.txt", 3), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_4, "tests/oracle/samples/layers.txt", 4), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_5, "tests/oracle/samples/layers.txt", 5), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_6, "tests/oracle/samples/layers.txt", 6), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_7, "tests/oracle/samples/layers.txt", 7), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_8, "tests/oracle/samples/layers.txt", 8), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_9, "tests/oracle/samples/layers.txt", 9), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_10, "tests/oracle/samples/layers.txt", 10), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_11, "tests/oracle/samples/layers.txt", 11), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_12, "tests/oracle/samples/layers.txt", 12), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_13, "tests/oracle/samples/layers.txt", 13), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_14, "tests/oracle/samples/layers.txt", 14), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_15, "tests/oracle/samples/layers.txt", 15), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_16, "tests/oracle/samples/layers.txt", 16), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_17, "tests/oracle/samples/layers.txt", 17), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_18, "tests/oracle/samples/layers.txt", 18), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_19, "tests/oracle/samples/layers.txt", 19), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_20, "tests/oracle/samples/layers.txt", 20), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_21, "tests/oracle/samples/layers.txt", 21), Equals(""));
}

}  // namespace layers_sample
