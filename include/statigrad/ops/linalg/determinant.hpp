#pragma once

#include <utility>

#include <statigrad/ops/linalg/solve.hpp>

namespace statigrad {
namespace detail::ir::linalg {

/// The matrix of cofactors, which is the gradient of the determinant at any rank.
struct Cofactors : MatrixKernel {
  static constexpr const char* name = "cofactors";

  static constexpr Value of(Value a) { return record<Cofactors>(a.dims(), {a.node}); }

  /// A cofactor is linear in each row but its own, so it changes by what it would be with that row replaced by the
  /// change. That takes a matrix for each row, but no division. As a Hessian, the map is its own transpose.
  static constexpr Value derive(const Derivation& d, int /*input*/) {
    const Value a = d.input[0];
    const Value is_replaced = as_column(on_diagonal(a));
    const Value terms = of(where(is_replaced, unsqueeze(d.gradient, -3), unsqueeze(a, -3)));
    return reshape(sum(where(is_replaced, 0, terms), only_axis(a.rank() - 2)), a.dims());
  }

  static constexpr void lower(Lowering& lowering, const Node& node) { lower_decomposition<Cofactors>(lowering, node); }
};

struct Determinant : MatrixKernel {
  static constexpr const char* name = "det";

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return per_matrix(d.gradient) * Cofactors::of(d.input[0]);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    lower_decomposition<Determinant>(lowering, node);
  }
};

/// Inputs: a matrix and its factorisation. Gives the determinant's sign, and the logarithm of its magnitude.
struct LogDeterminant : MatrixKernel {
  static constexpr const char* name = "slogdet";
  static constexpr int result_count = 2;
  static constexpr int first_operand = 1;
  using Attributes = Serial;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    if (!d.gradients[1]) return {};
    return per_matrix(d.gradients[1]) * inverse({d.input[0], d.input[1], d.input[2]}, true, Caller::slogdet);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    lower_decomposition<LogDeterminant>(lowering, node);
  }
};

constexpr Value det(Value a) {
  a = checked_square(a);
  return a.graph().failure.happened ? a : record<Determinant>(batch_of(a), {a.node});
}

constexpr Values slogdet(Value a) {
  a = checked_square(a);
  if (a.graph().failure.happened) return {};
  const Factored matrix = Factored::of(a);
  const ResultSpec number{a.dtype(), batch_of(a)};
  return record_results<LogDeterminant>({number, number}, {a.node, matrix.lu.node, matrix.pivots.node}, {});
}

}  // namespace detail::ir::linalg

namespace linalg {

/// The determinant of each matrix. Its derivatives hold at a singular matrix too.
template <detail::Array A>
constexpr auto det(A&& a) {
  return detail::apply<detail::Op<"det", detail::ir::linalg::det>>(std::forward<A>(a));
}

/// The tuple of the determinant's sign and the logarithm of its magnitude: 0 and minus infinity for a singular matrix.
template <detail::Array A>
constexpr auto slogdet(A&& a) {
  return detail::OpWithResults<"slogdet", detail::ir::linalg::slogdet, 2>::of(std::forward<A>(a));
}

}  // namespace linalg
}  // namespace statigrad
