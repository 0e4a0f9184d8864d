#pragma once

#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/pad.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/ops/resample.hpp>
#include <statigrad/ops/rounding.hpp>
#include <statigrad/ops/slice.hpp>

// Interpolation at positions that are data: one lookup of all corners of each position's cell, and their weighted sum.
namespace statigrad {
namespace detail {

struct GridSampleOptions {
  Interpolation mode = Interpolation::bilinear;
  PadMode padding_mode = PadMode::zeros;
  bool align_corners = false;
};

namespace ir {

constexpr Value in_period(Value x, Value period) { return x - floor(x / period) * period; }

/// A coordinate of the grid in pixels, brought into the image if the padding asks for that.
template <GridSampleOptions Options>
constexpr Value in_pixels(Value coordinate, Value size) {
  const Value last = size - 1;
  const Value span = Options.align_corners ? last : size;
  const double edge = Options.align_corners ? 0 : -0.5;
  Value at = (coordinate + 1) * (span * 0.5) + edge;
  if (Options.padding_mode == PadMode::zeros) return clamp(at, number(at, -2), size + 1);  // infinity gives 0 too
  if (Options.padding_mode == PadMode::circular) return at;
  if (Options.padding_mode == PadMode::reflect) {
    const Value period = maximum(span, number(span, 1)) * 2;
    const Value phase = in_period(at - edge, period);
    at = where(less(phase, span), phase, period - phase) + edge;
  }
  return where(at <= 0, 0, where(greater_equal(at, last), last, at));
}

constexpr bool check_grid(Value x, Value grid, Interpolation mode) {
  constexpr const char* rule = "the grid must be [N, H, W, 2] for an image, and [N, D, H, W, 3] for a volume";
  Graph& graph = x.graph();
  const int axes = x.rank() - 2;
  if (!graph.require(axes == 2 || axes == 3, "the input must be [N, C, H, W] or [N, C, D, H, W]") ||
      !graph.require(grid.rank() == x.rank(), rule) || !require_same_floating(x, grid) || !check_image(x, axes)) {
    return false;
  }
  graph.require_equal(grid[-1], axes, rule);
  graph.require_equal(grid[0], x[0], "the input and the grid must have the same batch");
  return graph.require(mode == Interpolation::nearest || mode == Interpolation::bilinear || axes_of(mode) == axes,
                       "the mode must be nearest or bilinear, or for a volume trilinear");
}

template <GridSampleOptions Options>
constexpr Value grid_sample(Value x, Value grid) {
  if (!check_grid(x, grid, Options.mode)) return x;
  Graph& graph = x.graph();
  const int axes = x.rank() - 2;
  const Dims shape = part(grid.dims(), 1, axes + 1);
  const Value points = reshape(grid, {x[0], product(shape), axes});

  // These become [corner, N, point]. Each bit of a corner is a step along one axis. Pixels count through the batch.
  Value pixel = positions(graph, DType::int64, x[0], 1, 3);
  Value weight = constant(graph, x.dtype(), 1);
  Value is_inside = constant(graph, DType::boolean, 1);
  const bool is_nearest = Options.mode == Interpolation::nearest;
  const Value corner = positions(graph, x.dtype(), is_nearest ? 1 : 1 << axes, 0, 3);
  for (int axis = 0; axis < axes; ++axis) {
    const Value size = value_of(graph, x.dtype(), x[2 + axis]);
    const Value at = in_pixels<Options>(select_position(points, 2, axes - 1 - axis), size);
    const Value first = is_nearest ? round(at) : floor(at);
    const Value step = in_period(floor(corner * (1.0 / (1 << axis))), number(corner, 2));
    if (!is_nearest) weight = weight * where(step > 0, at - first, 1 - (at - first));
    Value tap = first + step;
    // The half keeps the quotient away from whole numbers, where it could round either way.
    if (Options.padding_mode == PadMode::circular) tap = in_period(tap + 0.5, size) - 0.5;
    const Value exists = logical_and(tap >= 0, less(tap, size));
    is_inside = logical_and(is_inside, exists);
    pixel = pixel * value_of(graph, DType::int64, x[2 + axis]) + cast(where(exists, tap, 0), DType::int64);
  }
  const Dims pixels{x[0], x[1], product(x.dims(), 2)};
  const Value table = merge_front(transpose(reshape(x, pixels), 1, 2));
  Value terms = where(unsqueeze(is_inside, -1), take_rows<"grid_sample">(table, pixel, 0), 0);
  if (!is_nearest) terms = terms * unsqueeze(weight, -1);
  const Value sums = reshape(sum(terms, only_axis(0)), {x[0], product(shape), x[1]});
  return reshape(transpose(sums, 1, 2), join({x[0], x[1]}, shape));
}

}  // namespace ir
}  // namespace detail

/// Interpolates `[N, C, H, W]` at the points of a grid `[N, oh, ow, 2]`, or a volume at those of `[N, od, oh, ow, 3]`.
/// A point is x, y and perhaps z, each from -1 to 1.
template <detail::GridSampleOptions Options = detail::GridSampleOptions{}, detail::Array X, detail::Array G>
constexpr auto grid_sample(X&& x, G&& grid) {
  return detail::apply<detail::Op<"grid_sample", detail::ir::grid_sample<Options>>>(std::forward<X>(x),
                                                                                    std::forward<G>(grid));
}

}  // namespace statigrad
