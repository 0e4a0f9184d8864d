// Written by `./dev oracle --samples fourier`.
// clang-format off
#include "oracle/reference.hpp"
#include "support/catch.hpp"

namespace fourier_sample {

// fourier/fft sample
static void configuration_0(oracle::Reference& reference) {
  const auto x = reference.input<float, sg::dim<"a">, 2>("x");
  reference.check_gradients(sg::view_as_real(sg::fft::ifft<{.dim = 0, .norm = sg::fft::Norm::forward}>(sg::view_as_complex(x))), x);
}

// fourier/rfft sample
static void configuration_1(oracle::Reference& reference) {
  const auto x = reference.input<float, 5, 12>("x");
  reference.check_gradients(sg::view_as_real(sg::fft::rfft<{.norm = sg::fft::Norm::ortho}>(x)), x);
}

// fourier/irfft sample
static void configuration_2(oracle::Reference& reference) {
  const auto x = reference.input<double, 9, 2, 2>("x");
  reference.check_gradients(sg::fft::irfft<{.n = 6, .dim = -1, .norm = sg::fft::Norm::forward}>(sg::view_as_complex(x)), x);
}

// fourier/fftfreq sample
static void configuration_3(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = sg::fft::rfftfreq<20, float>(0.25) * sg::sum(x); return y * y; };
  const auto x = reference.input<float, 20>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

// fourier/fftshift sample
static void configuration_4(oracle::Reference& reference) {
  const auto x = reference.input<float, sg::dim<"a">, sg::dim<"b">, 2>("x");
  reference.check_gradients(sg::view_as_real(sg::fft::fftshift<-1>(sg::view_as_complex(x))), x);
}

// fourier/complex_arithmetic sample
static void configuration_5(oracle::Reference& reference) {
  const auto x = reference.input<float, 7, 2>("x");
  const auto w = reference.input<float, 7>("w");
  reference.check_gradients(sg::view_as_real(w / sg::view_as_complex(x)), x, w);
}

// fourier/complex_function sample
static void configuration_6(oracle::Reference& reference) {
  const auto x = reference.input<float, 1, 3, 17, 2>("x");
  reference.check_gradients([](const auto& z) { return sg::view_as_real(sg::log(z) + sg::sqrt(z)); }(sg::view_as_complex(x)), x);
}

// fourier/complex_view sample
static void configuration_7(oracle::Reference& reference) {
  const auto square = [](const auto& x) { const auto y = [](const auto& z) { return sg::view_as_real(sg::squeeze<1>(std::get<1>(sg::split<1, 2>(z)))); }(sg::view_as_complex(x)); return y * y; };
  const auto x = reference.input<double, 3, 3, 5, 2>("x");
  reference.check_gradients(sg::grad_of(square)(x), x);
}

TEST_CASE("a sample of the oracle agrees with PyTorch: fourier") {
  CHECK_THAT(oracle::faults_of(configuration_0, "tests/oracle/samples/fourier.txt", 0), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_1, "tests/oracle/samples/fourier.txt", 1), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_2, "tests/oracle/samples/fourier.txt", 2), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_3, "tests/oracle/samples/fourier.txt", 3), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_4, "tests/oracle/samples/fourier.txt", 4), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_5, "tests/oracle/samples/fourier.txt", 5), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_6, "tests/oracle/samples/fourier.txt", 6), Equals(""));
  CHECK_THAT(oracle::faults_of(configuration_7, "tests/oracle/samples/fourier.txt", 7), Equals(""));
}

}  // namespace fourier_sample
