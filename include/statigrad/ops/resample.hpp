#pragma once

#include <cstdint>

#include <statigrad/backend/cpu/resample.hpp>
#include <statigrad/backend/launch.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/ops/window.hpp>

// Average pooling and upsampling, which are one linear map with different weights.
namespace statigrad {

/// How `upsample` finds the values between pixels.
enum class Interpolation : std::uint8_t { nearest, bilinear };

namespace detail {

struct AvgPool2dOptions {
  Pair kernel = 0;
  Pair stride = as_kernel;
  Pair padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
};

struct AvgPool1dOptions {
  int kernel = 0;
  int stride = as_kernel;
  int padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
};

/// Give either the size or the scale factor.
struct UpsampleOptions {
  Pair size = 0;
  Pair scale_factor = 0;
  Interpolation mode = Interpolation::nearest;
  bool align_corners = false;
};

namespace ir {

/// The map or its transpose, each of which is the other's derivative. The attributes are a cpu::ResampleShape.
template <bool IsTransposed>
struct Resample {
  static constexpr const char* name = IsTransposed ? "resample_spread" : "resample";
  static constexpr Form form = Form::kernel;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return record<Resample<!IsTransposed>>(d.input[0].dims(), {d.gradient.node}, d.node.attributes);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Places operands{lowering.packed(node.inputs[0], channels_last)};
    lowering.emit<Resample>(node.dtype, operands, lowering.allocate(node, channels_last), node.attributes);
  }

  template <class T, Index Batch, Index Channels, Index... Others>
  static void run(const cpu::Launch& launch) {
    const auto shape = launch.copied_shape<cpu::ResampleShape>();
    const cpu::Resampler<T, Channels> resampler(shape);
    if constexpr (IsTransposed) {
      resampler.spread(launch.operand<T>(0), launch.operand<T>(1));
    } else {
      resampler.resample(launch.operand<T>(0), launch.operand<T>(1));
    }
  }
};

constexpr Value resample(Value x, const Dims& dims, cpu::Resampling method, Pair kernel = 0,
                         const Window& window = {}) {
  Attributes shape{x[0], x[1]};
  for (int axis = 0; axis < 2; ++axis) {
    shape.push(x[2 + axis]);
    shape.push(dims[2 + axis]);
    for (const Pair option : {kernel, window.stride, window.padding}) shape.push(option[axis]);
  }
  shape.push(static_cast<Index>(method));
  return record<Resample<false>>(dims, {x.node}, shape);
}

constexpr Value avg_pool2d(Value x, const AvgPool2dOptions& options) {
  const Window window{stride_or_kernel(options.stride, options.kernel), options.padding};
  const auto method = options.count_include_pad ? cpu::Resampling::window : cpu::Resampling::window_without_padding;
  return resample(x, pooled_dims(x, options.kernel, window, options.ceil_mode), method, options.kernel, window);
}

constexpr Value avg_pool1d(Value x, const AvgPool1dOptions& options) {
  const auto& [kernel, stride, padding, ceil_mode, count_include_pad] = options;
  return as_line(avg_pool2d(as_image(x), {{1, kernel}, {1, stride}, {0, padding}, ceil_mode, count_include_pad}));
}

constexpr Value adaptive_avg_pool2d(Value x, Pair size) {
  if (!check_image(x) || !x.graph().require(size.at_least(1), "the output size must be positive")) return x;
  if (size.height == 1 && size.width == 1) return mean(x, only_axis(2) | only_axis(3));
  return resample(x, {x[0], x[1], size.height, size.width}, cpu::Resampling::adaptive);
}

constexpr Value adaptive_avg_pool1d(Value x, int size) { return as_line(adaptive_avg_pool2d(as_image(x), {1, size})); }

constexpr Value upsample(Value x, const UpsampleOptions& options) {
  const auto& [size, factor, mode, align_corners] = options;
  const bool has_size = size.height != 0 || size.width != 0;
  const bool has_factor = factor.height != 0 || factor.width != 0;
  Graph& graph = x.graph();
  graph.require(has_size != has_factor && (has_size ? size : factor).at_least(1),
                "give either a positive size or a positive scale_factor");
  graph.require(mode == Interpolation::bilinear || !align_corners, "align_corners needs the bilinear mode");
  if (!check_image(x)) return x;
  Dims dims{x[0], x[1]};
  for (int axis = 0; axis < 2; ++axis) dims.push(has_size ? Extent(size[axis]) : x[2 + axis] * factor[axis]);
  const auto linear = align_corners ? cpu::Resampling::linear_between_corners : cpu::Resampling::linear;
  return resample(x, dims, mode == Interpolation::nearest ? cpu::Resampling::nearest : linear);
}

}  // namespace ir
}  // namespace detail

/// The mean of each window of `[N, C, H, W]`.
template <detail::AvgPool2dOptions Options, detail::Array X>
constexpr auto avg_pool2d(X&& x) {
  return detail::apply<detail::Op<"avg_pool2d", detail::ir::avg_pool2d, Options>>(std::forward<X>(x));
}

/// The same for `[N, C, L]`.
template <detail::AvgPool1dOptions Options, detail::Array X>
constexpr auto avg_pool1d(X&& x) {
  return detail::apply<detail::Op<"avg_pool1d", detail::ir::avg_pool1d, Options>>(std::forward<X>(x));
}

/// Means over windows that are placed so as to give an image of this size.
template <detail::Pair Size, detail::Array X>
constexpr auto adaptive_avg_pool2d(X&& x) {
  return detail::apply<detail::Op<"adaptive_avg_pool2d", detail::ir::adaptive_avg_pool2d, Size>>(std::forward<X>(x));
}

/// The same for `[N, C, L]`.
template <int Size, detail::Array X>
constexpr auto adaptive_avg_pool1d(X&& x) {
  return detail::apply<detail::Op<"adaptive_avg_pool1d", detail::ir::adaptive_avg_pool1d, Size>>(std::forward<X>(x));
}

/// Resizes `[N, C, H, W]`, as PyTorch's `interpolate` does.
template <detail::UpsampleOptions Options, detail::Array X>
constexpr auto upsample(X&& x) {
  return detail::apply<detail::Op<"upsample", detail::ir::upsample, Options>>(std::forward<X>(x));
}

}  // namespace statigrad
