// cuBLAS takes the arguments of every BLAS, so the reference one can judge ours.
#include <cblas.h>

#include <array>
#include <cstddef>
#include <vector>

#include <statigrad/backend/gpu/gemm.hpp>
#include <statigrad/tensor/random.hpp>

#include "support/catch.hpp"

TEST_CASE("a product with any strides is given to a BLAS rightly, or not at all") {
  using statigrad::Index;
  namespace gpu = statigrad::detail::gpu;
  statigrad::Random random(1);
  std::vector<double> numbers(8000);
  for (double& number : numbers) number = static_cast<double>(random.below(19) - 9);
  const double* a = numbers.data() + 3000;
  const double* b = numbers.data() + 4000;
  const auto extent = [&] { return 1 + random.below(3); };
  // By rows, by columns, with gaps, broadcast, reversed, or anything.
  const auto strides = [&](Index inner, Index rows, Index columns) {
    const Index gap = random.below(2);
    const Index matrix = (rows + gap) * (columns + gap) * (random.below(4) - 1);
    const std::array<std::array<Index, 4>, 3> kinds{
        {{inner * matrix, matrix, columns + gap, 1},
         {inner * matrix, matrix, 1, rows + gap},
         {random.below(9), random.below(9), random.below(5) - 1, random.below(5) - 1}}};
    return kinds.data()[random.below(3)];
  };
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const Index outer = extent(), inner = extent(), m = extent(), n = extent(), k = extent();
    const auto x = strides(inner, m, k);
    const auto y = strides(inner, k, n);
    const statigrad::detail::ir::MatmulGeometry<Index> g{outer, inner, m,    n,    k,    x[0], x[1],
                                                         x[2],  x[3],  y[0], y[1], y[2], y[3]};
    std::vector<double> actual(static_cast<std::size_t>(outer * inner * m * n));
    const auto call = gpu::gemm_of(g, statigrad::detail::DType::float64, a, b, actual.data());
    if (!call) continue;
    ++accepted;
    for (Index i = 0; i < call->batch; ++i) {
      const auto first = [&](const gpu::Gemm::Operand& of) {
        return static_cast<const double*>(of.data) + i * of.batch_stride;
      };
      cblas_dgemm(CblasColMajor, call->a.is_transposed ? CblasTrans : CblasNoTrans,
                  call->b.is_transposed ? CblasTrans : CblasNoTrans, call->m, call->n, call->k, 1, first(call->a),
                  call->a.leading, first(call->b), call->b.leading, 0, actual.data() + i * m * n, call->m);
    }
    std::vector<double> expected(actual.size());
    for (Index i = 0; i < std::ssize(expected) * k; ++i) {
      const Index term = i % k, column = i / k % n, row = i / k / n % m, matrix = i / k / n / m;
      expected.data()[i / k] += a[matrix / inner * x[0] + matrix % inner * x[1] + row * x[2] + term * x[3]] *
                                b[matrix / inner * y[0] + matrix % inner * y[1] + term * y[2] + column * y[3]];
    }
    REQUIRE(actual == expected);
  }
  CHECK(accepted > 1000);
}
