#include <statigrad/linalg.hpp>

namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;

template <auto... E>
using Floats = sg::Tensor<float, E...>;

// case: a matrix that is not square, for an op with several results
// error: eigh: the matrix must be square
// error: got float[batch, 3, 4]
void not_square() {
#ifdef MISTAKE
  const auto [values, vectors] = sg::linalg::eigh(Floats<batch, 3, 4>());
#else
  const auto [values, vectors] = sg::linalg::eigh(Floats<batch, 3, 3>());
#endif
  (void)sg::matmul(vectors, sg::unsqueeze<-1>(values));
}

// case: a right-hand side of another size
// error: solve: the right-hand side must have as many rows as the matrix
// error: got float[batch, 3, 3] and float[batch, 4]
void other_size() {
#ifdef MISTAKE
  (void)sg::linalg::solve(Floats<batch, 3, 3>(), Floats<batch, 4>());
#else
  (void)sg::linalg::solve(Floats<batch, 3, 3>(), Floats<batch, 3>());
#endif
}

// case: a vector for a matrix
// error: cholesky: a matrix has at least two axes
void vector_for_matrix() {
#ifdef MISTAKE
  (void)sg::linalg::cholesky(Floats<9>());
#else
  (void)sg::linalg::cholesky(Floats<3, 3>());
#endif
}

// case: a triangle that is not named
// error: solve_triangular: say which triangle is meant
void unnamed_triangle() {
#ifdef MISTAKE
  (void)sg::linalg::solve_triangular(Floats<3, 3>(), Floats<3>());
#else
  (void)sg::linalg::solve_triangular<{.upper = false}>(Floats<3, 3>(), Floats<3>());
#endif
}
