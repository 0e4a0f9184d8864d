#pragma once

#include <statigrad/backend/cpu/conv/convolution.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/window.hpp>

namespace statigrad {
namespace detail {

struct Conv2dOptions {
  Pair stride = 1;
  Pair padding = 0;
  Pair dilation = 1;
  int groups = 1;
};

struct ConvTranspose2dOptions {
  Pair stride = 1;
  Pair padding = 0;
  Pair output_padding = 0;
  Pair dilation = 1;
  int groups = 1;
};

struct Conv1dOptions {
  int stride = 1;
  int padding = 0;
  int dilation = 1;
  int groups = 1;
};

struct ConvTranspose1dOptions {
  int stride = 1;
  int padding = 0;
  int output_padding = 0;
  int dilation = 1;
  int groups = 1;
};

namespace ir {

/// The sum of y * conv(x, w) is linear in each of x, w and y. Its derivative for one of them is a function of the other
/// two: convolution for y, transposed convolution for x, and the weight's gradient for w. So the three are one op,
/// which gives one `Side` from the others, in this order, and whose derivatives are the op again.
enum class Side : std::uint8_t { x, w, y };

constexpr Value convolution(Side side, const Dims& dims, const Value (&sides)[3], const Attributes& geometry);

/// Attributes: the Window's, and the groups.
template <Side S>
struct Convolution {
  static constexpr const char* name = S == Side::y   ? "conv2d"
                                      : S == Side::x ? "conv_transpose2d"
                                                     : "conv2d_weight_gradient";
  static constexpr Form form = Form::kernel;
  static constexpr int own = static_cast<int>(S);
  static constexpr int given[2] = {own == 0 ? 1 : 0, own == 2 ? 1 : 2};

  static constexpr Value derive(const Derivation& d, int input) {
    Value sides[3];
    sides[own] = d.gradient;
    for (int i = 0; i < 2; ++i) sides[given[i]] = d.input[i];
    return convolution(static_cast<Side>(given[input]), d.input[input].dims(), sides, d.node.attributes);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Dims* dims[3]{};
    dims[own] = node.dims;
    Places operands;
    for (int i = 0; i < 2; ++i) {
      dims[given[i]] = node.inputs[i]->dims;
      operands.push(lowering.packed(node.inputs[i], order(given[i])));
    }
    const Dims& x = *dims[0];
    const Dims& w = *dims[1];
    const Dims& y = *dims[2];
    Attributes sizes{x[0], x[2], x[3], x[1], y[2], y[3], y[1], node.attributes[6], w[2], w[3]};
    for (int i = 0; i < 6; ++i) sizes.push(node.attributes[i]);
    lowering.emit<Convolution>(node.dtype, operands, lowering.allocate(node, order(own)), sizes,
                               S == Side::w ? 0 : (*node.dims)[1]);
  }

  template <class T, Index... Known>
  static void run(const cpu::Launch& launch) {
    constexpr cpu::ConvShape known{Known...};
    const auto shape = launch.shape<cpu::ConvShape, Known...>();
    const T* first = launch.operand<T>(0);
    const T* second = launch.operand<T>(1);
    T* result = launch.operand<T>(2);
    if constexpr (S == Side::y) {
      cpu::convolve<T, known>(shape, first, second, result, launch.finish);
    } else if constexpr (S == Side::x) {
      cpu::convolve_input_gradient<T, known>(shape, second, first, result, launch.finish);
    } else {
      cpu::convolve_weight_gradient<T, known>(shape, first, second, result);
    }
  }

