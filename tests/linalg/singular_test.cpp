#include <limits>

#include "linalg/matrices.hpp"

namespace linalg_checks {

template <class Tensor>
Tensor identities(auto... extents) {
  Tensor all(extents...);
  const sg::Index size = all.extent(Tensor::Shape::rank - 1);
  for (sg::Index row = 0; row < all.size() / size; ++row) all.data()[row * size + row % size] = 1;
  return all;
}

TEST_CASE("an error names the op and the first matrix at fault") {
  auto a = identities<sg::Tensor<float, batch, 3, 3, 3>>(4000);
  a(1, 2, 1, 1) = a(3999, 0, 0, 0) = 0;
  const auto b = sg::Tensor<float, 3>::ones();
  CHECK_THROWS_WITH(sg::predict(la::solve(a, b)), "solve: the matrix at [1, 2] of the batch is singular");
  CHECK_THROWS_WITH(sg::predict(la::solve_triangular<{.upper = true}>(a, b)),
                    "solve_triangular: the matrix at [1, 2] of the batch is singular");
  CHECK_THROWS_WITH(sg::predict(la::inv(sg::Tensor<float, 3, 3>::ones())), "inv: the matrix is singular");

  auto c = identities<Squares>(3, 40, 40);
  c(2, 35, 35) = -1;
  CHECK_THROWS_WITH(sg::predict(la::cholesky(c)),
                    "cholesky: the matrix at [2] of the batch is not positive definite: its leading minor of order 36 "
                    "is not positive");
  c(1, 4, 2) = std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS_WITH(sg::predict(la::cholesky(c)), ContainsSubstring("at [1]") && ContainsSubstring("order 5"));
  CHECK_THROWS_WITH(sg::predict(la::eigh(c)), "eigh: the matrix at [1] of the batch is not finite");
  CHECK_THROWS_WITH(sg::predict(la::svd(Rectangles(c))), "svd: the matrix at [1] of the batch is not finite");
}

TEST_CASE("run-time extents that do not fit are refused") {
  const sg::Tensor<double, batch, rows, sg::dynamic> a(1, 2, 3);
  CHECK_THROWS_WITH(sg::predict(la::cholesky(a)), ContainsSubstring("cholesky: the matrix must be square"));
}

struct Volume {
  sg::Weight<float, 3, 3> a;
  STATIGRAD_LAYER(Volume, a);

  constexpr auto forward(auto scale) const { return std::get<1>(la::slogdet(a)) * scale; }
};

TEST_CASE("a singular matrix has a logarithm of its determinant, and its gradient changes no weight") {
  Volume model;
  for (sg::Index i = 0; i < 9; ++i) model.a.data()[i] = static_cast<float>(i % 3 + 1);
  const auto [sign, logarithm] = sg::predict(la::slogdet(model.a));
  CHECK(sign.item() == 0);
  CHECK(logarithm.item() == -std::numeric_limits<float>::infinity());

  auto optimizer = sg::chain(sg::LearningRate{1});
  CHECK_THROWS_WITH(sg::train(model(2), optimizer), "the gradient of slogdet: the matrix is singular");
  for (sg::Index i = 0; i < 9; ++i) CHECK(model.a.data()[i] == static_cast<float>(i % 3 + 1));
}

TEST_CASE("the determinant has first and second derivatives at any rank") {
  const sg::Index size = 4;
  const sg::Index rank = GENERATE(0, 1, 2, 3, 4);
  CAPTURE(rank);
  auto a = random_tensor<Squares>(1, 1, size, size);
  for (sg::Index i = rank * size; i < size * size; ++i) a.data()[i] = rank > 0 ? a.data()[i % size] : 0;
  CHECK((sg::predict(la::det(a))(0) == 0) == (rank < size));
  check_gradients(la::det(a), a);
  check_gradients(sg::grad_of([](auto x) { return la::det(x); })(a), a);
}

TEST_CASE("least squares has a gradient at equal singular values, and at a rank that stays deficient") {
  auto a = identities<Rectangles>(1, 4, 2);
  auto b = random_tensor<sg::Tensor<double, batch, rows, 1>>(2, 1, 4);
  check_gradients(std::get<0>(la::lstsq(a, b)), a, b);

  auto right = random_tensor<sg::Tensor<double, columns, sg::dim<"wider">>>(3, 2, 3);
  check_gradients(std::get<0>(la::lstsq<{.rcond = 1e-9}>(sg::matmul(a, right), b)), a, right, b);
}

}  // namespace linalg_checks
