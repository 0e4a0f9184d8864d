// Written by `./dev oracle --samples everyday`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace everyday_sample {

// everyday/elementary sample
static void configuration_0(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x) { return sg::log2(x); };
  const auto x = reference.input<double, 30>("x");
  const auto direction = reference.input<double, 30>("direction");
  reference.check_gradients(std::get<1>(sg::jvp(function, x, direction)), x, direction);
}

// everyday/gamma sample
static void configuration_1(oracle::Reference& reference) {
  const auto x = reference.input<double, 1, 2, sg::dim<"c">, 1, sg::dim<"e">, sg::dim<"f">>("x");
  reference.check_gradients(sg::lgamma(x), x);
}

// everyday/steps sample
static void configuration_2(oracle::Reference& reference) {
  const auto x = reference.input<float, 4, 4>("x");
  reference.check_gradients(sg::sign(x) * x * x, x);
}

// everyday/remainder sample
static void configuration_3(oracle::Reference& reference) {
  const auto square = [](const auto& a, const auto& b) { const auto y = sg::remainder(a, b); return y * y; };
  const auto a = reference.input<float, 40, sg::dim<"b">>("a");
  const auto b = reference.input<float, 40, sg::dim<"b">>("b");
  reference.check_gradients(sg::grad_of(square)(a, b), a, b);
}

// everyday/of_two sample
static void configuration_4(oracle::Reference& reference) {
  const auto b = reference.input<float, 3, 3, 1, 3, 2, 1>("b");
  reference.check_gradients(sg::fmin((-0.0718), b), b);
}

// everyday/hard_activation sample
static void configuration_5(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::Hardswish<>{}(x); };
  const auto x = reference.input<double, sg::dim<"a">>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// everyday/prelu sample
static void configuration_6(oracle::Reference& reference) {
  const auto x = reference.input<double, 1, 2, 9>("x");
  sg::PReLU<1, 0.25, double> layer;
  reference.load(layer);
  reference.check_gradients(layer(x), x, layer);
  reference.check_state(layer);
}

// everyday/prod sample
static void configuration_7(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::prod<>(x); return y * y; };
  const auto x = reference.input<double, 3, sg::dim<"b">, sg::dim<"c">, 1, sg::dim<"e">, sg::dim<"f">>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// everyday/cumprod sample
static void configuration_8(oracle::Reference& reference) {
  const auto x = reference.input<double, 38, sg::dim<"b">, sg::dim<"c">, sg::dim<"d">>("x");
  reference.check_gradients(sg::cumprod<-3>(x), x);
}

// everyday/sort sample
static void configuration_9(oracle::Reference& reference) {
  const auto x = reference.input<double, 3, 4, 1>("x");
  reference.check_prediction(std::get<1>(sg::sort<-2, {.descending = true}>(x)));
}

// everyday/topk sample
static void configuration_10(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">, 1, sg::dim<"c">>("x");
  reference.check_prediction(std::get<1>(sg::topk<13, -3, {.largest = false}>(x)));
}

// everyday/searchsorted sample
static void configuration_11(oracle::Reference& reference) {
  const auto sequence = reference.input<double, sg::dim<"length">>("sequence");
  const auto x = reference.input<double, 4>("x");
  reference.check_prediction(sg::searchsorted<{.right = false}>(sequence, x));
}

// everyday/roll sample
static void configuration_12(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::roll<>(x, -4); };
  const auto x = reference.input<double, 3, 4>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// everyday/diagonal sample
static void configuration_13(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x) { return sg::diagonal<2, 0, -1>(x); };
  const auto x = reference.input<double, 3, 3>("x");
  const auto direction = reference.input<double, 3, 3>("direction");
  reference.check_gradients(std::get<1>(sg::jvp(function, x, direction)), x, direction);
}

// everyday/matrix_parts sample
static void configuration_14(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">, sg::dim<"b">>("x");
  reference.check_gradients(sg::trace<>(x), x);
}

// everyday/vector_products sample
static void configuration_15(oracle::Reference& reference) {
  const auto square = [](const auto& a, const auto& b) { const auto y = sg::outer(a, b); return y * y; };
  const auto a = reference.input<double, 17>("a");
  const auto b = reference.input<double, 11>("b");
  reference.check_gradients(sg::grad_of(square)(a, b), a, b);
}

// everyday/ranges sample
static void configuration_16(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::eye<double, sg::dim<"a">, sg::dim<"b">>(20, 3) * x; };
  const auto x = reference.input<double, sg::dim<"a">, sg::dim<"b">>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// everyday/one_hot sample
static void configuration_17(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::one_hot<16>(x); };
  const auto x = reference.input<std::int64_t, 4, 1, 2>("x");
  reference.check_prediction(sg::share(std::make_tuple(x), traced));
}

// everyday/einsum sample
static void configuration_18(oracle::Reference& reference) {
  const auto a = reference.input<float>("a");
  const auto b = reference.input<float, 2, 1, 2>("b");
  const auto c = reference.input<float>("c");
  const auto d = reference.input<float, 2, 2, sg::dim<"B">>("d");
  reference.check_gradients(sg::einsum<",iki,,ziB">(a, b, c, d), a, b, c, d);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: everyday") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/everyday.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/everyday.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/everyday.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/everyday.txt", 3), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_4, "tests/oracle/samples/everyday.txt", 4), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_5, "tests/oracle/samples/everyday.txt", 5), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_6, "tests/oracle/samples/everyday.txt", 6), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_7, "tests/oracle/samples/everyday.txt", 7), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_8, "tests/oracle/samples/everyday.txt", 8), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_9, "tests/oracle/samples/everyday.txt", 9), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_10, "tests/oracle/samples/everyday.txt", 10), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_11, "tests/oracle/samples/everyday.txt", 11), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_12, "tests/oracle/samples/everyday.txt", 12), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_13, "tests/oracle/samples/everyday.txt", 13), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_14, "tests/oracle/samples/everyday.txt", 14), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_15, "tests/oracle/samples/everyday.txt", 15), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_16, "tests/oracle/samples/everyday.txt", 16), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_17, "tests/oracle/samples/everyday.txt", 17), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_18, "tests/oracle/samples/everyday.txt", 18), Equals(""));
}

}  // namespace everyday_sample
