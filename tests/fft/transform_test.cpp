#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <thread>
#include <tuple>
#include <vector>

#include <statigrad/fft.hpp>

#include "backend/agreement.hpp"
#include "support/gradient.hpp"

namespace transform_test {

using Exact = std::complex<long double>;
using Line = std::vector<Exact>;
using sg::Index;

constexpr auto extent = sg::dim<"extent">;
constexpr auto length = sg::dim<"length">;

template <class T>
using Lines = sg::Tensor<T, batch, extent, sg::dim<"inner">>;

/// One bin by the definition, of the line cut off or continued by zeros to the length `n`.
Exact bin_of(const Line& line, Index n, Index k, int sign) {
  Exact sum;
  for (Index j = 0; j < n && j < std::ssize(line); ++j) {
    sum += line.data()[j] * Exact(std::polar(1.0, sign * 2 * std::numbers::pi * double(j * k % n) / double(n)));
  }
  return sum;
}

/// The whole spectrum that the first bins of a real signal stand for.
Line mirrored(Line half, Index n) {
  half.resize(static_cast<std::size_t>(n));
  for (Index k = 1; 2 * k < n; ++k) half.data()[n - k] = std::conj(half.data()[k]);
  return half;
}

/// Compares the four transforms along the middle axis with their definition, at a few bins of each line.
template <class T>
void check_against_definition(sg::Random& random, Index outer, Index given, Index inner, Index n) {
  INFO("[" << outer << ", " << given << ", " << inner << "] at the length " << n);
  const sg::Complex z{Lines<T>::randn(random, outer, given, inner), Lines<T>::randn(random, outer, given, inner)};
  const auto transforms = sg::compile([](auto w, auto /*has the length*/) {
    return std::tuple{sg::fft::fft<{.n = length, .dim = 1}>(w), sg::fft::ifft<{.n = length, .dim = 1}>(w),
                      sg::fft::rfft<{.n = length, .dim = 1}>(sg::real(w)), sg::fft::irfft<{.n = length, .dim = 1}>(w)};
  });
  const auto [forward, inverse, half, signal] = sg::predict(transforms(z, sg::Tensor<T, length>(n)));
  REQUIRE(forward.real.extent(1) == n);
  REQUIRE(half.real.extent(1) == n / 2 + 1);

  const auto size = static_cast<long double>(n);
  const long double bound = 32 * std::numeric_limits<T>::epsilon() * std::sqrt(size);
  long double worst = 0;
  for (Index line = 0; line < outer * inner; ++line) {
    const Index o = line / inner;
    const Index i = line % inner;
    Line own;
    Line own_real;
    for (Index j = 0; j < given; ++j) {
      own.emplace_back(z(o, j, i));
      own_real.emplace_back(z.real(o, j, i));
    }
    const Line whole = mirrored(own, n);
    for (int draw = 0; draw < 6; ++draw) {
      const Index k = draw == 0 ? 0 : draw == 1 ? n / 2 : static_cast<Index>(random() % std::uint64_t(n));
      const Index low = std::min(k, n - k);
      for (const long double error : {std::abs(Exact(forward(o, k, i)) - bin_of(own, n, k, -1)),
                                      std::abs(Exact(inverse(o, k, i)) * size - bin_of(own, n, k, 1)),
                                      std::abs(Exact(half(o, low, i)) - bin_of(own_real, n, low, -1)),
                                      std::abs(signal(o, k, i) * size - bin_of(whole, n, k, 1).real())}) {
        if (!(error <= worst)) worst = std::isnan(error) ? 2 * bound : error;
      }
    }
  }
  REQUIRE(worst <= bound);
}

TEMPLATE_TEST_CASE("transforms of any length agree with their definition", "", float, double) {
  sg::Random random(1);
  const auto up_to = [&](std::uint64_t most) { return static_cast<Index>(1 + random() % most); };
  for (Index n = 1; n <= 150; ++n) {
    check_against_definition<TestType>(random, 1, n, 1, n);
    check_against_definition<TestType>(random, up_to(20), n, 1, n);
    check_against_definition<TestType>(random, up_to(3), up_to(160) - 1, up_to(20), n);
  }
  for (const Index n : {1024, 1009, 2 * 1009, 7 * 11 * 13, 61 * 61, 6000}) {
    check_against_definition<TestType>(random, 1, n, 2, n);
    check_against_definition<TestType>(random, 9, n, 1, n);
  }
  check_against_definition<TestType>(random, 0, 4, 3, 4);
  // A prime at which a quadratic algorithm would take 10^10 terms.
  check_against_definition<TestType>(random, 1, 100003, 1, 100003);
}

TEST_CASE("a thread that has ended, or has released its memory, leaves the others' transforms alone") {
  sg::Random random(2);
  check_against_definition<double>(random, 2, 12, 1, 12);
  std::thread([&] { check_against_definition<double>(random, 2, 12, 1, 12); }).join();
  sg::release_workspace();
  check_against_definition<double>(random, 2, 12, 1, 12);
}

TEST_CASE("the square of a spectrum is the circular convolution of a field with itself") {
  sg::Random random(3);
  const auto field = sg::Tensor<double, sg::dim<"height">, sg::dim<"width">>::randn(random, 5, 6);
  const auto z = sg::fft::rfft2(field);
  const auto [convolved, real, imag, size] =
      sg::predict(std::tuple{sg::fft::irfft2(z * z), sg::real(z), sg::imag(z), sg::abs(z)});
  REQUIRE(convolved.shape() == field.shape());
  for (Index at = 0; at < 30; ++at) {
    double sum = 0;
    for (Index from = 0; from < 30; ++from)
      sum += field(from / 6, from % 6) * field((at / 6 - from / 6 + 5) % 5, (at - from + 30) % 6);
    CHECK_THAT(convolved(at / 6, at % 6), WithinAbs(sum, 1e-12));
  }
  CHECK_THAT(size(2, 3), WithinRel(std::hypot(real(2, 3), imag(2, 3)), 1e-14));
}

TEST_CASE("the kernels and their gradients agree with the composite form") {
  sg::Tensor<double, 3, 5> x;
  randomize(4, x);
  const auto round_trip = sg::compile([](auto u) {
    auto z = sg::fft::rfft2<{.s = {4, 6}, .norm = sg::fft::Norm::ortho}>(u);
    return sg::fft::irfft<{.n = 7, .dim = 0}>(sg::slice<1, 0, 3>(z * z));
  });
  require_agreement(reference::Interpreter(), round_trip(x) * sg::Tensor<double, 7, 3>::arange(), x);
}

TEST_CASE("a length below 1 throws") {
  const auto spectrum = sg::Tensor<double, extent>::ones(1);
  CHECK_THROWS_WITH(sg::predict(sg::fft::irfft(spectrum)),
                    ContainsSubstring("irfft: the length of a transform must be at least 1"));
}

}  // namespace transform_test
