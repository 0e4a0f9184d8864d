#pragma once

#include <concepts>
#include <limits>

#include <statigrad/ops/reshape.hpp>

// The geometry that convolution and pooling share.
namespace statigrad::detail {

/// An option for height and width: `2`, or `{2, 1}`.
struct Pair {
  int height = 0;
  int width = 0;

  constexpr Pair(int both) : height(both), width(both) {}
  constexpr Pair(int for_height, int for_width) : height(for_height), width(for_width) {}
  Pair(std::floating_point auto) = delete;  // sizes and factors are whole numbers

  constexpr int operator[](int axis) const { return axis == 0 ? height : width; }
  [[nodiscard]] constexpr bool at_least(int least) const { return height >= least && width >= least; }
};

/// The default stride of a pooling window, which is its own size.
inline constexpr int as_kernel = std::numeric_limits<int>::min();

constexpr int stride_or_kernel(int stride, int kernel) { return stride == as_kernel ? kernel : stride; }
constexpr Pair stride_or_kernel(Pair stride, Pair kernel) {
  return {stride_or_kernel(stride.height, kernel.height), stride_or_kernel(stride.width, kernel.width)};
}

namespace ir {

/// Kernels keep images as [N, H, W, C].
inline constexpr AxisOrder channels_last{0, 2, 3, 1};

constexpr bool check_rank_of_image(Value x) {
  return x.graph().require(x.rank() == 4, "the input must have rank 4, [N, C, H, W] (unsqueeze<0> adds a batch axis)");
}

/// What pooling and upsampling ask of their input.
constexpr bool check_image(Value x) {
  if (!check_rank_of_image(x)) return false;
  for (const int axis : {2, 3}) x.graph().require_at_least(x[axis], 1, "the image must not be empty");
  return x.graph().require(is_floating(x.dtype()), "the input must be float or double");
}

struct Window {
  Pair stride = 1;
  Pair padding = 0;
  Pair dilation = 1;

  [[nodiscard]] constexpr Attributes attributes() const {
    return {stride.height, stride.width, padding.height, padding.width, dilation.height, dilation.width};
  }

  constexpr bool check(Value image) const { return check_rank_of_image(image) && check(image.graph()); }

  constexpr bool check(Graph& graph) const {
    return graph.require(stride.at_least(1), "the stride must be positive") &&
           graph.require(dilation.at_least(1), "the dilation must be positive") &&
           graph.require(padding.at_least(0), "the padding must not be negative");
  }

  /// How far the last tap of a kernel lies from its first, along height (0) or width (1).
  constexpr Extent reach(Graph& graph, int axis, Extent kernel) const {
    graph.require_at_least(kernel, 1, "the kernel must not be empty");
    return graph.symbols.add(kernel, -1) * dilation[axis];
  }

  /// The number of positions of the kernel. With `ceil_mode` the last may overhang, if it starts before the input ends.
  constexpr Extent positions(Graph& graph, int axis, Extent input, Extent kernel, bool ceil_mode = false) const {
    Symbols& symbols = graph.symbols;
    const Index step = stride[axis];
    const Extent padded = symbols.add(input, 2 * padding[axis] + (ceil_mode ? step - 1 : 0));
    const Extent starts = symbols.subtract(padded, reach(graph, axis, kernel));
    graph.require_at_least(starts, 1, "the kernel must not be larger than the padded input");
    const auto strides_in = [&](Extent length) { return symbols.divide(symbols.add(length, step - 1), step); };
    return strides_in(ceil_mode ? symbols.minimum(starts, symbols.add(input, padding[axis])) : starts);
  }

  /// The least extent of an input on which the kernel has this many positions.
  constexpr Extent input_for(Graph& graph, int axis, Extent positions, Extent kernel, int extra = 0) const {
    graph.require_at_least(positions, 1, "the image must not be empty");
    const Extent margin = graph.symbols.add(reach(graph, axis, kernel), 1 + extra - stride[axis] - 2 * padding[axis]);
    const Extent input = graph.symbols.add(positions * stride[axis], margin);
    graph.require_at_least(input, 1, "the padding must leave some of the output");
    return input;
  }
};

/// Checks what all pooling asks for, and returns the output's shape.
constexpr Dims pooled_dims(Value x, Pair kernel, const Window& window, bool ceil_mode) {
  Graph& graph = x.graph();
  graph.require(kernel.at_least(1), "the kernel must be given, and be positive");
  if (!window.check(x) || !check_image(x)) return x.dims();
  Dims dims{x[0], x[1]};
  for (int axis = 0; axis < 2; ++axis) {
    dims.push(window.positions(graph, axis, x[2 + axis], kernel[axis], ceil_mode));
    graph.require(2 * window.padding[axis] <= kernel[axis], "the padding must be at most half the kernel");
  }
  return dims;
}

/// The 1-d ops are the 2-d ones on images of one row.
constexpr Value as_image(Value line,
                         const char* rule = "the input must have rank 3, [N, C, L] (unsqueeze<0> adds a batch axis)") {
  return line.graph().require(line.rank() == 3, rule) ? unsqueeze(line, 2) : line;
}
constexpr Value as_line(Value image) { return squeeze(image, {2}); }

}  // namespace ir
}  // namespace statigrad::detail
