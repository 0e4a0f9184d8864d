#include <cmath>
#include <complex>
#include <numbers>
#include <tuple>

#include <statigrad/fft.hpp>

#include "transforms/agreement.hpp"

namespace composition_test {

using namespace std::complex_literals;
using transforms::check_close;

constexpr auto points = sg::dim<"points">;

TEST_CASE("vmap maps transforms without a loop") {
  sg::Tensor<double, batch, 4, points> fields(3, 5);
  sg::ComplexTensor<double, 4, 1> filter;
  randomize(1, fields, filter.real, filter.imag);
  const auto filtered = [](auto u, auto gain) { return sg::fft::irfft2<{.s = {4, points}}>(sg::fft::rfft2(u) * gain); };
  const auto mapped = sg::vmap(filtered)(fields, filter);
  CHECK(transforms::occurrences(sg::forward_program(mapped).text(), "loop") == 0);
  transforms::check_agreement(mapped, transforms::row_by_row(filtered, fields, filter), fields, filter.imag);
}

TEST_CASE("vmap takes and gives complex values, and an axis counts within the example") {
  sg::ComplexTensor<double, 2, 3, 4> z;
  randomize(2, z.real, z.imag);
  const auto mapped = sg::predict(sg::vmap([](auto w) { return sg::fft::ifft<{.dim = 0}>(w); })(z));
  const auto whole = sg::predict(sg::fft::ifft<{.dim = 1}>(z));
  check_close(mapped.real, whole.real);
  check_close(mapped.imag, whole.imag);
}

TEST_CASE("by Parseval's theorem, the Hessian of a spectrum's energy is twice the identity") {
  sg::Tensor<double, 6> x;
  randomize(3, x);
  const auto energy = [](auto u) {
    auto size = sg::abs(sg::fft::fft<{.norm = sg::fft::Norm::ortho}>(u));
    return sg::sum(size * size);
  };
  const auto hessian = sg::predict(sg::hessian(energy, x));
  for (int at = 0; at < 36; ++at) CHECK_THAT(hessian(at / 6, at % 6), WithinAbs(at % 7 == 0 ? 2 : 0, 1e-12));
}

TEST_CASE("the derivatives of a holomorphic function are PyTorch's") {
  const sg::ComplexTensor<double> z{0.5, -1.5};
  const sg::ComplexTensor<double> direction{2.0, 1.0};
  const auto cube = [](auto w) { return w * w * w; };
  const std::complex<double> slope = 3.0 * z.item() * z.item();
  const auto [forward, backward] =
      sg::predict(std::tuple{std::get<1>(sg::jvp(cube, z, direction)), std::get<1>(sg::vjp(cube, z, direction))});
  CHECK(forward.item() == slope * direction.item());
  CHECK(backward.item() == std::conj(slope) * direction.item());
}

TEST_CASE("a spectrum is the carry of a recomputed rollout of the heat equation") {
  const auto x = sg::predict(sg::Tensor<double, 16>::arange() * (2 * std::numbers::pi / 16));
  const auto start = sg::predict(sg::cos(2 * x));
  const sg::Tensor<double> viscosity(0.3);
  const auto step = [](auto spectrum, auto /*no input*/, auto nu) {
    auto k = sg::fft::rfftfreq<16, double>(1.0 / 16);
    auto next = spectrum * sg::exp(-0.1 * nu * k * k);
    return std::tuple{next, sg::fft::irfft(next)};
  };
  const auto fields = std::get<1>(sg::scan<5>(sg::recompute(step), sg::fft::rfft(start), std::tuple{}, viscosity));
  const auto [peak, slope] = sg::value_and_grad(sg::select<0, 0>(sg::select<0, -1>(fields)), viscosity);
  CHECK_THAT(peak.item(), WithinRel(std::exp(-2 * 0.3), 1e-13));
  CHECK_THAT(slope.item(), WithinRel(-2 * std::exp(-2 * 0.3), 1e-13));
}

}  // namespace composition_test
