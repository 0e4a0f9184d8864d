// Written by `./dev oracle --samples linalg`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace linalg_sample {

// linalg/solve sample
static void configuration_0(oracle::Reference& reference) {
  const auto a = reference.input<double, 3, 4, 4>("a");
  const auto b = reference.input<double, 4, 3>("b");
  reference.check_gradients(sg::linalg::solve<{.left = true}>(a, b), a, b);
}

// linalg/slogdet sample
static void configuration_1(oracle::Reference& reference) {
  const auto a = reference.input<float, 3, sg::dim<"b">, sg::dim<"n">, sg::dim<"n">>("a");
  reference.check_gradients(std::apply([]([[maybe_unused]] const auto& sign, [[maybe_unused]] const auto& logarithm) { return sign * (logarithm + 3); }, sg::linalg::slogdet(a)), a);
}

// linalg/cholesky sample
static void configuration_2(oracle::Reference& reference) {
  const auto traced = [](auto all) { const auto& [a] = all; return sg::linalg::cholesky<{.upper = false}>(a); };
  const auto a = reference.input<double, 2, 4, 4>("a");
  reference.check_gradients(sg::share(std::make_tuple(a), traced), a);
}

// linalg/svd sample
static void configuration_3(oracle::Reference& reference) {
  const auto square = [](const auto& a) { const auto y = std::apply([]([[maybe_unused]] const auto& u, [[maybe_unused]] const auto& s, [[maybe_unused]] const auto& vh) { return s * 0.2; }, sg::linalg::svd<{.full_matrices = false}>(a)); return y * y; };
  const auto a = reference.input<float, sg::dim<"a">, 3, 4>("a");
  reference.check_gradients(sg::grad_of(square)(a), a);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: linalg") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/linalg.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/linalg.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/linalg.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/linalg.txt", 3), Equals(""));
}

}  // namespace linalg_sample
