#pragma once

#include <utility>

#include <statigrad/ops/linalg/solve_triangular.hpp>

namespace statigrad {
namespace detail {

struct CholeskyOptions {
  bool upper = false;
};

namespace ir::linalg {

struct Cholesky : MatrixKernel {
  static constexpr const char* name = "cholesky";

  /// The symmetric gradient, `inv(L') * mirror_lower(L' * G) / 2 * inv(L)`.
  static constexpr Value derive(const Derivation& d, int /*input*/) {
    const Value upper = transposed(d.output);
    const auto divided = [&](Value x) { return TriangularSolve::of(upper, x, Factor::upper, Caller::cholesky); };
    return transposed(divided(transposed(divided(0.5 * mirror_lower(matmul(upper, d.gradient))))));
  }

  static constexpr void lower(Lowering& lowering, const Node& node) { lower_decomposition<Cholesky>(lowering, node); }
};

constexpr Value cholesky(Value a, const CholeskyOptions& options) {
  a = checked_square(a);
  if (a.graph().failure.happened) return a;
  return transposed_if(options.upper, record<Cholesky>(a.dims(), {transposed_if(options.upper, a).node}));
}

}  // namespace ir::linalg
}  // namespace detail

namespace linalg {

/// The lower triangular `l` with `l * l' = a`, from the lower triangle of `a`; with the option upper, its transpose,
/// from the upper one. A matrix that is not positive definite throws.
template <detail::CholeskyOptions Options = detail::CholeskyOptions{}, detail::Array A>
constexpr auto cholesky(A&& a) {
  return detail::apply<detail::Op<"cholesky", detail::ir::linalg::cholesky, Options>>(std::forward<A>(a));
}

}  // namespace linalg
}  // namespace statigrad
