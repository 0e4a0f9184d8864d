// Written by `./dev oracle --samples pointwise`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace pointwise_sample {

// pointwise/abs sample
static void configuration_0(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::abs(x); };
  const auto x = reference.input<float, sg::dim<"a">, 15, sg::dim<"c">, sg::dim<"d">>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// pointwise/sqrt sample
static void configuration_1(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">, sg::dim<"b">, sg::dim<"c">, 1, 2>("x");
  reference.check_gradients(sg::sqrt(x), x);
}

// pointwise/rsqrt sample
static void configuration_2(oracle::Reference& reference) {
  const auto x = reference.input<double, 13>("x");
  reference.check_gradients(sg::rsqrt(x), x);
}

// pointwise/exp sample
static void configuration_3(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::exp(x); return y * y; };
  const auto x = reference.input<double, 2, 1, 3>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// pointwise/log sample
static void configuration_4(oracle::Reference& reference) {
  const auto x = reference.input<float, 4, 4, 3>("x");
  reference.check_gradients(sg::log(x), x);
}

// pointwise/log1p sample
static void configuration_5(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">>("x");
  reference.check_gradients(sg::log1p(x), x);
}

// pointwise/sin sample
static void configuration_6(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::sin(x); };
  const auto x = reference.input<float, 3, 3, 1, 1>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// pointwise/cos sample
static void configuration_7(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::cos(x); return y * y; };
  const auto x = reference.input<float, 4, 4>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// pointwise/erf sample
static void configuration_8(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::erf(x); };
  const auto x = reference.input<double, 3, 2, 2, 2, 2>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// pointwise/add sample
static void configuration_9(oracle::Reference& reference) {
  const auto a = reference.input<double, 1, sg::dim<"b">, 3, 1, sg::dim<"e">>("a");
  const auto b = reference.input<double, 1, sg::dim<"b">, 1, 1, sg::dim<"e">>("b");
  reference.check_gradients(-a + b, a, b);
}

// pointwise/sub sample
static void configuration_10(oracle::Reference& reference) {
  const auto a = reference.input<float, 4, 2, 1>("a");
  const auto b = reference.input<float>("b");
  reference.check_gradients(-a - b, a, b);
}

// pointwise/mul sample
static void configuration_11(oracle::Reference& reference) {
  const auto square = [](const auto& a) { const auto y = -a * (1.45); return y * y; };
  const auto a = reference.input<float, 1, 1, 1, 2, 1, 3>("a");
  reference.check_gradients(sg::grad_of(square)(a), a);
}

// pointwise/truediv sample
static void configuration_12(oracle::Reference& reference) {
  const auto a = reference.input<float, 36, sg::dim<"b">>("a");
  const auto b = reference.input<float, 36, sg::dim<"b">>("b");
  reference.check_gradients(-a / b, a, b);
}

// pointwise/comparison sample
static void configuration_13(oracle::Reference& reference) {
  const auto a = reference.input<double, 18, 3, 4>("a");
  const auto b = reference.input<double>("b");
  reference.check_prediction(a == b);
}

// pointwise/minimum sample
static void configuration_14(oracle::Reference& reference) {
  const auto a = reference.input<double, 12, 3, 1, 1>("a");
  const auto b = reference.input<double, 12, 3, 1, 1>("b");
  reference.check_gradients(sg::minimum(a, b), a, b);
}

// pointwise/maximum sample
static void configuration_15(oracle::Reference& reference) {
  const auto square = [](const auto& a) { const auto y = sg::maximum(a, (-2)); return y * y; };
  const auto a = reference.input<double, sg::dim<"a">, sg::dim<"b">, 1, 3>("a");
  reference.check_gradients(sg::grad_of(square)(a), a);
}

// pointwise/atan2 sample
static void configuration_16(oracle::Reference& reference) {
  const auto a = reference.input<float, 1, 6>("a");
  const auto b = reference.input<float, 6>("b");
  reference.check_gradients(sg::atan2(a, b), a, b);
}

// pointwise/power sample
static void configuration_17(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [a, b] = all; return sg::pow(a, b); };
  const auto a = reference.input<double, 2, 1, 2, 1, 3, 3>("a");
  const auto b = reference.input<double, 1, 1, 2, 1, 3, 3>("b");
  reference.check_gradients(sg::share(std::make_tuple(a, b), traced), a, b);
}

// pointwise/constant_power sample
static void configuration_18(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::pow(x, -0.5); };
  const auto x = reference.input<float, 24>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// pointwise/clamp sample
static void configuration_19(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::clamp(x, -1, 0.5); return y * y; };
  const auto x = reference.input<double, 2, 8, 1, 3, 1>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// pointwise/where sample
static void configuration_20(oracle::Reference& reference) {
  const auto a = reference.input<float, sg::dim<"d">>("a");
  const auto b = reference.input<float, sg::dim<"a">, 1, 4, sg::dim<"d">>("b");
  const auto mask = reference.input<bool, sg::dim<"d">>("mask");
  reference.check_gradients(sg::where(mask, a, b), a, b);
}

