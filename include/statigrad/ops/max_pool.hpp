#pragma once

#include <statigrad/backend/cpu/pooling.hpp>
#include <statigrad/backend/launch.hpp>
#include <statigrad/ops/window.hpp>

namespace statigrad {
namespace detail {

struct MaxPool2dOptions {
  Pair kernel = 0;
  Pair stride = as_kernel;
  Pair padding = 0;
  Pair dilation = 1;
  bool ceil_mode = false;
};

struct MaxPool1dOptions {
  int kernel = 0;
  int stride = as_kernel;
  int padding = 0;
  int dilation = 1;
  bool ceil_mode = false;
};

namespace ir {

/// Each finds the maximum of each window of its first input. `maximum` gives it; `spread` sends a second input there,
/// and `select` takes one from there. These two are each other's derivative. Finding a maximum again is as quick as
/// loading its position would be.
enum class PoolStep : std::uint8_t { maximum, spread, select };

/// Attributes: the Window's, and the kernel.
template <PoolStep S>
struct MaxPool {
  static constexpr const char* name = S == PoolStep::maximum  ? "max_pool2d"
                                      : S == PoolStep::spread ? "max_pool2d_spread"
                                                              : "max_pool2d_select";
  static constexpr Form form = Form::kernel;

  static constexpr Value derive(const Derivation& d, int input) {
    if (S != PoolStep::maximum && input == 0) return {};
    using Adjoint = MaxPool<S == PoolStep::spread ? PoolStep::select : PoolStep::spread>;
    return record<Adjoint>(d.input[input].dims(), {d.input[0].node, d.gradient.node}, d.node.attributes);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Dims& x = *node.inputs[0]->dims;
    const Dims& y = S == PoolStep::spread ? *node.inputs[1]->dims : *node.dims;
    Attributes sizes{x[0], x[2], x[3], x[1], y[2], y[3], node.attributes[6], node.attributes[7]};
    for (int i = 0; i < 6; ++i) sizes.push(node.attributes[i]);
    Places operands;
    for (const Node* input : node.inputs) operands.push(lowering.packed(input, channels_last));
    lowering.emit<MaxPool>(node.dtype, operands, lowering.allocate(node, channels_last), sizes,
                           S == PoolStep::spread ? x[1] : 0);
  }

  template <class T, Index... Known>
  static void run(const cpu::Launch& launch) {
    constexpr cpu::PoolShape known{Known...};
    const auto shape = launch.shape<cpu::PoolShape, Known...>();
    if constexpr (S == PoolStep::maximum) {
      cpu::max_pool<T, known>(shape, launch.operand<T>(0), launch.operand<T>(1));
    } else if constexpr (S == PoolStep::spread) {
      cpu::max_pool_spread<T, known>(shape, launch.operand<T>(0), launch.operand<T>(1), launch.operand<T>(2),
                                     launch.finish);
    } else {
      cpu::max_pool_select<T, known>(shape, launch.operand<T>(0), launch.operand<T>(1), launch.operand<T>(2));
    }
  }
};

constexpr Value max_pool2d(Value x, const MaxPool2dOptions& options) {
  const Window window{stride_or_kernel(options.stride, options.kernel), options.padding, options.dilation};
  Attributes geometry = window.attributes();
  geometry.push(options.kernel.height);
  geometry.push(options.kernel.width);
  return record<MaxPool<PoolStep::maximum>>(pooled_dims(x, options.kernel, window, options.ceil_mode), {x.node},
                                            geometry);
}

constexpr Value max_pool1d(Value x, const MaxPool1dOptions& options) {
  const auto& [kernel, stride, padding, dilation, ceil_mode] = options;
  return as_line(max_pool2d(as_image(x), {{1, kernel}, {1, stride}, {0, padding}, {1, dilation}, ceil_mode}));
}

}  // namespace ir
}  // namespace detail

/// The largest element of each window of `[N, C, H, W]`. The first of equal ones gets the gradient, and NaN wins.
template <detail::MaxPool2dOptions Options, detail::Array X>
constexpr auto max_pool2d(X&& x) {
  return detail::apply<detail::Op<"max_pool2d", detail::ir::max_pool2d, Options>>(std::forward<X>(x));
}

/// The same for `[N, C, L]`.
template <detail::MaxPool1dOptions Options, detail::Array X>
constexpr auto max_pool1d(X&& x) {
  return detail::apply<detail::Op<"max_pool1d", detail::ir::max_pool1d, Options>>(std::forward<X>(x));
}

}  // namespace statigrad
