#pragma once

#include <cstdint>
#include <utility>

#include <statigrad/ops/linalg/solve_triangular.hpp>

namespace statigrad {
namespace linalg {

/// Whether `qr` gives as many columns of `q` as the matrix can span, or a square `q`.
enum class QrMode : std::uint8_t { reduced, complete };

}  // namespace linalg

namespace detail {

struct QrOptions {
  statigrad::linalg::QrMode mode = statigrad::linalg::QrMode::reduced;
};

namespace ir::linalg {

/// Gives Q and R.
struct Qr : MatrixKernel {
  static constexpr const char* name = "qr";
  static constexpr int result_count = 2;
  static constexpr int column_major_result = 0;
  using Attributes = Completion;

  /// The leading columns of a wide matrix decide Q, and its others follow from `R = Q' * A`. A tall matrix has no
  /// others, so one formula serves whichever of the two a matrix turns out to be at run time.
  static constexpr Value derive(const Derivation& d, int /*input*/) {
    const Value a = d.input[0];
    Graph& graph = a.graph();
    if (attributes_of<Qr>(d.node).is_full) {
      graph.require_at_least(a[-1], a[-2], "in the mode complete, a tall matrix has no gradient");
      if (graph.failure.happened) return {};
    }
    const Value q = d.outputs[0];
    const Extent size = q[-1];
    const Value triangle = leading_columns(d.outputs[1], size);
    const Value of_r = d.gradients[1];

    Value of_q = d.gradients[0];
    Value of_others;
    if (of_r && size != a[-1]) {
      of_others = where(less(column_numbers(of_r), value_of(graph, DType::int32, size)), 0, of_r);
      of_q = plus(of_q, matmul(a, transposed(of_others)));
    }
    Value mixing;
    if (of_r) mixing = matmul(triangle, transposed(leading_columns(of_r, size)));
    if (of_q) mixing = plus(mixing, -matmul(transposed(of_q), q));
    const Value scaled = plus(of_q, matmul(q, mirror_lower(mixing)));
    Value of_a = transposed(TriangularSolve::of(triangle, transposed(scaled), Factor::upper, Caller::qr));
    if (size != a[-1]) of_a = embed(of_a, a.dims(), Striding::identity(a.rank()));
    return of_others ? of_a + matmul(q, of_others) : of_a;
  }

  static constexpr void lower(Lowering& lowering, const Node& node) { lower_decomposition<Qr>(lowering, node); }
};

constexpr Values qr(Value a, const QrOptions& options) {
  if (!require_matrix(a)) return {};
  const bool is_full = options.mode == statigrad::linalg::QrMode::complete;
  const Extent inner = is_full ? a[-2] : a.graph().symbols.minimum(a[-2], a[-1]);
  return record_results<Qr>(
      {{a.dtype(), join(batch_of(a), {a[-2], inner})}, {a.dtype(), join(batch_of(a), {inner, a[-1]})}}, {a.node},
      {is_full});
}

}  // namespace ir::linalg
}  // namespace detail

namespace linalg {

/// The tuple of `q`, with orthonormal columns, and the upper triangular `r`, whose product is `a`.
template <detail::QrOptions Options = detail::QrOptions{}, detail::Array A>
constexpr auto qr(A&& a) {
  return detail::OpWithResults<"qr", detail::ir::linalg::qr, 2, Options>::of(std::forward<A>(a));
}

}  // namespace linalg
}  // namespace statigrad
