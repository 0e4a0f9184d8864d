#pragma once

#include <string>
#include <utility>
#include <vector>

#include <statigrad/backend/gpu/text/linalg/batch.hpp>

// Triangular factors, and what follows from them. Matrices lie row by row.
namespace statigrad::detail::gpu::linalg {

/// Factors `a` into `lu` and `pivots`, with partial pivoting. A singular matrix leaves a zero on the diagonal.
inline std::string lu_text() {
  return joined(R"(
    for (i64 k = 0; k < n * n; ++k) lu[k] = a[k];
    for (i64 k = 0; k < n; ++k) {
      i64 best = k;
      for (i64 r = k + 1; r < n; ++r)
        if (fabs(lu[r * n + k]) > fabs(lu[best * n + k])) best = r;
      pivots[k] = (int)best;
      for (i64 c = 0; c < n; ++c) )",
                swap_text("lu[k * n + c]", "lu[best * n + c]"), R"(
      for (i64 r = k + 1; r < n; ++r) {
        if (lu[k * n + k] != 0) lu[r * n + k] /= lu[k * n + k];
        for (i64 c = k + 1; c < n; ++c) lu[r * n + c] -= lu[r * n + k] * lu[k * n + c];
      }
    }
  )");
}

inline constexpr const char* factors_in_room = R"(
  GLOBAL T* const lu = room;
  GLOBAL int* const pivots = (GLOBAL int*)(room + n * n);
)";

inline constexpr const char* parity_text = R"(
  T product = 1;
  for (i64 k = 0; k < n; ++k) product = pivots[k] != k ? -product : product;
)";

inline Starter write_lu_factor(const StepSpec& step) {
  return MatrixKernel(step).part("a", "n * n").part("lu", "n * n").part("pivots", "n", "int").finish(0, lu_text());
}

inline Starter write_determinant(const StepSpec& step) {
  return MatrixKernel(step)
      .part("a", "n * n")
      .part("result", "1")
      .finish(1, factors_in_room, lu_text(), parity_text, R"(
    for (i64 k = 0; k < n; ++k) product *= lu[k * n + k];
    *result = product;
  )");
}

inline Starter write_log_determinant(const StepSpec& step) {
  MatrixKernel kernel(step);
  kernel.part("lu", "n * n").part("pivots", "n", "int").part("direction", "1").part("logarithm", "1");
  return kernel.finish(0, parity_text, R"(
    wide sum = 0;
    for (i64 k = 0; k < n; ++k) {
      product = lu[k * n + k] > 0 ? product : lu[k * n + k] < 0 ? 0 - product : 0;
      sum += log(fabs(lu[k * n + k]));
    }
    *direction = product;
    *logarithm = (T)sum;
  )");
}

/// As on the host, the adjugate grows column by column without a division, so a singular matrix has one too.
inline Starter write_cofactors(const StepSpec& step) {
  return MatrixKernel(step)
      .part("a", "n * n")
      .part("x", "n * n")
      .finish(1, factors_in_room, lu_text(), parity_text, R"(
    for (i64 k = 0; k < n * n; ++k) x[k] = 0;
    for (i64 j = 0; j < n; ++j) {
      for (i64 k = 0; k < j; ++k)
        for (i64 r = 0; r < n; ++r) x[j * n + r] -= x[k * n + r] * lu[k * n + j], x[k * n + r] *= lu[j * n + j];
      x[j * n + j] = product;
      product *= lu[j * n + j];
    }
    for (i64 j = n - 1; j >= 0; --j)
      for (i64 k = j + 1; k < n; ++k)
        for (i64 r = 0; r < n; ++r) x[j * n + r] -= x[k * n + r] * lu[k * n + j];
    for (i64 j = n - 1; j >= 0; --j)
      for (i64 r = 0; r < n; ++r) )",
              swap_text("x[j * n + r]", "x[pivots[j] * n + r]"));
}

