#pragma once

#include <utility>

#include <statigrad/ops/linalg/system.hpp>

// General systems. The factorisation is a node of its own, so all solves with one matrix share it: those of the
// gradients, and those of a loop that does not change the matrix.
namespace statigrad {
namespace detail {

struct SolveOptions {
  bool left = true;
};

namespace ir::linalg {

/// Gives L and U in one matrix, and as one row the pivots: the row that each step has swapped its own with.
struct LuFactor : MatrixKernel {
  static constexpr const char* name = "lu_factor";
  static constexpr int result_count = 2;
  static constexpr bool stops_gradient = true;  // Whoever reads it also has the matrix as an input.
  using Attributes = Serial;

  static constexpr void lower(Lowering& lowering, const Node& node) { lower_decomposition<LuFactor>(lowering, node); }
};

/// A square matrix with its factorisation.
struct Factored {
  Value a;
  Value lu;
  Value pivots;

  static constexpr Factored of(Value a) {
    const Values parts =
        record_results<LuFactor>({{a.dtype(), a.dims()}, {DType::int32, join(batch_of(a), {1, a[-1]})}}, {a.node}, {});
    return {a, parts[0], parts[1]};
  }
};

/// Inputs: a matrix, right-hand sides, and the matrix's factorisation.
struct LuSolve : SystemKernel {
  static constexpr const char* name = "lu_solve";

  static constexpr Value of(const Factored& matrix, Value b, bool is_transposed, Caller caller) {
    const auto raised = [&](Value x) { return with_rank(x, b.rank()).node; };
    return record<LuSolve>(solution_dims(matrix.a, b),
                           {raised(matrix.a), b.node, raised(matrix.lu), raised(matrix.pivots)},
                           {Factor::lu, is_transposed, caller});
  }

  static constexpr Value derive(const Derivation& d, int input) {
    const System& system = attributes_of<LuSolve>(d.node);
    const Value of_b = of({d.input[0], d.input[2], d.input[3]}, d.gradient, !system.is_transposed, system.caller);
    if (input == 1) return sum_to(of_b, d.input[1].dims());
    const Dims& dims = d.input[0].dims();
    return system.is_transposed ? summed_product(d.output, -of_b, dims) : summed_product(-of_b, d.output, dims);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Places places{packed_matrices(lowering, node.inputs[2]), packed_matrices(lowering, node.inputs[3])};
    lower_system<LuSolve>(lowering, node, attributes_of<LuSolve>(node), {node.inputs[2], node.inputs[3]}, places);
  }
};

/// The inverse of the matrix or of its transpose. Solutions lie column by column, so it is the transpose of the other.
constexpr Value inverse(const Factored& matrix, bool is_transposed, Caller caller) {
  const Value identity = with_rank(cast(on_diagonal(matrix.a), matrix.a.dtype()), matrix.a.rank());
  return transposed(LuSolve::of(matrix, identity, !is_transposed, caller));
}

constexpr Value solve(Value a, Value b, bool is_vector, const SolveOptions& options) {
  a = checked_square(a);
  b = right_hand_sides(a, b, is_vector, options.left);
  if (a.graph().failure.happened) return a;
  return shaped_as_given(LuSolve::of(Factored::of(a), b, !options.left, Caller::solve), is_vector, options.left);
}

constexpr Value inv(Value a) {
  a = checked_square(a);
  return a.graph().failure.happened ? a : inverse(Factored::of(a), false, Caller::inv);
}

}  // namespace ir::linalg
}  // namespace detail

namespace linalg {

/// The `x` with `a * x = b`, for `a` `[..., n, n]` and `b` `[..., n, k]` or `[..., n]`. With the option left false,
/// `x * a = b`. A singular matrix throws.
template <detail::SolveOptions Options = detail::SolveOptions{}, detail::Array A, detail::Array B>
constexpr auto solve(A&& a, B&& b) {
  return detail::apply<detail::Op<"solve", detail::ir::linalg::solve, detail::holds_vectors<A, B>(), Options>>(
      std::forward<A>(a), std::forward<B>(b));
}

/// The inverse of each matrix. A singular one throws.
template <detail::Array A>
constexpr auto inv(A&& a) {
  return detail::apply<detail::Op<"inv", detail::ir::linalg::inv>>(std::forward<A>(a));
}

}  // namespace linalg
}  // namespace statigrad
