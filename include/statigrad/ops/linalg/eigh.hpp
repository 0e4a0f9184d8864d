#pragma once

#include <utility>

#include <statigrad/ops/linalg/decomposition.hpp>

namespace statigrad {
namespace detail {

struct EighOptions {
  char uplo = 'L';
};

namespace ir::linalg {

/// How a gradient of orthonormal vectors turns them among themselves: element `(i, j)` of `V' * G - G' * V`, over
/// `values[j] - values[i]`. The diagonal is zero.
constexpr Value rotation_over_gaps(Value vectors, Value gradient, Value values) {
  const Value overlaps = matmul(transposed(vectors), gradient);
  return (overlaps - transposed(overlaps)) / where(on_diagonal(overlaps), 1, as_row(values) - as_column(values));
}

/// Gives the eigenvalues and the eigenvectors.
struct Eigh : MatrixKernel {
  static constexpr const char* name = "eigh";
  static constexpr int result_count = 2;
  static constexpr int column_major_result = 1;
  using Attributes = Serial;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    const Value vectors = d.outputs[1];
    Value left;
    if (d.gradients[0]) left = vectors * as_row(d.gradients[0]);
    if (d.gradients[1]) {
      left = plus(left, matmul(vectors, 0.5 * rotation_over_gaps(vectors, d.gradients[1], d.outputs[0])));
    }
    return matmul(left, transposed(vectors));
  }

  static constexpr void lower(Lowering& lowering, const Node& node) { lower_decomposition<Eigh>(lowering, node); }
};

constexpr Values eigh(Value a, const EighOptions& options) {
  a.graph().require(options.uplo == 'L' || options.uplo == 'U', "uplo must be 'L' or 'U'");
  a = checked_square(a);
  if (a.graph().failure.happened) return {};
  return record_results<Eigh>({{a.dtype(), join(batch_of(a), {a[-1]})}, {a.dtype(), a.dims()}},
                              {transposed_if(options.uplo == 'U', a).node}, {});
}

}  // namespace ir::linalg
}  // namespace detail

namespace linalg {

/// The tuple of a symmetric matrix's eigenvalues, ascending, and its eigenvectors, as columns. It reads the lower
/// triangle, or with the option uplo 'U' the upper one.
template <detail::EighOptions Options = detail::EighOptions{}, detail::Array A>
constexpr auto eigh(A&& a) {
  return detail::OpWithResults<"eigh", detail::ir::linalg::eigh, 2, Options>::of(std::forward<A>(a));
}

}  // namespace linalg
}  // namespace statigrad
