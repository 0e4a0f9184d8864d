#pragma once

#include <utility>

#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/strided.hpp>
#include <statigrad/support/deferred.hpp>

// Reading and adding at positions that are data.
namespace statigrad {
namespace detail::ir {

struct LookupAttributes {
  int axis = 0;
  bool is_per_element = false;

  constexpr bool operator==(const LookupAttributes&) const = default;
  [[nodiscard]] constexpr Numbers numbers() const { return {axis, Index{is_per_element}}; }
};

/// Checks indices, and turns them into the offsets of their rows.
template <class Op>
struct CheckedOffsets {
  static constexpr const char* name = Op::name;
  static constexpr Form form = Form::kernel;
};

/// Joins a table `[outer, length, inner]` with picks `[outer, count, inner]`. It takes the picks from the table, or
/// adds them to a table of zeros, and each is the other's derivative. There is an index for each of the `count` rows,
/// or for each element. Inputs: the source, the indices.
template <Text Name, bool Takes>
struct Lookup {
  static constexpr const char* name = Name.letters;
  static constexpr Form form = Form::kernel;
  static constexpr bool is_cheap = Takes;
  static constexpr bool fuses_inputs = !Takes;
  using Attributes = LookupAttributes;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return record<Lookup<Name, !Takes>>(d.input[0].dims(), {d.gradient.node, d.input[1].node},
                                        attributes_of<Lookup>(d.node));
  }

  static constexpr Value batch(const Batching& b) {
    const int axis = attributes_of<Lookup>(b.node).axis;
    const bool is_per_element = attributes_of<Lookup>(b.node).is_per_element;
    if (!is_per_element && !b.is_mapped[1])
      return record<Lookup>(b.dims(), {b.input[0].node, b.input[1].node}, {axis + 1, false});
    const Dims picks = join({b.size}, Takes ? *b.node.dims : *b.node.inputs[0]->dims);
    if (is_per_element)
      return record<Lookup>(b.dims(), {whole_batch(b, 0).node, whole_batch(b, 1).node}, {axis + 1, true});
    if (Takes && axis == 0 && !b.is_mapped[0])
      return reshape(record<Lookup>(merge_front(picks), {b.input[0].node, b.input[1].node}, {0, false}), picks);
    Dims rows{b.size};
    while (rows.size < picks.size) rows.push(rows.size == axis + 1 ? picks[axis + 1] : 1);
    const Value indices = broadcast(reshape(b.input[1], rows), picks);
    return record<Lookup>(b.dims(), {whole_batch(b, 0).node, indices.node}, {axis + 1, true});
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const auto [axis, is_per_element] = attributes_of<Lookup>(node);
    const Dims& table = Takes ? *node.inputs[0]->dims : *node.dims;
    const Dims& picks = Takes ? *node.dims : *node.inputs[0]->dims;
    if (lowering.target().has_indexed_maps && !is_per_element && has_long_rows(picks, axis) &&
        (Takes ? lowering.is_read_only_by_loops(node) : lowering.is_at_hand(node.inputs[0]))) {
      return lower_into_loops(lowering, node, table, axis);
    }
    const Places operands{lowering.packed(node.inputs[0]), lowering.packed(node.inputs[1])};
    const LookupGeometry<Extent> geometry{product(table, 0, axis), table[axis], picks[axis], product(table, axis + 1),
                                          Index{is_per_element}};
    lowering.emit<Lookup>(node.dtype, operands, {lowering.allocate(node)}, flattened(geometry));
    const bool has_blocks = !is_one(geometry.outer);
    const Extent of_table = has_blocks ? geometry.length * geometry.inner : 0;
    const Extent of_picks = has_blocks ? geometry.count * geometry.inner : geometry.inner;
    const Extent of_indices = is_per_element ? of_picks : Index{!has_blocks};
    if (Takes || has_blocks || is_floating(node.dtype))
      lowering.divide(has_blocks ? 0 : 2, {Takes ? of_table : of_picks, of_indices, Takes ? of_picks : of_table});
  }

