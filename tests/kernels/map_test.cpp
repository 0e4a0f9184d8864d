// Fused loops, through the public API, so that each target's vector width meets tails, strides, types and threads.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include <statigrad/eval/predict.hpp>
#include <statigrad/ops/activation.hpp>
#include <statigrad/ops/exponential.hpp>
#include <statigrad/ops/permute.hpp>
#include <statigrad/ops/reduce.hpp>

#include "support/catch.hpp"

namespace sg = statigrad;

namespace {
constexpr auto rows = sg::dim<"rows">;
constexpr auto columns = sg::dim<"columns">;
}  // namespace

TEMPLATE_TEST_CASE("a fused loop agrees with a plain one at every size", "", float, double) {
  using T = TestType;
  sg::Random random(1);
  for (int round = 0; round < 60; ++round) {
    const sg::Index height = round == 0 ? 3000 : random.below(20);
    const sg::Index width = round == 0 ? 67 : 1 + random.below(40);
    const auto x = sg::Tensor<T, rows, columns>::randn(random, height, width);
    const auto across = sg::Tensor<T, columns, rows>::randn(random, width, height);
    const auto bias = sg::Tensor<T, columns>::randn(random, width);
    const auto y = sg::where(x > 0, sg::tanh(x), sg::exp(x)) * sg::transpose(across) + bias;
    const auto [value, row_max, column_sum, positive, moved] =
        sg::predict(std::tuple{y, sg::max<1>(y), sg::sum<0>(y), sg::sum(x > 0), sg::transpose(x)});

    const double tolerance = 20 * std::numeric_limits<T>::epsilon();
    double worst = 0;
    std::int64_t count = 0;
    std::vector<long double> sums(static_cast<std::size_t>(width));
    for (sg::Index i = 0; i < height; ++i) {
      for (sg::Index j = 0; j < width; ++j) {
        const double v = x(i, j);
        worst = worse(worst, std::abs(value(i, j) - ((v > 0 ? std::tanh(v) : std::exp(v)) * across(j, i) + bias(j))));
        worst = worse(worst, std::abs(moved(j, i) - v));
        sums[static_cast<std::size_t>(j)] += value(i, j);
        count += v > 0 ? 1 : 0;
      }
      REQUIRE(row_max(i) == *std::max_element(&value(i, 0), &value(i, 0) + width));
    }
    REQUIRE(worst < tolerance);
    REQUIRE(positive.item() == count);
    for (sg::Index j = 0; j < width; ++j) {
      REQUIRE_THAT(column_sum(j), WithinAbs(static_cast<double>(sums[static_cast<std::size_t>(j)]),
                                            tolerance * static_cast<double>(height)));
    }
  }
}

TEST_CASE("a long sum stays accurate") {
  const auto tenths = sg::Tensor<float, rows>::full(0.1F, 10'000'000);
  CHECK_THAT(sg::predict(sg::sum(tenths)).item(), WithinRel(1e6F, 1e-4F));
}

TEST_CASE("denormals are flushed inside a program, and the caller's mode is left as it was") {
  const volatile float tiny = std::numeric_limits<float>::min();
  CHECK(sg::predict(sg::Tensor<float, 1>{tiny} / 4).item() == 0);
  CHECK(tiny / 4 > 0);
}

namespace {

/// Short rows of a constant length run several at a time, with the operands that they share repeated.
template <class T, int Width>
void check_short_rows() {
  sg::Random random(Width);
  for (const sg::Index height : {0, 1, 2, 7, 33, 64, 5003}) {
    const auto x = sg::Tensor<T, 3, rows, Width>::randn(random, height);
    const auto shift = sg::Tensor<T, 3, 1, Width>::randn(random);
    const auto y = x * 2 + shift;
    const auto [value, column_sum, total, positive] =
        sg::predict(std::tuple{y, sg::sum<1>(y), sg::sum(y), sg::sum<0, 1>(y > 0)});

    const double tolerance = 8 * std::numeric_limits<T>::epsilon() * static_cast<double>(height);
    long double all = 0;
    for (sg::Index j = 0; j < Width; ++j) {
      std::int64_t count = 0;
      for (sg::Index n = 0; n < 3; ++n) {
        long double sum = 0;
        bool is_exact = true;
        for (sg::Index i = 0; i < height; ++i) {
          is_exact = is_exact && value(n, i, j) == x(n, i, j) * 2 + shift(n, 0, j);
          sum += value(n, i, j);
          count += value(n, i, j) > 0 ? 1 : 0;
        }
        REQUIRE(is_exact);
        REQUIRE_THAT(column_sum(n, j), WithinAbs(static_cast<double>(sum), tolerance));
        all += sum;
      }
      REQUIRE(positive(j) == count);
    }
    REQUIRE_THAT(total.item(), WithinAbs(static_cast<double>(all), tolerance * Width));
  }
}

}  // namespace

TEST_CASE("a loop over short rows agrees with a plain one, however many rows are left over") {
  check_short_rows<float, 3>();
  check_short_rows<float, 24>();
  check_short_rows<double, 10>();
}
