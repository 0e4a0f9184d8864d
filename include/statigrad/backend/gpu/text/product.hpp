#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <statigrad/backend/gpu/text/reduction.hpp>
#include <statigrad/plan/geometry.hpp>

namespace statigrad::detail::gpu {

/// A batch of matrix products, whose operands are found by statements. So a convolution is one too, and its patches
/// are never stored.
class Product {
 public:
  struct Operand {
    /// Sets `element` from `batch`, `depth`, and `row` on the left or `column` on the right. It may leave it 0.
    std::string load;
    bool is_along_depth = false;  ///< Whether neighbours in memory differ in `depth`.
  };

  /// The kernel has named `result`, the step's third operand, and the counts `m`, `n` and `k`.
  struct Text {
    Index known_m = unknown, known_n = unknown;
    Operand left, right;
    std::string offset;  ///< In the result, of `batch`, `row` and `column`.
  };

  struct Counts {
    Index batches, m, n, k;
  };

  Product(const StepSpec& step, const KernelText& kernel, const Text& text)
      : dtype_(step.dtype), rows_(tile_for(text.known_m)), columns_(tile_for(text.known_n)) {
    if (is_thin(text.known_m) || is_thin(text.known_n)) {
      thin_.emplace(step.module, kernel, thin_text(text));
    } else {
      tiled_ = &step.module.add(tiled_text(kernel, text));
      add_parts_ = &step.module.add(parts_text());
    }
  }

  /// A product with few tiles and a long sum, such as a weight's gradient, is split along the sum.
  void start(Queue& queue, const Launch& launch, Counts counts) const {
    constexpr Index ample_groups = 256, least_depth = 256;
    const auto [batches, m, n, k] = counts;
    const Index size = batches * m * n;
    if (thin_) return thin_->start(queue, launch, size, k);
    if (size == 0) return;
    const Index tiles = batches * divide_up(m, rows_) * divide_up(n, columns_);
    const Index parts =
        std::max({Index{1}, std::min(k / least_depth, ample_groups / tiles), divide_up(k, ir::longest_product)});
    const Queue::Memory partial = parts > 1 ? queue.allocate(parts * size * size_of(dtype_)) : Queue::Memory();
    void* result = launch.operands[2];
    tiled_->start(queue, tiles * parts, launch, {parts > 1 ? partial.data() : result}, {parts, size});
    if (parts > 1) add_parts_->start(queue, groups_for(size), launch, {partial.data(), result}, {parts, size});
  }

 private:
  /// A tile would be mostly empty, and reading the other operand takes the time.
  static bool is_thin(Index known) { return known != unknown && known < 8; }
  static Index tile_for(Index known) { return known == unknown || known > 32 ? 64 : known > 16 ? 32 : 16; }

  [[nodiscard]] Reduction::Text thin_text(const Text& text) const {
    const bool is_left_larger = text.known_m == unknown || (text.known_n != unknown && text.known_m > text.known_n);
    return {(is_left_larger ? text.left : text.right).is_along_depth,
            unravel("kept", {{"batch", ""}, {"row", "m"}, {"column", "n"}}),
            joined("const i64 depth = reduced;\nT element = 0;\n{\n", text.left.load,
                   "\n}\nconst T factor = element;\nelement = 0;\n{\n", text.right.load, "\n}\n"),
            {Reduction::sum(dtype_, "factor * element", joined("result[", text.offset, "]").c_str())}};
  }

  static std::string copy_to_tile(const Operand& operand, const char* tile, const char* axis, const char* side,
                                  const char* count) {
    std::vector<NamedAxis> axes{{"along", "16"}, {"across", side}};
    if (operand.is_along_depth) std::swap(axes[0], axes[1]);
    return joined("UNROLL for (int slot = 0; slot < 16 * ", side, "; slot += 256) {\n",
                  unravel("(slot + THREAD)", axes), "const i64 depth = first + along;\nconst i64 ", axis, " = first_",
                  axis, " + across;\n", "T element = 0;\nif (depth < end && ", axis, " < ", count, ") {\n",
                  operand.load, "\n}\n", tile, "[along][across] = element;\n}\n");
  }

