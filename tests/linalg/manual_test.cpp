#include <tuple>

#include "linalg/matrices.hpp"

// The code of docs/linalg.md.
namespace linalg_checks {

TEST_CASE("the manual's first systems have the solutions and eigenvalues that it states") {
  const sg::Tensor<double, 2, 2> a{{2, 1}, {1, 2}};
  const sg::Tensor<double, 2> b{3, 0};
  const auto x = sg::predict(sg::linalg::solve(a, b));         // 2, -1
  const auto [values, vectors] = sg::linalg::eigh(a);          // expressions that share one decomposition
  const auto [slope] = sg::grad(sg::sum(sg::log(values)), a);  // the inverse of a

  CHECK_THAT(x(0), WithinAbs(2, 1e-15));
  CHECK_THAT(x(1), WithinAbs(-1, 1e-15));
  CHECK_THAT(slope(0, 0), WithinAbs(2.0 / 3, 1e-15));
  CHECK_THAT(slope(0, 1), WithinAbs(-1.0 / 3, 1e-15));
}

TEST_CASE("the manual's operator is solved without its matrix") {
  const auto source = random_tensor<sg::Tensor<double, rows>>(1, 50);
  const sg::Weight<double> stiffness = 2.0;
  const auto diffuse = [](auto u, auto k) { return u + k * (2 * u - sg::roll<0>(u, 1) - sg::roll<0>(u, -1)); };
  const auto field = sg::linalg::cg<{.tolerance = 1e-12}>(diffuse, source, stiffness);

  const auto u = sg::predict(field);
  for (sg::Index i = 0; i < 50; ++i) {
    CHECK_THAT(5 * u(i) - 2 * u((i + 1) % 50) - 2 * u((i + 49) % 50), WithinAbs(source(i), 1e-11));
  }
}

}  // namespace linalg_checks
