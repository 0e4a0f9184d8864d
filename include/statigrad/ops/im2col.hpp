#pragma once

#include <statigrad/ops/patches.hpp>

namespace statigrad {
namespace detail {

struct Im2colOptions {
  Pair kernel = 0;  ///< It must be given.
  Pair stride = 1;
  Pair padding = 0;
  Pair dilation = 1;
};

namespace ir {

constexpr PoolWindow window_of(const Im2colOptions& options) {
  return {Window::of(options.stride, options.padding, options.dilation), dims_of(options.kernel)};
}

constexpr Value im2col(Value x, const Im2colOptions& options) {
  Graph& graph = x.graph();
  const PoolWindow given = window_of(options);
  if (!check_rank_of_image(x, 2) || !given.check_kernel(graph) || !given.window.check(graph)) return x;
  return Patches{given.window, given.kernel, given.window.positions(graph, x.dims(), given.kernel)}.unfold(x);
}

constexpr Value col2im(Value x, const Im2colOptions& options, ShapeSpec output_size) {
  Graph& graph = x.graph();
  const PoolWindow given = window_of(options);
  const auto& [window, kernel] = given;
  if (!graph.require(x.rank() == 6, "the input must have rank 6, [N, C, kh, kw, oh, ow]") ||
      !given.check_kernel(graph) || !window.check(graph) ||
      !graph.require(is_floating(x.dtype()), "the input must be float or double") ||
      !graph.require(output_size.rank == 0 || output_size.rank == 2, "give both height and width, or neither"))
    return x;
  Dims image = join({x[0], x[1]}, resolve(graph, output_size));
  for (int axis = 0; image.size < 4; ++axis) image.push(window.axes[axis].input_for(graph, x[4 + axis], kernel[axis]));
  quote_shape(graph, x.dtype(), image);
  const Dims expected = window.positions(graph, image, kernel);
  for (int axis = 0; axis < 2; ++axis) {
    graph.require_at_least(image[2 + axis], 1, "the image must not be empty");
    graph.require_equal(x[2 + axis], kernel[axis], "axes 2 and 3 of the input must be those of the kernel");
    graph.require_equal(x[4 + axis], expected[axis], "the input must have a patch for each position in the image");
  }
  return Patches{window, part(x.dims(), 2, 4), part(x.dims(), 4)}.fold(x, image);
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
