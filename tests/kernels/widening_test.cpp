#include <statigrad/backend/cpu/matmul/widening_product.hpp>

#include <bit>
#include <cstdint>
#include <vector>

#include "checks.hpp"

namespace widening_checks {

using namespace kernel_checks;

template <class Narrow>
void check_every_value() {
  std::vector<Narrow> all((1 << 16) + 3);
  Buffer<float> actual(std::ssize(all));
  Buffer<float> expected(std::ssize(all));
  for (Index i = 0; i < actual.size(); ++i)
    expected[i] = all.data()[i] = std::bit_cast<Narrow>(static_cast<std::uint16_t>(i));
  cpu::widen(all.data(), actual.size(), actual.data());
  require_equal(actual, expected);
}

template <class Narrow>
void check_product(Random& random, Index m, Index n, Index k, Index b_row, Index b_column) {
  const cpu::MatmulShape shape{1, 1, m, n, k, 0, 0, k, 1, 0, 0, b_row, b_column};
  INFO(describe(shape));
  const Buffer<float> a = random.numbers<float>(m * k);
  const Buffer<float> wide = random.numbers<float>(k * n == 0 ? 0 : (k - 1) * b_row + (n - 1) * b_column + 1);
  const std::vector<Narrow> b(wide.data(), wide.data() + wide.size());
  Buffer<float> expected(m * n, 0);
  for (Index at = 0; at < m * n; ++at) {
    for (Index i = 0; i < k; ++i) expected[at] += a[at / n * k + i] * wide[i * b_row + at % n * b_column];
  }
  Buffer<float> actual(m * n);
  cpu::multiply_widening(shape, a.data(), b.data(), actual.data());
  require_equal(actual, expected);
}

TEST_CASE("vectors widen every 16-bit float as single numbers do") {
  check_every_value<statigrad::bfloat16>();
  check_every_value<statigrad::float16>();
}

TEST_CASE("widening products equal the naive loop") {
  Random random(1);
  for (const auto& [m, n, k] : std::vector<std::array<Index, 3>>{
           {1, 1, 1}, {1, 1030, 77}, {3, 7, 32}, {0, 3, 3}, {2, 3, 0}, {13, 801, 33}, {200, 5, 330}}) {
    check_product<statigrad::bfloat16>(random, m, n, k, 1, k + 1);
    check_product<statigrad::float16>(random, m, n, k, n, 1);
    check_product<statigrad::float16>(random, m, n, k, 2, 2 * k);
  }
}

}  // namespace widening_checks