  [[noreturn]] static void refuse(Index index, Index position, Index length) {
    fail(name, ": index ", index, " at position ", position, " is out of range for an extent of ", length);
  }

 private:
  /// A loop takes indexed rows one at a time, so short ones would leave most of each vector empty.
  static constexpr bool has_long_rows(const Dims& picks, int axis) {
    const Extent inner = product(picks, axis + 1);
    return !is_one(picks[axis]) && (!inner.is_static() || inner.factor >= 8);
  }

  static constexpr void lower_into_loops(Lowering& lowering, const Node& node, const Dims& table, int axis) {
    const Extent pitch = product(table, axis + 1);
    Place offsets{lowering.offsets_of<CheckedOffsets<Lookup>>(node.inputs[1], table[axis], pitch), 0, {}};
    while (offsets.strides.size < table.size) offsets.strides.push(Index{offsets.strides.size == axis});
    Place rows = Takes ? lowering.packed(node.inputs[0]) : lowering.new_buffer(node.dtype, table, c_order(table.size));
    const Place whole = rows;
    rows.strides[axis] = 0;
    if constexpr (Takes) {
      lowering.place_at(node, rows, offsets);
    } else {
      lowering.sum_at(node.inputs[0], rows, offsets);
      lowering.own(node, whole);
    }
  }
};

constexpr Value as_indices(Value index) {
  index.graph().require(!is_floating(index.dtype()) && index.dtype() != DType::boolean, "the indices must be integers");
  return cast(index, DType::int64);
}

constexpr Dims with_extent(Dims dims, int axis, Extent extent) {
  dims[axis] = extent;
  return dims;
}

/// The rows of `x` along an axis, which the axes of `index` replace.
template <Text Name>
constexpr Value take_rows(Value x, Value index, int axis) {
  if (!x.graph().require(x.rank() + index.rank() <= max_rank + 1, "the result would have more than 8 axes")) return x;
  const Value rows = record<Lookup<Name, true>>(with_extent(x.dims(), axis, product(index.dims())),
                                                {x.node, as_indices(index).node}, {axis, false});
  return reshape(reading_narrow_floats(rows),
                 join(join(part(x.dims(), 0, axis), index.dims()), part(x.dims(), axis + 1)));
}

template <class = void>
constexpr Value index_select(Value x, Value index, int axis) {
  axis = checked_axis(x, axis);
  if (!x.graph().require(index.rank() <= 1, "the indices must be a vector")) return x;
  return take_rows<"index_select">(x, reshape(index, {product(index.dims())}), axis);
}

template <class = void>
constexpr Value at(const Values& operands) {
  Value x = operands[0];
  if (!x.graph().require(operands.size <= x.rank() + 1, "there must not be more indices than axes")) return x;
  for (int i = 1; i < operands.size; ++i) {
    if (x.graph().require(operands[i].rank() == 0, "each index must be one number"))
      x = take_rows<"at">(x, operands[i], 0);
  }
  return x;
}

template <class = void>
constexpr Value embedding(Value index, Value weight) {
  if (!weight.graph().require(weight.rank() == 2, "the weight must be [count, features]")) return weight;
  return take_rows<"embedding">(weight, index, 0);
}

constexpr bool require_addable(Value x, Value source) {
  return x.graph().require(x.dtype() == source.dtype() && x.dtype() != DType::boolean,
                           "the input and the source must be numbers of one type");
}

template <class = void>
constexpr Value index_add(Value x, Value index, Value source, int axis) {
  constexpr const char* rule = "the source must have the shape of the input, but one row along the axis for each index";
  Graph& graph = x.graph();
  axis = checked_axis(x, axis);
  if (!require_addable(x, source) || !graph.require(index.rank() <= 1, "the indices must be a vector") ||
      !graph.require(source.rank() == x.rank(), rule)) {
    return x;
  }
  for (int i = 0; i < x.rank(); ++i) graph.require_equal(source[i], i == axis ? product(index.dims()) : x[i], rule);
  return x + record<Lookup<"index_add", false>>(x.dims(), {source.node, as_indices(index).node}, {axis, false});
}

/// Requires that a shape fits into that of `x`, from its first element on.
constexpr bool require_corner(Value x, const Dims& corner, const char* rule) {
  if (!x.graph().require(corner.size == x.rank(), rule)) return false;
  for (int axis = 0; axis < corner.size; ++axis) x.graph().require_at_least(x[axis], corner[axis], rule);
  return true;
}

constexpr Value corner_of(Value x, const Dims& corner) {
  return corner == x.dims() ? x : strided(x, corner, Striding::identity(x.rank()));
}

inline constexpr const char* indices_fit_input =
    "the indices must have the rank of the input, and exceed it along no other axis than the given one";

template <class = void>
constexpr Value gather(Value x, Value index, int axis) {
  axis = checked_axis(x, axis);
  const Dims table = with_extent(index.dims(), axis, x[axis]);
  if (!require_corner(x, table, indices_fit_input)) return x;
  return record<Lookup<"gather", true>>(index.dims(), {corner_of(x, table).node, as_indices(index).node}, {axis, true});
}

template <class = void>
constexpr Value scatter_add(Value x, Value index, Value source, int axis) {
  axis = checked_axis(x, axis);
  const Dims table = with_extent(index.dims(), axis, x[axis]);
  if (!require_addable(x, source) || !require_corner(x, table, indices_fit_input) ||
      !require_corner(source, index.dims(), "the source must have an element for each index")) {
    return x;
  }
  const Value sums = record<Lookup<"scatter_add", false>>(
      table, {corner_of(source, index.dims()).node, as_indices(index).node}, {axis, true});
  return x + (table == x.dims() ? sums : embed(sums, x.dims(), Striding::identity(x.rank())));
}

}  // namespace detail::ir

