#include <tuple>

#include <Eigen/Cholesky>

#include <statigrad/transforms/conjugate_gradient.hpp>

#include "transforms/agreement.hpp"

namespace transforms::solving {

constexpr auto gram = [](auto x, auto m) { return sg::matmul(sg::matmul(m, x), m) + 0.5 * x; };
constexpr auto solved = [](auto b, auto m) { return sg::linalg::cg<{.tolerance = 1e-14}>(gram, b, m); };
constexpr auto diagonal = [](auto x, auto d) { return d * x; };

TEST_CASE("cg agrees with a Cholesky factorisation, and its derivatives with finite differences") {
  sg::Tensor<double, 5, 4> m;
  sg::Tensor<double, 4> b;
  randomize(1, m, b);
  const Eigen::Matrix<double, 5, 4, Eigen::RowMajor> factor(m.data());
  const Eigen::Matrix4d matrix = factor.transpose() * factor + 0.5 * Eigen::Matrix4d::Identity();
  const Eigen::Vector4d expected = matrix.llt().solve(Eigen::Vector4d(b.data()));
  const auto x = sg::predict(solved(b, m));
  for (int i = 0; i < 4; ++i) CHECK_THAT(x(i), WithinAbs(expected(i), 1e-12));
  check_gradients(solved(b, m), b, m);
  check_gradients(sg::grad_of([](auto a, auto right) { return sg::sin(solved(right, a)); })(m, b), b, m);
}

TEST_CASE("under vmap, cg solves each problem to its own scale") {
  const sg::Tensor<double, batch, 3> b{{1.0, 2.0, 3.0}, {0.0, 0.0, 0.0}, {1e-200, 0.0, 0.0}, {0.3, 0.1, -0.2}};
  const sg::Tensor<double, batch, 3> d{{1.0, 5.0, 9.0}, {1.0, 2.0, 3.0}, {4.0, 2.0, 3.0}, {2.0, 2.0, 2.0}};
  const auto x = sg::vmap([](auto row) {
    return sg::linalg::cg<{.tolerance = 1e-14}>(diagonal, std::get<0>(row), std::get<1>(row));
  })(std::tuple{b, d});
  check_agreement(x, b / d, b, d);
  CHECK_THAT(sg::predict(x)(2, 0), WithinRel(2.5e-201, 1e-14));
}

TEST_CASE("cg takes a tuple of run-time size, inside a scan") {
  sg::Tensor<float, 2, batch> rows(7);
  randomize(2, rows);
  const sg::Tensor<float> coupling(0.5F);
  const auto step = [](auto h, auto row, auto c) {
    const auto coupled = [&](auto x) {
      return std::tuple{std::get<0>(x) + c * std::get<1>(x), c * std::get<0>(x) + std::get<1>(x)};
    };
    return sg::linalg::cg(coupled, std::tuple{h, row});
  };
  const auto by_hand = [](auto h, auto row, auto c) {
    return std::tuple{(h - c * row) / (1 - c * c), (row - c * h) / (1 - c * c)};
  };
  const auto run = [&](auto body) {
    return sg::value_and_grad(std::get<1>(sg::scan(body, sg::at(rows, 0), rows, coupling)), coupling);
  };
  const auto actual = run(step);
  const auto expected = run(by_hand);
  check_close(std::get<0>(actual), std::get<0>(expected), 1e-5);
  check_close(std::get<1>(actual), std::get<1>(expected), 1e-5);
}

TEST_CASE("cg throws for an indefinite operator, and when its steps run out") {
  const sg::Tensor<double, 3> b{1.0, 1.0, 1.0};
  const auto solve = [&](const sg::Tensor<double, 3>& d) {
    return sg::predict(sg::linalg::cg<{.max_steps = 2}>(diagonal, b, d));
  };
  check_close(solve({1.0, 2.0, 2.0}), sg::Tensor<double, 3>{1.0, 0.5, 0.5});
  CHECK_THROWS_WITH(solve({1.0, 2.0, 3.0}), "cg: no convergence after 2 steps");
  CHECK_THROWS_WITH(solve({1.0, -2.0, -3.0}), ContainsSubstring("cg: the operator is not positive definite"));
}

}  // namespace transforms::solving