  /// A group takes 16 terms of a tile into shared memory at a time, and each thread keeps up to 4x4 sums.
  [[nodiscard]] KernelText tiled_text(KernelText kernel, const Text& text) const {
    kernel.buffer("sums_out");
    kernel.numbers({"parts", "part_size"});
    kernel.add("enum { ROWS = ", rows_, ", COLUMNS = ", columns_, " };\n", R"(
      SHARED T lefts[16][ROWS + 1];
      SHARED T rights[16][COLUMNS + 1];
      const i64 row_tiles = (m + ROWS - 1) / ROWS;
      const i64 column_tiles = (n + COLUMNS - 1) / COLUMNS;
    )",
               unravel("GROUP",
                       {{"batch", ""}, {"part", "parts"}, {"row_tile", "row_tiles"}, {"column_tile", "column_tiles"}}),
               R"(
      const i64 first_row = row_tile * ROWS;
      const i64 first_column = column_tile * COLUMNS;
      const i64 end = k * (part + 1) / parts;
      T sums[ROWS / 16][COLUMNS / 16];
      UNROLL for (int r = 0; r < ROWS / 16; ++r) UNROLL for (int c = 0; c < COLUMNS / 16; ++c) sums[r][c] = 0;
      i64 first = k * part / parts;
      do {
    )",
               copy_to_tile(text.left, "lefts", "row", "ROWS", "m"),
               copy_to_tile(text.right, "rights", "column", "COLUMNS", "n"), R"(
        BARRIER;
        UNROLL for (int d = 0; d < 16; ++d)
          UNROLL for (int r = 0; r < ROWS / 16; ++r)
            UNROLL for (int c = 0; c < COLUMNS / 16; ++c)
              sums[r][c] = fma(lefts[d][THREAD / 16 + 16 * r], rights[d][THREAD % 16 + 16 * c], sums[r][c]);
        BARRIER;
        first += 16;
      } while (first < end);
      UNROLL for (int r = 0; r < ROWS / 16; ++r) UNROLL for (int c = 0; c < COLUMNS / 16; ++c) {
        const i64 row = first_row + THREAD / 16 + 16 * r;
        const i64 column = first_column + THREAD % 16 + 16 * c;
        if (row < m && column < n) sums_out[part * part_size + )",
               text.offset, "] = sums[r][c];\n}\n");
    return kernel;
  }

  [[nodiscard]] KernelText parts_text() const {
    KernelText kernel(dtype_);
    kernel.buffer("partial");
    kernel.buffer("result");
    kernel.numbers({"parts", "count"});
    kernel.for_each("count");
    kernel.add(R"(
      T sum = 0;
      for (i64 part = 0; part < parts; ++part) sum += partial[part * count + i];
      result[i] = sum;
    )");
    return kernel;
  }

  DType dtype_;
  Index rows_, columns_;
  std::optional<Reduction> thin_;
  const Kernel* tiled_ = nullptr;
  const Kernel* add_parts_ = nullptr;
};

/// Large products go to the device's BLAS, if it has one and the strides allow.
inline Starter write_matmul(const StepSpec& step) {
  const auto g = step.geometry<ir::MatmulGeometry>();
  KernelText kernel(step.dtype);
  kernel.operands({"a", "b", "result"});
  kernel.sizes({{"inner", g.inner}, {"m", g.m}, {"n", g.n}, {"k", g.k}});
  kernel.sizes({{"a_outer", g.a_outer}, {"a_inner", g.a_inner}, {"a_row", g.a_row}, {"a_column", g.a_column}});
  kernel.sizes({{"b_outer", g.b_outer}, {"b_inner", g.b_inner}, {"b_row", g.b_row}, {"b_column", g.b_column}});
  const Product product(
      step, kernel,
      {g.m.known(),
       g.n.known(),
       {"element = a[batch / inner * a_outer + batch % inner * a_inner + row * a_row + depth * a_column];",
        g.a_column.is(1)},
       {"element = b[batch / inner * b_outer + batch % inner * b_inner + depth * b_row + column * b_column];",
        g.b_row.is(1)},
       "(batch * m + row) * n + column"});
  return [product, dtype = step.dtype](Queue& queue, const Launch& launch) {
    constexpr double large = 1 << 22;
    const auto shape = launch.geometry<ir::MatmulGeometry>();
    if (static_cast<double>(shape.matrices() * shape.m * shape.n) * static_cast<double>(shape.k) >= large) {
      const auto gemm = gemm_of(shape, dtype, launch.operands[0], launch.operands[1], launch.operands[2]);
      if (gemm && queue.device().has_blas()) return queue.launch(*gemm);
    }
    product.start(queue, launch, {shape.matrices(), shape.m, shape.n, shape.k});
  };
}

}  // namespace statigrad::detail::gpu
