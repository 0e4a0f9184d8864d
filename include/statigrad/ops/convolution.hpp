#pragma once

#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/patches.hpp>
#include <statigrad/support/deferred.hpp>

namespace statigrad {
namespace detail {

template <class Size>
struct ConvOptions {
  Size stride = 1;
  Size padding = 0;
  Size dilation = 1;
  int groups = 1;
  bool direct = false;
  PadMode padding_mode = PadMode::zeros;
};

template <class Size>
struct ConvTransposeOptions {
  Size stride = 1;
  Size padding = 0;
  Size output_padding = 0;
  Size dilation = 1;
  int groups = 1;
  bool direct = false;
  PadMode padding_mode = PadMode::zeros;
};

using Conv1dOptions = ConvOptions<int>;
using Conv2dOptions = ConvOptions<Pair>;
using Conv3dOptions = ConvOptions<Triple>;
using ConvTranspose1dOptions = ConvTransposeOptions<int>;
using ConvTranspose2dOptions = ConvTransposeOptions<Pair>;
using ConvTranspose3dOptions = ConvTransposeOptions<Triple>;

namespace ir {

/// The sum of y * conv(x, w) is linear in each of x, w and y. Its derivative for one of them is a function of the other
/// two: convolution for y, transposed convolution for x, and the weight's gradient for w. So the three are one op,
/// which gives one `Side` from the others, in this order, and whose derivatives are the op again.
enum class Side : std::uint8_t { x, w, y };

struct ConvolutionAttributes {
  Window window;
  Extent groups = 1;
  bool is_direct = false;

  constexpr bool operator==(const ConvolutionAttributes&) const = default;

  [[nodiscard]] constexpr Numbers numbers() const {
    Numbers all = window.numbers();
    all.push(groups);
    return all;
  }
};

template <class = void>
constexpr Value convolution(Side side, const Dims& dims, const Value (&sides)[3],
                            const ConvolutionAttributes& attributes);

template <Side S>
struct Convolution {
  static constexpr const char* name = S == Side::y   ? "conv2d"
                                      : S == Side::x ? "conv_transpose2d"
                                                     : "conv2d_weight_gradient";
  static constexpr Form form = Form::kernel;
  static constexpr bool slides_window = true;
  using Attributes = ConvolutionAttributes;
  static constexpr int own = static_cast<int>(S);
  static constexpr int given[2] = {own == 0 ? 1 : 0, own == 2 ? 1 : 2};

  static constexpr Value derive(const Derivation& d, int input) {
    Value sides[3];
    sides[own] = d.gradient;
    for (int i = 0; i < 2; ++i) sides[given[i]] = d.input[i];
    return convolution(static_cast<Side>(given[input]), d.input[input].dims(), sides,
                       attributes_of<Convolution>(d.node));
  }

  /// For each image and group, y is the matrix product of w with the patches of x.
  static constexpr Value composite(const Node& node, const Value* input) {
    const Window& window = attributes_of<Convolution>(node).window;
    const Extent groups = attributes_of<Convolution>(node).groups;
    const Dims& x = dims_of(node, Side::x);
    const Dims& w = dims_of(node, Side::w);
    const Patches patches{window, part(w, 2), part(dims_of(node, Side::y), 2)};
    const Extent outputs = node.graph->symbols.divide(w[0], groups);
    const Extent depth = product(w, 1);
    const Extent pixels = product(patches.positions);
    const auto columns = [&](Value image) { return reshape(patches.unfold(image), {x[0], groups, depth, pixels}); };
    const auto filters = [&](Value weight) { return reshape(weight, {groups, outputs, depth}); };
    const auto rows = [&](Value image) { return reshape(image, {x[0], groups, outputs, pixels}); };
    if (S == Side::y) return reshape(matmul(filters(input[1]), columns(input[0])), *node.dims);
    if (S == Side::x) return patches.fold(matmul(transpose(filters(input[0]), -2, -1), rows(input[1])), x);
    return reshape(reduce<Sum>(matmul(rows(input[1]), transpose(columns(input[0]), -2, -1)), only_axis(0)), w);
  }

