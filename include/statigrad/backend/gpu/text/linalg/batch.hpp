#pragma once

#include <algorithm>
#include <limits>
#include <string>

#include <statigrad/backend/gpu/module.hpp>
#include <statigrad/backend/gpu/text/term.hpp>
#include <statigrad/plan/matrix_geometry.hpp>

// Linear algebra with one thread for each matrix. That suits a batch of small ones, and large ones go to the host.
namespace statigrad::detail::gpu::linalg {

inline constexpr Index largest_side = 32;

inline bool has_large_matrices(const Launch& launch) {
  const auto shape = launch.geometry<ir::MatrixGeometry>();
  return std::max(shape.rows, shape.columns) > largest_side;
}

/// The kernel of a decomposition of matrices of `m` rows and `n` columns, of which `shorter` is the less.
class MatrixKernel {
 public:
  KernelText text;

  explicit MatrixKernel(const StepSpec& step) : text(step.dtype), step_(step) {
    const auto g = step.geometry<ir::MatrixGeometry>();
    const bool is_float = step.dtype == DType::float32;
    const auto limit = [&](const char* name, float of_float, double of_double) {
      text.add("const T ", name, " = ", is_float ? literal_of(of_float) : literal_of(of_double), ";\n");
    };
    text.sizes({{"m", g.rows}, {"n", g.columns}});
    text.define("shorter", "m < n ? m : n");
    text.define("is_full", g.is_full.known());
    limit("epsilon", std::numeric_limits<float>::epsilon(), std::numeric_limits<double>::epsilon());
    limit("smallest", std::numeric_limits<float>::min(), std::numeric_limits<double>::min());
    text.buffer("rooms");
    text.numbers({"count", "room_size"});
    text.for_each("count");
    text.add("GLOBAL T* const room = rooms + i * room_size;\n");
  }

  /// Names this thread's part of the next operand, which has `size` elements for each matrix.
  MatrixKernel& part(const std::string& name, const char* size, const char* type = "T") {
    text.operand(operands_++, name + "_batch", type);
    text.add("GLOBAL ", type, "* const ", name, " = ", name, "_batch + i * (", size, ");\n");
    return *this;
  }

  /// The text has room for this many matrices, and for one more number for each column.
  [[nodiscard]] Starter finish(Index matrices, const auto&... body) {
    text.add(body...);
    return [&kernel = step_.module.add(text), matrices, dtype = step_.dtype](Queue& queue, const Launch& launch) {
      const auto shape = launch.geometry<ir::MatrixGeometry>();
      const Index count = shape.batch.count();
      const Index room = matrices > 0 ? (matrices * shape.rows + 1) * shape.columns : 0;
      const Queue::Memory rooms = queue.allocate(count * room * size_of(dtype));
      kernel.start(queue, groups_for(count), launch, {rooms.data()}, {count, room});
    };
  }

 private:
  const StepSpec& step_;
  int operands_ = 0;
};

inline std::string swap_text(const char* a, const char* b) {
  return joined("{ T swapped = ", a, "; ", a, " = ", b, "; ", b, " = swapped; }\n");
}

/// Finds whether the elements of `a` that meet the condition on `k` are finite, and a power of two by which to divide
/// them so that their squares neither overflow nor vanish.
inline std::string measure_text(const char* condition = "true") {
  return joined(R"(
    T largest = 0, spoilt = 0;
    for (i64 k = 0; k < m * n; ++k)
      if ()",
                condition, R"() largest = fmax(largest, fabs(a[k])), spoilt += a[k] - a[k];
    const bool is_finite = spoilt == 0;
    const T scale = spoilt == 0 && largest >= smallest ? ldexp((T)1, ilogb(largest)) : 1;
  )");
}

}  // namespace statigrad::detail::gpu::linalg
