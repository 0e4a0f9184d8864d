#pragma once

#include <limits>
#include <utility>

#include <statigrad/ops/linalg/svd.hpp>
#include <statigrad/ops/linalg/system.hpp>

namespace statigrad {
namespace detail {

struct LstsqOptions {
  double rcond = -1;  ///< Stands for the machine's epsilon times the larger extent.
};

namespace ir::linalg {

/// A matrix with the factors of its pseudoinverse, `v * diag(reciprocals) * u'`, which have no gradient.
struct Pseudoinverse {
  Value a;
  Value u;
  Value reciprocals;  ///< A column.
  Value v;

  [[nodiscard]] constexpr Pseudoinverse of_transpose() const { return {transposed(a), v, reciprocals, u}; }
  [[nodiscard]] constexpr Value times(Value b) const;
};

/// Inputs: the product of a pseudoinverse with right-hand sides, these, and the pseudoinverse. The derivative is Golub
/// and Pereyra's, which holds wherever the rank stays the same. That of the SVD would fail at equal singular values.
struct LeastSquares {
  static constexpr const char* name = "lstsq";
  static constexpr Form form = Form::alias;

  static constexpr Value derive(const Derivation& d, int input) {
    if (input == 0) return {};
    const Pseudoinverse inverse{d.input[2], d.input[3], d.input[4], d.input[5]};
    const Value b = d.input[1];
    const Value of_b = inverse.of_transpose().times(d.gradient);
    if (input == 1) return sum_to(of_b, b.dims());
    const Value a = inverse.a;
    const Value x = d.output;
    const Value in_null_space = d.gradient - matmul(transposed(a), of_b);
    return summed_product(b - matmul(a, x), inverse.times(of_b), a.dims()) +
           summed_product(inverse.of_transpose().times(x), in_null_space, a.dims()) - summed_product(of_b, x, a.dims());
  }
};

constexpr Value Pseudoinverse::times(Value b) const {
  const Value x = matmul(v, reciprocals * matmul(transposed(u), b));
  return record<LeastSquares>(x.dims(), {x.node, b.node, a.node, u.node, reciprocals.node, v.node});
}

/// The share of the largest singular value up to which others count as zero.
constexpr Value relative_cutoff(Value a, double rcond) {
  if (rcond >= 0) return number(a, rcond);
  const double epsilon =
      a.dtype() == DType::float32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  return epsilon * value_of(a.graph(), a.dtype(), a.graph().symbols.maximum(a[-2], a[-1]));
}

constexpr Values lstsq(Value a, Value b, bool is_vector, const LstsqOptions& options) {
  require_matrix(a);
  b = right_hand_sides(a, b, is_vector);
  if (a.graph().failure.happened) return {};
  const Values parts = Svd::of(a, false);
  const Value values = stop_gradient(parts[1]);
  const AxisSet last = only_axis(values.rank() - 1);
  const Value counts = greater(values, relative_cutoff(a, options.rcond) * reduce<Extreme<true>>(values, last));
  const auto raised = [&](Value x) { return with_rank(x, b.rank()); };
  const Pseudoinverse inverse{raised(a), raised(stop_gradient(parts[0])),
                              raised(as_column(where(counts, 1 / values, 0))),
                              raised(transposed(stop_gradient(parts[2])))};
  const Value x = inverse.times(b);
  const Value errors = matmul(inverse.a, x) - b;
  const Value residuals = reshape(sum(errors * errors, only_axis(x.rank() - 2)), join(batch_of(x), {x[-1]}));
  return {shaped_as_given(x, is_vector), residuals, reshape(sum(counts, last), batch_of(a)), parts[1]};
}

}  // namespace ir::linalg
}  // namespace detail

namespace linalg {

/// The tuple of the shortest `x` that minimises `|a * x - b|`, the squared residual of each column, the rank of `a`,
/// and its singular values. Those up to the option rcond times the largest count as zero.
template <detail::LstsqOptions Options = detail::LstsqOptions{}, detail::Array A, detail::Array B>
constexpr auto lstsq(A&& a, B&& b) {
  return detail::OpWithResults<"lstsq", detail::ir::linalg::lstsq, 4, detail::holds_vectors<A, B>(), Options>::of(
      std::forward<A>(a), std::forward<B>(b));
}

}  // namespace linalg
}  // namespace statigrad
