// The code of docs/embedding.md, and what that page promises.
#include <array>
#include <cmath>
#include <span>
#include <tuple>
#include <vector>

#include "support/gradient.hpp"

TEST_CASE("the caller's arrays are operands") {
  Eigen::Matrix<double, 2, 3> a{{1, 2, 3}, {4, 5, 6}};
  std::vector<double> x{1, 0, -1};
  const auto product = sg::matmul(a, x);  // borrows both
  x[1] = 10;
  const sg::Tensor<double, 2> y = sg::predict(product);
  const Eigen::Vector2d doubled = 2 * sg::as_eigen(y);
  CHECK(doubled == Eigen::Vector2d(36, 96));

  x.push_back(0);
  CHECK_THROWS_WITH(sg::predict(sg::matmul(a, x)), ContainsSubstring("matmul") && ContainsSubstring("[2, 3] and [4]"));
}

TEMPLATE_TEST_CASE_SIG("Eigen's blocks, maps and expressions keep their meaning in either order", "",
                       ((int Order), Order), Eigen::ColMajor, Eigen::RowMajor) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Order>;
  Matrix m(4, 5);
  for (int i = 0; i < 20; ++i) m(i / 5, i % 5) = static_cast<float>(i);
  const auto same = [](auto&& operand) {
    const Eigen::MatrixXf expected = operand;
    const auto result = sg::predict(std::forward<decltype(operand)>(operand));
    return Eigen::MatrixXf(sg::as_eigen(result)) == expected;
  };
  CHECK(same(m));
  CHECK(same(m.block(1, 2, 3, 2)));
  CHECK(same(m.transpose()));
  CHECK(same(m.col(3)));
  CHECK(same(Eigen::Map<const Matrix>(m.data(), 2, 10)));
  CHECK(same(m * m.transpose()));

  const Matrix before = m;
  sg::predict_into(m.block(2, 1, 2, 3), sg::relu(m.block(0, 0, 2, 3)) * 2);
  CHECK(m.block(2, 1, 2, 3) == 2 * before.block(0, 0, 2, 3));
  CHECK(m.topRows(2) == before.topRows(2));
}

TEST_CASE("a temporary array outlives its expression") {
  const auto sum = sg::relu(std::vector<float>{1, 2}) + std::array<float, 2>{10, 20} + Eigen::Vector2f(100, 200);
  const std::vector<float> reuses_freed_memory{-1, -1};
  CHECK(values(sg::predict(sum)) == std::vector<float>{111, 222});
}

TEST_CASE("a pointer with strides is a view") {
  struct Particle {
    float position[3];
    float mass;
  };
  std::vector<Particle> particles{{{1, 2, 3}, 10}, {{4, 5, 6}, 20}};
  const auto positions = sg::Tensor<float, batch, 3>::borrow(particles[0].position, {2, 3}, {4, 1});
  CHECK(values(sg::predict(sg::sum<1>(positions))) == std::vector<float>{6, 15});
}

TEST_CASE("a compiled function serves someone else's optimizer") {
  const auto rosenbrock = sg::compile([](auto p) {
    auto x = sg::select<0, 0>(p);
    auto y = sg::select<0, 1>(p);
    return 100 * sg::pow(y - x * x, 2) + sg::pow(1 - x, 2);
  });
  std::vector<double> point{-1, 2};
  std::vector<double> gradient(2);
  const double value = rosenbrock.value_and_grad_into(gradient, point);
  CHECK(value == 104);
  CHECK(gradient == std::vector<double>{396, 200});

  sg::release_workspace();
  point = {1, 1};
  CHECK(rosenbrock.value_and_grad_into(gradient, point) == 0);
  gradient.push_back(0);
  CHECK_THROWS_WITH(rosenbrock.value_and_grad_into(gradient, point), ContainsSubstring("[3] and [2]"));
}

TEST_CASE("one model serves a solver's parallel loop") {
  const sg::Sequential<sg::Linear<3, 2, double>, sg::Tanh<>> closure;
  const int cells = 500;
  const Eigen::Matrix3Xd state = Eigen::Matrix3Xd::Random(3, cells);
  Eigen::Matrix2Xd flux(2, cells);
  std::vector<Eigen::Matrix<double, 2, 3>> slopes(cells);

  const auto linearize =
      sg::compile([](auto u, const auto& model) { return std::tuple{model(u), sg::jacobian(model, u)}; });
#pragma omp parallel for
  for (int cell = 0; cell < cells; ++cell) {
    auto value = flux.col(cell);
    linearize.predict_into(std::tie(value, slopes[static_cast<std::size_t>(cell)]), state.col(cell), closure);
  }

  const auto weight = closure.get<0>().weight.value();
  const auto bias = closure.get<0>().bias.value();
  for (int cell = 0; cell < cells; ++cell) {
    const Eigen::Array2d y = (sg::as_eigen(weight) * state.col(cell) + sg::as_eigen(bias)).array().tanh();
    REQUIRE(flux.col(cell).isApprox(y.matrix()));
    REQUIRE(slopes[static_cast<std::size_t>(cell)].isApprox((1 - y * y).matrix().asDiagonal() * sg::as_eigen(weight)));
  }
}
