#pragma once

#include <cstdint>

#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/resample_weights.hpp>
#include <statigrad/support/deferred.hpp>

// Average pooling and upsampling, which are one linear map with different weights.
namespace statigrad {

/// How `upsample` and `grid_sample` find the values between pixels. `linear`, `bilinear` and `trilinear` interpolate
/// along one, two and three axes.
enum class Interpolation : std::uint8_t { nearest, bilinear, linear, trilinear };

namespace detail {

template <class Size>
struct AvgPoolOptions {
  Size kernel = 0;  ///< It must be given.
  Size stride = as_kernel;
  Size padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
};

/// An option of an op that takes its number of axes from its input: one number for all, or one for each.
struct OneOrEach {
  int count;
  Triple last;

  constexpr OneOrEach(int all) : count(1), last(all) {}
  constexpr OneOrEach(int height, int width) : count(2), last(0, height, width) {}
  constexpr OneOrEach(int depth, int height, int width) : count(3), last(depth, height, width) {}
  OneOrEach(std::floating_point auto) = delete;

  [[nodiscard]] constexpr bool is_given() const { return last.depth != 0 || last.height != 0 || last.width != 0; }

  [[nodiscard]] constexpr PerAxis along(int axes) const {
    PerAxis sizes;
    for (int axis = -axes; axis < 0; ++axis) sizes.push(per_axis(last)[axis]);
    return sizes;
  }

  constexpr operator PerAxis() const { return along(count); }
};

struct UpsampleOptions {
  OneOrEach size = 0;          ///< It must be given, or else `scale_factor`.
  OneOrEach scale_factor = 0;  ///< It must be given, in whole numbers, or else `size`.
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
  static constexpr bool slides_window = true;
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
    const Node* input = node.inputs[0];
    const bool takes_gaps = lowering.target().has_channels_last;
    ResampleGeometry<Extent> geometry = geometry_of(node);
    Place source = lowering.place(input);
    if (takes_gaps && is_part_of_wider(*input->dims, source.strides, order)) {
      geometry.source_pitch = source.strides[-1];
    } else {
      source = lowering.packed(input, order);
    }
    const Node* whole = takes_gaps ? Concat::along_channels(lowering, node, order) : nullptr;
    if (whole != nullptr) geometry.result_pitch = (*whole->dims)[1];
    const Place result = whole != nullptr ? Concat::place_part(lowering, *whole, node) : lowering.allocate(node, order);
    lowering.emit<Resample>(node.dtype, {source}, {result}, flattened(geometry));
    lowering.divide(0, {source.strides[0], result.strides[0]});
  }

 private:
  /// Whether images with these strides are some of the channels of packed ones.
  static constexpr bool is_part_of_wider(Dims dims, const Dims& strides, const AxisOrder& order) {
    const Extent pitch = strides[-1];
    if (!pitch.is_static() || !dims[1].is_static() || pitch.factor <= dims[1].factor) return false;
    dims[1] = pitch;
    return is_packed(dims, strides, order);
  }

