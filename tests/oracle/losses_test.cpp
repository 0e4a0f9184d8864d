// Written by `./dev oracle --samples losses`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace losses_sample {

// losses/mse_loss sample
static void configuration_0(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x, const auto& target) { return sg::mse_loss<{.reduction = sg::Reduction::sum}>(x, target); };
  const auto x = reference.input<double, sg::dim<"a">>("x");
  const auto direction = reference.input<double, sg::dim<"a">>("direction");
  const auto target = reference.input<double, sg::dim<"a">>("target");
  reference.check_gradients(std::get<1>(sg::jvp(function, x, direction, target)), x, direction, target);
}

// losses/l1_loss sample
static void configuration_1(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x, const auto& target) { return sg::l1_loss<{.reduction = sg::Reduction::sum}>(x, target); };
  const auto traced = [](auto all) { const auto& [x, direction, target] = all; return std::get<1>(sg::jvp(function, x, direction, target)); };
  const auto x = reference.input<float, 4>("x");
  const auto direction = reference.input<float, 4>("direction");
  const auto target = reference.input<float, 4>("target");
  reference.check_gradients(sg::share(std::make_tuple(x, direction, target), traced), x, direction, target);
}

// losses/huber_loss sample
static void configuration_2(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">, sg::dim<"b">, 4>("x");
  const auto target = reference.input<double, sg::dim<"a">, sg::dim<"b">, 4>("target");
  reference.check_gradients(sg::huber_loss<{.reduction = sg::Reduction::mean, .delta = 0.75}>(x, target), x, target);
}

// losses/kl_div sample
static void configuration_3(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x, const auto& target) { return sg::kl_div<{.reduction = sg::Reduction::batchmean, .log_target = false}>(x, target); };
  const auto x = reference.input<double, sg::dim<"a">>("x");
  const auto direction = reference.input<double, sg::dim<"a">>("direction");
  const auto target = reference.input<double, sg::dim<"a">>("target");
  reference.check_gradients(std::get<1>(sg::jvp(function, x, direction, target)), x, direction, target);
}

// losses/binary_cross_entropy sample
static void configuration_4(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">>("x");
  const auto target = reference.input<double, sg::dim<"a">>("target");
  const auto weight = reference.input<double, sg::dim<"a">>("weight");
  reference.check_gradients(sg::binary_cross_entropy_with_logits<{.reduction = sg::Reduction::mean}>(x, target, weight), x, target);
}

// losses/labels sample
static void configuration_5(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [x, target, weight] = all; return sg::cross_entropy<{.reduction = sg::Reduction::sum, .label_smoothing = 0.0}>(x, target, weight); };
  const auto x = reference.input<double, 11>("x");
  const auto target = reference.input<std::int64_t>("target");
  const auto weight = reference.input<double, 11>("weight");
  reference.check_gradients(sg::share(std::make_tuple(x, target, weight), traced), x);
}

// losses/probabilities sample
static void configuration_6(oracle::Reference& reference) {
  const auto x = reference.input<double, sg::dim<"a">, sg::dim<"classes">>("x");
  const auto target = reference.input<double, sg::dim<"a">, sg::dim<"classes">>("target");
  const auto weight = reference.input<double, sg::dim<"classes">>("weight");
  reference.check_gradients(sg::cross_entropy<{.reduction = sg::Reduction::none, .label_smoothing = 0.2}>(x, target, weight), x, target);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: losses") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/losses.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/losses.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/losses.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/losses.txt", 3), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_4, "tests/oracle/samples/losses.txt", 4), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_5, "tests/oracle/samples/losses.txt", 5), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_6, "tests/oracle/samples/losses.txt", 6), Equals(""));
}

}  // namespace losses_sample
