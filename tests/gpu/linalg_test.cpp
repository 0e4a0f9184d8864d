#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <limits>
#include <tuple>
#include <utility>

#include <statigrad/linalg.hpp>

#include "backend/agreement.hpp"
#include "gpu/tested.hpp"

namespace gpu_linalg {

namespace linalg = sg::linalg;
constexpr auto side = sg::dim<"side">;
using Squares = sg::Tensor<double, batch, side, side>;
using Matrices = sg::Tensor<double, batch, sg::dim<"rows">, sg::dim<"columns">>;

constexpr auto gram(const auto& q) { return sg::matmul(sg::transpose(q), q); }

void require_same_values(const auto& tuple) {
  const auto actual = sg::predict(sg::on(tested_gpu(), tuple));
  const auto expected = sg::predict(tuple);
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (require_close(std::get<I>(actual), std::get<I>(expected)), ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(expected)>>{});
}

/// Far from singular, and positive definite as its lower triangle has it.
Squares dominant(sg::Random& random, sg::Index count, sg::Index size) {
  const Squares a = sg::predict(Squares::randn(random, count, size, size) / (8.0 * static_cast<double>(size + 1)));
  for (sg::Index i = 0; i < count * size; ++i)
    a(i / size, i % size, i % size) += 1 + 0.1 * static_cast<double>(i % size);
  return a;
}

TEST_CASE("solvers, determinants and exponentials agree, with rows that must be exchanged", "[kernels]") {
  sg::Random random(1);
  const auto all = sg::compile([](auto a) {
    const auto mixed = sg::flip<1>(a);
    const auto [sign, logarithm] = linalg::slogdet(mixed);
    return linalg::solve(mixed, a) + linalg::matrix_exp(2 * mixed) + linalg::cholesky(a) +
           sg::unsqueeze<1>(sg::unsqueeze<1>(linalg::det(mixed) + sign * logarithm));
  });
  for (const sg::Index size : {0, 1, 2, 5}) {
    const Squares a = dominant(random, 3, size);
    require_agreement(tested_backend(), all(a), a);
  }
}

TEST_CASE("orthogonal factors rebuild matrices of any shape and rank", "[kernels]") {
  sg::Random random(2);
  for (const auto& [rows, columns] : {std::pair{1, 1}, {6, 3}, {3, 6}, {7, 7}}) {
    const auto a = Matrices::randn(random, 3, rows, columns);
    for (int i = 0; i < rows * columns; ++i) {
      const auto [row, column] = std::div(i, columns);
      a(1, row, column) = 0;
      a(2, row, column) = (1 + row) * (2 - column);
    }
    const auto results = sg::compile([](auto x) {
      const auto [u, s, vh] = linalg::svd<{.full_matrices = false}>(x);
      const auto [full_u, same_s, full_vh] = linalg::svd(x);
      const auto [q, r] = linalg::qr<{.mode = linalg::QrMode::complete}>(x);
      const auto [values, v] = linalg::eigh(gram(x) / 100);
      return std::tuple{s,
                        sg::matmul(u * sg::unsqueeze<1>(s), vh),
                        gram(full_u),
                        gram(full_vh),
                        sg::matmul(q, r),
                        gram(q),
                        values,
                        sg::matmul(v * sg::unsqueeze<1>(values), sg::transpose(v)),
                        gram(v)};
    });
    require_same_values(results(a));
  }
}

TEST_CASE("a matrix at fault is named as on the host", "[kernels]") {
  sg::Random random(3);
  const Squares a = dominant(random, 3, 2);
  a(2, 1, 0) = a(2, 1, 1) = 0;
  CHECK_THROWS_WITH(sg::predict(sg::on(tested_gpu(), linalg::inv(a))),
                    "inv: the matrix at [2] of the batch is singular");
  CHECK_THROWS_WITH(sg::predict(sg::on(tested_gpu(), linalg::cholesky(a))), ContainsSubstring("minor of order 2"));
  a(1, 1, 0) = std::numeric_limits<double>::infinity();
  CHECK_THROWS_WITH(sg::predict(sg::on(tested_gpu(), linalg::eigh(a))),
                    ContainsSubstring("[1] of the batch is not finite"));
}

TEST_CASE("a large decomposition runs on the host, and the profile says so") {
  sg::Random random(4);
  for (const sg::Index size : {32, 33}) {
    const Squares a = dominant(random, 2, size);
    sg::Profile profile;
    require_close(sg::predict(sg::on(tested_gpu(), sg::profiled(2 * linalg::cholesky(a), profile))),
                  sg::predict(2 * linalg::cholesky(a)));
    INFO(profile.text());
    CHECK(profile.entries().size() == 2);
    CHECK(std::ranges::count(profile.entries(), "cholesky (on the host)", &sg::ProfileEntry::ops) == (size > 32));
  }
}

}  // namespace gpu_linalg
