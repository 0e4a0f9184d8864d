#pragma once

#include <utility>

#include <statigrad/ops/linalg/eigh.hpp>

namespace statigrad {
namespace detail {

struct SvdOptions {
  bool full_matrices = true;
};

namespace ir::linalg {

/// Gives U, the singular values, and V transposed.
struct Svd : MatrixKernel {
  static constexpr const char* name = "svd";
  static constexpr int result_count = 3;
  static constexpr int column_major_result = 0;
  using Attributes = Completion;

  static constexpr Values of(Value a, bool is_full) {
    const Extent size = a.graph().symbols.minimum(a[-2], a[-1]);
    const Dims batch = batch_of(a);
    return record_results<Svd>({{a.dtype(), join(batch, {a[-2], is_full ? a[-2] : size})},
                                {a.dtype(), join(batch, {size})},
                                {a.dtype(), join(batch, {is_full ? a[-1] : size, a[-1]})}},
                               {a.node}, {is_full});
  }

  /// As in PyTorch, the vectors that only complete a factor have no part in it.
  static constexpr Value derive(const Derivation& d, int /*input*/) {
    const Value values = d.outputs[1];
    const Extent size = values[-1];
    const Value u = leading_columns(d.outputs[0], size);
    const Value vh = leading_rows(d.outputs[2], size);
    Value left;
    if (d.gradients[0]) left = through_vectors(u, leading_columns(d.gradients[0], size), values);
    if (d.gradients[1]) left = plus(left, u * as_row(d.gradients[1]));
    Value gradient;
    if (left) gradient = matmul(left, vh);
    if (!d.gradients[2]) return gradient;
    const Value right = through_vectors(transposed(vh), transposed(leading_rows(d.gradients[2], size)), values);
    return plus(gradient, matmul(u, transposed(right)));
  }

  static constexpr void lower(Lowering& lowering, const Node& node) { lower_decomposition<Svd>(lowering, node); }

 private:
  /// What the gradient of one side's vectors gives the matrix, before the other side's vectors multiply it.
  static constexpr Value through_vectors(Value vectors, Value gradient, Value values) {
    const Value within = matmul(vectors, rotation_over_gaps(vectors, gradient, values * values) * as_row(values));
    if (vectors[-2] == vectors[-1]) return within;
    // Vectors that span their whole space cannot leave it, and a singular value of zero must then do no harm.
    Graph& graph = vectors.graph();
    const Value can_leave =
        less(value_of(graph, DType::int64, vectors[-1]), value_of(graph, DType::int64, vectors[-2]));
    const Value outside = gradient - matmul(vectors, matmul(transposed(vectors), gradient));
    return within + outside * as_row(cast(can_leave, values.dtype()) / where(can_leave, values, 1));
  }
};

constexpr Values svd(Value a, const SvdOptions& options) {
  if (!require_matrix(a)) return {};
  return Svd::of(a, options.full_matrices);
}

}  // namespace ir::linalg
}  // namespace detail

namespace linalg {

/// The tuple of `u`, the singular values `s`, descending, and `vh`, with `a = u * diag(s) * vh`. Unless the option
/// full_matrices is false, `u` and `vh` are completed to square matrices.
template <detail::SvdOptions Options = detail::SvdOptions{}, detail::Array A>
constexpr auto svd(A&& a) {
  return detail::OpWithResults<"svd", detail::ir::linalg::svd, 3, Options>::of(std::forward<A>(a));
}

}  // namespace linalg
}  // namespace statigrad
