#pragma once

#include <cstdint>

#include <statigrad/ops/resample_weights.hpp>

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

struct ResampleAttributes {
  Resampling method = Resampling::window;
  PoolWindow pool;

  /// For a method that needs no window.
  static constexpr ResampleAttributes of(Resampling method, int axes) {
    ResampleAttributes attributes{method, {}};
    for (int axis = 0; axis < axes; ++axis) {
      attributes.pool.window.axes.push({1, 0, 0, 1});
      attributes.pool.kernel.push(0);
    }
    return attributes;
  }

  constexpr bool operator==(const ResampleAttributes&) const = default;

  [[nodiscard]] constexpr Numbers numbers() const {
    Numbers all = pool.numbers();
    all.push(static_cast<Index>(method));
    return all;
  }
};

/// The map or its transpose, each of which is the other's derivative.
template <bool IsTransposed>
struct Resample {
  static constexpr const char* name = IsTransposed ? "resample_spread" : "resample";
  static constexpr Form form = Form::kernel;
  using Attributes = ResampleAttributes;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return record<Resample<!IsTransposed>>(d.input[0].dims(), {d.gradient.node}, attributes_of<Resample>(d.node));
  }

  /// One axis at a time. A matrix product would let an infinity spoil the outputs that give it no weight.
  static constexpr Value composite(const Node& node, const Value* input) {
    const WindowGeometry<Extent> window = geometry_of(node).window;
    const SlidingAxis<Extent> axes[] = {window.depth, window.height, window.width};
    Value x = input[0];
    for (int axis = 2; axis < node.dims->size; ++axis) {
      const SlidingAxis<Extent>& own = axes[axis + max_window_axes - node.dims->size];
      const Value matrix = resample_weights(*node.graph, node.dtype, attributes_of<Resample>(node).method, own);
      const Extent length = (*node.dims)[axis];
      const Value weights = reshape(IsTransposed ? transpose(matrix, 0, 1) : matrix, {length, x[axis], 1});
      const Value terms = reshape(x, {product(x.dims(), 0, axis), 1, x[axis], product(x.dims(), axis + 1)}) * weights;
      Dims dims = x.dims();
      dims[axis] = length;
      x = reshape(sum(where(weights > 0, terms, 0), only_axis(2)), dims);
    }
    return reshape(x, *node.dims);
  }

  static constexpr Value batch(const Batching& b) { return batch_along_first_axis<Resample>(b); }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const AxisOrder order = image_order(lowering, node.dims->size);
    const Places operands{lowering.packed(node.inputs[0], order)};
    lowering.emit<Resample>(node.dtype, operands, {lowering.allocate(node, order)}, flattened(geometry_of(node)));
  }

 private:
  static constexpr ResampleGeometry<Extent> geometry_of(const Node& node) {
    const auto& [method, pool] = attributes_of<Resample>(node);
    const Dims& given = *node.inputs[0]->dims;
    return {pool.window.geometry(IsTransposed ? *node.dims : given, IsTransposed ? given : *node.dims, pool.kernel),
            static_cast<Index>(method)};
  }
};

constexpr Value avg_pool(Value x, const PoolWindow& window, bool ceil_mode, bool count_include_pad) {
  const auto method = count_include_pad ? Resampling::window : Resampling::window_without_padding;
  return record<Resample<false>>(window.pooled_dims(x, ceil_mode), {x.node}, {method, window});
}

constexpr Value avg_pool2d(Value x, const AvgPool2dOptions& options) {
  const auto& [kernel, stride, padding, ceil_mode, count_include_pad] = options;
  return avg_pool(x, {Window::of(stride_or_kernel(stride, kernel), padding), dims_of(kernel)}, ceil_mode,
                  count_include_pad);
}

constexpr Value avg_pool1d(Value x, const AvgPool1dOptions& options) {
  const auto& [kernel, stride, padding, ceil_mode, count_include_pad] = options;
  return avg_pool(x, {Window::of(stride_or_kernel({stride}, {kernel}), {padding}), {kernel}}, ceil_mode,
                  count_include_pad);
}

constexpr Value resize(Value x, const Dims& size, Resampling method) {
  return record<Resample<false>>(join({x[0], x[1]}, size), {x.node}, ResampleAttributes::of(method, size.size));
}

constexpr Value adaptive_avg_pool(Value x, const PerAxis& size) {
  if (!check_image(x, size.size) || !x.graph().require(at_least(size, 1), "the output size must be positive")) return x;
  if (is_one(product(dims_of(size)))) return mean(x, all_axes(x.rank()) & ~all_axes(2));
  return resize(x, dims_of(size), Resampling::adaptive);
}

constexpr Value adaptive_avg_pool2d(Value x, Pair size) { return adaptive_avg_pool(x, size); }
constexpr Value adaptive_avg_pool1d(Value x, int size) { return adaptive_avg_pool(x, {size}); }

constexpr Value upsample(Value x, const UpsampleOptions& options) {
  const auto& [size, factor, mode, align_corners] = options;
  const bool has_size = size.height != 0 || size.width != 0;
  const bool has_factor = factor.height != 0 || factor.width != 0;
  Graph& graph = x.graph();
  graph.require(has_size != has_factor && at_least(has_size ? size : factor, 1),
                "give either a positive size or a positive scale_factor");
  graph.require(mode == Interpolation::bilinear || !align_corners, "align_corners needs the bilinear mode");
  if (!check_image(x, 2)) return x;
  Dims dims;
  for (int axis = 0; axis < 2; ++axis) dims.push(has_size ? Extent(size[axis]) : x[2 + axis] * factor[axis]);
  const auto linear = align_corners ? Resampling::linear_between_corners : Resampling::linear;
  return resize(x, dims, mode == Interpolation::nearest ? Resampling::nearest : linear);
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
