#pragma once

#include <statigrad/ops/reshape.hpp>

// Broadcasting and summing, each of which is the other's derivative.
namespace statigrad {
namespace detail::ir {

constexpr Value broadcast(Value x, const Dims& dims);
constexpr Value sum_to(Value x, const Dims& dims);

struct Broadcast {
  static constexpr const char* name = "broadcast";
  static constexpr Form form = Form::view;

  static constexpr Value derive(const Derivation& d, int /*input*/) { return sum_to(d.gradient, d.input[0].dims()); }
  static constexpr Value batch(const Batching& b) {
    return broadcast(align_batch(b.input[0], b.dims().size), b.dims());
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    Place place = lowering.place(node.inputs[0]);
    place.strides = broadcast_strides(*node.inputs[0]->dims, place.strides, node.dims->size);
    lowering.set_place(node, place);
  }
};

struct Sum {
  static constexpr const char* name = "sum";
  static constexpr Form form = Form::reduction;
  static constexpr bool is_sum = true;
  template <class T>
  static constexpr T identity = 0;

  static auto apply(auto /*math*/, auto a, auto b) { return a + b; }
  static constexpr Value derive(const Derivation& d, int /*input*/) { return broadcast(d.gradient, d.input[0].dims()); }
};

/// Reduces the axes, and keeps them with extent 1.
template <class Reduction>
constexpr Value reduce(Value x, AxisSet axes) {
  Dims dims = x.dims();
  for (int axis = 0; axis < dims.size; ++axis) {
    if (has_axis(axes, axis)) dims.items[axis] = 1;
  }
  return dims == x.dims() ? x : record<Reduction>(dims, {x.node});
}

/// The caller knows that `x` broadcasts to the shape.
constexpr Value broadcast(Value x, const Dims& dims) {
  if (is<Broadcast>(x.node)) x = {x.node->inputs[0]};
  if (x.dims() == dims) return x;
  return is_constant(x) ? recast(x, x.dtype(), dims) : record<Broadcast>(dims, {x.node});
}

/// Undoes a broadcast from the shape, by summing the copies.
constexpr Value sum_to(Value x, const Dims& dims) {
  if (&x.dims() == &dims) return x;
  const int added = x.rank() - dims.size;
  AxisSet axes = all_axes(added);
  for (int axis = 0; axis < dims.size; ++axis) {
    if (is_one(dims.items[axis])) axes |= only_axis(axis + added);
  }
  return reshape(reduce<Sum>(x, axes), dims);
}

/// An input of a batching rule with the batch axis, whether or not it is mapped.
constexpr Value whole_batch(const Batching& b, int input) {
  return b.is_mapped[input] ? b.input[input] : broadcast(b.input[input], join({b.size}, b.input[input].dims()));
}

/// The batching rule of an op whose inputs and result have a first axis of independent examples already.
template <class Op>
constexpr Value batch_along_first_axis(const Batching& b) {
  Inputs inputs;
  for (int i = 0; i < b.node.inputs.size; ++i) inputs.push(merge_front(whole_batch(b, i)).node);
  return reshape(record<Op>(merge_front(b.dims()), inputs, attributes_of<Op>(b.node)), b.dims());
}

/// NumPy's rule, except that only a constant 1 stretches: a run-time extent never does.
constexpr Dims broadcast_dims(Graph& graph, const Dims& a, const Dims& b) {
  Dims dims = a.size >= b.size ? a : b;
  for (int axis = -1; axis >= -a.size && axis >= -b.size; --axis) {
    dims[axis] =
        is_one(a[axis]) ? b[axis]
        : is_one(b[axis])
            ? a[axis]
            : graph.require_equal(a[axis], b[axis], "to broadcast, extents must be equal or 1, from the last axis on");
  }
  return dims;
}

/// Requires that `x` broadcasts to the shape without enlarging it.
constexpr void require_stretches(Value x, const Dims& dims, const char* rule) {
  if (!x.graph().require(x.rank() <= dims.size, rule)) return;
  for (int axis = -x.rank(); axis < 0; ++axis) {
    if (!is_one(x[axis])) x.graph().require_equal(x[axis], dims[axis], rule);
  }
}

constexpr Value checked_broadcast(Value x, const Dims& dims) {
  Graph& graph = x.graph();
  if (!graph.require(dims.size >= x.rank(), "the shape must not have fewer axes than the operand")) return x;
  for (const Extent extent : dims) graph.require(extent.factor >= 0, "an extent must not be negative");
  require_stretches(x, dims, "only an extent of 1 can be broadcast");
  return broadcast(x, dims);
}

constexpr Value broadcast_to(Value x, ShapeSpec shape) { return checked_broadcast(x, quoted_shape(x, shape)); }

}  // namespace detail::ir

/// Repeats `x` along new leading axes and along its axes of extent 1. For `dynamic` extents, see `reshape`.
template <auto... E, detail::Array X>
constexpr auto broadcast_to(X&& x) {
  return detail::apply<detail::Op<"broadcast_to", detail::ir::broadcast_to, detail::NormalShape<E...>{}>>(
      std::forward<X>(x));
}

}  // namespace statigrad
