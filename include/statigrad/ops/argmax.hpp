#pragma once

#include <algorithm>

#include <statigrad/ops/reduce.hpp>
#include <statigrad/support/deferred.hpp>

namespace statigrad {
namespace detail::ir {

/// Where the first extreme lies, counting in C order through the reduced axes, which it keeps. NaN wins.
template <bool IsMax>
struct ArgExtreme {
  static constexpr const char* name = IsMax ? "argmax" : "argmin";
  static constexpr Form form = Form::kernel;
  using Attributes = AlongAxes;

  /// It stores a position for each element of the reduced axes.
  static constexpr Value composite(const Node& node, const Value* input) {
    const Value x = input[0];
    const AxisSet axes = attributes_of<ArgExtreme>(node).axes;
    Dims reduced = x.dims();
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!has_axis(axes, axis)) reduced[axis] = 1;
    }
    const Value position = reshape(positions(x.graph(), DType::int64, product(reduced), 0, 1), reduced);
    const Value wins = logical_or(equal(x, extreme<IsMax>(x, axes)), not_equal(x, x));
    return min(where(wins, position, value_of(x.graph(), DType::int64, product(reduced))), axes);
  }

  static constexpr Value batch(const Batching& b) {
    return record<ArgExtreme>(DType::int64, b.dims(), {b.input[0].node},
                              {attributes_of<ArgExtreme>(b.node).axes << 1U});
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Node* x = node.inputs[0];
    const AxisSet axes = attributes_of<ArgExtreme>(node).axes;
    const AxisOrder order = with_adjacent(axes, order_of(*x->dims, lowering.place(x).strides));
    AxisGeometry<Extent> geometry{1, 1, 1};
    bool is_behind = false;
    for (const int axis : order) {
      is_behind = is_behind || has_axis(axes, axis);
      Extent& extent = has_axis(axes, axis) ? geometry.length : is_behind ? geometry.inner : geometry.outer;
      extent = extent * (*x->dims)[axis];
    }
    const Places operands{lowering.packed(x, order)};
    lowering.emit<ArgExtreme>(x->dtype, operands, {lowering.allocate(node, order)}, flattened(geometry));
  }

 private:
  /// The order, with these axes gathered where the first of them stands, and rising. Mostly they are so already.
  static constexpr AxisOrder with_adjacent(AxisSet axes, const AxisOrder& order) {
    AxisOrder result;
    bool has_them = false;
    for (const int axis : order) {
      if (!has_axis(axes, axis)) {
        result.push(axis);
      } else if (!has_them) {
        for (int reduced = 0; reduced < max_rank; ++reduced) {
          if (has_axis(axes, reduced) && std::find(order.begin(), order.end(), reduced) != order.end())
            result.push(reduced);
        }
        has_them = true;
      }
    }
    return result;
  }
};

template <bool IsMax>
constexpr Value position_of_extreme(Value x, AxisSet axes) {
  require_elements(x, axes);
  Dims dims = x.dims();
  for (int axis = 0; axis < dims.size; ++axis) {
    if (has_axis(axes, axis)) dims[axis] = 1;
  }
  return record<ArgExtreme<IsMax>>(DType::int64, dims, {x.node}, {axes});
}

template <class = void>
constexpr Value argmax(Value x, AxisSet axes) {
  return position_of_extreme<true>(x, axes);
}
template <class = void>
constexpr Value argmin(Value x, AxisSet axes) {
  return position_of_extreme<false>(x, axes);
}

}  // namespace detail::ir

/// The position of the first largest element, as an int64. Over several axes, or all, it counts in C order.
template <int... Axes, detail::Array X, bool Keep = false>
constexpr auto argmax(X&& x, std::bool_constant<Keep> /*keepdim*/ = {}) {
  return detail::apply<detail::ReductionOp<"argmax", detail::ir::argmax<detail::Deferred<void, X>>, Keep, Axes...>>(
      std::forward<X>(x));
}

/// The position of the first smallest element.
template <int... Axes, detail::Array X, bool Keep = false>
constexpr auto argmin(X&& x, std::bool_constant<Keep> /*keepdim*/ = {}) {
  return detail::apply<detail::ReductionOp<"argmin", detail::ir::argmin<detail::Deferred<void, X>>, Keep, Axes...>>(
      std::forward<X>(x));
}

}  // namespace statigrad
