#pragma once

#include <statigrad/ops/slice.hpp>
#include <statigrad/transforms/all_steps.hpp>

namespace statigrad::detail::ir {

/// Computes a value of a loop's body slice by slice, if that is the only way in which it is read. The sum of a cell's
/// gates then fuses with their activations, and of a stack only those columns remain that the backward loop needs.
template <class Tag>
class LoopSlices {
 public:
  constexpr explicit LoopSlices(AllSteps<Tag>& steps) : steps_(steps) {}

  constexpr void run() {
    List<Node*> some_slice(steps_.uses.size);
    for (Node* node : steps_.body) {
      if (is_slice(node)) some_slice[node->inputs[0]->id] = node;
    }
    for (Node* node : steps_.body) {
      if (some_slice[node->id] == nullptr) continue;
      if (is_cheap(node)) {
        slice_pointwise(node);
      } else if (is<MatMul>(node) && node->dims->size == 2 && steps_.uses[node->id] == 1) {
        slice_product(*node, some_slice[node->id]);
      }
    }
  }

 private:
  using Slice = Deferred<Strided, Tag>;

  static constexpr bool is_cheap(const Node* node) {
    return node->kind->form == Form::pointwise && node->kind->is_cheap;
  }

  static constexpr bool is_slice(const Node* node) {
    return node->kind->form == Form::view && is<Slice>(node) &&
           attributes_of<Slice>(*node).source_axis == c_order(node->inputs[0]->dims->size);
  }

  /// Whether the nodes are slices that only fused loops read, and together no larger than the whole.
  [[nodiscard]] constexpr bool are_fusible_parts(const List<Node*>& nodes, const Node& whole) const {
    Extent left = product(*whole.dims);
    for (const Node* node : nodes) {
      const Extent size = product(*node->dims);
      if (!is_slice(node) || size.symbols != left.symbols) return false;
      left.factor -= size.factor;
      const List<Node*> readers = steps_.readers_of(node);
      for (const Node* reader : readers) {
        if (reader->kind->form != Form::pointwise) return false;
      }
      if (readers.size == 0) return false;
    }
    return left.factor >= 0;
  }

  constexpr void slice_pointwise(Node* whole) {
    List<Node*> own;
    List<Node*> of_rows;
    for (Node* reader : steps_.readers_of(whole)) {
      if (steps_.holds(reader)) {
        own.push(reader);
      } else if (!is<Stacked>(reader) || !add_readers_of_rows(reader, of_rows)) {
        return;
      }
    }
    if (!are_fusible_parts(own, *whole) || !are_fusible_parts(of_rows, *whole)) return;
    steps_.graph.scope = steps_.loop.id();
    for (Node* slice : own) steps_.rewriting.replace(slice, computed(*whole, *slice));
    for (Node* slice : of_rows) {
      const Value row = steps_.rewriting.in_place_of(slice, [&] {
        return Loop(steps_.graph, slice->inputs[0]->scope).row(steps_.loop.stacked(computed(*whole, *slice)));
      });
      steps_.rewriting.replace(slice, row);
    }
  }

  /// Returns whether the stack is read by rows alone.
  constexpr bool add_readers_of_rows(const Node* stack, List<Node*>& all) const {
    const List<Node*> rows = steps_.only_rows_of(stack);
    for (const Node* row : rows) {
      const List<Node*> readers = steps_.readers_of(row);
      for (Node* reader : readers) all.push(reader);
      if (readers.size == 0) return false;
    }
    return rows.size > 0;
  }

  /// The pointwise op on slices of its inputs.
  constexpr Value computed(const Node& whole, const Node& slice) {
    return steps_.rewriting.in_place_of(&whole, [&] {
      Inputs inputs;
      for (Node* input : whole.inputs) inputs.push(part_of(input, *whole.dims, slice).node);
      return steps_.graph.add_to(steps_.loop.id(), whole.kind, whole.dtype, slice.dims, inputs, whole.attributes);
    });
  }

  constexpr Value part_of(Node* input, const Dims& dims, const Node& slice) {
    if (is_constant({input})) return recast({input}, input->dtype, *slice.dims);
    if (steps_.holds(input) && is_cheap(input) && *input->dims == dims && steps_.uses[input->id] == 1)
      return computed(*input, slice);
    return strided(broadcast({input}, dims), *slice.dims, attributes_of<Slice>(slice));
  }

  /// A cell that multiplies its input and its state side by side may need the gradient of the state alone.
  constexpr void slice_product(const Node& whole, Node* slice) {
    const Striding& view = attributes_of<Slice>(*slice);
    if (!view.step[0].is_static() || !view.step[1].is_static()) return;
    steps_.graph.scope = steps_.loop.id();
    const auto operand = [&](int axis) {
      return narrow({whole.inputs[axis]}, axis, view.start[axis], (*slice->dims)[axis], view.step[axis].factor);
    };
    steps_.rewriting.replace(slice,
                             steps_.rewriting.in_place_of(&whole, [&] { return MatMul::of(operand(0), operand(1)); }));
  }

  AllSteps<Tag>& steps_;
};

}  // namespace statigrad::detail::ir
