#pragma once

#include <bit>

#include <statigrad/plan/geometry.hpp>
#include <statigrad/plan/map_lowering.hpp>

namespace statigrad::detail::ir {

using Pitches = Small<Extent, max_inputs + 1>;

/// A geometry as the flat list that a step holds.
template <class Geometry>
constexpr Numbers flattened(const Geometry& geometry) {
  struct Fields {
    Extent items[sizeof(Geometry) / sizeof(Extent)];
  };
  const auto fields = std::bit_cast<Fields>(geometry);
  Numbers sizes;
  for (const Extent& field : fields.items) sizes.items[sizes.size++] = field;
  return sizes;
}

/// Turns nodes into steps, one at a time, and chooses their layouts. An op's `lower` works through this class, which
/// adds the steps of kernels, and the copies that they need, to those of maps.
class Lowering : public MapLowering {
 public:
  constexpr Lowering(Graph& graph, Plan& plan, const List<int>& uses, const List<Fusion>& fusion)
      : MapLowering(graph, plan, uses, fusion) {}

  /// The node's elements without gaps, in this order of axes. It is copied only if it must be, and then only once.
  constexpr Place packed(const Node* node, const AxisOrder& order) {
    const Place own = has_place(node) ? place(node) : in_memory(node);
    if (is_packed(*node->dims, own.strides, order)) return own;
    for (const Copy& known : copies_) {
      if (known.node == node && known.content == Copy::elements && is_packed(*node->dims, known.place.strides, order))
        return known.place;
    }
    const Place target = new_buffer(node->dtype, *node->dims, order);
    copy(node->dtype, node->dims, own, target);
    copies_.push({node, target});
    return target;
  }
  constexpr Place packed(const Node* node) { return packed(node, c_order(node->dims->size)); }

  /// The copy of a node that `Target::prepare_kernel` has made, or a Place without a buffer.
  [[nodiscard]] constexpr Place prepared(const Node* node) const {
    for (const Copy& known : copies_) {
      if (known.node == node && known.content == Copy::for_kernel) return known.place;
    }
    return {};
  }
  constexpr void set_prepared(const Node* node, const Place& where) { copies_.push({node, where, Copy::for_kernel}); }

  /// Each index times `pitch`, from a step that refuses indices outside `length`. Loops share it, and check nothing.
  template <class Check>
  constexpr int offsets_of(const Node* indices, Extent length, Extent pitch) {
    for (const Copy& known : copies_) {
      if (known.node == indices && known.content == Copy::offsets && known.length == length && known.pitch == pitch)
        return known.place.buffer;
    }
    const Place from = packed(indices);
    const Place to = new_buffer(DType::int64, *indices->dims, c_order(indices->dims->size));
    emit<Check>(DType::int64, {from}, {to}, flattened(OffsetGeometry<Extent>{product(*indices->dims), length, pitch}));
    divide(0, {1, 1});
    copies_.push({indices, to, Copy::offsets, length, pitch});
    return to.buffer;
  }

  /// Emits a step for the back end's kernel of the op, whose operands are the inputs and then the outputs. If that can
  /// report finished rows of its only output, `row` is their length.
  template <class Op>
  constexpr void emit(DType dtype, const Places& inputs, const Places& outputs, const Numbers& sizes, Extent row = 0) {
    emit({StepForm::kernel, Op::name, {}, {}}, {kind_of<Op>(), dtype, {}}, inputs, outputs, sizes);
    if (graph_.target.has_epilogues) last_row_ = row;
  }

  constexpr void emit(PlanStep step, const KernelSpec& spec, const Places& inputs, const Places& outputs,
                      const Numbers& sizes) {
    close_map();
    step.operands = {plan_.operands.size, inputs.size + outputs.size};
    for (const Place& input : inputs) plan_.operands.push({input.buffer, input.offset});
    for (const Place& output : outputs) plan_.operands.push({output.buffer, output.offset, true});
    step.sizes = plan_.add_sizes(sizes);
    plan_.steps.push(step);
    plan_.specs.push(spec);
    last_row_ = 0;
  }

  /// Says of the kernel just emitted that its size at this position counts rows: see Division. A constant below
  /// `fewest_rows` leaves the step whole, since the kernel may be the quicker for knowing it.
  constexpr void divide(int size, const Pitches& pitches, Index fewest_rows = 2) {
    PlanStep& step = plan_.steps.items[plan_.steps.size - 1];
    const Extent rows = plan_.sizes.items[step.sizes.first + size];
    if (divides_steps() && (!rows.is_static() || rows.factor >= fewest_rows))
      step.division = {step.sizes.first + size, plan_.add_sizes(pitches).first};
  }

  /// The same if the first size is the first extent of the node and its inputs, which are packed. `whole` has no rows:
  /// it is the number of an input, or after them, of the node.
  constexpr void divide_batch(const Node& node, int whole = -1) {
    Pitches pitches;
    for (int i = 0; i <= node.inputs.size; ++i)
      pitches.push(i == whole ? 0 : product(i < node.inputs.size ? *node.inputs.items[i]->dims : *node.dims, 1));
    divide(0, pitches);
  }

  constexpr void mark(const char* name, const Places& inputs, const Place& output, const Numbers& sizes) {
    emit({StepForm::mark, name, {}, {}}, {}, inputs, {output}, sizes);
  }

  struct Copy {
    const Node* node = nullptr;
    Place place;
    /// Prepared elements are in a layout that strides cannot describe.
    enum Content : std::uint8_t { elements, for_kernel, offsets } content = elements;
    Extent length{}, pitch{};  ///< Of the table that offsets point into.
  };

  /// Copies made inside a loop are gone after it: `forget_copies` takes the count from before the loop.
  [[nodiscard]] constexpr const List<Copy>& copies() const { return copies_; }
  constexpr void forget_copies(int count) { copies_.size = count; }

 private:
  List<Copy> copies_;
};

}  // namespace statigrad::detail::ir
