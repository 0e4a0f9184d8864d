#pragma once

#include <statigrad/ops/axes.hpp>

// The geometry that convolution and pooling share.
namespace statigrad::detail {

/// An option for height and width: `2`, or `{2, 1}`.
struct Pair {
  int height = 0;
  int width = 0;

  constexpr Pair(int both) : height(both), width(both) {}
  constexpr Pair(int for_height, int for_width) : height(for_height), width(for_width) {}

  constexpr int operator[](int axis) const { return axis == 0 ? height : width; }
  [[nodiscard]] constexpr bool at_least(int least) const { return height >= least && width >= least; }
};

namespace ir {

/// Kernels keep images as [N, H, W, C].
inline constexpr AxisOrder channels_last{0, 2, 3, 1};

struct Window {
  Pair stride = 1;
  Pair padding = 0;
  Pair dilation = 1;

  [[nodiscard]] constexpr Attributes attributes() const {
    return {stride.height, stride.width, padding.height, padding.width, dilation.height, dilation.width};
  }

  constexpr bool check(Value image) const {
    Graph& graph = image.graph();
    return graph.require(image.rank() == 4, "the input must have rank 4, [N, C, H, W]") &&
           graph.require(stride.at_least(1), "the stride must be positive") &&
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
};

}  // namespace ir
}  // namespace statigrad::detail
