#pragma once

#include <string>

#include <statigrad/backend/gpu/text/window.hpp>

// Average pooling and upsampling. The formulas are those of ops/resample_weights.hpp.
namespace statigrad::detail::gpu {

/// Along the axis @, the output `to_@` reads the inputs from `begin_@` up to `end_@`, or some of them.
inline std::string inputs_read(ir::Resampling method) {
  using enum ir::Resampling;
  if (method == window || method == window_without_padding) {
    return R"(
      const i64 start_@ = to_@ * stride_@ - padding_@;
      const i64 stop_@ = min(start_@ + taps_@, in_@ + after_@);
      const i64 begin_@ = max(start_@, (i64)0);
      const i64 end_@ = min(stop_@, in_@);
    )";
  }
  if (method == adaptive)
    return "const i64 begin_@ = to_@ * in_@ / out_@;\nconst i64 end_@ = ((to_@ + 1) * in_@ + out_@ - 1) / out_@;\n";
  const char* position = method == nearest  ? "(float)((T)in_@ / (T)out_@ * (T)to_@)"
                         : method == linear ? "(T)in_@ / (T)out_@ * ((T)to_@ + 0.5f) - 0.5f"
                                            : "(T)(in_@ - 1) / (T)max(out_@ - 1, (i64)1) * (T)to_@";
  return joined("const T position_@ = fmin(fmax((T)(", position, "), (T)0), (T)(in_@ - 1));\n",
                "const i64 begin_@ = min((i64)position_@, in_@ - 1);\n", "const i64 end_@ = min(begin_@ + ",
                method == nearest ? 1 : 2, ", in_@);\n");
}

/// The share of the input `from_@` among those.
inline const char* share_of_input(ir::Resampling method) {
  using enum ir::Resampling;
  if (method == linear || method == linear_between_corners) return "1 - fabs((T)from_@ - position_@)";
  return method == window ? "1 / (T)(stop_@ - start_@)" : "1 / (T)(end_@ - begin_@)";
}

/// A thread has one element of the result. For the transpose, it tries all outputs that may have read its input.
inline Starter write_resample(const StepSpec& step, bool is_transposed) {
  const auto g = step.geometry<ir::ResampleGeometry>();
  const auto method = static_cast<ir::Resampling>(g.method.known());
  KernelText kernel(step.dtype);
  kernel.operands({"given", "result"});
  name_window(kernel, g.window);
  kernel.sizes({{"after_z", g.window.depth.padding_after},
                {"after_y", g.window.height.padding_after},
                {"after_x", g.window.width.padding_after}});
  const std::string candidates =
      method <= ir::Resampling::window_without_padding
          ? "max(from_@ + padding_@ - taps_@ + 1, (i64)0) / stride_@; to_@ <= (from_@ + padding_@) / stride_@"
          : "max((from_@ - 2) * out_@ / in_@ - 1, (i64)0); to_@ <= (from_@ + 3) * out_@ / in_@ + 1";
  const std::string loop = is_transposed
                               ? joined("for (i64 to_@ = ", candidates, " && to_@ < out_@; ++to_@) {\n",
                                        inputs_read(method), "if (from_@ < begin_@ || from_@ >= end_@) continue;\n")
                               : inputs_read(method) + "for (i64 from_@ = begin_@; from_@ < end_@; ++from_@) {\n";
  kernel.for_each(is_transposed ? "images * in_channels * in_pixels" : "images * in_channels * out_pixels");
  // An input without a share must not spoil the sum, even if it is infinite.
  kernel.add(is_transposed ? unravel_volume("i", "plane", "from", "in") : unravel_volume("i", "plane", "to", "out"),
             along_axes(joined("T sum_@ = 0;\n", loop, "const T share_@ = ", share_of_input(method),
                               ";\nif (!(share_@ > 0)) continue;\n")),
             "sum_x += share_x * given[",
             is_transposed ? "((plane * out_z + to_z) * out_y + to_y) * out_x + to_x"
                           : "((plane * in_z + from_z) * in_y + from_y) * in_x + from_x",
             "];\n}\nsum_y += share_y * sum_x;\n}\nsum_z += share_z * sum_y;\n}\nresult[i] = sum_z;\n");
  return [&resample = step.module.add(kernel), is_transposed](Queue& queue, const Launch& launch) {
    const auto [images, channels, same, groups, z, y, x] = launch.geometry<ir::ResampleGeometry>().window;
    resample.start(queue, groups_for(images * channels * (is_transposed ? z.in * y.in * x.in : z.out * y.out * x.out)),
                   launch);
  };
}

}  // namespace statigrad::detail::gpu
