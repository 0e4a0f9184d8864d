#pragma once

#include <tuple>
#include <utility>

#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/overloading.hpp>
#include <statigrad/ops/slice.hpp>

// In the order of these ops NaN lies above all numbers, and equal elements keep their own order.
namespace statigrad {
namespace detail::ir {

/// The positions of the least or the largest elements along an axis, in order. The result has room for some or all.
template <bool IsDescending>
struct Ranking {
  static constexpr const char* name = "argsort";
  static constexpr Form form = Form::kernel;
  static constexpr bool takes_batches = true;
  using Attributes = AlongAxisFromEnd;

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Node* x = node.inputs[0];
    const Dims& dims = *x->dims;
    const int axis = dims.size + attributes_of<Ranking>(node).axis;
    const Places operands{lowering.packed(x)};
    const LookupGeometry<Extent> geometry{product(dims, 0, axis), dims[axis], (*node.dims)[axis],
                                          product(dims, axis + 1), 1};
    lowering.emit<Ranking>(x->dtype, operands, {lowering.allocate(node)}, flattened(geometry));
  }
};

/// The first `count` positions in the order, or if that is `to_end`, all.
template <bool IsDescending>
constexpr Value first_positions(Value x, int axis, Index count) {
  axis = checked_axis(x, axis);
  Dims dims = x.dims();
  if (count != to_end) {
    constexpr const char* rule = "k must be from 0 to the extent of the axis";
    if (x.graph().require(count >= 0, rule)) x.graph().require_at_least(x[axis], count, rule);
    dims[axis] = count;
  }
  return record<Ranking<IsDescending>>(DType::int64, dims, {x.node}, {axis - x.rank()});
}

template <bool IsDescending>
constexpr Value first_values(Value x, int axis, Index count) {
  const Value positions = first_positions<IsDescending>(x, axis, count);
  return x.graph().failure.happened ? x : gather(x, positions, axis);
}

/// Inputs: sorted sequences `[..., length]`, and the values `[..., count]` to look for in each.
template <bool IsRight>
struct Search {
  static constexpr const char* name = "searchsorted";
  static constexpr Form form = Form::kernel;
  static constexpr bool takes_batches = true;

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Node* sorted = node.inputs[0];
    const Dims& dims = *node.dims;
    const Extent length = (*sorted->dims)[-1];
    // One sequence that has been broadcast for a batch need not be copied for each row.
    const Place own = lowering.place(sorted);
    bool is_shared = own.strides[-1] == 1;
    for (int axis = 0; axis + 1 < dims.size; ++axis) is_shared = is_shared && own.strides[axis] == 0;
    const Places operands{is_shared ? own : lowering.packed(sorted), lowering.packed(node.inputs[1])};
    const SearchGeometry<Extent> geometry{product(dims, 0, dims.size - 1), dims[-1], length,
                                          is_shared ? Extent(0) : length};
    lowering.emit<Search>(sorted->dtype, operands, {lowering.allocate(node)}, flattened(geometry));
  }
};

template <bool IsRight>
constexpr Value searchsorted(Value sorted, Value values) {
  constexpr const char* rule = "the sequence must be a vector, or have the shape of the values but for its last axis";
  Graph& graph = sorted.graph();
  if (!graph.require(sorted.rank() == 1 || (sorted.rank() > 1 && sorted.rank() == values.rank()), rule)) return values;
  for (int axis = 0; axis + 1 < sorted.rank(); ++axis) graph.require_equal(sorted[axis], values[axis], rule);
  const DType dtype = compared_type(sorted, values);
  const Value rows = reshape(cast(values, dtype), sorted.rank() > 1 ? values.dims() : Dims{product(values.dims())});
  return reshape(record<Search<IsRight>>(DType::int64, rows.dims(), {cast(sorted, dtype).node, rows.node}),
                 values.dims());
}

}  // namespace detail::ir

namespace detail {

struct SortOptions {
  bool descending = false;
};

struct TopkOptions {
  bool largest = true;  ///< Or else the least, in rising order.
};

struct SearchOptions {
  bool right = false;
};

template <Text Name, bool IsDescending, int Axis, Index Count>
constexpr auto values_and_positions(const auto& x) {
  using Values = Op<Name, ir::first_values<IsDescending>, Axis, Count>;
  // Both check the same rules, and a mistake is to be reported once.
  if constexpr (decltype(detail::apply<Values>(x))::is_valid) {
    return std::make_tuple(detail::apply<Values>(x),
                           detail::apply<Op<Name, ir::first_positions<IsDescending>, Axis, Count>>(x));
  } else {
    return std::tuple<Invalid, Invalid>();
  }
}

}  // namespace detail

namespace outside_adl {

/// A std::tuple of the elements in rising order along an axis, and of their int64 positions.
template <int Axis = -1, detail::SortOptions Options = detail::SortOptions{}, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto sort(const X&... x) {
  return detail::values_and_positions<"sort", Options.descending, Axis, to_end>(detail::operand(x)...);
}

/// The positions that `sort` gives, without the elements.
template <int Axis = -1, detail::SortOptions Options = detail::SortOptions{}, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto argsort(const X&... x) {
  return detail::apply<detail::Op<"argsort", detail::ir::first_positions<Options.descending>, Axis, to_end>>(x...);
}

/// A std::tuple of the `K` largest elements along an axis, in falling order, and of their positions.
template <Index K, int Axis = -1, detail::TopkOptions Options = detail::TopkOptions{}, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto topk(const X&... x) {
  return detail::values_and_positions<"topk", Options.largest, Axis, K>(detail::operand(x)...);
}

/// `searchsorted(sequence, values)` counts for each value the elements below it, along the last axis of a rising
/// sequence. With the option `right`, equal ones count too.
template <detail::SearchOptions Options = detail::SearchOptions{}, class... X>
  requires detail::OwnOperands<2, X...>
constexpr auto searchsorted(const X&... operands) {
  return detail::apply<detail::Op<"searchsorted", detail::ir::searchsorted<Options.right>>>(operands...);
}
template <detail::SearchOptions Options = detail::SearchOptions{}, class A, class B>
  requires detail::MixedOperands<A, B>
constexpr auto searchsorted(A&& a, B&& b) {
  return statigrad::searchsorted<Options>(detail::operand(std::forward<A>(a)), detail::operand(std::forward<B>(b)));
}

}  // namespace outside_adl
}  // namespace statigrad
