#pragma once

#include <array>

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/reshape.hpp>

namespace statigrad {
namespace detail {

/// Extents in braces, `{32, 7, 7}`, which leave room for a layer's other template arguments.
struct BracedShape {
  Axis axes[max_rank];
  int rank = 0;

  constexpr BracedShape(ExtentType auto... extents) : axes{Axis(extents)...}, rank(sizeof...(extents)) {}
};

template <BracedShape Braced>
inline constexpr auto braced_axes = std::to_array(Braced.axes);

template <BracedShape Braced>
using Unbraced = ShapeFrom<braced_axes<Braced>, Braced.rank>;

struct ReshapeLayerOptions {
  bool keep_batch = true;
};

namespace ir {

constexpr Value reshape_examples(Value x, ShapeSpec shape) {
  if (!x.graph().require(x.rank() > 0, "the input must have a batch axis")) return x;
  return reshape_axes(x, 1, x.rank(), quoted_shape(x, shape));
}

constexpr Value unflatten_if_flat(Value x, int axis, ShapeSpec shape) {
  const int first = x.rank() - shape.rank;
  const bool is_done =
      first >= 0 && (axis == first || axis == -1) && part(x.dims(), first) == resolve(x.graph(), shape);
  return is_done ? x : unflatten(x, axis, shape);
}

}  // namespace ir
}  // namespace detail

/// Merges the axes from `Start` to `End`: by default, all but the batch.
template <int Start = 1, int End = -1, class T = float>
struct Flatten {
  STATIGRAD_LAYER(Flatten);

  constexpr auto forward(auto x) const { return statigrad::flatten<Start, End>(x); }
};

/// Splits an axis: `Unflatten<1, {32, 7, 7}>`. An input that already has these extents from there on passes through.
template <int Axis, detail::BracedShape Extents, class T = float>
struct Unflatten {
  STATIGRAD_LAYER(Unflatten);

  constexpr auto forward(auto x) const {
    return detail::apply<detail::Op<"unflatten", detail::ir::unflatten_if_flat, Axis, detail::Unbraced<Extents>{}>>(x);
  }
};

/// Reshapes each example of a batch: `Reshape<{4, -1}>`. With `{.keep_batch = false}`, the extents are the whole shape.
template <detail::BracedShape Extents, detail::ReshapeLayerOptions Options = detail::ReshapeLayerOptions{},
          class T = float>
struct Reshape {
  STATIGRAD_LAYER(Reshape);

  constexpr auto forward(auto x) const {
    constexpr auto rule = Options.keep_batch ? detail::ir::reshape_examples : detail::ir::reshape_to;
    return detail::apply<detail::Op<"reshape", rule, detail::Unbraced<Extents>{}>>(x);
  }
};

/// `tile` as a layer.
template <int Axis, int Copies, class T = float>
struct Tile {
  STATIGRAD_LAYER(Tile);

  constexpr auto forward(auto x) const { return statigrad::tile<Axis, Copies>(x); }
};

}  // namespace statigrad
