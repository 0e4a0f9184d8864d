// The sizes at which a kernel takes another path. Named extents let one program meet them all.
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include <statigrad/fft.hpp>

#include "backend/agreement.hpp"
#include "gpu/tested.hpp"

namespace gpu_kernels {

constexpr auto rows = sg::dim<"rows">;
constexpr auto columns = sg::dim<"columns">;
constexpr auto depth = sg::dim<"depth">;
using Matrix = sg::Tensor<double, rows, columns>;

TEST_CASE("reductions along either axis share a loop, whether one group takes them or many", "[kernels]") {
  sg::Random random(1);
  const auto both = sg::compile([](auto x) {
    const auto y = sg::sin(x);
    return y * sg::mean<0>(y) + sg::mean<1>(y * x, sg::keepdim) + sg::max(y) + sg::min<1>(y, sg::keepdim);
  });
  for (const auto& [m, n] : {std::pair{1, 1}, {3, 33}, {300, 5}, {2, 17000}, {2100, 3}}) {
    const auto x = Matrix::randn(random, m, n);
    require_agreement(tested_backend(), both(x) / (m * n), x);
  }
}

TEST_CASE("a sum of nothing is zero, and an empty result is no error", "[kernels]") {
  const Matrix x(0, 3);
  CHECK(values(sg::predict(sg::on(tested_gpu(), sg::sum<0>(x)))) == std::vector<double>(3));
  CHECK(sg::predict(sg::on(tested_gpu(), sg::sum<0>(Matrix(3, 0)))).size() == 0);
}

TEST_CASE("a long float sum keeps its digits", "[kernels][large]") {
  const auto x = sg::Tensor<float, rows>::full(0.1F, 3'000'000);
  CHECK_THAT(sg::predict(sg::on(tested_gpu(), sg::sum(x))).item(), WithinRel(300'000.F, 1e-6F));
}

TEST_CASE("products agree with partial tiles, without terms, and when their sums are split", "[kernels]") {
  sg::Random random(2);
  for (const auto& [m, n, k] : {std::tuple{1, 1, 1}, {65, 17, 33}, {3, 70, 0}, {5, 4, 700}}) {
    const auto a = sg::Tensor<double, rows, depth>::randn(random, m, k);
    const auto b = sg::Tensor<double, depth, columns>::randn(random, k, n);
    require_agreement(tested_backend(), sg::tanh(sg::matmul(a, b) / 30), a, b);
  }
}

TEST_CASE("products that are large enough for a BLAS agree", "[kernels][large]") {
  sg::Random random(3);
  const auto a = sg::Tensor<double, rows, depth>::randn(random, 170, 150);
  const auto b = sg::Tensor<double, depth, columns>::randn(random, 150, 190);
  for (int repeat = 0; repeat < 3; ++repeat) require_agreement(tested_backend(), sg::tanh(sg::matmul(a, b) / 30), a, b);
}

TEST_CASE("a convolution that fills tiles agrees in all three directions", "[kernels]") {
  sg::Random random(4);
  const auto x = sg::Tensor<double, batch, 16, 9, 7>::randn(random, 3);
  const auto w = sg::Tensor<double, 36, 8, 3, 2>::randn(random);
  const auto y = sg::conv2d<{.stride = {2, 1}, .padding = {1, 2}, .dilation = {1, 2}, .groups = 2}>(x, w);
  require_agreement(tested_backend(), sg::tanh(y / 10), x, w);
}

TEST_CASE("sorting is stable and puts NaN last, over several merges", "[kernels]") {
  sg::Random random(5);
  for (const sg::Index length : {1, 64, 65, 600}) {
    const Matrix x(length, 2);
    for (double& element : x.span()) element = static_cast<double>(random.below(20));
    x(0, 1) = std::numeric_limits<double>::quiet_NaN();
    CHECK(values(sg::predict(sg::on(tested_gpu(), sg::argsort<0>(x)))) == values(sg::predict(sg::argsort<0>(x))));
  }
}

TEST_CASE("rows that many indices pick get all their gradients, and a bad index is named", "[kernels]") {
  sg::Random random(6);
  const auto table = sg::Tensor<double, 7, 3>::randn(random);
  const sg::Tensor<std::int64_t, rows> picks(530);
  for (std::int64_t& pick : picks.span()) pick = random.below(6);
  const auto picked = sg::sin(sg::embedding(picks, table));
  require_agreement(tested_backend(), picked, table);
  picks(529) = 1'000'000'000;
  picks(300) = -1;
  CHECK_THROWS_WITH(sg::value_and_grad(sg::on(tested_gpu(), picked), table),
                    ContainsSubstring("index -1 at position 300"));
}

TEST_CASE("Fourier transforms agree at lengths of one, of small factors and of large primes", "[kernels]") {
  sg::Random random(7);
  const auto filtered = sg::compile([](auto x) {
    const auto spectrum = sg::fft::rfft<{.dim = 0}>(x);
    return sg::fft::irfft<{.n = rows, .dim = 0}>(spectrum * sg::fft::fft(spectrum));
  });
  for (const sg::Index length : {2, 9, 128, 2 * 3 * 11, 143, 53}) {
    const Matrix x = sg::predict(Matrix::randn(random, length, length == 9 ? 1 : 3) / length);
    require_agreement(tested_backend(), filtered(x), x);
  }
}

TEST_CASE("random numbers are the CPU's, bit for bit", "[kernels]") {
  const sg::Tensor<float, 5000> floats;
  const sg::Tensor<double, 5000> doubles;
  const auto draw = [&](const sg::Generator& generator) {
    return std::tuple{sg::rand_like(floats, generator), sg::rand_like(doubles, generator)};
  };
  sg::Generator here;
  sg::Generator there;
  sg::initialize(here, 9);
  sg::initialize(there, 9);
  for (int step = 0; step < 2; ++step) {
    const auto [expected_floats, expected_doubles] = sg::predict(draw(here));
    const auto [actual_floats, actual_doubles] = sg::predict(sg::on(tested_gpu(), draw(there)));
    CHECK(values(actual_floats) == values(expected_floats));
    CHECK(values(actual_doubles) == values(expected_doubles));
  }
}

TEST_CASE("a loop that decides its own count agrees, and throws at its bound", "[kernels]") {
  const sg::Tensor<double, 2> x{0.1, 3.5};
  const auto shrink = sg::compile([](auto v) {
    return sg::while_loop<6>([](auto u) { return sg::sum(u * u) > 1; }, [](auto u) { return sg::tanh(u) / 8 + u / 4; },
                             v);
  });
  require_agreement(tested_backend(), shrink(x), x);
  x(1) = 1e9;
  CHECK_THROWS_WITH(sg::value_and_grad(sg::on(tested_gpu(), shrink(x)), x), ContainsSubstring("after 6 steps"));
}

}  // namespace gpu_kernels
