#pragma once

#include <utility>

#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/linalg/decomposition.hpp>

namespace statigrad {
namespace detail::ir::linalg {

struct MatrixExp : MatrixKernel {
  static constexpr const char* name = "matrix_exp";

  static constexpr Value of(Value a) { return record<MatrixExp>(a.dims(), {a.node}); }

  /// The upper right block of the exponential of `[A' G; 0 A']`. That is linear in G, which is scaled to a norm of 1,
  /// so that a large one does not cost squarings and their accuracy.
  static constexpr Value derive(const Derivation& d, int /*input*/) {
    const Value a = transposed(d.input[0]);
    const int rows = a.rank() - 2;
    const Value norm = sum(abs(stop_gradient(d.gradient)), only_axis(rows) | only_axis(rows + 1));
    const Value scale = where(norm > 0, norm, 1);
    const Value blocks = concat({concat({a, d.gradient / scale}, -1), concat({full_like(a, 0), a}, -1)}, -2);
    return narrow(leading_rows(of(blocks), a[-1]), rows + 1, a[-1], a[-1]) * scale;
  }

  static constexpr void lower(Lowering& lowering, const Node& node) { lower_decomposition<MatrixExp>(lowering, node); }
};

constexpr Value matrix_exp(Value a) {
  a = checked_square(a);
  return a.graph().failure.happened ? a : MatrixExp::of(a);
}

}  // namespace detail::ir::linalg

namespace linalg {

/// The exponential of each square matrix.
template <detail::Array A>
constexpr auto matrix_exp(A&& a) {
  return detail::apply<detail::Op<"matrix_exp", detail::ir::linalg::matrix_exp>>(std::forward<A>(a));
}

}  // namespace linalg
}  // namespace statigrad
