// Batches of 100,000 small products and solves on one thread, beside a loop of fixed-size Eigen over the same memory.

#include <algorithm>
#include <cstdio>
#include <limits>

#include <statigrad/linalg.hpp>

#include "bench/timing.hpp"

namespace sg = statigrad;

namespace {

constexpr double allowed_ratio = 1.2;
constexpr sg::Index count = 100000;
constexpr auto batch = sg::dim<"batch">;

template <class T, int Rows, int Columns>
using Matrix = Eigen::Map<Eigen::Matrix<T, Rows, Columns, Columns == 1 ? Eigen::ColMajor : Eigen::RowMajor>>;

/// `eigen(a, b, result)` does for one pair of matrices what `ours(a, b)` does for all. The left ones are normal random
/// numbers, with `shift` added along the diagonal.
template <class T, int Size, int Columns>
bool is_fast_enough(const char* name, auto ours, auto eigen, T shift = 0) {
  sg::Random random(1);
  auto a = sg::Tensor<T, batch, Size, Size>::randn(random, count);
  auto b = sg::Tensor<T, batch, Size, Columns>::randn(random, count);
  for (sg::Index row = 0; row < count * Size; ++row) a.data()[row * Size + row % Size] += shift;
  sg::Tensor<T, batch, Size, Columns> expected(count);
  const auto run_ours = [&] { return sg::predict(ours(a, b)); };
  const auto run_eigen = [&] {
    for (sg::Index i = 0; i < count; ++i) {
      eigen(Matrix<T, Size, Size>(a.data() + i * Size * Size), Matrix<T, Size, Columns>(b.data() + i * Size * Columns),
            Matrix<T, Size, Columns>(expected.data() + i * Size * Columns));
    }
  };
  double our_time = std::numeric_limits<double>::infinity();
  double eigen_time = our_time;
  for (int round = 0; round < 2; ++round) {
    our_time = std::min(our_time, bench::least_cpu_seconds(0.05, run_ours));
    eigen_time = std::min(eigen_time, bench::least_cpu_seconds(0.05, run_eigen));
  }
  const auto difference = sg::predict(sg::mean(sg::abs(run_ours() - expected) / (1 + sg::abs(expected)))).item();
  std::printf("%-16s %-6s %dx%d, %dx%d %12.3f %9.3f %6.2f %11.1e\n", name, sizeof(T) == 4 ? "float" : "double", Size,
              Size, Size, Columns, 1e3 * our_time, 1e3 * eigen_time, eigen_time / our_time,
              static_cast<double>(difference));
  return our_time <= allowed_ratio * eigen_time && difference < 1000 * std::numeric_limits<T>::epsilon();
}

template <class T, int Size>
bool are_fast_enough() {
  const auto product = [](const auto& a, const auto& b) { return sg::matmul(a, b); };
  const auto eigen_product = [](const auto& a, const auto& b, auto c) { c.noalias() = a * b; };
  const auto solve = [](const auto& a, const auto& b) { return sg::linalg::solve(a, b); };
  const auto eigen_solve = [](const auto& a, const auto& b, auto x) { x = a.partialPivLu().solve(b); };
  // A heavy diagonal needs no swaps of rows, so the processor predicts every branch.
  return std::min({is_fast_enough<T, Size, Size>("product", product, eigen_product),
                   is_fast_enough<T, Size, 1>("product", product, eigen_product),
                   is_fast_enough<T, Size, Size>("solve", solve, eigen_solve),
                   is_fast_enough<T, Size, 1>("solve", solve, eigen_solve),
                   is_fast_enough<T, Size, 1>("solve, no swaps", solve, eigen_solve, 20)});
}

}  // namespace

int main() {
  bench::use_one_thread();
  std::printf("%-32s %12s %9s %6s %11s\n", "", "statigrad ms", "Eigen ms", "speed", "difference");
  const bool are_all_fast = std::min({are_fast_enough<float, 3>(), are_fast_enough<double, 3>(),
                                      are_fast_enough<float, 6>(), are_fast_enough<double, 6>()});
  return are_all_fast ? 0 : 1;
}
