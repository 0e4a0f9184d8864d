#include <string>
#include <tuple>

#include "linalg/matrices.hpp"
#include "transforms/agreement.hpp"

namespace linalg_checks {

using transforms::check_agreement;
using transforms::occurrences;
using transforms::row_by_row;

/// Every op, in a way that does not depend on the signs of vectors.
constexpr auto every_op = [](auto a, auto b) {
  const auto gram = sg::matmul(a, sg::transpose(a));
  const auto [values, vectors] = la::eigh(gram);
  const auto [q, r] = la::qr(a);
  const auto [u, s, vh] = la::svd(a);
  const auto triangular = la::solve_triangular<{.upper = false}>(la::cholesky(gram), b);
  const auto solutions = la::solve(a, b) + triangular + std::get<0>(la::lstsq(a, b));
  const auto matrices = la::inv(a) + la::matrix_exp(a) + vectors * vectors * values + q * r + u * u * s + vh * vh;
  return sg::matmul(matrices, solutions) * la::det(a) + std::get<1>(la::slogdet(a));
};

TEST_CASE("vmap maps every op without a loop, and agrees with a scan") {
  auto a = random_tensor<Squares>(1, 4, 3, 3);
  for (sg::Index row = 0; row < 12; ++row) a(row / 3, row % 3, row % 3) += 2;
  const auto b = random_tensor<sg::Tensor<double, rows, columns>>(2, 3, 2);
  const auto mapped = sg::vmap(every_op)(a, b);
  CHECK(occurrences(sg::forward_program(mapped).text(), "loop") == 0);
  check_agreement(mapped, row_by_row(every_op, a, b), a, b);
}

TEST_CASE("a matrix that all examples or steps share is factored once") {
  const auto a = random_tensor<sg::Tensor<double, rows, rows>>(3, 12, 12);
  const auto b = random_tensor<sg::Tensor<double, batch, rows>>(4, 500, 12);
  const auto solve = [](auto vector, auto matrix) { return la::solve(matrix, vector); };
  const auto mapped = sg::vmap(solve)(b, a);
  const auto stepped = row_by_row(solve, b, a);
  check_agreement(mapped * 0.01, stepped * 0.01, a, b);

  const std::string program = sg::forward_program(stepped).text();
  CHECK(occurrences(program, "lu_factor") == 1);
  CHECK(program.find("lu_factor") < program.find("loop"));
}

}  // namespace linalg_checks
