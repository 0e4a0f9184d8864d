// The time of rfft along rows, beside a loop over Eigen's FFT module, on one thread.

#include <complex>
#include <cstddef>
#include <cstdio>
#include <unsupported/Eigen/FFT>
#include <utility>
#include <vector>

#include <statigrad/fft.hpp>

#include "timing.hpp"

namespace sg = statigrad;

int main() {
  bench::use_one_thread();
  sg::Random random(1);
  Eigen::FFT<float> eigen;
  eigen.SetFlag(Eigen::FFT<float>::HalfSpectrum);
  for (const auto& [rows, length] : {std::pair<sg::Index, sg::Index>{640, 128}, {640, 1024}, {64, 1009}, {1, 4096}}) {
    const auto x = sg::Tensor<float, sg::dim<"rows">, sg::dim<"length">>::randn(random, rows, length);
    std::vector<std::complex<float>> bins(static_cast<std::size_t>(rows * length));
    const double own = bench::least_cpu_seconds(0.3, [&] { sg::predict(sg::fft::rfft(x)); });
    const double other = bench::least_cpu_seconds(0.3, [&] {
      for (sg::Index at = 0; at < x.size(); at += length) eigen.fwd(bins.data() + at, x.data() + at, length);
    });
    std::printf("%td rows of %td: %.0f us, Eigen %.0f us\n", rows, length, 1e6 * own, 1e6 * other);
  }
}