  static constexpr ResampleGeometry<Extent> geometry_of(const Node& node) {
    const auto& [method, pool] = attributes_of<Resample>(node);
    const Dims& given = *node.inputs[0]->dims;
    return {pool.window.geometry(IsTransposed ? *node.dims : given, IsTransposed ? given : *node.dims, pool.kernel),
            static_cast<Index>(method), given[1], given[1]};
  }
};

template <class Size>
constexpr Value avg_pool(Value x, const AvgPoolOptions<Size>& options) {
  const PoolWindow window = PoolWindow::of(options.kernel, options.stride, options.padding);
  const auto method = options.count_include_pad ? Resampling::window : Resampling::window_without_padding;
  return record<Resample<false>>(window.pooled_dims(x, options.ceil_mode), {x.node}, {method, window});
}

template <class = void>
constexpr Value resize(Value x, const Dims& size, Resampling method) {
  return record<Resample<false>>(join({x[0], x[1]}, size), {x.node}, ResampleAttributes::of(method, size.size));
}

template <class Size>
constexpr Value adaptive_avg_pool(Value x, Size output_size) {
  const PerAxis size = per_axis(output_size);
  if (!check_image(x, size.size) || !x.graph().require(at_least(size, 1), "the output size must be positive")) return x;
  if (is_one(product(dims_of(size)))) return mean(x, all_axes(x.rank()) & ~all_axes(2));
  return resize(x, dims_of(size), Resampling::adaptive);
}

/// The number of axes along which a linear mode interpolates.
constexpr int axes_of(Interpolation mode) {
  return mode == Interpolation::linear ? 1 : mode == Interpolation::bilinear ? 2 : 3;
}

template <class = void>
constexpr Value upsample(Value x, const UpsampleOptions& options) {
  const auto& [size, factor, mode, align_corners] = options;
  const OneOrEach& given = size.is_given() ? size : factor;
  const int axes = x.rank() - 2;
  Graph& graph = x.graph();
  graph.require(size.is_given() != factor.is_given() && at_least(given, 1),
                "give either a positive size or a positive scale_factor");
  graph.require(mode != Interpolation::nearest || !align_corners,
                "align_corners needs the linear, bilinear or trilinear mode");
  if (!graph.require(axes >= 1 && axes <= max_window_axes,
                     "the input must be [N, C, L], [N, C, H, W] or [N, C, D, H, W]") ||
      !graph.require(mode == Interpolation::nearest || axes_of(mode) == axes,
                     "the linear mode takes [N, C, L], bilinear [N, C, H, W], and trilinear [N, C, D, H, W]") ||
      !graph.require(given.count == 1 || given.count == axes,
                     "give one number, or one for each axis after the channels") ||
      !check_image(x, axes)) {
    return x;
  }
  Dims dims = dims_of(given.along(axes));
  for (int axis = 0; axis < axes && factor.is_given(); ++axis) dims[axis] = x[2 + axis] * dims[axis];
  const auto linear = align_corners ? Resampling::linear_between_corners : Resampling::linear;
  return resize(x, dims, mode == Interpolation::nearest ? Resampling::nearest : linear);
}

}  // namespace ir
}  // namespace detail

/// The mean of each window of `[N, C, H, W]`.
template <detail::AvgPoolOptions<detail::Pair> Options, detail::Array X>
constexpr auto avg_pool2d(X&& x) {
  return detail::apply<detail::Op<"avg_pool2d", detail::ir::avg_pool<detail::Deferred<detail::Pair, X>>, Options>>(
      std::forward<X>(x));
}

/// The same for `[N, C, L]`.
template <detail::AvgPoolOptions<int> Options, detail::Array X>
constexpr auto avg_pool1d(X&& x) {
  return detail::apply<detail::Op<"avg_pool1d", detail::ir::avg_pool<detail::Deferred<int, X>>, Options>>(
      std::forward<X>(x));
}

/// The same for `[N, C, D, H, W]`.
template <detail::AvgPoolOptions<detail::Triple> Options, detail::Array X>
constexpr auto avg_pool3d(X&& x) {
  return detail::apply<detail::Op<"avg_pool3d", detail::ir::avg_pool<detail::Deferred<detail::Triple, X>>, Options>>(
      std::forward<X>(x));
}

/// Means over windows that are placed so as to give an image of this size.
template <detail::Pair Size, detail::Array X>
constexpr auto adaptive_avg_pool2d(X&& x) {
  return detail::apply<
      detail::Op<"adaptive_avg_pool2d", detail::ir::adaptive_avg_pool<detail::Deferred<detail::Pair, X>>, Size>>(
      std::forward<X>(x));
}

/// The same for `[N, C, L]`.
template <int Size, detail::Array X>
constexpr auto adaptive_avg_pool1d(X&& x) {
  return detail::apply<
      detail::Op<"adaptive_avg_pool1d", detail::ir::adaptive_avg_pool<detail::Deferred<int, X>>, Size>>(
      std::forward<X>(x));
}

/// The same for `[N, C, D, H, W]`.
template <detail::Triple Size, detail::Array X>
constexpr auto adaptive_avg_pool3d(X&& x) {
  return detail::apply<
      detail::Op<"adaptive_avg_pool3d", detail::ir::adaptive_avg_pool<detail::Deferred<detail::Triple, X>>, Size>>(
      std::forward<X>(x));
}

/// Resizes `[N, C, L]`, `[N, C, H, W]` or `[N, C, D, H, W]`, as PyTorch's `interpolate` does.
template <detail::UpsampleOptions Options, detail::Array X>
constexpr auto upsample(X&& x) {
  return detail::apply<detail::Op<"upsample", detail::ir::upsample<detail::Deferred<void, X>>, Options>>(
      std::forward<X>(x));
}

}  // namespace statigrad
