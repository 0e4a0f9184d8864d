// Written by `./dev oracle --samples products`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace products_sample {

// products/matmul sample
static void configuration_0(oracle::Reference& reference) {
  const auto a = reference.input<float, 4, sg::dim<"inner">>("a");
  const auto b = reference.input<float, sg::dim<"inner">, 7>("b");
  reference.check_gradients(sg::matmul(a, b), a, b);
}

// products/conv2d sample
static void configuration_1(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x, w, b] = all; return sg::conv2d<{.stride = {1, 1}, .padding = {2, 1}, .dilation = {1, 2}, .groups = 1}>(x, w, b); };
  const auto x = reference.input<float, sg::dim<"batch">, 3, 1, sg::dim<"width">>("x");
  const auto w = reference.input<float, 1, 3, 1, 2>("w");
  const auto b = reference.input<float, 1>("b");
  reference.check_gradients(sg::share(std::make_tuple(x, w, b), traced), x, w, b);
}

// products/conv_transpose2d sample
static void configuration_2(oracle::Reference& reference) {
  const auto x = reference.input<float, 1, 2, 5, 3>("x");
  const auto w = reference.input<float, 2, 1, 1, 3>("w");
  reference.check_gradients(sg::conv_transpose2d<{.stride = {2, 1}, .padding = {1, 2}, .output_padding = {0, 0}, .dilation = {1, 2}, .groups = 1}>(x, w), x, w);
}

// products/conv1d sample
static void configuration_3(oracle::Reference& reference) {
  const auto square = [](const auto& x, const auto& w) { const auto y = sg::conv1d<{.stride = 1, .padding = 0, .dilation = 1, .groups = 2}>(x, w); return y * y; };
  const auto x = reference.input<double, 1, 4, 7>("x");
  const auto w = reference.input<double, 6, 2, 4>("w");
  reference.check_gradients(sg::grad_of(square)(x, w), x, w);
}

// products/conv_transpose1d sample
static void configuration_4(oracle::Reference& reference) {
  const auto x = reference.input<float, 1, 17, 2>("x");
  const auto w = reference.input<float, 17, 2, 4>("w");
  reference.check_gradients(sg::conv_transpose1d<{.stride = 3, .padding = 2, .output_padding = 2, .dilation = 2, .groups = 1}>(x, w), x, w);
}

// products/Conv1d sample
static void configuration_5(oracle::Reference& reference) {
  const auto x = reference.input<float, sg::dim<"batch">, 1, sg::dim<"width">>("x");
  sg::Conv1d<1, 5, 2, {.stride = 3, .padding = 2, .dilation = 2, .groups = 1, .bias = true}, float> layer;
  reference.load(layer);
  reference.check_gradients(layer(x), x, layer);
  reference.check_state(layer);
}

// products/Conv2d sample
static void configuration_6(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"batch">, 1, sg::dim<"height">, sg::dim<"width">>("x");
  sg::Conv2d<1, 2, {4, 1}, {.stride = {1, 1}, .padding = {2, 0}, .dilation = {1, 3}, .groups = 1, .bias = false}, double> layer;
  reference.load(layer);
  reference.check_gradients(layer(x), x, layer);
  reference.check_state(layer);
}

// products/ConvTranspose1d sample
static void configuration_7(oracle::Reference& reference) {
  const auto square = [](const auto& x, const auto& layer) { const auto y = layer(x); return y * y; };
  const auto x = reference.input<float, 2, 6, 2>("x");
  sg::ConvTranspose1d<6, 9, 2, {.stride = 3, .padding = 1, .output_padding = 1, .dilation = 1, .groups = 3, .bias = true}, float> layer;
  reference.load(layer);
  reference.check_gradients(sg::grad_of(square)(x, layer), x, layer);
  reference.check_state(layer);
}

// products/ConvTranspose2d sample
static void configuration_8(oracle::Reference& reference) {
  const auto x = reference.input<float, 1, 3, 4, 5>("x");
  sg::ConvTranspose2d<3, 3, {2, 1}, {.stride = {1, 1}, .padding = {0, 2}, .output_padding = {2, 0}, .dilation = {3, 2}, .groups = 1, .bias = true}, float> layer;
  reference.load(layer);
  reference.check_gradients(layer(x), x, layer);
  reference.check_state(layer);
}

// products/im2col sample
static void configuration_9(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::im2col<{.kernel = {1, 1}, .stride = {2, 1}, .padding = {1, 1}, .dilation = {3, 2}}>(x); };
  const auto x = reference.input<double, 2, 1, 2, 11>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// products/col2im sample
static void configuration_10(oracle::Reference& reference) {
  const auto x = reference.input<float, sg::dim<"batch">, 1, 3, 1, 4, 3>("x");
  reference.check_gradients(sg::col2im<{.kernel = {3, 1}, .stride = {3, 3}, .padding = {2, 2}, .dilation = {1, 2}}, 8, 4>(x), x);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: products") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/products.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/products.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/products.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/products.txt", 3), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_4, "tests/oracle/samples/products.txt", 4), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_5, "tests/oracle/samples/products.txt", 5), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_6, "tests/oracle/samples/products.txt", 6), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_7, "tests/oracle/samples/products.txt", 7), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_8, "tests/oracle/samples/products.txt", 8), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_9, "tests/oracle/samples/products.txt", 9), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_10, "tests/oracle/samples/products.txt", 10), Equals(""));
}

}  // namespace products_sample
