// Written by `./dev oracle --samples shapes`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace shapes_sample {

// shapes/reshape sample
static void configuration_0(oracle::Reference& reference) {
  const auto x = reference.input<double, 27, 2>("x");
  reference.check_gradients(sg::reshape<-1>(sg::permute<0, 1>(x)), x);
}

// shapes/reshape_layer sample
static void configuration_1(oracle::Reference& reference) {
  const auto x = reference.input<float, sg::dim<"a">, 2, sg::dim<"c">>("x");
  sg::Reshape<{1, sg::dim<"c">, sg::dim<"a"> * 2}, {.keep_batch = false}, float> layer;
  reference.load(layer);
  reference.check_gradients(layer(x), x, layer);
  reference.check_state(layer);
}

// shapes/flatten sample
static void configuration_2(oracle::Reference& reference) {
  const auto x = reference.input<double, 38>("x");
  sg::Flatten<-1, 0, double> layer;
  reference.load(layer);
  reference.check_gradients(layer(x), x, layer);
  reference.check_state(layer);
}

// shapes/unflatten sample
static void configuration_3(oracle::Reference& reference) {
  const auto square = [](const auto& x, const auto& layer) { const auto y = layer(x); return y * y; };
  const auto x = reference.input<double, sg::dim<"a">, sg::dim<"b">, 1, sg::dim<"d">>("x");
  sg::Unflatten<3, {1, 1, sg::dim<"d">, -1}, double> layer;
  reference.load(layer);
  reference.check_gradients(sg::grad_of(square)(x, layer), x, layer);
  reference.check_state(layer);
}

// shapes/permute sample
static void configuration_4(oracle::Reference& reference) {
  const auto x = reference.input<float, 1, 3, 13>("x");
  reference.check_gradients(sg::permute<2, -3, 1>(x), x);
}

// shapes/transpose sample
static void configuration_5(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">, 3, 4>("x");
  reference.check_gradients(sg::transpose<0, -2>(x), x);
}

// shapes/squeeze sample
static void configuration_6(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::squeeze<1, 3>(x); };
  const auto x = reference.input<double, 40, 1, sg::dim<"c">, 1, sg::dim<"e">>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// shapes/unsqueeze sample
static void configuration_7(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::unsqueeze<0>(x); return y * y; };
  const auto x = reference.input<double, 2, 4, 3>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// shapes/slice sample
static void configuration_8(oracle::Reference& reference) {
  const auto x = reference.input<double, 3, 1, 1, 2, 1, 3>("x");
  reference.check_gradients(sg::slice<-2, 0, 2, 2>(x), x);
}

// shapes/select sample
static void configuration_9(oracle::Reference& reference) {
  const auto x = reference.input<float, 1, 27, 3, 1>("x");
  reference.check_gradients(sg::select<0, -1>(x), x);
}

// shapes/split sample
static void configuration_10(oracle::Reference& reference) {
  const auto x = reference.input<double, 2, 4, 2>("x");
  reference.check_gradients(std::apply([](auto... parts) { return sg::concat<-3>(sg::flip<-3>(parts)...); }, sg::split<-3, 1>(x)), x);
}

// shapes/concat sample
static void configuration_11(oracle::Reference& reference) {
  const auto square = [](const auto& x0) { const auto y = sg::concat<-1>(x0); return y * y; };
  const auto x0 = reference.input<float, sg::dim<"a">>("x0");
  reference.check_gradients(sg::grad_of(square)(x0), x0);
}

// shapes/stack sample
static void configuration_12(oracle::Reference& reference) {
  const auto x0 = reference.input<float, sg::dim<"a">, sg::dim<"b">, 2, 2>("x0");
  const auto x1 = reference.input<float, sg::dim<"a">, sg::dim<"b">, 2, 2>("x1");
  reference.check_gradients(sg::stack<4>(x0, x1), x0, x1);
}

// shapes/flip sample
static void configuration_13(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">, 1, sg::dim<"c">, 2, sg::dim<"e">>("x");
  reference.check_gradients(sg::flip<1, 2, 4>(x), x);
}

// shapes/broadcast_to sample
static void configuration_14(oracle::Reference& reference) {
  const auto x = reference.input<float, 19, 1, 2>("x");
  reference.check_gradients(sg::broadcast_to<19, 3, 2>(x), x);
}

// shapes/tile sample
static void configuration_15(oracle::Reference& reference) {
  const auto square = [](const auto& x, const auto& layer) { const auto y = layer(x); return y * y; };
  const auto x = reference.input<double, sg::dim<"a">, sg::dim<"b">, sg::dim<"c">, sg::dim<"d">, sg::dim<"e">, sg::dim<"f">>("x");
  sg::Tile<5, 3, double> layer;
  reference.load(layer);
  reference.check_gradients(sg::grad_of(square)(x, layer), x, layer);
  reference.check_state(layer);
}

// shapes/pad sample
static void configuration_16(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::pad<0, 1, 0, 1, 2, -1>(x, 1.5); };
  const auto x = reference.input<float, 1, 1, 3>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// shapes/reflect sample
static void configuration_17(oracle::Reference& reference) {
  const auto x = reference.input<double, 2, 3, 3>("x");
  reference.check_gradients(sg::pad<sg::PadMode::reflect, 1, 1>(x), x);
}

// shapes/replicate sample
static void configuration_18(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::pad<sg::PadMode::replicate, 0, 2>(x); };
  const auto x = reference.input<float, 2, 3, 11>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// shapes/circular sample
static void configuration_19(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::pad<sg::PadMode::circular, 0, 0>(x); return y * y; };
  const auto x = reference.input<float, 4, sg::dim<"b">, sg::dim<"c">>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: shapes") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/shapes.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/shapes.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/shapes.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/shapes.txt", 3), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_4, "tests/oracle/samples/shapes.txt", 4), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_5, "tests/oracle/samples/shapes.txt", 5), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_6, "tests/oracle/samples/shapes.txt", 6), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_7, "tests/oracle/samples/shapes.txt", 7), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_8, "tests/oracle/samples/shapes.txt", 8), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_9, "tests/oracle/samples/shapes.txt", 9), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_10, "tests/oracle/samples/shapes.txt", 10), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_11, "tests/oracle/samples/shapes.txt", 11), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_12, "tests/oracle/samples/shapes.txt", 12), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_13, "tests/oracle/samples/shapes.txt", 13), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_14, "tests/oracle/samples/shapes.txt", 14), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_15, "tests/oracle/samples/shapes.txt", 15), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_16, "tests/oracle/samples/shapes.txt", 16), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_17, "tests/oracle/samples/shapes.txt", 17), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_18, "tests/oracle/samples/shapes.txt", 18), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_19, "tests/oracle/samples/shapes.txt", 19), Equals(""));
}

}  // namespace shapes_sample
