#pragma once

#include <algorithm>

#include <statigrad/backend/gpu/text/sorting.hpp>

// Reading and adding at positions that are data. A bad index raises the fault flag, and reaches no memory.
namespace statigrad::detail::gpu {

/// The first threads check the indices, and as many as the result has elements go on.
inline KernelText begin_lookup(const StepSpec& step, const char* result_rows) {
  const auto g = step.geometry<ir::LookupGeometry>();
  KernelText kernel(step.dtype);
  kernel.operand(0, "source");
  kernel.operand(1, "indices", "i64");
  kernel.operand(2, "result");
  name_lookup(kernel, g);
  kernel.define("index_count", g.is_per_element.is(0) ? "count" : "outer * count * inner");
  kernel.define("checked", "GROUP * 256 + THREAD");
  kernel.add(kernel.fault_if("checked < index_count && (indices[checked] < 0 || indices[checked] >= extent)"));
  kernel.for_each(joined("outer * inner * ", result_rows));
  kernel.add(unravel("i", {{"block", ""}, {"row", result_rows}, {"column", "inner"}}));
  return kernel;
}

inline Starter write_gather(const StepSpec& step) {
  KernelText kernel = begin_lookup(step, "count");
  kernel.define("index", step.geometry<ir::LookupGeometry>().is_per_element.is(0) ? "indices[row]" : "indices[i]");
  kernel.add("result[i] = index >= 0 && index < extent ? source[(block * extent + index) * inner + column] : 0;\n");
  return step.with_threads<ir::LookupGeometry>(
      kernel, [](const auto& g) { return std::max(g.outer * g.count * g.inner, g.index_count()); });
}

/// Atomic sums would change from run to run. So the indices are sorted, and each element adds its own terms in order.
inline Starter write_scatter(const StepSpec& step) {
  const bool is_per_element = !step.geometry<ir::LookupGeometry>().is_per_element.is(0);
  KernelText kernel = begin_lookup(step, "extent");
  kernel.buffer("order", "i64");
  kernel.define("first_pick", "block * count * inner + column");
  kernel.define("first_index", is_per_element ? "first_pick" : "0");
  kernel.define("spacing", is_per_element ? "inner" : "1");
  kernel.define("line", is_per_element ? "(block * inner + column) * count" : "0");
  kernel.add(R"(
    i64 low = 0, high = count;
    while (low < high) {
      const i64 middle = (low + high) / 2;
      if (indices[first_index + order[line + middle] * spacing] < row) low = middle + 1;
      else high = middle;
    }
    T sum = 0;
    for (; low < count && indices[first_index + order[line + low] * spacing] == row; ++low)
      sum += source[first_pick + order[line + low] * inner];
    result[i] = )",
             step.dtype == DType::boolean ? "sum != 0;\n" : "sum;\n");
  return [sort = MergeSort(step.module, DType::int64, false), &add = step.module.add(kernel), is_per_element](
             Queue& queue, const Launch& launch) {
    const auto g = launch.geometry<ir::LookupGeometry>();
    const Queue::Memory order =
        sort.start(queue, launch.operands[1], {is_per_element ? g.outer : 1, g.count, is_per_element ? g.inner : 1});
    add.start(queue, groups_for(std::max(g.outer * g.length * g.inner, g.index_count())), launch, {order.data()});
  };
}

inline Starter write_checked_labels(const StepSpec& step) {
  const auto g = step.geometry<ir::LabelGeometry>();
  KernelText kernel(step.dtype);
  kernel.operand(0, "labels", "i64");
  kernel.operand(1, "result");
  kernel.sizes({{"count", g.size}, {"classes", g.classes}, {"ignored", g.ignored}});
  kernel.for_each("count");
  kernel.add("const i64 label = labels[i];\n", kernel.fault_if("label != ignored && (label < 0 || label >= classes)"),
             "result[i] = (T)(label == ignored ? -1 : label);\n");
  return step.with_threads<ir::LabelGeometry>(kernel, [](const auto& shape) { return shape.size; });
}

}  // namespace statigrad::detail::gpu
