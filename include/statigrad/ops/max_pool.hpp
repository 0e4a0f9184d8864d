#pragma once

#include <statigrad/ops/patches.hpp>
#include <statigrad/ops/reduce.hpp>
#include <statigrad/support/deferred.hpp>

namespace statigrad {
namespace detail {

template <class Size>
struct MaxPoolOptions {
  Size kernel = 0;  ///< It must be given.
  Size stride = as_kernel;
  Size padding = 0;
  Size dilation = 1;
  bool ceil_mode = false;
};

namespace ir {

/// Each finds the maximum of each window of its first input. `maximum` gives it; `spread` sends a second input there,
/// and `select` takes one from there. These two are each other's derivative. Finding a maximum again is as quick as
/// loading its position would be.
enum class PoolStep : std::uint8_t { maximum, spread, select };

/// Marks the tap that wins each window, given the patches as [N, C, taps, positions] and which taps are inside the
/// image. As in PyTorch, that is the first of equal maxima, or the last NaN.
constexpr Value winning_taps(Value patches, Value is_inside) {
  Graph& graph = patches.graph();
  const Value x = where(is_inside, stop_gradient(patches), -infinity<double>);
  const Value tap = positions(graph, DType::int64, x[2], 2, 4);
  const Value is_largest = logical_and(is_inside, equal(x, reduce<Extreme<true>>(x, only_axis(2))));
  const Value rank = where(not_equal(x, x), -1 - tap, where(is_largest, tap, value_of(graph, DType::int64, x[2])));
  return logical_and(is_inside, equal(rank, reduce<Extreme<false>>(rank, only_axis(2))));
}

template <PoolStep S>
struct MaxPool {
  static constexpr const char* name = S == PoolStep::maximum  ? "max_pool2d"
                                      : S == PoolStep::spread ? "max_pool2d_spread"
                                                              : "max_pool2d_select";
  static constexpr Form form = Form::kernel;
  static constexpr bool slides_window = true;
  using Attributes = PoolWindow;

  static constexpr Value derive(const Derivation& d, int input) {
    if (S != PoolStep::maximum && input == 0) return {};
    using Adjoint = MaxPool<S == PoolStep::spread ? PoolStep::select : PoolStep::spread>;
    return record<Adjoint>(d.input[input].dims(), {d.input[0].node, d.gradient.node}, attributes_of<MaxPool>(d.node));
  }

  static constexpr Value composite(const Node& node, const Value* input) {
    const auto& [window, kernel] = attributes_of<MaxPool>(node);
    const Dims& x = input[0].dims();
    const Dims& y = pooled_dims(node);
    const Patches patches{window, kernel, part(y, 2), true};
    const Dims flat{product(kernel), product(y, 2)};
    const auto unfold = [&](Value image) { return reshape(patches.unfold(image), join({image[0], image[1]}, flat)); };
    const Value ones = constant(*node.graph, node.dtype, 1, join({1, 1}, part(x, 2)));
    const Value is_inside = unfold(ones) > 0;
    const Value wins = winning_taps(unfold(input[0]), is_inside);
    if (S == PoolStep::spread) return patches.fold(where(wins, reshape(input[1], {x[0], x[1], 1, flat[1]}), 0), x);
    const Value taken = sum(where(wins, unfold(reshape(input[node.inputs.size - 1], x)), 0), only_axis(2));
    if (S == PoolStep::select) return reshape(taken, y);
    // Dilation can leave a window without a tap inside the image.
    return reshape(where(sum(is_inside, only_axis(2)) > 0, taken, -infinity<double>), y);
  }

  static constexpr Value batch(const Batching& b) { return batch_along_first_axis<MaxPool>(b); }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const auto& [window, kernel] = attributes_of<MaxPool>(node);
    const Dims& x = *node.inputs[0]->dims;
    const AxisOrder order = image_order(lowering, x.size);
    Places operands;
    for (const Node* input : node.inputs) operands.push(lowering.packed(input, order));
    const bool has_pixel_rows = S == PoolStep::spread && lowering.target().has_channels_last;
    lowering.emit<MaxPool>(node.dtype, operands, {lowering.allocate(node, order)},
                           flattened(window.geometry(x, pooled_dims(node), kernel)), has_pixel_rows ? x[1] : 0);
    lowering.divide_batch(node);
  }

 private:
  static constexpr const Dims& pooled_dims(const Node& node) {
    return S == PoolStep::spread ? *node.inputs[1]->dims : *node.dims;
  }
};

template <class Size>
constexpr Value max_pool(Value x, const MaxPoolOptions<Size>& options) {
  const PoolWindow window = PoolWindow::of(options.kernel, options.stride, options.padding, options.dilation);
  return record<MaxPool<PoolStep::maximum>>(window.pooled_dims(x, options.ceil_mode), {x.node}, window);
}

}  // namespace ir
}  // namespace detail

/// The largest element of each window of `[N, C, H, W]`. The first of equal ones gets the gradient, and NaN wins.
template <detail::MaxPoolOptions<detail::Pair> Options, detail::Array X>
constexpr auto max_pool2d(X&& x) {
  return detail::apply<detail::Op<"max_pool2d", detail::ir::max_pool<detail::Deferred<detail::Pair, X>>, Options>>(
      std::forward<X>(x));
}

/// The same for `[N, C, L]`.
template <detail::MaxPoolOptions<int> Options, detail::Array X>
constexpr auto max_pool1d(X&& x) {
  return detail::apply<detail::Op<"max_pool1d", detail::ir::max_pool<detail::Deferred<int, X>>, Options>>(
      std::forward<X>(x));
}

/// The same for `[N, C, D, H, W]`.
template <detail::MaxPoolOptions<detail::Triple> Options, detail::Array X>
constexpr auto max_pool3d(X&& x) {
  return detail::apply<detail::Op<"max_pool3d", detail::ir::max_pool<detail::Deferred<detail::Triple, X>>, Options>>(
      std::forward<X>(x));
}

}  // namespace statigrad
