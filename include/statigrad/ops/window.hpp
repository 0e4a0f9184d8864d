#pragma once

#include <algorithm>
#include <concepts>
#include <limits>

#include <statigrad/ops/reshape.hpp>

// The geometry that convolution and pooling share.
namespace statigrad::detail {

/// A window may slide along any number of axes for which its patches, [N, C, taps..., positions...], are a value.
inline constexpr int max_window_axes = (max_rank - 2) / 2;

/// An option of a window, for each of its axes.
using PerAxis = Small<int, max_window_axes>;

constexpr bool at_least(const PerAxis& option, int least) {
  for (const int value : option) {
    if (value < least) return false;
  }
  return true;
}

/// An option for height and width: `2`, or `{2, 1}`.
struct Pair {
  int height = 0;
  int width = 0;

  constexpr Pair(int both) : height(both), width(both) {}
  constexpr Pair(int for_height, int for_width) : height(for_height), width(for_width) {}
  Pair(std::floating_point auto) = delete;  // sizes and factors are whole numbers

  constexpr operator PerAxis() const { return {height, width}; }
};

/// An option for depth, height and width: `2`, or `{1, 2, 2}`.
struct Triple {
  int depth = 0;
  int height = 0;
  int width = 0;

  constexpr Triple(int all) : depth(all), height(all), width(all) {}
  constexpr Triple(int for_depth, int for_height, int for_width)
      : depth(for_depth), height(for_height), width(for_width) {}
  Triple(std::floating_point auto) = delete;

  constexpr operator PerAxis() const { return {depth, height, width}; }
};

/// The options of windows are templates of a `Size`, which is an int, a Pair or a Triple.
constexpr PerAxis per_axis(int size) { return {size}; }
constexpr PerAxis per_axis(const PerAxis& size) { return size; }

/// The default stride of a pooling window, which is its own size.
inline constexpr int as_kernel = std::numeric_limits<int>::min();

namespace ir {

/// Images are [N, C, ...], with this many axes after the first two.
constexpr bool check_rank_of_image(Value x, int axes) {
  constexpr const char* rules[] = {"the input must have rank 3, [N, C, L] (unsqueeze<0> adds a batch axis)",
                                   "the input must have rank 4, [N, C, H, W] (unsqueeze<0> adds a batch axis)",
                                   "the input must have rank 5, [N, C, D, H, W] (unsqueeze<0> adds a batch axis)"};
  return x.graph().require(x.rank() == 2 + axes, rules[axes - 1]);
}

/// What pooling and upsampling ask of their input.
constexpr bool check_image(Value x, int axes) {
  if (!check_rank_of_image(x, axes)) return false;
  for (int axis = 2; axis < x.rank(); ++axis) x.graph().require_at_least(x[axis], 1, "the image must not be empty");
  return x.graph().require(is_floating(x.dtype()), "the input must be float or double");
}

/// The order in which the target's kernels keep the axes of an image.
constexpr AxisOrder image_order(const Lowering& lowering, int rank) {
  AxisOrder order = c_order(rank);
  if (!lowering.target().has_channels_last) return order;
  for (int i = 1; i < rank; ++i) order.items[i] = i + 1 < rank ? i + 1 : 1;
  return order;
}

constexpr Dims dims_of(const PerAxis& extents) {
  Dims dims;
  for (const int extent : extents) dims.push(extent);
  return dims;
}

/// How a kernel slides along one axis.
struct WindowAxis {
  int stride = 1;
  int padding_before = 0;
  int padding_after = 0;
  int dilation = 1;

  constexpr bool operator==(const WindowAxis&) const = default;

  /// How far the last tap of a kernel lies from its first.
  constexpr Extent reach(Graph& graph, Extent kernel) const {
    graph.require_at_least(kernel, 1, "the kernel must not be empty");
    return graph.symbols.add(kernel, -1) * dilation;
  }

  /// The number of positions of the kernel. With `ceil_mode` the last may overhang, if it starts before the input ends.
  constexpr Extent positions(Graph& graph, Extent input, Extent kernel, bool ceil_mode = false) const {
    Symbols& symbols = graph.symbols;
    const Extent padded = symbols.add(input, padding_before + padding_after + (ceil_mode ? stride - 1 : 0));
    const Extent starts = symbols.subtract(padded, reach(graph, kernel));
    graph.require_at_least(starts, 1, "the kernel must not be larger than the padded input");
    const auto strides_in = [&](Extent length) { return symbols.divide(symbols.add(length, stride - 1), stride); };
    return strides_in(ceil_mode ? symbols.minimum(starts, symbols.add(input, padding_before)) : starts);
  }

