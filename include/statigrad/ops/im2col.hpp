#pragma once

#include <statigrad/ops/pad.hpp>
#include <statigrad/ops/window.hpp>

// An image's patches are a strided view of the padded image, so each of these ops is the other's derivative.
namespace statigrad {
namespace detail {

struct Im2colOptions {
  Pair kernel = 0;
  Pair stride = 1;
  Pair padding = 0;
  Pair dilation = 1;
};

namespace ir {

struct Patches {
  Pair kernel;
  Window window;

  constexpr explicit Patches(const Im2colOptions& options)
      : kernel(options.kernel), window{options.stride, options.padding, options.dilation} {}

  constexpr bool check(Graph& graph) const {
    return graph.require(kernel.at_least(1), "the kernel must be given, and be positive") && window.check(graph);
  }

  constexpr Dims dims_for(Graph& graph, const Dims& image) const {
    Dims dims{image[0], image[1], kernel.height, kernel.width};
    for (int axis = 0; axis < 2; ++axis) dims.push(window.positions(graph, axis, image[2 + axis], kernel[axis]));
    return dims;
  }

  [[nodiscard]] constexpr Striding striding() const {
    return {{0, 1, 2, 3, 2, 3},
            {1, 1, window.dilation.height, window.dilation.width, window.stride.height, window.stride.width},
            {0, 0, 0, 0}};
  }

  /// The widths that add the padding, for a sign of 1, or remove it.
  [[nodiscard]] constexpr Widths widths(int sign) const {
    const Pair padding = window.padding;
    return {sign * padding.width, sign * padding.width, sign * padding.height, sign * padding.height};
  }
};

constexpr Value im2col(Value x, const Im2colOptions& options) {
  const Patches patches(options);
  if (!check_rank_of_image(x) || !patches.check(x.graph())) return x;
  const Dims dims = patches.dims_for(x.graph(), x.dims());
  return strided(pad_with_zeros(x, patches.widths(1)), dims, patches.striding());
}

constexpr Value col2im(Value x, const Im2colOptions& options, ShapeSpec output_size) {
  Graph& graph = x.graph();
  const Patches patches(options);
  if (!graph.require(x.rank() == 6, "the input must have rank 6, [N, C, kh, kw, oh, ow]") || !patches.check(graph) ||
      !graph.require(is_floating(x.dtype()), "the input must be float or double") ||
      !graph.require(output_size.rank == 0 || output_size.rank == 2, "give both height and width, or neither"))
    return x;
  Dims image = join({x[0], x[1]}, resolve(graph, output_size));
  for (int axis = 0; image.size < 4; ++axis)
    image.push(patches.window.input_for(graph, axis, x[4 + axis], options.kernel[axis]));
  quote_shape(graph, x.dtype(), image);
  const Dims expected = patches.dims_for(graph, image);
  for (int axis = 0; axis < 2; ++axis) {
    graph.require_at_least(image[2 + axis], 1, "the image must not be empty");
    graph.require_equal(x[2 + axis], expected[2 + axis], "axes 2 and 3 of the input must be those of the kernel");
    graph.require_equal(x[4 + axis], expected[4 + axis], "the input must have a patch for each position in the image");
    image[2 + axis] = graph.symbols.add(image[2 + axis], 2 * options.padding[axis]);
  }
  return crop(embed(x, image, patches.striding()), patches.widths(-1));
}

}  // namespace ir
}  // namespace detail

/// The patches that a kernel meets in `[N, C, H, W]`, as `[N, C, kh, kw, oh, ow]`.
template <detail::Im2colOptions Options, detail::Array X>
constexpr auto im2col(X&& x) {
  return detail::apply<detail::Op<"im2col", detail::ir::im2col, Options>>(std::forward<X>(x));
}

/// Adds patches up into `[N, C, H, W]`. `Size` is H and W; by default they are the smallest that give these patches.
template <detail::Im2colOptions Options, auto... Size, detail::Array X>
constexpr auto col2im(X&& x) {
  return detail::apply<detail::Op<"col2im", detail::ir::col2im, Options, detail::NormalShape<Size...>{}>>(
      std::forward<X>(x));
}

}  // namespace statigrad
