#pragma once

#include <numeric>

#include <statigrad/ops/axes.hpp>
#include <statigrad/tensor/restride.hpp>

namespace statigrad {
namespace detail::ir {

constexpr Value reshape(Value x, const Dims& dims);

struct Reshape {
  static constexpr const char* name = "reshape";
  static constexpr Form form = Form::view;

  static constexpr Value derive(const Derivation& d, int /*input*/) { return reshape(d.gradient, d.input[0].dims()); }
  static constexpr Value batch(const Batching& b) { return reshape(b.input[0], b.dims()); }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Dims& from = *node.inputs[0]->dims;
    const Dims& to = *node.dims;
    const Place source = lowering.place(node.inputs[0]);
    Place place{source.buffer, source.offset, to};
    if (!restride<Extent>({from.items, source.strides.items, from.size}, to.items, to.size, place.strides.items)) {
      place = lowering.packed(node.inputs[0]);
      place.strides = packed_strides(to, c_order(to.size));
    }
    lowering.set_place(node, place);
  }
};

/// The caller knows that the sizes are equal.
constexpr Value reshape(Value x, const Dims& dims) {
  if (is<Reshape>(x.node)) x = {x.node->inputs[0]};
  if (x.dims() == dims) return x;
  return is_constant(x) ? recast(x, x.dtype(), dims) : record<Reshape>(dims, {x.node});
}

/// Gives extents other symbols, to which a rule has made them equal at run time. Unlike a reshape, it keeps any layout.
struct Relabel {
  static constexpr const char* name = "relabel";
  static constexpr Form form = Form::view;
  static constexpr bool takes_batches = true;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return record<Relabel>(d.input[0].dims(), {d.gradient.node});
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Dims& from = *node.inputs[0]->dims;
    Place place = lowering.place(node.inputs[0]);
    const AxisOrder order = order_of(from, place.strides);
    if (is_packed(from, place.strides, order)) place.strides = packed_strides(*node.dims, order);
    lowering.set_place(node, place);
  }
};

/// Spells the extents of `x` as the shape does that it is known to broadcast to.
constexpr Value relabel(Value x, const Dims& like) {
  Dims dims = x.dims();
  for (int axis = -dims.size; axis < 0; ++axis) {
    if (!is_one(dims[axis])) dims[axis] = like[axis];
  }
  if (x.dims() == dims) return x;
  return is_constant(x) ? recast(x, x.dtype(), dims) : record<Relabel>(dims, {x.node});
}

/// Inserts axes of extent 1 after the batch's, so that its examples broadcast against those of a batch of this rank.
constexpr Value align_batch(Value batch, int rank) {
  Dims dims{batch[0]};
  while (dims.size + batch.rank() - 1 < rank) dims.push(1);
  return reshape(batch, join(dims, part(batch.dims(), 1)));
}

/// A shape whose first two axes have become one.
constexpr Dims merge_front(const Dims& dims) { return join({dims[0] * dims[1]}, part(dims, 2)); }
constexpr Value merge_front(Value x) { return reshape(x, merge_front(x.dims())); }

/// Replaces the axes from `begin` up to `end` by others of the same size, one of which may be -1.
constexpr Value reshape_axes(Value x, int begin, int end, Dims dims) {
  Graph& graph = x.graph();
  if (!graph.require(x.rank() - (end - begin) + dims.size <= max_rank, "a shape has at most 8 axes")) return x;
  const Extent size = product(x.dims(), begin, end);
  int open = -1;
  for (int axis = 0; axis < dims.size; ++axis) {
    if (dims[axis].factor >= 0) continue;
    if (!graph.require(dims[axis] == -1 && open < 0, "only one extent may be -1, and none may be below it")) return x;
    dims[open = axis] = 1;
  }
  if (open >= 0) {
    const Extent others = product(dims);
    if (!graph.require(others != 0, "-1 is ambiguous beside an extent of 0")) return x;
    const bool is_decided = graph.checks_names && graph.symbols.is_spelled(size) && size.symbols % others.symbols == 0;
    if (!graph.require(divides(others, size) || !is_decided,
                       "the number of elements must not change, so -1 must divide it exactly"))
      return x;
    dims[open] = graph.symbols.divide(size, others);
  }
  const Extent shared{1, size == 0 || product(dims) == 0 ? 1 : std::gcd(size.symbols, product(dims).symbols)};
  graph.require_equal(size / shared, product(dims) / shared, "the number of elements must not change");
  return reshape(x, join(join(part(x.dims(), 0, begin), dims), part(x.dims(), end)));
}