// pointwise/cast sample
static void configuration_21(oracle::Reference& reference) {
  const auto x = reference.input<double, 1, 3, 2, 14>("x");
  reference.check_prediction(sg::cast<bool>(x));
}

// pointwise/sum sample
static void configuration_22(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">, sg::dim<"b">>("x");
  reference.check_gradients(sg::sum<1, 0>(x), x);
}

// pointwise/mean sample
static void configuration_23(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::mean<0>(x); return y * y; };
  const auto x = reference.input<float, sg::dim<"a">>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// pointwise/logsumexp sample
static void configuration_24(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::logsumexp<0>(x, sg::keepdim); };
  const auto x = reference.input<float, 29, 4>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// pointwise/max sample
static void configuration_25(oracle::Reference& reference) {
  const auto x = reference.input<double, 14, 1, 3>("x");
  reference.check_gradients(sg::max<-2>(x, sg::keepdim), x);
}

// pointwise/min sample
static void configuration_26(oracle::Reference& reference) {
  const auto x = reference.input<float, 3, 23, 3>("x");
  reference.check_gradients(sg::min<-3, -2>(x), x);
}

// pointwise/argmax sample
static void configuration_27(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::argmax<3, 1, 0, 2>(x); };
  const auto x = reference.input<float, sg::dim<"a">, sg::dim<"b">, 1, 12>("x");
  reference.check_prediction(sg::share(std::make_tuple(x), traced));
}

// pointwise/argmin sample
static void configuration_28(oracle::Reference& reference) {
  const auto x = reference.input<double, 1, 1, 1, 3, 28, 2>("x");
  reference.check_prediction(sg::argmin<>(x, sg::keepdim));
}

// pointwise/var sample
static void configuration_29(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::var<-5, 4>(x, sg::correction<0>, sg::keepdim); };
  const auto x = reference.input<double, sg::dim<"a">, sg::dim<"b">, 1, 2, sg::dim<"e">>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// pointwise/norm sample
static void configuration_30(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x] = all; return sg::norm<2>(x); };
  const auto x = reference.input<double, 4, 3, 4>("x");
  reference.check_gradients(sg::share(std::make_tuple(x), traced), x);
}

// pointwise/softmax sample
static void configuration_31(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::softmax<-3>(x); return y * y; };
  const auto x = reference.input<double, 3, 4, 2>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// pointwise/log_softmax sample
static void configuration_32(oracle::Reference& reference) {
  const auto x = reference.input<float, 28>("x");
  reference.check_gradients(sg::log_softmax<-1>(x), x);
}

// pointwise/cumsum sample
static void configuration_33(oracle::Reference& reference) {
  const auto x = reference.input<float, 3, 1, 2, 1, 2, 3>("x");
  reference.check_gradients(sg::cumsum<1>(x), x);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: pointwise") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/pointwise.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/pointwise.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/pointwise.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/pointwise.txt", 3), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_4, "tests/oracle/samples/pointwise.txt", 4), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_5, "tests/oracle/samples/pointwise.txt", 5), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_6, "tests/oracle/samples/pointwise.txt", 6), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_7, "tests/oracle/samples/pointwise.txt", 7), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_8, "tests/oracle/samples/pointwise.txt", 8), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_9, "tests/oracle/samples/pointwise.txt", 9), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_10, "tests/oracle/samples/pointwise.txt", 10), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_11, "tests/oracle/samples/pointwise.txt", 11), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_12, "tests/oracle/samples/pointwise.txt", 12), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_13, "tests/oracle/samples/pointwise.txt", 13), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_14, "tests/oracle/samples/pointwise.txt", 14), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_15, "tests/oracle/samples/pointwise.txt", 15), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_16, "tests/oracle/samples/pointwise.txt", 16), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_17, "tests/oracle/samples/pointwise.txt", 17), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_18, "tests/oracle/samples/pointwise.txt", 18), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_19, "tests/oracle/samples/pointwise.txt", 19), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_20, "tests/oracle/samples/pointwise.txt", 20), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_21, "tests/oracle/samples/pointwise.txt", 21), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_22, "tests/oracle/samples/pointwise.txt", 22), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_23, "tests/oracle/samples/pointwise.txt", 23), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_24, "tests/oracle/samples/pointwise.txt", 24), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_25, "tests/oracle/samples/pointwise.txt", 25), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_26, "tests/oracle/samples/pointwise.txt", 26), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_27, "tests/oracle/samples/pointwise.txt", 27), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_28, "tests/oracle/samples/pointwise.txt", 28), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_29, "tests/oracle/samples/pointwise.txt", 29), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_30, "tests/oracle/samples/pointwise.txt", 30), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_31, "tests/oracle/samples/pointwise.txt", 31), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_32, "tests/oracle/samples/pointwise.txt", 32), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_33, "tests/oracle/samples/pointwise.txt", 33), Equals(""));
}

}  // namespace pointwise_sample
