#pragma once

#include <string>

#include <statigrad/backend/gpu/text/linalg/batch.hpp>

// Decompositions with orthogonal factors, by Householder's reflections and Jacobi's rotations. Here matrices lie column
// by column.
namespace statigrad::detail::gpu::linalg {

inline std::string identity_text(const char* matrix, const char* rows, const char* columns) {
  return joined("for (i64 k = 0; k < ", rows, " * ", columns, "; ++k) ", matrix, "[k] = k / ", rows, " == k % ", rows,
                ";\n");
}

/// Leaves R in the upper triangle of `room`, which has `height` rows and `width` columns, and the first `vectors`
/// columns of Q in `q`. The signs are LAPACK's.
inline std::string householder_text() {
  const auto reflect = [](const char* column) {
    return joined("{\nGLOBAL T* const y = ", column, R"(;
      T along = y[k];
      for (i64 r = k + 1; r < height; ++r) along += room[k * height + r] * y[r];
      along *= factors[k];
      y[k] -= along;
      for (i64 r = k + 1; r < height; ++r) y[r] -= along * room[k * height + r];
    }
    )");
  };
  return joined(R"(
    GLOBAL T* const factors = room + m * n;
    for (i64 k = 0; k < shorter; ++k) {
      T head = room[k * height + k], tail = 0;
      for (i64 r = k + 1; r < height; ++r) tail += room[k * height + r] * room[k * height + r];
      factors[k] = 0;
      if (tail <= smallest) continue;
      T diagonal = head >= 0 ? -sqrt(head * head + tail) : sqrt(head * head + tail);
      for (i64 r = k + 1; r < height; ++r) room[k * height + r] /= head - diagonal;
      room[k * height + k] = diagonal;
      factors[k] = (diagonal - head) / diagonal;
      for (i64 c = k + 1; c < width; ++c) )",
                reflect("room + c * height"), "}\n", identity_text("q", "height", "vectors"),
                "for (i64 k = shorter - 1; k >= 0; --k) for (i64 c = k; c < vectors; ++c) ", reflect("q + c * height"));
}

inline Starter write_qr(const StepSpec& step) {
  MatrixKernel kernel(step);
  kernel.text.add("const i64 height = m;\nconst i64 width = n;\nconst i64 vectors = is_full ? m : shorter;\n");
  kernel.part("a", "m * n").part("q", "m * vectors").part("triangle", "vectors * n");
  return kernel.finish(1, measure_text(), "for (i64 k = 0; k < m * n; ++k) room[k % n * m + k / n] = a[k] / scale;\n",
                       householder_text(), R"(
    for (i64 k = 0; k < vectors * n; ++k) triangle[k] = k / n <= k % n ? room[k % n * m + k / n] * scale : 0;
  )");
}

/// Rotates the elements `x` and `y`, for each `r` below the count.
inline std::string rotate_text(const char* count, const char* x, const char* y) {
  return joined("for (i64 r = 0; r < ", count, "; ++r) { T before = ", x, "; ", x, " = cosine * before - sine * ", y,
                "; ", y, " = sine * before + cosine * ", y, "; }\n");
}

/// Rotates pairs of columns `j` and `k` of `v`, a square of `width`, until no pair is coupled. `measure` gives a pair's
/// symmetric 2x2 matrix, and `rotate` follows the rotation that makes that diagonal.
inline std::string jacobi_text(const std::string& measure, const std::string& rotate) {
  return joined(identity_text("v", "width", "width"), R"(
    bool has_turned = true;
    for (int sweep = 0; sweep < 60 && has_turned; ++sweep) {
      has_turned = false;
      for (i64 j = 0; j < width; ++j) for (i64 k = j + 1; k < width; ++k) {
        T first = 0, second = 0, coupling = 0;
    )",
                measure, R"(
        if (!(fabs(coupling) > fmax(smallest, epsilon * sqrt(fabs(first)) * sqrt(fabs(second))))) continue;
        has_turned = true;
        T cotangent = (second - first) / (2 * coupling);
        T tangent = copysign((T)1, cotangent) / (fabs(cotangent) + hypot((T)1, cotangent));
        T cosine = 1 / sqrt(1 + tangent * tangent), sine = tangent * cosine;
    )",
                rotate_text("width", "v[j * width + r]", "v[k * width + r]"), rotate, "}\n}\n");
}

/// Sorts `values`, and the columns of `v` with them. `more` exchanges whatever else goes with `j` and `k`.
inline std::string sort_text(const char* precedes, const std::string& more = "") {
  return joined("for (i64 j = 0; j < width; ++j) for (i64 k = j + 1; k < width; ++k) if (values[k] ", precedes,
                " values[j]) {\n", swap_text("values[j]", "values[k]"), "for (i64 r = 0; r < width; ++r) ",
                swap_text("v[j * width + r]", "v[k * width + r]"), more, "}\n");
}

inline Starter write_eigh(const StepSpec& step) {
  MatrixKernel kernel(step);
  kernel.part("a", "n * n").part("values", "n").part("v", "n * n");
  return kernel.finish(1, "const i64 width = n;\n", measure_text("k % n <= k / n"), kernel.text.fault_if("!is_finite"),
                       "for (i64 k = 0; k < n * n; ++k) room[k] = a[k % n <= k / n ? k : k % n * n + k / n] / scale;\n",
                       jacobi_text("first = room[j * n + j], second = room[k * n + k], coupling = room[j * n + k];",
                                   rotate_text("n", "room[j * n + r]", "room[k * n + r]") +
                                       rotate_text("n", "room[r * n + j]", "room[r * n + k]") +
                                       "room[j * n + k] = room[k * n + j] = 0;\n"),
                       "for (i64 k = 0; k < n; ++k) values[k] = room[k * n + k] * scale;\n", sort_text("<"));
}

/// Rotations make the columns of the tall form orthogonal. Reflections then give their directions, which are
/// orthonormal even where a column has vanished.
inline Starter write_svd(const StepSpec& step) {
  MatrixKernel kernel(step);
  kernel.text.add(R"(
    const i64 height = m < n ? n : m;
    const i64 width = shorter;
    const i64 vectors = is_full ? height : width;
  )");
  kernel.part("a", "m * n").part("left", "m < n ? m * m : m * vectors").part("values", "width");
  kernel.part("right", "m < n ? n * vectors : n * n");
  return kernel.finish(
      1, R"(
    GLOBAL T* const q = m < n ? right : left;
    GLOBAL T* const v = m < n ? left : right;
  )",
      measure_text(), kernel.text.fault_if("!is_finite"),
      "for (i64 k = 0; k < m * n; ++k) room[m < n ? k : k % n * m + k / n] = a[k] / scale;\n",
      jacobi_text(R"(
    for (i64 r = 0; r < height; ++r) {
      T x = room[j * height + r], y = room[k * height + r];
      first += x * x, second += y * y, coupling += x * y;
    })",
                  rotate_text("height", "room[j * height + r]", "room[k * height + r]")),
      R"(
    for (i64 k = 0; k < width; ++k) {
      T squares = 0;
      for (i64 r = 0; r < height; ++r) squares += room[k * height + r] * room[k * height + r];
      values[k] = sqrt(squares) * scale;
    }
  )",
      sort_text(">", "for (i64 r = 0; r < height; ++r) " + swap_text("room[j * height + r]", "room[k * height + r]")),
      householder_text(), R"(
    for (i64 k = 0; k < width * height; ++k) q[k] = room[k / height * (height + 1)] < 0 ? -q[k] : q[k];
  )");
}

}  // namespace statigrad::detail::gpu::linalg