constexpr Value checked_reshape(Value x, const Dims& dims) { return reshape_axes(x, 0, x.rank(), dims); }

constexpr Value reshape_to(Value x, ShapeSpec shape) { return checked_reshape(x, quoted_shape(x, shape)); }

constexpr Value flatten(Value x, int start, int end) {
  if (x.rank() == 0) x = reshape(x, {1});
  start = checked_axis(x, start);
  end = checked_axis(x, end) + 1;
  if (!x.graph().require(start < end, "the first axis must not come after the last")) return x;
  return reshape(x, join(join(part(x.dims(), 0, start), {product(x.dims(), start, end)}), part(x.dims(), end)));
}

constexpr Value unflatten(Value x, int axis, ShapeSpec shape) {
  const Dims dims = quoted_shape(x, shape);
  axis = checked_axis(x, axis);
  return x.graph().failure.happened ? x : reshape_axes(x, axis, axis + 1, dims);
}

constexpr Value unsqueeze(Value x, int axis) {
  axis = checked_axis(x.graph(), axis, x.rank() + 1);
  return reshape_axes(x, axis, axis, {1});
}

constexpr Value squeeze(Value x, const Axes& axes) {
  const AxisSet named = axis_set(x, axes);
  AxisSet dropped = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!has_axis(named, axis) || (x[axis].is_static() ? !is_one(x[axis]) : axes.size == 0)) continue;
    x.graph().require_equal(x[axis], 1, "a run-time extent must be 1 to be squeezed");
    dropped |= only_axis(axis);
  }
  return reshape(x, without(x.dims(), dropped));
}

}  // namespace detail::ir

/// The same elements, in C order, under other extents. One may be -1. Each `dynamic` one takes its length as a
/// further argument, as in `arange`.
template <auto... E, detail::Array X>
constexpr auto reshape(X&& x) {
  return detail::apply<detail::Op<"reshape", detail::ir::reshape_to, detail::NormalShape<E...>{}>>(std::forward<X>(x));
}

/// Merges the axes from `Start` to `End`, both included.
template <int Start = 0, int End = -1, detail::Array X>
constexpr auto flatten(X&& x) {
  return detail::apply<detail::Op<"flatten", detail::ir::flatten, Start, End>>(std::forward<X>(x));
}

/// Splits one axis into several. One of their extents may be -1.
template <int Axis, auto... E, detail::Array X>
constexpr auto unflatten(X&& x) {
  return detail::apply<detail::Op<"unflatten", detail::ir::unflatten, Axis, detail::NormalShape<E...>{}>>(
      std::forward<X>(x));
}

/// Inserts an axis of extent 1, which is axis `Axis` of the result.
template <int Axis, detail::Array X>
constexpr auto unsqueeze(X&& x) {
  return detail::apply<detail::Op<"unsqueeze", detail::ir::unsqueeze, Axis>>(std::forward<X>(x));
}

/// Drops those of these axes that have extent 1, or if none is given, all whose extent is the constant 1.
template <int... Axes, detail::Array X>
constexpr auto squeeze(X&& x) {
  return detail::apply<detail::Op<"squeeze", detail::ir::squeeze, detail::Ints<Axes...>{}>>(std::forward<X>(x));
}

}  // namespace statigrad