 private:
  static constexpr AxisOrder order(int side) { return static_cast<Side>(side) == Side::w ? c_order(4) : channels_last; }
};

constexpr Value convolution(Side side, const Dims& dims, const Value (&sides)[3], const Attributes& geometry) {
  const auto& [x, w, y] = sides;
  if (side == Side::x) return record<Convolution<Side::x>>(dims, {w.node, y.node}, geometry);
  if (side == Side::w) return record<Convolution<Side::w>>(dims, {x.node, y.node}, geometry);
  return record<Convolution<Side::y>>(dims, {x.node, w.node}, geometry);
}

/// The rules that both directions share. Either way, the weight's first axis holds all groups.
constexpr bool check_convolution(Value input, Value weight, const Window& window, int groups) {
  Graph& graph = input.graph();
  if (!window.check(input) || !graph.require(weight.rank() == 4, "the weight must have rank 4") ||
      !require_same_floating(input, weight) || !graph.require(groups > 0, "the number of groups must be positive")) {
    return false;
  }
  graph.require_equal(graph.symbols.divide(weight[0], groups) * groups, weight[0],
                      "the groups must divide the first extent of the weight");
  return true;
}

constexpr Attributes geometry_of(const Window& window, int groups) {
  Attributes geometry = window.attributes();
  geometry.push(groups);
  return geometry;
}

constexpr Value conv2d(const Values& operands, const Conv2dOptions& options) {
  const Value x = operands[0];
  const Value w = operands[1];
  Graph& graph = x.graph();
  const Window window{options.stride, options.padding, options.dilation};
  if (!check_convolution(x, w, window, options.groups)) return x;
  graph.require_equal(
      x[1], w[1] * options.groups,
      "the channels of the input must equal those of the weight, [out, in / groups, ...], times groups");
  const Dims dims{x[0], w[0], window.positions(graph, 0, x[2], w[2]), window.positions(graph, 1, x[3], w[3])};
  const Value y = convolution(Side::y, dims, {x, w, {}}, geometry_of(window, options.groups));
  return operands.size > 2 ? add_bias(y, operands[2], 1) : y;
}

constexpr Value conv_transpose2d(const Values& operands, const ConvTranspose2dOptions& options) {
  const Value y = operands[0];
  const Value w = operands[1];
  Graph& graph = y.graph();
  const Window window{options.stride, options.padding, options.dilation};
  if (!check_convolution(y, w, window, options.groups)) return y;
  graph.require_equal(y[1], w[0], "the channels of the input must equal those of the weight, [in, out / groups, ...]");
  Dims dims{y[0], w[1] * options.groups};
  for (int axis = 0; axis < 2; ++axis) {
    const int extra = options.output_padding[axis];
    graph.require(extra >= 0 && (extra < window.stride[axis] || extra < window.dilation[axis]),
                  "output_padding must be smaller than the stride or the dilation, and not negative");
    dims.push(window.input_for(graph, axis, y[2 + axis], w[2 + axis], extra));
  }
  const Value x = convolution(Side::x, dims, {{}, w, y}, geometry_of(window, options.groups));
  return operands.size > 2 ? add_bias(x, operands[2], 1) : x;
}

constexpr Values as_images(const Values& operands) {
  Values images{as_image(operands[0]), as_image(operands[1], "the weight must have rank 3")};
  if (operands.size > 2) images.push(operands[2]);
  return images;
}

constexpr Value conv1d(const Values& operands, const Conv1dOptions& options) {
  const auto& [stride, padding, dilation, groups] = options;
  return as_line(conv2d(as_images(operands), {{1, stride}, {0, padding}, {1, dilation}, groups}));
}

constexpr Value conv_transpose1d(const Values& operands, const ConvTranspose1dOptions& options) {
  const auto& [stride, padding, extra, dilation, groups] = options;
  return as_line(conv_transpose2d(as_images(operands), {{1, stride}, {0, padding}, {0, extra}, {1, dilation}, groups}));
}

}  // namespace ir
}  // namespace detail

/// Correlates `x` `[N, in, H, W]` with `weight` `[out, in / groups, kh, kw]`, and adds a `bias` `[out]` if one is
/// given.
template <detail::Conv2dOptions Options = detail::Conv2dOptions{}, detail::Array X, detail::Array W, detail::Array... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv2d(X&& x, W&& weight, B&&... bias) {
  return detail::apply<detail::Op<"conv2d", detail::ir::conv2d, Options>>(std::forward<X>(x), std::forward<W>(weight),
                                                                          std::forward<B>(bias)...);
}

/// The gradient of `conv2d` for its input, as an op. The weight is `[in, out / groups, kh, kw]`.
template <detail::ConvTranspose2dOptions Options = detail::ConvTranspose2dOptions{}, detail::Array X, detail::Array W,
          detail::Array... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv_transpose2d(X&& x, W&& weight, B&&... bias) {
  return detail::apply<detail::Op<"conv_transpose2d", detail::ir::conv_transpose2d, Options>>(
      std::forward<X>(x), std::forward<W>(weight), std::forward<B>(bias)...);
}

/// `conv2d` for `[N, in, L]`, with a weight `[out, in / groups, k]`.
template <detail::Conv1dOptions Options = detail::Conv1dOptions{}, detail::Array X, detail::Array W, detail::Array... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv1d(X&& x, W&& weight, B&&... bias) {
  return detail::apply<detail::Op<"conv1d", detail::ir::conv1d, Options>>(std::forward<X>(x), std::forward<W>(weight),
                                                                          std::forward<B>(bias)...);
}

/// `conv_transpose2d` for `[N, in, L]`, with a weight `[in, out / groups, k]`.
template <detail::ConvTranspose1dOptions Options = detail::ConvTranspose1dOptions{}, detail::Array X, detail::Array W,
          detail::Array... B>
  requires(sizeof...(B) <= 1)
constexpr auto conv_transpose1d(X&& x, W&& weight, B&&... bias) {
  return detail::apply<detail::Op<"conv_transpose1d", detail::ir::conv_transpose1d, Options>>(
      std::forward<X>(x), std::forward<W>(weight), std::forward<B>(bias)...);
}

}  // namespace statigrad