  /// The least extent of an input on which the kernel has this many positions, plus `extra`.
  constexpr Extent input_for(Graph& graph, Extent positions, Extent kernel, int extra = 0) const {
    graph.require_at_least(positions, 1, "the image must not be empty");
    const Extent margin = graph.symbols.add(reach(graph, kernel), 1 + extra - stride - padding_before - padding_after);
    const Extent input = graph.symbols.add(positions * stride, margin);
    graph.require_at_least(input, 1, "the padding must leave some of the output");
    return input;
  }
};

struct Window {
  Small<WindowAxis, max_window_axes> axes;

  /// With the same padding on both sides.
  template <class Size>
  static constexpr Window of(Size stride, Size padding, Size dilation = 1) {
    const PerAxis strides = per_axis(stride);
    const PerAxis paddings = per_axis(padding);
    const PerAxis dilations = per_axis(dilation);
    Window window;
    for (int i = 0; i < strides.size; ++i) window.axes.push({strides[i], paddings[i], paddings[i], dilations[i]});
    return window;
  }

  constexpr bool operator==(const Window&) const = default;

  /// The strides, the padding and the dilations. The padding after the axes is listed only if it differs.
  [[nodiscard]] constexpr Numbers numbers() const {
    Numbers all;
    bool is_even = true;
    for (const WindowAxis& axis : axes) all.push(axis.stride);
    for (const WindowAxis& axis : axes) all.push(axis.padding_before);
    for (const WindowAxis& axis : axes) is_even = is_even && axis.padding_after == axis.padding_before;
    for (int axis = 0; axis < axes.size && !is_even; ++axis) all.push(axes[axis].padding_after);
    for (const WindowAxis& axis : axes) all.push(axis.dilation);
    return all;
  }

  constexpr bool check(Value image) const { return check_rank_of_image(image, axes.size) && check(image.graph()); }

  constexpr bool check(Graph& graph) const {
    for (const WindowAxis& axis : axes) {
      if (!graph.require(axis.stride >= 1, "the stride must be positive") ||
          !graph.require(axis.dilation >= 1, "the dilation must be positive") ||
          !graph.require(axis.padding_before >= 0 && axis.padding_after >= 0, "the padding must not be negative")) {
        return false;
      }
    }
    return true;
  }

  /// The number of positions along each axis of an image of the shape [N, C, ...].
  constexpr Dims positions(Graph& graph, const Dims& image, const Dims& kernel, bool ceil_mode = false) const {
    Dims dims;
    for (int i = 0; i < axes.size; ++i) dims.push(axes[i].positions(graph, image[2 + i], kernel[i], ceil_mode));
    return dims;
  }

  [[nodiscard]] constexpr WindowGeometry<Extent> geometry(const Dims& in, const Dims& out, const Dims& kernel,
                                                          Extent groups = 1) const {
    const auto along = [&](int axis) -> SlidingAxis<Extent> {
      if (axis < -axes.size) return {1, 1, 1, 1, 0, 0, 1};
      const WindowAxis& own = axes[axis];
      return {in[axis], out[axis], kernel[axis], own.stride, own.padding_before, own.padding_after, own.dilation};
    };
    return {in[0], in[1], out[1], groups, along(-3), along(-2), along(-1)};
  }
};

/// A window whose kernel is an option, and no operand.
struct PoolWindow {
  Window window;
  Dims kernel;

  template <class Size>
  static constexpr PoolWindow of(Size kernel, Size stride, Size padding, Size dilation = 1) {
    const PerAxis taps = per_axis(kernel);
    PoolWindow pool{Window::of(stride, padding, dilation), dims_of(taps)};
    for (int i = 0; i < taps.size; ++i) {
      if (pool.window.axes[i].stride == as_kernel) pool.window.axes[i].stride = taps[i];
    }
    return pool;
  }

  constexpr bool operator==(const PoolWindow&) const = default;

  [[nodiscard]] constexpr Numbers numbers() const {
    Numbers all = window.numbers();
    for (const Extent extent : kernel) all.push(extent);
    return all;
  }

  constexpr bool check_kernel(Graph& graph) const {
    bool is_positive = true;
    for (const Extent extent : kernel) is_positive = is_positive && extent.factor >= 1;
    return graph.require(is_positive, "the kernel must be given, and be positive");
  }

  /// Checks what all pooling asks for, and returns the output's shape.
  [[nodiscard]] constexpr Dims pooled_dims(Value x, bool ceil_mode) const {
    Graph& graph = x.graph();
    check_kernel(graph);
    if (!window.check(x) || !check_image(x, kernel.size)) return x.dims();
    const Dims dims = join({x[0], x[1]}, window.positions(graph, x.dims(), kernel, ceil_mode));
    for (int i = 0; i < kernel.size; ++i) {
      const int widest = std::max(window.axes[i].padding_before, window.axes[i].padding_after);
      graph.require(Index{2} * widest <= kernel[i].factor, "the padding must be at most half the kernel");
    }
    return dims;
  }
};

}  // namespace ir
}  // namespace statigrad::detail
