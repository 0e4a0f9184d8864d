// Written by `./dev oracle --samples volumes`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace volumes_sample {

// volumes/conv3d sample
static void configuration_0(oracle::Reference& reference) {
  const auto x = reference.input<float, 2, 2, sg::dim<"depth">, 4, 6>("x");
  const auto w = reference.input<float, 1, 2, 1, 3, 1>("w");
  const auto b = reference.input<float, 1>("b");
  reference.check_gradients(sg::conv3d<{.stride = {3, 1, 2}, .padding = {0, 1, 1}, .dilation = {2, 2, 1}, .groups = 1}>(x, w, b), x, w, b);
}

// volumes/ConvTranspose3d sample
static void configuration_1(oracle::Reference& reference) {
  const auto x = reference.input<double, 1, 2, 1, 2, 2>("x");
  sg::ConvTranspose3d<2, 1, {2, 1, 2}, {.stride = {3, 2, 3}, .padding = {0, 1, 0}, .output_padding = {1, 1, 1}, .dilation = {1, 3, 1}, .groups = 1, .bias = true}, double> layer;
  reference.load(layer);
  reference.check_gradients(layer(x), x, layer);
  reference.check_state(layer);
}

// volumes/max_pool3d sample
static void configuration_2(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::max_pool3d<{.kernel = {4, 2, 4}, .padding = {0, 0, 2}, .dilation = {1, 2, 2}, .ceil_mode = true}>(x); };
  const auto x = reference.input<float, 1, 1, 2, 2, 3>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// volumes/trilinear sample
static void configuration_3(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::upsample<{.scale_factor = {3, 2, 3}, .mode = sg::Interpolation::trilinear, .align_corners = false}>(x); return y * y; };
  const auto x = reference.input<double, 2, 2, 7, 2, 1>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// volumes/reflection_grid sample
static void configuration_4(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x, grid] = all; return sg::grid_sample<{.mode = sg::Interpolation::bilinear, .padding_mode = sg::PadMode::reflection, .align_corners = false}>(x, grid); };
  const auto x = reference.input<float, 3, 2, 3, sg::dim<"width">>("x");
  const auto grid = reference.input<float, 3, 6, 1, 2>("grid");
  reference.check_gradients(sg::share(std::make_tuple(x, grid), traced), x, grid);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: volumes") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/volumes.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/volumes.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/volumes.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/volumes.txt", 3), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_4, "tests/oracle/samples/volumes.txt", 4), Equals(""));
}

}  // namespace volumes_sample
