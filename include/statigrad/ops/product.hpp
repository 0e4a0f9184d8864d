#pragma once

#include <type_traits>
#include <utility>

#include <statigrad/ops/overloading.hpp>
#include <statigrad/ops/reduce.hpp>

// Products of many elements. Their derivatives divide by nothing, so those of every order are right at zeros.
namespace statigrad {
namespace detail::ir {

/// What `state = state * factor + term` holds before each step along an axis. Inputs: the factors, and the terms if
/// there are any. The state starts as 0 with terms, and as 1 without, which gives the product of the earlier factors.
template <bool HasTerms, bool IsReversed>
struct Recurrence {
  static constexpr const char* name = HasTerms ? "linear_recurrence" : "earlier_product";
  static constexpr Form form = Form::kernel;
  static constexpr bool takes_batches = true;
  using Attributes = AlongAxisFromEnd;

  /// The gradient of the state after each step follows a recurrence that runs the other way.
  static constexpr Value derive(const Derivation& d, int input) {
    const Value after = record<Recurrence<true, !IsReversed>>(d.gradient.dims(), {d.input[0].node, d.gradient.node},
                                                              attributes_of<Recurrence>(d.node));
    return input == 0 ? after * d.output : after;
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Dims& dims = *node.dims;
    const int axis = dims.size + attributes_of<Recurrence>(node).axis;
    Places operands;
    for (const Node* input : node.inputs) operands.push(lowering.packed(input));
    const AxisGeometry<Extent> geometry{product(dims, 0, axis), dims[axis], product(dims, axis + 1)};
    lowering.emit<Recurrence>(node.dtype, operands, {lowering.allocate(node)}, flattened(geometry));
  }
};

/// The product of the elements before each one along an axis, or of those after it. The axis is not negative.
template <bool IsAfter, class = void>
constexpr Value product_beside(Value x, int axis) {
  return record<Recurrence<false, IsAfter>>(x.dims(), {x.node}, {axis - x.rank()});
}

/// It reduces one axis.
struct Product {
  static constexpr const char* name = "prod";
  static constexpr Form form = Form::reduction;
  template <class T>
  static constexpr T identity = 1;

  static auto apply(auto /*math*/, auto a, auto b) { return a * b; }

  template <class Unused = void>
  static constexpr Value derive(const Derivation& d, int /*input*/) {
    const Value x = d.input[0];
    int axis = 0;
    while (x[axis] == d.output[axis]) ++axis;
    return d.gradient * (product_beside<false, Unused>(x, axis) * product_beside<true, Unused>(x, axis));
  }
};

template <class Unused = void>
constexpr Value prod(Value x, AxisSet axes) {
  if (!is_floating(x.dtype())) x = cast(x, DType::int64);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (has_axis(axes, axis)) x = reduce<Deferred<Product, Unused>>(x, only_axis(axis));
  }
  return x;
}

template <class Unused = void>
constexpr Value cumprod(Value x, int axis) {
  if (!is_floating(x.dtype())) x = cast(x, DType::int64);
  return product_beside<false, Unused>(x, checked_axis(x, axis)) * x;
}

}  // namespace detail::ir

namespace outside_adl {

/// The product over these axes, or over all. Integers and bools give int64.
template <int... Axes, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto prod(const X&... x) {
  return detail::apply<detail::ReductionOp<"prod", detail::ir::prod<detail::Deferred<void, X...>>, false, Axes...>>(
      x...);
}
template <int... Axes, detail::Array X, bool Keep>
constexpr auto prod(X&& x, std::bool_constant<Keep> /*keepdim*/) {
  return detail::apply<detail::ReductionOp<"prod", detail::ir::prod<detail::Deferred<void, X>>, Keep, Axes...>>(
      std::forward<X>(x));
}

/// The product of each element and those before it along an axis. Integers and bools give int64.
template <int Axis, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto cumprod(const X&... x) {
  return detail::apply<detail::Op<"cumprod", detail::ir::cumprod<detail::Deferred<void, X...>>, Axis>>(x...);
}

}  // namespace outside_adl
}  // namespace statigrad
