#pragma once

#include <utility>

#include <statigrad/ops/linalg/system.hpp>

namespace statigrad {
namespace detail {

struct TriangularOptions {
  int upper = -1;  ///< It must be given, as a bool.
  bool left = true;
  bool unitriangular = false;
};

namespace ir::linalg {

/// Inputs: a triangular matrix, and right-hand sides.
struct TriangularSolve : SystemKernel {
  static constexpr const char* name = "solve_triangular";

  static constexpr Value of(Value a, Value b, Factor triangle, Caller caller) {
    return record<TriangularSolve>(solution_dims(a, b), {a.node, b.node}, {triangle, false, caller});
  }

  static constexpr Value derive(const Derivation& d, int input) {
    const System& system = attributes_of<TriangularSolve>(d.node);
    const Value a = d.input[0];
    const Value of_b = of(transposed(a), d.gradient, mirrored(system.form), system.caller);
    if (input == 1) return sum_to(of_b, d.input[1].dims());
    return where(is_read(a, system.form), -summed_product(of_b, d.output, a.dims()), 0);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Node* a = node.inputs[0];
    System system = attributes_of<TriangularSolve>(node);
    // A transpose, as in each gradient, is read where it lies.
    system.is_transposed = has_packed_matrices(a, lowering.place(a), column_major(2));
    if (system.is_transposed) system.form = mirrored(system.form);
    const Place place = system.is_transposed ? lowering.place(a) : packed_matrices(lowering, a);
    lower_system<TriangularSolve>(lowering, node, system, {node.inputs[0]}, {place});
  }

 private:
  static constexpr Factor mirrored(Factor triangle) {
    switch (triangle) {
      case Factor::lower: return Factor::upper;
      case Factor::upper: return Factor::lower;
      case Factor::unit_lower: return Factor::unit_upper;
      default: return Factor::unit_lower;
    }
  }

  static constexpr Value is_read(Value a, Factor triangle) {
    switch (triangle) {
      case Factor::lower: return greater_equal(row_numbers(a), column_numbers(a));
      case Factor::upper: return less_equal(row_numbers(a), column_numbers(a));
      case Factor::unit_lower: return greater(row_numbers(a), column_numbers(a));
      default: return less(row_numbers(a), column_numbers(a));
    }
  }
};

constexpr Value solve_triangular(Value a, Value b, const TriangularOptions& options) {
  a.graph().require(options.upper >= 0, "say which triangle is meant, as in solve_triangular<{.upper = false}>(a, b)");
  const bool is_vector = b.rank() == 1;
  a = checked_square(a);
  b = right_hand_sides(a, b, is_vector, options.left);
  if (a.graph().failure.happened) return a;
  a = transposed_if(!options.left, with_rank(a, b.rank()));
  const bool is_upper = (options.upper != 0) == options.left;
  const Factor triangle = options.unitriangular ? (is_upper ? Factor::unit_upper : Factor::unit_lower)
                                                : (is_upper ? Factor::upper : Factor::lower);
  return shaped_as_given(TriangularSolve::of(a, b, triangle, Caller::solve_triangular), is_vector, options.left);
}

}  // namespace ir::linalg
}  // namespace detail

namespace linalg {

/// The `x` with `a * x = b`, reading one triangle of `a`.
template <detail::TriangularOptions Options = detail::TriangularOptions{}, detail::Array A, detail::Array B>
constexpr auto solve_triangular(A&& a, B&& b) {
  return detail::apply<detail::Op<"solve_triangular", detail::ir::linalg::solve_triangular, Options>>(
      std::forward<A>(a), std::forward<B>(b));
}

}  // namespace linalg
}  // namespace statigrad