/// One element of `x`, or with fewer indices than axes, one row. Each index is an integer or an array of rank 0.
template <detail::Array X, detail::Array... I>
constexpr auto at(X&& x, I&&... index) {
  return detail::apply<detail::Op<"at", detail::ir::at<detail::Deferred<void, X>>>>(std::forward<X>(x),
                                                                                    std::forward<I>(index)...);
}

/// The rows of `x` along an axis that a vector of indices names.
template <int Axis, detail::Array X, detail::Array I>
constexpr auto index_select(X&& x, I&& index) {
  return detail::apply<detail::Op<"index_select", detail::ir::index_select<detail::Deferred<void, X>>, Axis>>(
      std::forward<X>(x), std::forward<I>(index));
}

/// `x`, with row i of `source` added to row `index[i]` along an axis.
template <int Axis, detail::Array X, detail::Array I, detail::Array S>
constexpr auto index_add(X&& x, I&& index, S&& source) {
  return detail::apply<detail::Op<"index_add", detail::ir::index_add<detail::Deferred<void, X>>, Axis>>(
      std::forward<X>(x), std::forward<I>(index), std::forward<S>(source));
}

/// An element of `x` for each index: along axis 1, `result[i][j] = x[i][index[i][j]]`.
template <int Axis, detail::Array X, detail::Array I>
constexpr auto gather(X&& x, I&& index) {
  return detail::apply<detail::Op<"gather", detail::ir::gather<detail::Deferred<void, X>>, Axis>>(
      std::forward<X>(x), std::forward<I>(index));
}

/// `x`, with each element of `source` added where `gather` would have read it.
template <int Axis, detail::Array X, detail::Array I, detail::Array S>
constexpr auto scatter_add(X&& x, I&& index, S&& source) {
  return detail::apply<detail::Op<"scatter_add", detail::ir::scatter_add<detail::Deferred<void, X>>, Axis>>(
      std::forward<X>(x), std::forward<I>(index), std::forward<S>(source));
}

/// The row of `weight` `[count, features]` for each index: `[...]` gives `[..., features]`.
template <detail::Array I, detail::Array W>
constexpr auto embedding(I&& index, W&& weight) {
  return detail::apply<detail::Op<"embedding", detail::ir::embedding<detail::Deferred<void, W>>>>(
      std::forward<I>(index), std::forward<W>(weight));
}

}  // namespace statigrad