  /// Under one weight the examples join the images' batch. With a weight for each, they are groups of channels.
  static constexpr Value batch(const Batching& b) {
    ConvolutionAttributes attributes = attributes_of<Convolution>(b.node);
    const bool shares_weight = S != Side::w && !b.is_mapped[S == Side::x ? 0 : 1];
    if (!shares_weight) attributes.groups = attributes.groups * b.size;
    const auto is_grouped = [&](int side) { return !shares_weight && static_cast<Side>(side) != Side::w; };
    const auto grouped = [](const Dims& dims) { return join({dims[1], dims[0] * dims[2]}, part(dims, 3)); };
    Value sides[3];
    for (int i = 0; i < 2; ++i) {
      const bool is_shared = shares_weight && static_cast<Side>(given[i]) == Side::w;
      const Value all = is_shared ? b.input[i] : whole_batch(b, i);
      sides[given[i]] = is_shared              ? all
                        : is_grouped(given[i]) ? reshape(transpose(all, 0, 1), grouped(all.dims()))
                                               : merge_front(all);
    }
    const Dims dims = b.dims();
    if (!is_grouped(own)) return reshape(convolution(S, merge_front(dims), sides, attributes), dims);
    return transpose(reshape(convolution(S, grouped(dims), sides, attributes), join({dims[1], dims[0]}, part(dims, 2))),
                     0, 1);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const auto& [window, groups, is_direct] = attributes_of<Convolution>(node);
    const int rank = node.dims->size;
    const bool is_planar = !lowering.target().has_channels_last || takes_planes(node);
    const auto order = [&](int side) {
      return static_cast<Side>(side) == Side::w || is_planar ? c_order(rank) : image_order(lowering, rank);
    };
    Places operands;
    for (int i = 0; i < 2; ++i) operands.push(lowering.packed(node.inputs[i], order(given[i])));
    const auto geometry =
        window.geometry(dims_of(node, Side::x), dims_of(node, Side::y), dims_of(node, Side::w), groups);
    const bool has_pixel_rows = S != Side::w && !is_planar;
    lowering.emit<Convolution>(node.dtype, operands, {lowering.allocate(node, order(own))},
                               flattened(ConvolutionGeometry<Extent>{geometry, Index{is_direct}, Index{is_planar}}),
                               has_pixel_rows ? (*node.dims)[1] : 0);
    lowering.divide_batch(node, S == Side::w ? 2 : S == Side::x ? 0 : 1);
  }

  /// Whether the node's own shapes favour channels-first images, whose vectors hold pixels: its channels are too few to
  /// fill one, and its rows are long enough to.
  static constexpr bool suits_planes(const Node& node) {
    const Extent in = dims_of(node, Side::x)[1];
    const Extent out = dims_of(node, Side::y)[1];
    const Extent width = dims_of(node, Side::y)[-1];
    const auto& [window, groups, is_direct] = attributes_of<Convolution>(node);
    for (const WindowAxis& axis : window.axes) {
      if (axis.stride != 1) return false;
    }
    if (!in.is_static() || !out.is_static() || !groups.is_static()) return false;
    const Index fewer = std::min(in.factor, out.factor);
    // Winograd's method is of no use to a depthwise one, so there it counts only how many lanes would be idle.
    const bool are_few = groups == in && groups == out ? fewer < 20 && fewer != 16 : fewer < 12;
    return ((fewer >= 1 && are_few && std::max(in.factor, out.factor) <= 64) || has_narrow_groups(node)) &&
           (!width.is_static() || width.factor >= 8);
  }

 private:
  static constexpr bool has_window(const Node& node) { return !is_one(product(dims_of(node, Side::w), 2)); }

  /// Whether each group has several channels on each side, but too few even for a vector of AVX2.
  static constexpr bool has_narrow_groups(const Node& node) {
    const Index groups = attributes_of<Convolution>(node).groups.factor;
    const Index in = dims_of(node, Side::x)[1].factor;
    const Index out = dims_of(node, Side::y)[1].factor;
    return groups > 1 && std::min(in, out) >= 2 * groups && std::max(in, out) * size_of(node.dtype) < 32 * groups &&
           has_window(node);
  }

  /// It does if they do, unless another op keeps images like its wider side channels-last: only a window over very few
  /// channels gains more than transposing those costs. All three sides of one convolution get the same answer.
  static constexpr bool takes_planes(const Node& node) {
    if (!suits_planes(node)) return false;
    const Extent channels = std::max(dims_of(node, Side::x)[1].factor, dims_of(node, Side::y)[1].factor);
    if ((channels.factor <= 8 && has_window(node)) || has_narrow_groups(node)) return true;
    const auto is_alike = [&](const Node* image) {
      return image->dims->size == node.dims->size && image->dims->items[1] == channels;
    };
    // Clang would otherwise instantiate their `lower` here, before this function has a definition.
    using Forward = Deferred<Convolution<Side::y>, Convolution>;
    using Transposed = Deferred<Convolution<Side::x>, Convolution>;
    using OfWeight = Deferred<Convolution<Side::w>, Convolution>;
    for (const Node* other : node.graph->nodes) {
      if (!other->kind->slides_window || is<OfWeight>(other)) continue;
      const bool is_forward = is<Forward>(other);
      const bool is_transposed = is<Transposed>(other);
      if (is_forward && Forward::suits_planes(*other)) continue;
      if (is_transposed && Transposed::suits_planes(*other)) continue;
      if (is_alike(other) || is_alike(other->inputs[is_transposed ? 1 : 0])) return false;
    }
    return true;
  }

