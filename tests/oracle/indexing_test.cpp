// Written by `./dev oracle --samples indexing`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace indexing_sample {

// indexing/index_select sample
static void configuration_0(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x, const auto& index) { return sg::index_select<0>(x, index); };
  const auto traced = [](auto all) { const auto& [x, direction, index] = all; return std::get<1>(sg::jvp(function, x, direction, index)); };
  const auto x = reference.input<float, 1, 1, 3>("x");
  const auto direction = reference.input<float, 1, 1, 3>("direction");
  const auto index = reference.input<std::int64_t, 5>("index");
  reference.check_gradients(sg::share(std::make_tuple(x, direction, index), traced), x, direction);
}

// indexing/index_add sample
static void configuration_1(oracle::Reference& reference) {
  static constexpr auto function = [](const auto& x, const auto& index, const auto& source) { return sg::index_add<-1>(x, index, source); };
  const auto x = reference.input<float, 7>("x");
  const auto direction = reference.input<float, 7>("direction");
  const auto index = reference.input<std::int64_t, 4>("index");
  const auto source = reference.input<float, 4>("source");
  reference.check_gradients(std::get<1>(sg::jvp(function, x, direction, index, source)), x, direction, source);
}

// indexing/gather sample
static void configuration_2(oracle::Reference& reference) {
  const auto x = reference.input<float, 3, 1, 1, 2>("x");
  const auto index = reference.input<std::int64_t, 3, 1, 2, 2>("index");
  reference.check_gradients(sg::gather<-2>(x, index), x);
}

// indexing/scatter_add sample
static void configuration_3(oracle::Reference& reference) {
  const auto square = [](const auto& x, const auto& index, const auto& source) { const auto y = sg::scatter_add<0>(x, index, source); return y * y; };
  const auto x = reference.input<double, 1, 3>("x");
  const auto index = reference.input<std::int64_t, 5, 3>("index");
  const auto source = reference.input<double, 5, 3>("source");
  reference.check_gradients(sg::grad_of(square)(x, index, source), x, source);
}

// indexing/at sample
static void configuration_4(oracle::Reference& reference) {
  const auto x = reference.input<float, 1, 25, 3>("x");
  const auto i = reference.input<std::int64_t>("i");
  reference.check_gradients(sg::at(x, i), x);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: indexing") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/indexing.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/indexing.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/indexing.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/indexing.txt", 3), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_4, "tests/oracle/samples/indexing.txt", 4), Equals(""));
}

}  // namespace indexing_sample
