#pragma once

#include <statigrad/plan/layout.hpp>
#include <statigrad/plan/plan.hpp>

namespace statigrad::detail::ir {

using Places = Small<Place, max_inputs + 1>;

/// Knows where each node's elements lie, and who reads them.
class Placement {
 public:
  [[nodiscard]] constexpr const Target& target() const { return graph_.target; }
  [[nodiscard]] constexpr Symbols& symbols() const { return graph_.symbols; }

  [[nodiscard]] constexpr Place place(const Node* node) const { return places_.items[homes_.items[node->id].place]; }

  constexpr void set_place(const Node& node, const Place& where) {
    homes_[node.id].place = places_.size;
    places_.push(where);
  }

  /// For a kernel with several results.
  constexpr void set_places(const Node& kernel, const Places& results) {
    homes_[kernel.id].place = places_.size;
    for (const Place& result : results) places_.push(result);
  }

  constexpr void project(const Node& projection, int result) {
    homes_[projection.id].place = homes_[projection.inputs[0]->id].place + result;
  }

  constexpr Place new_buffer(DType dtype, const Dims& dims, const AxisOrder& order) {
    plan_.buffers.push({product(dims), dtype});
    return {plan_.buffers.size - 1, 0, packed_strides(dims, order)};
  }

  /// Places the node where no other value lies that will still be read.
  constexpr void own(const Node& node, const Place& where) {
    set_place(node, where);
    homes_[node.id].owns_place = true;
  }

  /// Gives the node a buffer of its own.
  constexpr Place allocate(const Node& node, const AxisOrder& order) {
    const Place where = new_buffer(node.dtype, *node.dims, order);
    own(node, where);
    return where;
  }
  constexpr Place allocate(const Node& node) { return allocate(node, c_order(node.dims->size)); }

  /// Leaves a node in a table, where its readers find it by offsets. They must all be loops.
  constexpr void place_at(const Node& node, const Place& table, const Place& offsets) {
    set_places(node, {table, offsets});
    homes_[node.id].has_offsets = true;
  }

  /// Where a leaf lies if it is not packed first. `known` has its strides, or `unknown` for those that may vary.
  constexpr Place strided_leaf(const Node* leaf, const Dims& known) {
    Place where = place(leaf);
    plan_.buffers[where.buffer].keeps_strides = true;
    // From the last axis on, because later symbols count as longer strides.
    for (int axis = known.size - 1; axis >= 0; --axis) {
      const bool varies = known[axis].factor == unknown;
      where.strides[axis] = varies ? symbols().stride_of(where.buffer, axis) : known[axis];
      if (varies) plan_.leaf_axes.push({where.buffer, axis, where.strides[axis], Formula::leaf_stride});
    }
    return where;
  }

  [[nodiscard]] constexpr bool has_own_place(const Node& node) const { return homes_.items[node.id].owns_place; }

  /// The node of the same scope that is the only use of this one, if there is one and ops may be merged.
  [[nodiscard]] constexpr const Node* only_reader(const Node& node) const {
    if (uses_.items[node.id] != 1 || !merges_ops()) return nullptr;
    for (int id = node.id + 1; id < uses_.size; ++id) {
      const Node* reader = graph_.nodes.items[id];
      for (int i = 0; uses_.items[id] > 0 && i < reader->inputs.size; ++i) {
        if (reader->inputs.items[i]->id == node.id) return reader->scope == node.scope ? reader : nullptr;
      }
    }
    return nullptr;
  }

  /// Whether all that read the node are loops of its own scope.
  [[nodiscard]] constexpr bool is_read_only_by_loops(const Node& node) const {
    int left = uses_.items[node.id];
    for (int id = node.id + 1; left > 0 && id < uses_.size; ++id) {
      const Node* reader = graph_.nodes.items[id];
      const Form form = reader->kind->form;
      const bool is_loop = form == Form::pointwise || form == Form::reduction || reader->kind->fuses_inputs;
      if (uses_.items[id] == 0 || reader->scope != node.scope || !is_loop) continue;
      for (int i = 0; i < reader->inputs.size; ++i) left -= int{reader->inputs.items[i]->id == node.id};
    }
    return left == 0 && merges_ops();
  }

  /// Whether a kernel may change its input where that lies.
  [[nodiscard]] constexpr bool may_overwrite(const Node* input, const Node& kernel) const {
    return input->kind->form == Form::kernel && uses_.items[input->id] == 1 && input->scope == kernel.scope &&
           has_own_place(*input);
  }

 protected:
  struct Home {
    int place;
    bool owns_place;
    bool has_offsets;  // in the place after its own
  };

  constexpr Placement(Graph& graph, Plan& plan, const List<int>& uses)
      : graph_(graph), plan_(plan), uses_(uses), homes_(graph.nodes.size) {}

  Graph& graph_;
  Plan& plan_;
  const List<int>& uses_;
  List<Home> homes_;
  List<Place> places_;

 private:
  [[nodiscard]] constexpr bool merges_ops() const {
    return graph_.observer == nullptr || !graph_.observer->keeps_ops_apart;
  }
};

}  // namespace statigrad::detail::ir
