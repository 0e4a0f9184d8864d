#pragma once

#include <statigrad/backend/gpu/text/linalg/batch.hpp>

namespace statigrad::detail::gpu::linalg {

/// The matrix is halved until its norm is at most 1, where the Taylor polynomial's next term is below the rounding
/// error, and the result is squared as often. A matrix that is not finite gives NaN.
inline Starter write_matrix_exp(const StepSpec& step) {
  const auto multiply = [](const char* left, const char* then) {
    return joined(R"({
      for (i64 k = 0; k < n * n; ++k) {
        T sum = 0;
        for (i64 j = 0; j < n; ++j) sum += )",
                  left, R"( * result[j * n + k % n];
        room[k] = sum;
      }
      for (i64 k = 0; k < n * n; ++k) result[k] = )",
                  then, ";\n}\n");
  };
  return MatrixKernel(step)
      .part("a", "n * n")
      .part("result", "n * n")
      .finish(1, measure_text(), R"(
    T norm = 0;
    for (i64 r = 0; r < n; ++r) {
      T sum = 0;
      for (i64 c = 0; c < n; ++c) sum += fabs(a[r * n + c]) / scale;
      norm = fmax(norm, sum);
    }
    const int squarings = is_finite && norm * scale > 1 ? ilogb(norm) + ilogb(scale) + 1 : 0;
    for (i64 k = 0; k < n * n; ++k) result[k] = spoilt + (k / n == k % n);
    for (int term = )",
              step.dtype == DType::float32 ? 11 : 19, "; term > 0; --term) ",
              multiply("ldexp(a[k - k % n + j], -squarings)", "room[k] / term + (k / n == k % n)"),
              "for (int done = 0; done < squarings; ++done) ", multiply("result[k - k % n + j]", "room[k]"));
}

}  // namespace statigrad::detail::gpu::linalg
