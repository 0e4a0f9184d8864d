#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>

#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/remainder.hpp>

// Arrays that are made of their extents, and of no other array.
namespace statigrad {
namespace detail::ir {

constexpr bool is_length(Value x) { return x.rank() == 0 && !is_floating(x.dtype()); }

/// The extent that a value stands for: arithmetic on what `size` gives, and on plain integers.
constexpr Extent extent_behind(Value length) {
  Graph& graph = length.graph();
  // An op's own graph does not know where its operands come from.
  if (graph.checks_names) return graph.symbols.declare(dynamic, 0, 0);
  const Node& node = *length.node;
  if (is_constant(length)) return node.integer;
  if (is<Count>(&node)) return attributes_of<Count>(node).first;
  if (node.is_number) return graph.symbols.value_of(node.id);
  const auto part = [&](int input) { return extent_behind({node.inputs[input]}); };
  if (is<Pointwise<Cast>>(&node) && node.dtype == DType::int64 && !is_floating(node.inputs[0]->dtype)) return part(0);
  if (is<Pointwise<Negate>>(&node)) return part(0) * -1;
  if (is<Pointwise<Add>>(&node)) return graph.symbols.add(part(0), part(1));
  if (is<Pointwise<Subtract>>(&node)) return graph.symbols.subtract(part(0), part(1));
  if (is<Pointwise<Multiply>>(&node)) return part(0) * part(1);
  if (is<Pointwise<IntegerQuotient>>(&node)) return graph.symbols.divide(part(0), part(1));
  if (is<Pointwise<Choice<true>>>(&node)) return graph.symbols.maximum(part(0), part(1));
  if (is<Pointwise<Choice<false>>>(&node)) return graph.symbols.minimum(part(0), part(1));
  graph.require(false, "a length cannot be data: give an integer, or size<axis>(x)");
  return 0;
}

inline constexpr const char* length_is_not_negative = "a length must not be negative";

/// `extent_behind` for the length of an axis. Rules take a negative factor for a negative extent, which `-4 * (-n / 4)`
/// is not.
constexpr Extent length_behind(Value length, const char* rule = length_is_not_negative) {
  Graph& graph = length.graph();
  const Extent extent = extent_behind(length);
  graph.require_at_least(extent, 0, rule);
  return extent.factor < 0 ? graph.symbols.maximum(extent, 0) : extent;
}

/// The extents of a shape whose `dynamic` ones have their lengths in the operands from `first` on.
constexpr Dims shape_with_lengths(const Values& operands, int first, ShapeSpec shape) {
  constexpr const char* rule = "give the length of each dynamic extent, as an integer or as size<axis>(x)";
  Graph& graph = operands[0].graph();
  Dims dims;
  int next = first;
  for (int axis = 0; axis < shape.rank && graph.require(axis < max_rank, "a shape has at most 8 axes"); ++axis) {
    ShapeSpec one = shape;
    one.axes += axis;
    one.rank = 1;
    if (one.axes->is_static || one.axes->is_named()) {
      dims.push(resolve(graph, one)[0]);
    } else if (graph.require(next < operands.size && is_length(operands[next]), rule)) {
      dims.push(length_behind(operands[next++]));
    } else {
      dims.push(0);
    }
  }
  graph.require(next == operands.size, rule);
  return dims;
}

/// The same for what `made_of` has passed, which may instead be a ruler, or a bool in place of any lengths.
constexpr Dims extents_from(const Values& operands, int first, ShapeSpec shape) {
  const Value given = operands[first];
  const Dims dims = given.dtype() != DType::boolean ? shape_with_lengths(operands, first, shape)
                    : given.rank() > 0              ? part(given.dims(), 1)
                                                    : resolve(given.graph(), shape);
  for (const Extent extent : dims) given.graph().require(extent.factor >= 0, length_is_not_negative);
  return dims;
}

constexpr Value arange(const Values& operands, ShapeSpec shape, DType dtype) {
  return Count::of(operands[0].graph(), dtype, extents_from(operands, 0, shape), 0);
}

constexpr Value eye(const Values& operands, ShapeSpec shape, DType dtype) {
  Graph& graph = operands[0].graph();
  const Dims dims = extents_from(operands, 0, shape);
  const Value rows = positions(graph, DType::int64, dims[0], 0, 2);
  return cast(equal(rows, positions(graph, DType::int64, dims[-1], 1, 2)), dtype);
}

/// Each half counts from its own end, so both ends are exact.
constexpr Value linspace(const Values& operands, ShapeSpec shape, DType dtype) {
  Graph& graph = operands[0].graph();
  graph.require(operands[0].rank() == 0 && operands[1].rank() == 0, "the start and the end must be one number each");
  const Dims dims = extents_from(operands, 2, shape);
  const Value start = cast(operands[0], DType::float64);
  const Value end = cast(operands[1], DType::float64);
  const Value last = value_of(graph, DType::float64, graph.symbols.add(dims[0], -1));
  const Value step = (end - start) / maximum(last, number(last, 1));
  const Value taken = Count::of(graph, DType::float64, dims, 0);
  const Value left = last - taken;
  return cast(where(less_equal(taken, left), start + step * taken, end - step * left), dtype);
}

constexpr Node* record_extents(Graph& graph, const Placeholder& ruler) {
  Dims dims{0};
  for (const Index extent : ruler.element_bits) dims.push(extent);
  return constant(graph, DType::boolean, 0, dims).node;
}

}  // namespace detail::ir

namespace detail {

/// An array without elements, `[0, E...]`, which brings run-time extents into an expression.
template <auto... E>
constexpr auto ruler(std::integral auto... lengths) {
  const auto tensor = Tensor<bool, 0, normalize(E)...>::zeros(lengths...);
  if (std::is_constant_evaluated()) {
    const Index given[] = {static_cast<Index>(lengths)...};
    const Index* next = given;
    Placeholder& placeholder = Access::handle(tensor).placeholder();
    (placeholder.element_bits.push(static_extent(E) == unknown ? *next++ : static_extent(E)), ...);
    placeholder.record = ir::record_extents;
  }
  return tensor;
}

/// Applies a rule to its operands and to the lengths of the run-time extents. Without lengths it gets a bool in their
/// place, since an op needs an operand, and then looks the names up.
template <Text Name, auto Rule, class T, auto... E, class... Length>
constexpr auto made_of(const std::tuple<const Length&...>& lengths, const auto&... operands) {
  using O = Op<Name, Rule, NormalShape<E...>{}, dtype_of<T>>;
  if constexpr (sizeof...(Length) == 0) {
    return detail::apply<O>(operands..., false);
  } else if constexpr ((std::integral<Length> && ...) && sizeof...(Length) == NormalShape<E...>::dynamic_rank) {
    return detail::apply<O>(operands..., std::apply([](Length... n) { return ruler<E...>(n...); }, lengths));
  } else {
    return std::apply([&](const Length&... n) { return detail::apply<O>(operands..., n...); }, lengths);
  }
}

}  // namespace detail

namespace outside_adl {

/// 0, 1, 2 and so on, as a vector of `N` elements. A run-time extent takes its length as an argument: an integer, or if
/// it is `dynamic`, also `size<axis>(x)`. A name that some operand has needs none.
template <detail::Element T, auto N, detail::Array... Length>
constexpr auto arange(const Length&... length) {
  return detail::made_of<"arange", detail::ir::arange, T, N>(std::tie(length...));
}

/// `N` evenly spaced numbers from `start` to `end`, both included. For run-time extents, see `arange`.
template <detail::Element T, auto N, detail::Array Start, detail::Array End, detail::Array... Length>
constexpr auto linspace(const Start& start, const End& end, const Length&... length) {
  return detail::made_of<"linspace", detail::ir::linspace, T, N>(std::tie(length...), start, end);
}

/// A matrix with ones on its main diagonal, which is square unless `Columns` is given. For run-time extents, see
/// `arange`.
template <detail::Element T, auto Rows, auto... Columns, detail::Array... Length>
  requires(sizeof...(Columns) <= 1)
constexpr auto eye(const Length&... length) {
  return detail::made_of<"eye", detail::ir::eye, T, Rows, Columns...>(std::tie(length...));
}

}  // namespace outside_adl
}  // namespace statigrad