  static constexpr const Dims& dims_of(const Node& node, Side side) {
    return side == S ? *node.dims : *node.inputs[static_cast<int>(side) == given[0] ? 0 : 1]->dims;
  }
};

template <class>
constexpr Value convolution(Side side, const Dims& dims, const Value (&sides)[3],
                            const ConvolutionAttributes& attributes) {
  const auto& [x, w, y] = sides;
  if (side == Side::x) return record<Convolution<Side::x>>(dims, {w.node, y.node}, attributes);
  if (side == Side::w) return record<Convolution<Side::w>>(dims, {x.node, y.node}, attributes);
  return record<Convolution<Side::y>>(dims, {x.node, w.node}, attributes);
}

/// The rules that both directions share. Either way, the weight's first axis holds all groups.
constexpr bool check_convolution(Value input, Value weight, const Window& window, int groups) {
  constexpr const char* ranks[] = {"the weight must have rank 3", "the weight must have rank 4",
                                   "the weight must have rank 5"};
  Graph& graph = input.graph();
  if (!window.check(input) || !graph.require(weight.rank() == input.rank(), ranks[window.axes.size - 1]) ||
      !require_same_floating(input, weight) || !graph.require(groups > 0, "the number of groups must be positive")) {
    return false;
  }
  graph.require_equal(graph.symbols.divide(weight[0], groups) * groups, weight[0],
                      "the groups must divide the first extent of the weight");
  return true;
}

/// The window's padding as `pad` takes it, and the window that is left without it.
constexpr Widths padding_of(const Window& window) {
  Widths widths;
  for (int i = window.axes.size - 1; i >= 0; --i) {
    widths.push(window.axes[i].padding_before);
    widths.push(window.axes[i].padding_after);
  }
  return widths;
}

constexpr Window without_padding(const Window& window) {
  Window bare;
  for (const WindowAxis& axis : window.axes) bare.axes.push({axis.stride, 0, 0, axis.dilation});
  return bare;
}

/// The operands are the input, the weight, and perhaps a bias.
template <class = void>
constexpr Value convolve(const Values& operands, const Window& window, int groups, bool is_direct = false,
                         PadMode mode = PadMode::zeros) {
  const Value x = operands[0];
  const Value w = operands[1];
  Graph& graph = x.graph();
  if (!check_convolution(x, w, window, groups)) return x;
  graph.require_equal(
      x[1], w[1] * groups,
      "the channels of the input must equal those of the weight, [out, in / groups, ...], times groups");
  const Dims dims = join({x[0], w[0]}, window.positions(graph, x.dims(), part(w.dims(), 2)));
  const Value y = mode == PadMode::zeros
                      ? convolution(Side::y, dims, {x, w, {}}, {window, groups, is_direct})
                      : convolution(Side::y, dims, {pad_from_inside(x, mode, padding_of(window)), w, {}},
                                    {without_padding(window), groups, is_direct});
  return operands.size > 2 ? add_bias(y, operands[2], 1) : y;
}

template <class = void>
constexpr Value convolve_transposed(const Values& operands, const Window& window, const PerAxis& output_padding,
                                    int groups, bool is_direct = false, PadMode mode = PadMode::zeros) {
  const Value y = operands[0];
  const Value w = operands[1];
  Graph& graph = y.graph();
  if (!check_convolution(y, w, window, groups)) return y;
  graph.require_equal(y[1], w[0], "the channels of the input must equal those of the weight, [in, out / groups, ...]");
  Dims dims{y[0], w[1] * groups};
  for (int i = 0; i < window.axes.size; ++i) {
    const WindowAxis& axis = window.axes[i];
    const int extra = output_padding[i];
    graph.require(extra >= 0 && (extra < axis.stride || extra < axis.dilation),
                  "output_padding must be smaller than the stride or the dilation, and not negative");
    dims.push(axis.input_for(graph, y[2 + i], w[2 + i], extra));
  }
  Value x;
  if (mode == PadMode::zeros) {
    x = convolution(Side::x, dims, {{}, w, y}, {window, groups, is_direct});
  } else {
    const Margins margins{mode, padding_of(window)};
    x = convolution(Side::x, margins.around(graph, dims), {{}, w, y}, {without_padding(window), groups, is_direct});
    if (!(x.dims() == dims)) x = record<PadFromInside<true>>(dims, {x.node}, margins);
  }
  return operands.size > 2 ? add_bias(x, operands[2], 1) : x;
}

template <class Size>
constexpr Value conv(const Values& operands, const ConvOptions<Size>& options) {
  const auto& [stride, padding, dilation, groups, direct, mode] = options;
  return convolve(operands, Window::of(stride, padding, dilation), groups, direct, mode);
}

template <class Size>
constexpr Value conv_transpose(const Values& operands, const ConvTransposeOptions<Size>& options) {
  const auto& [stride, padding, extra, dilation, groups, direct, mode] = options;
  return convolve_transposed(operands, Window::of(stride, padding, dilation), per_axis(extra), groups, direct, mode);
}

}  // namespace ir
}  // namespace detail

/// Correlates `x` `[N, in, H, W]` with `weight` `[out, in / groups, kh, kw]`, and adds a `bias` `[out]` if one is
/// given. The option `direct` rules out Winograd's method, which is quicker but rounds more.
template <detail::Conv2dOptions Options = detail::Conv2dOptions{}, detail::Array X, detail::Array W, detail::Array... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv2d(X&& x, W&& weight, B&&... bias) {
  return detail::apply<detail::Op<"conv2d", detail::ir::conv<detail::Deferred<detail::Pair, X>>, Options>>(
      std::forward<X>(x), std::forward<W>(weight), std::forward<B>(bias)...);
}

/// The gradient of `conv2d` for its input, as an op. The weight is `[in, out / groups, kh, kw]`.
template <detail::ConvTranspose2dOptions Options = detail::ConvTranspose2dOptions{}, detail::Array X, detail::Array W,
          detail::Array... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv_transpose2d(X&& x, W&& weight, B&&... bias) {
  return detail::apply<
      detail::Op<"conv_transpose2d", detail::ir::conv_transpose<detail::Deferred<detail::Pair, X>>, Options>>(
      std::forward<X>(x), std::forward<W>(weight), std::forward<B>(bias)...);
}

/// `conv2d` for `[N, in, L]`, with a weight `[out, in / groups, k]`.
template <detail::Conv1dOptions Options = detail::Conv1dOptions{}, detail::Array X, detail::Array W, detail::Array... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv1d(X&& x, W&& weight, B&&... bias) {
  return detail::apply<detail::Op<"conv1d", detail::ir::conv<detail::Deferred<int, X>>, Options>>(
      std::forward<X>(x), std::forward<W>(weight), std::forward<B>(bias)...);
}

/// `conv_transpose2d` for `[N, in, L]`, with a weight `[in, out / groups, k]`.
template <detail::ConvTranspose1dOptions Options = detail::ConvTranspose1dOptions{}, detail::Array X, detail::Array W,
          detail::Array... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv_transpose1d(X&& x, W&& weight, B&&... bias) {
  return detail::apply<detail::Op<"conv_transpose1d", detail::ir::conv_transpose<detail::Deferred<int, X>>, Options>>(
      std::forward<X>(x), std::forward<W>(weight), std::forward<B>(bias)...);
}

/// `conv2d` for `[N, in, D, H, W]`, with a weight `[out, in / groups, kd, kh, kw]`.
template <detail::Conv3dOptions Options = detail::Conv3dOptions{}, detail::Array X, detail::Array W, detail::Array... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv3d(X&& x, W&& weight, B&&... bias) {
  return detail::apply<detail::Op<"conv3d", detail::ir::conv<detail::Deferred<detail::Triple, X>>, Options>>(
      std::forward<X>(x), std::forward<W>(weight), std::forward<B>(bias)...);
}

/// `conv_transpose2d` for `[N, in, D, H, W]`, with a weight `[in, out / groups, kd, kh, kw]`.
template <detail::ConvTranspose3dOptions Options = detail::ConvTranspose3dOptions{}, detail::Array X, detail::Array W,
          detail::Array... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv_transpose3d(X&& x, W&& weight, B&&... bias) {
  return detail::apply<
      detail::Op<"conv_transpose3d", detail::ir::conv_transpose<detail::Deferred<detail::Triple, X>>, Options>>(
      std::forward<X>(x), std::forward<W>(weight), std::forward<B>(bias)...);
}

}  // namespace statigrad
