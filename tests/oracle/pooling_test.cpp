// Written by `./dev oracle --samples pooling`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace pooling_sample {

// pooling/max_pool2d sample
static void configuration_0(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::max_pool2d<{.kernel = {1, 4}, .stride = {1, 2}, .padding = {0, 0}, .dilation = {2, 2}, .ceil_mode = true}>(x); };
  const auto x = reference.input<double, sg::dim<"batch">, 3, 2, sg::dim<"width">>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// pooling/avg_pool2d sample
static void configuration_1(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::avg_pool2d<{.kernel = {2, 4}, .stride = {1, 2}, .padding = {0, 1}, .ceil_mode = true, .count_include_pad = false}>(x); };
  const auto x = reference.input<float, 2, 2, 5, 7>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// pooling/max_pool1d sample
static void configuration_2(oracle::Reference& reference) {
  const auto x = reference.input<float, sg::dim<"batch">, 3, 10>("x");
  reference.check_gradients(sg::max_pool1d<{.kernel = 2, .stride = 1, .padding = 1, .dilation = 1, .ceil_mode = true}>(x), x);
}

// pooling/avg_pool1d sample
static void configuration_3(oracle::Reference& reference) {
  const auto square = [](const auto& x, const auto& layer) { const auto y = layer(x); return y * y; };
  const auto x = reference.input<float, 3, 3, 9>("x");
  sg::AvgPool1d<4, {.stride = 1, .padding = 0, .ceil_mode = true, .count_include_pad = false}, float> layer;
  reference.load(layer);
  reference.check_gradients(sg::grad_of(square)(x, layer), x, layer);
  reference.check_state(layer);
}

// pooling/adaptive_avg_pool1d sample
static void configuration_4(oracle::Reference& reference) {
  const auto x = reference.input<float, 3, 3, sg::dim<"width">>("x");
  reference.check_gradients(sg::adaptive_avg_pool1d<7>(x), x);
}

// pooling/adaptive_avg_pool2d sample
static void configuration_5(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::adaptive_avg_pool2d<{7, 5}>(x); };
  const auto x = reference.input<float, 1, 3, 5, 9>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// pooling/nearest sample
static void configuration_6(oracle::Reference& reference) {
  const auto x = reference.input<double, 3, 1, 1, 4>("x");
  sg::Upsample<{.size = {11, 7}, .mode = sg::Interpolation::nearest}, double> layer;
  reference.load(layer);
  reference.check_gradients(layer(x), x, layer);
  reference.check_state(layer);
}

// pooling/bilinear sample
static void configuration_7(oracle::Reference& reference) {
  const auto square = [](const auto& x, const auto& layer) { const auto y = layer(x); return y * y; };
  const auto x = reference.input<float, 2, 2, 8, 1>("x");
  sg::Upsample<{.scale_factor = {2, 3}, .mode = sg::Interpolation::bilinear, .align_corners = false}, float> layer;
  reference.load(layer);
  reference.check_gradients(sg::grad_of(square)(x, layer), x, layer);
  reference.check_state(layer);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: pooling") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/pooling.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/pooling.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/pooling.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/pooling.txt", 3), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_4, "tests/oracle/samples/pooling.txt", 4), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_5, "tests/oracle/samples/pooling.txt", 5), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_6, "tests/oracle/samples/pooling.txt", 6), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_7, "tests/oracle/samples/pooling.txt", 7), Equals(""));
}

}  // namespace pooling_sample
