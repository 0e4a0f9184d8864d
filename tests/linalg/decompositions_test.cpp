#include <algorithm>
#include <limits>
#include <utility>

#include "linalg/matrices.hpp"

namespace linalg_checks {

template <class Tensor>
constexpr long double tolerance = 300 * std::numeric_limits<typename Tensor::value_type>::epsilon();

template <class A, class B>
void check_solve(const A& a, const B& b) {
  const auto x = sg::predict(la::solve(a, b));
  for (sg::Index i = 0; i < b.extent(0); ++i) {
    const Exact matrix = matrix_at(a, std::min(i, a.extent(0) - 1));
    const Exact solution = matrix_at(x, i);
    require_near(times(matrix, solution), matrix_at(b, i), tolerance<A> * matrix.norm() * solution.norm());
  }
}

template <class A>
void check_eigh(const A& a) {
  const auto [w, v] = sg::predict(la::eigh(a));
  for (sg::Index i = 0; i < a.extent(0); ++i) {
    const Exact matrix = matrix_at(a, i).template selfadjointView<Eigen::Lower>();
    require_orthonormal(matrix_at(v, i), tolerance<A> * 3);
    require_near(times(matrix, matrix_at(v, i)), times(matrix_at(v, i), matrix_at(w, i)), tolerance<A> * matrix.norm());
    for (sg::Index j = 1; j < a.extent(1); ++j) REQUIRE(w(i, j - 1) <= w(i, j));
  }
}

template <la::QrMode Mode, class A>
void check_qr(const A& a) {
  const auto [q, r] = sg::predict(la::qr<{.mode = Mode}>(a));
  REQUIRE(q.extent(2) == (Mode == la::QrMode::complete ? a.extent(1) : std::min(a.extent(1), a.extent(2))));
  for (sg::Index i = 0; i < a.extent(0); ++i) {
    require_orthonormal(matrix_at(q, i), tolerance<A>);
    require_near(matrix_at(r, i), matrix_at(r, i).template triangularView<Eigen::Upper>(), 0);
    require_near(times(matrix_at(q, i), matrix_at(r, i)), matrix_at(a, i), tolerance<A> * matrix_at(a, i).norm());
  }
}

template <bool IsFull, class A>
void check_svd(const A& a) {
  const auto [u, s, vh] = sg::predict(la::svd<{.full_matrices = IsFull}>(a));
  const sg::Index size = std::min(a.extent(1), a.extent(2));
  REQUIRE(u.extent(2) == (IsFull ? a.extent(1) : size));
  REQUIRE(vh.extent(1) == (IsFull ? a.extent(2) : size));
  for (sg::Index i = 0; i < a.extent(0); ++i) {
    require_orthonormal(matrix_at(u, i), tolerance<A> * 10);
    require_orthonormal(matrix_at(vh, i).transpose(), tolerance<A> * 10);
    require_near(times(times(matrix_at(u, i).leftCols(size), matrix_at(s, i)), matrix_at(vh, i).topRows(size)),
                 matrix_at(a, i), tolerance<A> * matrix_at(a, i).norm());
    for (sg::Index j = 0; j < size; ++j) REQUIRE(s(i, j) >= (j + 1 < size ? s(i, j + 1) : 0));
  }
}

TEST_CASE("square matrices of any run-time size are solved and decomposed") {
  const sg::Index size = GENERATE(0, 1, 2, 7, 17, 70);
  const sg::Index count = GENERATE(0, 3);
  CAPTURE(size, count);
  const auto a = random_tensor<Squares>(1, count, size, size);
  const auto b = random_tensor<Rectangles>(2, count, size, 5);
  check_solve(a, b);
  check_solve(random_tensor<sg::Tensor<double, 1, rows, rows>>(3, size, size), b);
  check_eigh(a);

  auto definite = sg::predict(sg::matmul(a, sg::transpose(a)));
  for (sg::Index i = 0; i < count * size; ++i) definite(i / size, i % size, i % size) += 1;
  const auto l = sg::predict(la::cholesky(definite));
  const auto [sign, logarithm] = sg::predict(la::slogdet(definite));
  for (sg::Index i = 0; i < count; ++i) {
    const Exact factor = matrix_at(l, i);
    require_near(factor, factor.triangularView<Eigen::Lower>(), 0);
    require_near(times(factor, factor.transpose()), matrix_at(definite, i), 1e-14L * matrix_at(definite, i).norm());
    CHECK(sign(i) == 1);
    CHECK_THAT(logarithm(i), WithinAbs(static_cast<double>(2 * factor.diagonal().array().log().sum()), 1e-11));
  }
}

TEST_CASE("tall, wide and empty matrices of any scale have a QR decomposition and an SVD") {
  using Size = std::pair<sg::Index, sg::Index>;
  const auto [m, n] = GENERATE(Size{0, 3}, Size{3, 0}, Size{1, 4}, Size{4, 1}, Size{6, 6}, Size{60, 37}, Size{9, 30});
  const double scale = GENERATE(1.0, 0.0, 1e-200, 1e200);
  CAPTURE(m, n, scale);
  const Rectangles a = sg::predict(random_tensor<Rectangles>(4, 2, m, n) * scale);
  check_qr<la::QrMode::reduced>(a);
  check_qr<la::QrMode::complete>(a);
  check_svd<false>(a);
  check_svd<true>(a);
}

TEST_CASE("a batch of small matrices that is long enough for threads is solved and decomposed") {
  const auto a = random_tensor<sg::Tensor<float, batch, 3, 3>>(5, 8001);
  check_solve(a, random_tensor<sg::Tensor<float, batch, 3, 2>>(6, 8001));
  check_eigh(a);
  check_svd<true>(a);
}

TEST_CASE("the exponential of a generator of rotations is a rotation, and that of a shift a finite series") {
  const double angle = GENERATE(0.0, 1e-9, 0.9, 300.0);
  Squares a(2, 3, 3);
  a(0, 1, 0) = a(1, 0, 1) = a(1, 1, 2) = angle;
  a(0, 0, 1) = -angle;
  const auto e = sg::predict(la::matrix_exp(a));
  const long double c = std::cos(angle);
  const long double s = std::sin(angle);
  const long double t = angle;
  require_near(matrix_at(e, 0), Exact{{c, -s, 0}, {s, c, 0}, {0, 0, 1}}, 1e-15L * (1 + t));
  require_near(matrix_at(e, 1), Exact{{1, t, t * t / 2}, {0, 1, t}, {0, 0, 1}}, 1e-15L * (1 + t * t));

  a(0, 0, 0) = std::numeric_limits<double>::infinity();
  CHECK(std::isnan(sg::predict(la::matrix_exp(a))(0, 2, 2)));
}

TEST_CASE("least squares gives the shortest solution, the residuals and the rank") {
  const sg::Index m = GENERATE(3, 9);
  const auto left = random_tensor<sg::Tensor<double, batch, rows, 2>>(7, 1, m);
  const Rectangles a = sg::predict(sg::matmul(left, random_tensor<sg::Tensor<double, 2, columns>>(8, 5)));
  const auto b = random_tensor<sg::Tensor<double, batch, rows, 1>>(9, 1, m);
  const auto [x, residuals, rank, singular_values] = sg::predict(la::lstsq(a, b));
  const Exact matrix = matrix_at(a, 0);
  const Exact error = times(matrix, matrix_at(x, 0)) - matrix_at(b, 0);
  CHECK(rank(0) == 2);
  CHECK_THAT(residuals(0, 0), WithinRel(static_cast<double>(error.squaredNorm()), 1e-12));
  CHECK_THAT(std::hypot(singular_values(0, 0), singular_values(0, 1)),
             WithinRel(static_cast<double>(matrix.norm()), 1e-12));
  require_near(times(matrix.transpose(), error), Exact::Zero(5, 1), 1e-13L);
  // The shortest solution is a combination of the rows, of which any two will do.
  const Exact span = matrix.topRows(2);
  const Exact gram = times(span, span.transpose());
  const Exact adjugate{{gram(1, 1), -gram(0, 1)}, {-gram(1, 0), gram(0, 0)}};
  const Exact projected = times(span.transpose(), times(adjugate, times(span, matrix_at(x, 0))));
  require_near(projected / (gram(0, 0) * gram(1, 1) - gram(0, 1) * gram(1, 0)), matrix_at(x, 0), 1e-11L);
}

}  // namespace linalg_checks