inline Starter write_cholesky(const StepSpec& step) {
  MatrixKernel kernel(step);
  return kernel.part("a", "n * n")
      .part("l", "n * n")
      .finish(0, R"(
    for (i64 r = 0; r < n; ++r) for (i64 c = 0; c < n; ++c) {
      T rest = c <= r ? a[r * n + c] : 0;
      for (i64 k = 0; k < c && c <= r; ++k) rest -= l[r * n + k] * l[c * n + k];
      l[r * n + c] = c < r ? rest / l[c * n + c] : sqrt(rest);
    )",
              kernel.text.fault_if("c == r && !(rest > 0)"), "}\n");
}

/// A thread solves for one right-hand side in quadratic time, so these may be larger than those that it factors.
inline bool has_large_systems(const Launch& launch) {
  return launch.geometry<ir::SystemGeometry>().size > 4 * largest_side;
}

inline Starter write_systems(const StepSpec& step) {
  const auto g = step.geometry<ir::SystemGeometry>();
  const auto form = static_cast<ir::Factor>(g.form.known());
  const bool is_transposed = !g.is_transposed.is(0);
  const bool has_pivots = form == ir::Factor::lu;
  KernelText kernel(step.dtype);
  kernel.operands({"b", "factors"});
  if (has_pivots) kernel.operand(2, "pivots", "int");
  kernel.operand(has_pivots ? 3 : 2, "result");
  kernel.sizes({{"n", g.size}, {"columns", g.columns}, {"b_row", g.b_row}, {"b_column", g.b_column}});
  kernel.numbers({"count"});
  kernel.for_each("count");

  std::vector<NamedAxis> axes;
  for (int axis = 0; axis < g.batch.rank.known(); ++axis) {
    axes.push_back({joined("at", axis), joined("extent", axis)});
    kernel.size(axes.back().extent, g.batch.extents[axis]);
  }
  axes.push_back({"column", "columns"});
  kernel.add(unravel("i", axes));
  for (const auto& [name, strides] : {std::pair{"b", g.b}, {"factor", g.factor}, {"pivot", g.pivots}}) {
    std::string offset = "0";
    for (int axis = 0; axis < g.batch.rank.known(); ++axis) {
      kernel.size(joined(name, "_stride", axis), strides.items[axis]);
      append_all(offset, {" + at", axis, " * ", name, "_stride", axis});
    }
    kernel.define(joined("first_", name), offset);
  }

  const auto divide = [&](ir::Factor triangle) {
    const bool is_lower = (triangle == ir::Factor::lower || triangle == ir::Factor::unit_lower) != is_transposed;
    kernel.add(is_lower ? "for (i64 r = 0; r < n; ++r) {\nfor (i64 c = 0; c < r; ++c) "
                        : "for (i64 r = n - 1; r >= 0; --r) {\nfor (i64 c = r + 1; c < n; ++c) ",
               "x[r] -= factors[first_factor + ", is_transposed ? "c * n + r" : "r * n + c", "] * x[c];\n");
    if (triangle == ir::Factor::lower || triangle == ir::Factor::upper)
      kernel.add("const T pivot = factors[first_factor + r * n + r];\n", kernel.fault_if("pivot == 0"),
                 "x[r] /= pivot;\n");
    kernel.add("}\n");
  };
  const std::string exchange = swap_text("x[r]", "x[pivots[first_pivot + r]]");
  kernel.add("GLOBAL T* const x = result + i * n;\n",
             "for (i64 r = 0; r < n; ++r) x[r] = b[first_b + r * b_row + column * b_column];\n");
  if (has_pivots && !is_transposed) kernel.add("for (i64 r = 0; r < n; ++r) ", exchange);
  divide(!has_pivots ? form : is_transposed ? ir::Factor::upper : ir::Factor::unit_lower);
  if (has_pivots) divide(is_transposed ? ir::Factor::unit_lower : ir::Factor::upper);
  if (has_pivots && is_transposed) kernel.add("for (i64 r = n - 1; r >= 0; --r) ", exchange);
  return [&solve = step.module.add(kernel)](Queue& queue, const Launch& launch) {
    const auto shape = launch.geometry<ir::SystemGeometry>();
    const Index count = shape.batch.count() * shape.columns;
    solve.start(queue, groups_for(count), launch, {}, {count});
  };
}

}  // namespace statigrad::detail::gpu::linalg
