#pragma once

#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/strided.hpp>

// Ops that treat each row of an array alone, and the work that this saves where the seed of a derivative is the same
// in all rows, or is zero outside some columns.
namespace statigrad::detail::ir {

/// Whether each position along the first `count` axes of the node depends only on that same position of this input.
constexpr bool keeps_leading_axes(const Node& node, int input, int count) {
  const Dims& from = *node.inputs[input]->dims;
  const Dims& to = *node.dims;
  if (count > from.size || count > to.size) return false;
  for (int axis = 0; axis < count; ++axis) {
    if (from.items[axis] != to.items[axis]) return false;
  }
  if (count == 0 || is<Reshape>(&node)) return true;
  if (from.size != to.size) return false;
  if (node.kind->form == Form::pointwise || is<Sum>(&node) || is<Broadcast>(&node)) return true;
  if (is<MatMul>(&node)) return count < to.size - input;
  if (is<Permute>(&node)) {
    for (int axis = 0; axis < count; ++axis) {
      if (Permute::order_of(node)[axis] != axis) return false;
    }
    return true;
  }
  if (!is<Strided>(&node) && !is<Embed>(&node)) return false;
  const Striding& striding = attributes_of<Strided>(node);
  for (int axis = 0; axis < to.size; ++axis) {
    const bool is_kept = striding.source_axis[axis] == axis && striding.step[axis] == 1 && striding.start[axis] == 0;
    if (axis < count ? !is_kept : striding.source_axis[axis] < count) return false;
  }
  return true;
}

/// A rule for `Rewriting::sweep`.
template <class = void>
class RowwiseRule {
 public:
  /// A cheaper form of the node, or no Value.
  static constexpr Value simpler(const Node& node, const List<int>& uses) {
    if (node.inputs.size == 0 || node.kind->form == Form::alias) return {};
    const Value first{node.inputs.items[0]};
    if (is<GradientSum>(&node) && (is_zero(first) || is_zero({node.inputs[1]})))
      return {node.inputs[is_zero(first) ? 1 : 0]};
    if (const Value once = on_one_row(node)) return once;
    if (node.dims->size != 2) return {};
    if (is<MatMul>(&node)) return thinner_product(first, {node.inputs[1]});
    if (is<Strided>(&node) && is<MatMul>(first.node) && first.node->id < uses.size && uses[first.node->id] == 1 &&
        keeps_leading_axes(node, 0, 1)) {
      const Value right{first.node->inputs[1]};
      return product_of({first.node->inputs[0]},
                        strided(right, {right[0], (*node.dims)[1]}, attributes_of<Strided>(node)));
    }
    return {};
  }

 private:
  static constexpr bool is_zero(Value x) { return is_constant(x) && x.node->number == 0; }

  static constexpr bool has_equal_rows(Value x) {
    if (is_constant(x)) return true;
    const Dims& source = is<Broadcast>(x.node) ? *x.node->inputs[0]->dims : x.dims();
    return source.size < x.rank() || is_one(source[0]);
  }

  static constexpr Dims one_row(Dims dims) {
    dims[0] = 1;
    return dims;
  }

  static constexpr Value first_row(Value x) { return broadcast(x, one_row(x.dims())); }

  static constexpr Value on_one_row(const Node& node) {
    const Dims& dims = *node.dims;
    if (dims.size == 0 || is_one(dims.items[0])) return {};
    const bool is_pointwise = node.kind->form == Form::pointwise;
    const auto has_rows = [&](int i) { return is_pointwise ? node.inputs.items[i]->dims->size == dims.size : i == 0; };
    for (int i = 0; i < node.inputs.size; ++i) {
      if (has_rows(i) && !has_equal_rows({node.inputs.items[i]})) return {};
    }
    if (!is_pointwise && (is<Broadcast>(&node) || !keeps_leading_axes(node, 0, 1))) return {};
    if (is<MatMul>(&node))
      return dims.size == 2 ? broadcast(product_of(first_row({node.inputs[0]}), {node.inputs[1]}), dims) : Value{};
    Inputs inputs;
    for (int i = 0; i < node.inputs.size; ++i)
      inputs.push(has_rows(i) ? first_row({node.inputs[i]}).node : node.inputs[i]);
    Graph& graph = *node.graph;
    return broadcast(graph.add(node.kind, node.dtype, graph.intern(one_row(dims)), inputs, node.attributes), dims);
  }

  static constexpr Value product_of(Value a, Value b) {
    const Value thinner = thinner_product(a, b);
    return thinner ? thinner : MatMul::of(a, b);
  }

  /// Columns of zeros are left out, and a column times a row is pointwise. That is recorded even for a column of ones,
  /// so that loops find the row packed.
  static constexpr Value thinner_product(Value a, Value b) {
    if (is_one(a[1])) return pointwise<Multiply>(a.dtype(), {a.node, b.node});
    if (!is<Embed>(a.node) || !keeps_leading_axes(*a.node, 0, 1)) return {};
    const Value columns{a.node->inputs[0]};
    Striding rows = Striding::identity(2);
    rows.start[0] = attributes_of<Embed>(*a.node).start[1];
    rows.step[0] = attributes_of<Embed>(*a.node).step[1];
    return product_of(columns, strided(b, {columns[1], b[1]}, rows));
  }
};

}  // namespace statigrad::detail::ir
