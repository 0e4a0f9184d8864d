#pragma once

#include <string>
#include <utility>

#include <statigrad/backend/gpu/module.hpp>
#include <statigrad/plan/geometry.hpp>

namespace statigrad::detail::gpu {

/// NaN lies above all numbers.
inline std::string is_below(DType dtype, const char* a, const char* b) {
  if (!is_floating(dtype)) return joined("(", a, " < ", b, ")");
  return joined("(", a, " < ", b, " || (", b, " != ", b, " && ", a, " == ", a, "))");
}

/// Finds the stable order of each line of keys `[outer, length, inner]`, by merging runs. Each key counts those that
/// come before it in the runs that join its own, and so knows its place without meeting another thread.
class MergeSort {
 public:
  MergeSort(Module& module, DType dtype, bool is_descending) : merge_(module.add(text(dtype, is_descending))) {}

  /// Gives positions along the lines, as `[outer, inner, length]`.
  [[nodiscard]] Queue::Memory start(Queue& queue, void* keys, ir::AxisGeometry<Index> shape) const {
    const Index count = shape.outer * shape.length * shape.inner;
    Queue::Memory order = queue.allocate(count * Index{sizeof(Index)});
    Queue::Memory next = queue.allocate(count * Index{sizeof(Index)});
    for (Index width = 1, ways = 64; width == 1 || width < shape.length; width *= std::exchange(ways, 8)) {
      merge_.start(queue, groups_for(count), {}, {keys, order.data(), next.data()},
                   {count, shape.length, shape.inner, width, ways});
      std::swap(order, next);
    }
    return order;
  }

 private:
  static KernelText text(DType dtype, bool is_descending) {
    const std::string precedes = is_descending ? is_below(dtype, "own", "other") : is_below(dtype, "other", "own");
    const std::string follows = is_descending ? is_below(dtype, "other", "own") : is_below(dtype, "own", "other");
    KernelText kernel(dtype);
    kernel.buffer("keys");
    kernel.buffer("order", "i64");
    kernel.buffer("merged", "i64");
    kernel.numbers({"count", "extent", "inner", "width", "ways"});
    kernel.for_each("count");
    kernel.add(unravel("i", {{"line", ""}, {"at", "extent"}}), R"(
      const i64 first_key = line / inner * extent * inner + line % inner;
      const i64 item = width == 1 ? at : order[i];
      const T own = keys[first_key + item * inner];
      const i64 first = at - at % (width * ways);
      i64 place = first;
      for (i64 begin = first; begin < first + width * ways && begin < extent; begin += width) {
        i64 low = begin, high = begin + width < extent ? begin + width : extent;
        while (low < high) {
          const i64 middle = (low + high) / 2;
          const i64 rival = width == 1 ? middle : order[line * extent + middle];
          const T other = keys[first_key + rival * inner];
          if ()",
               precedes, " || (!", follows, R"( && rival < item)) low = middle + 1;
          else high = middle;
        }
        place += low - begin;
      }
      merged[line * extent + place] = item;
    )");
    return kernel;
  }

  const Kernel& merge_;
};

inline void name_lookup(KernelText& kernel, const ir::LookupGeometry<Size>& g) {
  kernel.sizes({{"outer", g.outer}, {"extent", g.length}, {"count", g.count}, {"inner", g.inner}});
}

inline Starter write_ranking(const StepSpec& step, bool is_descending) {
  KernelText kernel(DType::int64);
  kernel.operand(1, "result");
  kernel.buffer("order");
  name_lookup(kernel, step.geometry<ir::LookupGeometry>());
  kernel.for_each("outer * count * inner");
  kernel.add("result[i] = order[(i / inner / count * inner + i % inner) * extent + i / inner % count];\n");
  return [sort = MergeSort(step.module, step.dtype, is_descending), &take = step.module.add(kernel)](
             Queue& queue, const Launch& launch) {
    const auto g = launch.geometry<ir::LookupGeometry>();
    const Queue::Memory order = sort.start(queue, launch.operands[0], {g.outer, g.length, g.inner});
    take.start(queue, groups_for(g.outer * g.count * g.inner), launch, {order.data()});
  };
}

inline Starter write_search(const StepSpec& step, bool is_right) {
  const auto g = step.geometry<ir::SearchGeometry>();
  KernelText kernel(step.dtype);
  kernel.operands({"sequences", "values"});
  kernel.operand(2, "result", "i64");
  kernel.sizes({{"rows", g.rows}, {"count", g.count}, {"extent", g.length}, {"stride", g.stride}});
  kernel.for_each("rows * count");
  kernel.add(R"(
    const T value = values[i];
    i64 low = 0, high = extent;
    while (low < high) {
      const i64 middle = (low + high) / 2;
      const T element = sequences[i / count * stride + middle];
      if ()",
             is_right ? "!" + is_below(step.dtype, "value", "element") : is_below(step.dtype, "element", "value"),
             R"() low = middle + 1;
      else high = middle;
    }
    result[i] = low;
  )");
  return step.with_threads<ir::SearchGeometry>(kernel, [](const auto& shape) { return shape.rows * shape.count; });
}

}  // namespace statigrad::detail::gpu
