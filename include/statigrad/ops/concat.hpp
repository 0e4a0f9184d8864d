#pragma once

#include <statigrad/ops/pointwise.hpp>
#include <statigrad/ops/slice.hpp>

// Arrays made of others side by side.
namespace statigrad {
namespace detail::ir {

struct Concat {
  static constexpr const char* name = "concat";
  static constexpr Form form = Form::kernel;
  static constexpr bool fuses_inputs = true;
  using Attributes = AlongAxis;

  static constexpr Value derive(const Derivation& d, int input) {
    const int axis = attributes_of<Concat>(d.node).axis;
    Striding striding = Striding::identity(d.gradient.rank());
    for (int i = 0; i < input; ++i)
      striding.start[axis] = d.gradient.graph().symbols.add(striding.start[axis], d.input[i][axis]);
    return strided(d.gradient, d.input[input].dims(), striding);
  }

  static constexpr Value batch(const Batching& b) {
    Inputs inputs;
    for (int i = 0; i < b.node.inputs.size; ++i) inputs.push(whole_batch(b, i).node);
    return record<Concat>(b.dims(), inputs, {attributes_of<Concat>(b.node).axis + 1});
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    if (!lowering.has_own_place(node)) lowering.allocate(node, order_following(lowering, node));
    for (int i = 0; i < node.inputs.size; ++i) {
      const Node* input = node.inputs[i];
      const bool is_there =
          input->kind->form == Form::kernel && lowering.place(input).buffer == lowering.place(&node).buffer;
      if (!is_there) lowering.store(input, part_of(lowering, node, i));
    }
  }

  /// The concat along axis 1 that is all that reads a kernel's result, if there is one and it can lie in this order.
  static constexpr const Node* along_channels(Lowering& lowering, const Node& part, const AxisOrder& order) {
    const Node* whole = lowering.only_reader(part);
    if (whole == nullptr || !is<Concat>(whole) || attributes_of<Concat>(*whole).axis != 1) return nullptr;
    if (!lowering.has_own_place(*whole)) lowering.allocate(*whole, order);
    return is_packed(*whole->dims, lowering.place(whole).strides, order) ? whole : nullptr;
  }

  /// Lets the kernel write its part of that concat.
  static constexpr Place place_part(Lowering& lowering, const Node& whole, const Node& part) {
    int input = 0;
    while (whole.inputs[input]->id != part.id) ++input;
    lowering.set_place(part, part_of(lowering, whole, input));
    return lowering.place(&part);
  }

 private:
  static constexpr Place part_of(Lowering& lowering, const Node& whole, int input) {
    const int axis = attributes_of<Concat>(whole).axis;
    Extent start = 0;
    for (int i = 0; i < input; ++i) start = lowering.symbols().add(start, (*whole.inputs[i]->dims)[axis]);
    Place place = lowering.place(&whole);
    place.offset = place.strides[axis] * start;
    return place;
  }

  /// As in a pointwise loop, any layout of a full part beats C order, so that channels stay last.
  static constexpr AxisOrder order_following(Lowering& lowering, const Node& node) {
    const AxisOrder plain = order_of(*node.dims, packed_strides(*node.dims, c_order(node.dims->size)));
    for (const Node* input : node.inputs) {
      const AxisOrder order = lowering.natural_order(input);
      if (order.size == plain.size && order != plain) return order;
    }
    return plain;
  }
};

/// Checks that the parts agree on all axes but this one, and returns the shape of the whole.
constexpr Dims joined_dims(const Values& parts, int axis) {
  Graph& graph = parts[0].graph();
  Dims dims = parts[0].dims();
  for (int i = 1; i < parts.size; ++i) {
    const char* rule = parts[i].is_number ? "the operands must have the same rank; an axis is a template argument, as "
                                            "in concat<1>(a, b) and stack<1>(a, b)"
                                          : "the operands must have the same rank";
    if (!graph.require(parts[i].rank() == dims.size, rule)) break;
    for (int j = 0; j < dims.size; ++j) {
      dims[j] = j == axis
                    ? graph.symbols.add(dims[j], parts[i][j])
                    : graph.require_equal(dims[j], parts[i][j],
                                          "the operands must have equal extents on every axis but the joined one");
    }
  }
  return dims;
}

constexpr Value concat(const Values& parts, int axis) {
  axis = checked_axis(parts[0], axis);
  if (parts.size == 1) return parts[0];
  if (parts.size > max_inputs) {
    Values groups;
    for (int first = 0; first < parts.size; first += max_inputs) {
      Values group;
      for (int i = first; i < parts.size && group.size < max_inputs; ++i) group.push(parts[i]);
      groups.push(concat(group, axis));
    }
    return concat(groups, axis);
  }
  Value widest = parts[0];
  for (const Value part : parts)
    widest = {cast(widest, common_type(widest, part)).node, widest.is_number && part.is_number};
  Inputs inputs;
  for (const Value part : parts) inputs.push(cast(part, widest.dtype()).node);
  return record<Concat>(joined_dims(parts, axis), inputs, {axis});
}

constexpr Value stack(const Values& parts, int axis) {
  Values raised;
  for (const Value part : parts) raised.push({unsqueeze(part, axis).node, part.is_number});
  return concat(raised, axis);
}

constexpr Value tile(Value x, int axis, int copies) {
  axis = checked_axis(x, axis);
  if (!x.graph().require(copies >= 0, "the number of copies must not be negative")) return x;
  const Value raised = unsqueeze(x, axis);
  Dims spread = raised.dims();
  Dims dims = x.dims();
  spread[axis] = copies;
  dims[axis] = dims[axis] * copies;
  return x.graph().failure.happened ? x : reshape(broadcast(raised, spread), dims);
}

}  // namespace detail::ir

/// Joins arrays along one of their axes.
template <int Axis = 0, detail::Array X, detail::Array... More>
constexpr auto concat(X&& x, More&&... more) {
  return detail::apply<detail::Op<"concat", detail::ir::concat, Axis>>(std::forward<X>(x), std::forward<More>(more)...);
}

/// Joins arrays of one shape along a new axis.
template <int Axis = 0, detail::Array X, detail::Array... More>
constexpr auto stack(X&& x, More&&... more) {
  return detail::apply<detail::Op<"stack", detail::ir::stack, Axis>>(std::forward<X>(x), std::forward<More>(more)...);
}

/// Joins copies of `x` along an axis.
template <int Axis, int Copies, detail::Array X>
constexpr auto tile(X&& x) {
  return detail::apply<detail::Op<"tile", detail::ir::tile, Axis, Copies>>(std::forward<X>(x));
}

}  // namespace statigrad
