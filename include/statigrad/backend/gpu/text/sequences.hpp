#pragma once

#include <statigrad/backend/gpu/module.hpp>
#include <statigrad/plan/geometry.hpp>

// Counting, and the ops in which each element follows from the one before. For those, a thread takes a whole line.
namespace statigrad::detail::gpu {

inline Starter write_count(const StepSpec& step) {
  const auto g = step.geometry<ir::CountGeometry>();
  KernelText kernel(step.dtype);
  kernel.operands({"result"});
  kernel.sizes({{"first", g.first}, {"count", g.size}});
  kernel.for_each("count");
  kernel.add("result[i] = (T)(first + i);\n");
  return step.with_threads<ir::CountGeometry>(kernel, [](const auto& shape) { return shape.size; });
}

/// `body` moves a `state`, which is kept in double where the device has that, over the element `at`.
inline Starter along_lines(const StepSpec& step, KernelText& kernel, int first_state, bool is_reversed,
                           const char* body) {
  const auto g = step.geometry<ir::AxisGeometry>();
  kernel.sizes({{"outer", g.outer}, {"extent", g.length}, {"inner", g.inner}});
  kernel.for_each("outer * inner");
  kernel.add(is_floating(step.dtype) ? "wide" : "T", " state = ", first_state, ";\n",
             "for (i64 done = 0; done < extent; ++done) {\n", "const i64 at = (i / inner * extent + ",
             is_reversed ? "extent - 1 - done" : "done", ") * inner + i % inner;\n", body, "\n}\n");
  return step.with_threads<ir::AxisGeometry>(kernel, [](const auto& shape) { return shape.outer * shape.inner; });
}

inline Starter write_cumsum(const StepSpec& step) {
  KernelText kernel(step.dtype);
  kernel.operands({"terms", "result"});
  return along_lines(step, kernel, 0, false, "state += terms[at];\nresult[at] = (T)state;");
}

inline Starter write_recurrence(const StepSpec& step, bool has_terms, bool is_reversed) {
  KernelText kernel(step.dtype);
  has_terms ? kernel.operands({"factors", "terms", "result"}) : kernel.operands({"factors", "result"});
  return along_lines(step, kernel, has_terms ? 0 : 1, is_reversed,
                     has_terms ? "result[at] = (T)state;\nstate = state * factors[at] + terms[at];"
                               : "result[at] = (T)state;\nstate *= factors[at];");
}

}  // namespace statigrad::detail::gpu
