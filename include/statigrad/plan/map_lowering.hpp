#pragma once

#include <statigrad/plan/epilogue.hpp>
#include <statigrad/plan/fuse.hpp>
#include <statigrad/plan/map_builder.hpp>
#include <statigrad/plan/placement.hpp>

namespace statigrad::detail::ir {

/// Turns pointwise ops, reductions and copies into maps. A map stays open for as long as the next nodes can join it.
class MapLowering : public Placement {
 public:
  /// Lowers a stored pointwise op, reduction or constant, together with all that is fused into it.
  constexpr void map(const Node* root) {
    join_map_of(root);
    const Place target = allocate(*root, map_.order());
    if (root->kind->form == Form::reduction) {
      map_.write(root->kind, root->dtype, read(root->inputs[0], true), *root->dims, target);
    } else {
      compute(root);
      members_.push(root);
    }
  }

  /// Writes a node to any place, which it must not read, from the loop that computes it. That loop stays open, so call
  /// `close_map` between two writes that reach one element from different positions.
  constexpr void store(const Node* node, const Place& to) { write(kind_of<Store>(), node, to, to.strides); }
  constexpr void accumulate(const Node* node, const Place& to) { write(kind_of<Accumulate>(), node, to, to.strides); }

  /// Makes a table the sum of a node's elements at these offsets, from the loop that computes them. It is in C order.
  constexpr void sum_at(const Node* node, const Place& table, const Place& offsets) {
    write(kind_of<SumAt>(), node, table, packed_strides(*node->dims, c_order(node->dims->size)));
    writes_[writes_.size - 1].offsets = offsets;
  }

  /// The order in which a node lies, or in which a loop would compute it. It is empty if any order is as good.
  constexpr AxisOrder natural_order(const Node* node) {
    Survey survey;
    ++walk_;
    examine(node, *node->dims, survey);
    return survey.order;
  }

  /// Where a node lies, after storing it if it has been fused into its reader.
  constexpr Place in_memory(const Node* node) {
    if (is_loaded(node) && has_place(node)) return place(node);
    const AxisOrder order = natural_order(node);
    const Place where = new_buffer(node->dtype, *node->dims, order.size > 0 ? order : c_order(node->dims->size));
    store(node, where);
    return where;
  }

  /// Whether a loop that writes the node now would have it in a register.
  [[nodiscard]] constexpr bool is_at_hand(const Node* node) const {
    return !has_place(node) || states_.items[node->id].map == map_number_;
  }

  /// Whether the open loop could store a large value anew by one cheap op, as the loop of a SiLU's slope can store the
  /// SiLU. In a chain, neither copy then leaves the cache.
  [[nodiscard]] constexpr bool can_renew(const Node* node) const {
    if (map_.domain() != node->dims || node->kind->form != Form::pointwise || !node->kind->is_cheap) return false;
    if (!divides_steps() || is_at_hand(node) || !is_large(node)) return false;
    for (const Node* input : node->inputs) {
      if (states_.items[input->id].map != map_number_ || is_member(input)) return false;
    }
    return true;
  }

  /// Does so, and adds a fallback for when the loop's other outputs serve only frozen weights.
  constexpr void renew(const Node* node) {
    map(node);
    close_map();
    join_map_of(node);
    compute(node);
    members_.push(node);
    close_map();
    plan_.steps[plan_.steps.size - 1].is_fallback = true;
  }

  constexpr void copy(DType dtype, const Dims* dims, const Place& from, const Place& to) {
    move(kind_of<Store>(), dtype, dims, from, to, 0);
  }
  /// `clashing` has a bit for each axis along which two positions of `to` may be one element.
  constexpr void accumulate(DType dtype, const Dims* dims, const Place& from, const Place& to, unsigned clashing = 0) {
    move(kind_of<Accumulate>(), dtype, dims, from, to, clashing);
  }

  /// Sets a whole buffer to zero.
  constexpr void clear(const Place& target) {
    close_map();
    const Buffer buffer = plan_.buffers[target.buffer];
    const Dims* dims = graph_.intern({buffer.size});
    map_.start(dims, {0}, "clear");
    map_.write(kind_of<Store>(), buffer.dtype, map_.add({kind_of<Constant>(), buffer.dtype}), *dims,
               {target.buffer, 0, {1}});
    map_.finish();
  }

  [[nodiscard]] constexpr bool has_open_map() const { return map_.domain() != nullptr; }

  /// Ends the open pointwise loop, if there is one. Values that only the loop itself reads are not stored after all.
  constexpr void close_map() {
    if (map_.domain() == nullptr) return;
    for (const Node* node : members_) {
      const State& state = states_[node->id];
      if (state.unread > 0) map_.write(kind_of<Store>(), node->dtype, state.slot, *node->dims, place(node));
    }
    // All stores follow all loads, so that an output may take the space of an input.
    for (const Write& last : writes_) {
      if (last.offsets.buffer >= 0) {
        map_.sum_at(last.node->dtype, last.slot, *last.node->dims, last.to, last.offsets);
      } else {
        map_.write(last.how, last.node->dtype, last.slot, *last.node->dims, last.to);
      }
    }
    members_.size = writes_.size = 0;
    ++map_number_;
    map_.finish();
    attach_epilogue(plan_, last_row_);
  }

 protected:
  constexpr MapLowering(Graph& graph, Plan& plan, const List<int>& uses, const List<Fusion>& fusion)
      : Placement(graph, plan, uses), fusion_(fusion), states_(graph.nodes.size), map_(plan, divides_steps()) {
    for (int id = 0; id < uses.size; ++id) states_.items[id].unread = uses.items[id];
  }

  /// Whoever watches a program sees each step's results whole.
  [[nodiscard]] constexpr bool divides_steps() const { return graph_.target.has_chains && graph_.observer == nullptr; }

  [[nodiscard]] constexpr bool has_place(const Node* node) const {
    return fusion_.items[node->id] == Fusion::stored && !homes_.items[node->id].has_offsets;
  }

  Extent last_row_;  ///< The length of the rows that the last kernel reports to an epilogue, or 0.

 private:
  struct State {
    int unread;  // uses that have not been served from a register
    int walk;
    int map;  // the loop in which `slot` is its register
    int slot;
  };
  struct Write {
    const Kind* how = nullptr;
    const Node* node = nullptr;
    int slot = 0;
    Place to;
    Place offsets;
  };
  struct Survey {
    bool needs_finished_map = false;
    bool has_order = false;
    AxisOrder order;
  };

  [[nodiscard]] constexpr bool is_loaded(const Node* node) const {
    return fusion_.items[node->id] == Fusion::stored && node->kind->form != Form::constant;
  }

  /// Looks at what a loop will load. It follows the layout of a full-sized operand, and any layout beats C order,
  /// which keeps channels last from one convolution to the next.
  constexpr void examine(const Node* node, const Dims& domain, Survey& survey) {
    State& state = states_.items[node->id];
    if (state.walk == walk_) return;
    state.walk = walk_;
    if (!is_loaded(node)) {
      for (const Node* input : node->inputs) examine(input, domain, survey);
      return;
    }
    const Place& source = places_.items[homes_.items[node->id].place];
    if (source.buffer >= first_map_buffer_ && state.map != map_number_) survey.needs_finished_map = true;
    for (int i = 0; i < writes_.size; ++i) {
      if (writes_.items[i].to.buffer == source.buffer) survey.needs_finished_map = true;
    }
    if (node->dims->size != domain.size) return;
    for (int axis = 0; axis < domain.size; ++axis) {
      const bool is_repeated = source.strides.items[axis].factor == 0 || is_one(node->dims->items[axis]);
      if (is_repeated && !is_one(domain.items[axis])) return;
    }
    bool is_settled = false;
    for (int i = 1; i < survey.order.size; ++i)
      is_settled = is_settled || survey.order.items[i - 1] > survey.order.items[i];
    if (!is_settled) survey.order = order_of(domain, source.strides);
    survey.has_order = true;
  }

  /// Starts a loop, unless the open one will do.
  constexpr void join_map(const Dims* domain, Survey& survey, const char* name) {
    if (map_.domain() == domain && !survey.needs_finished_map && map_.length() <= graph_.target.max_fused_ops &&
        (!survey.has_order || survey.order == map_.order())) {
      return;
    }
    close_map();
    if (!survey.has_order) survey.order = order_of(*domain, packed_strides(*domain, c_order(domain->size)));
    map_.start(domain, survey.order, name);
    first_map_buffer_ = plan_.buffers.size;
  }

  constexpr void join_map_of(const Node* root) {
    const Dims* domain = domain_of(root);
    Survey survey;
    ++walk_;
    for (const Node* input : root->inputs) examine(input, *domain, survey);
    join_map(domain, survey, root->kind->name);
  }

  /// The loop takes the axes in the order of `strides`.
  constexpr void write(const Kind* how, const Node* node, const Place& to, const Dims& strides) {
    Survey survey;
    ++walk_;
    examine(node, *node->dims, survey);
    survey.has_order = true;
    survey.order = order_of(*node->dims, strides);
    join_map(node->dims, survey, is_loaded(node) ? "copy" : node->kind->name);
    writes_.push({how, node, read(node, true), to, {}});
  }

  /// The register that holds the node. A reader that other loops compute too does not use the node up.
  constexpr int read(const Node* node, bool uses_up) {
    State& state = states_.items[node->id];
    if (state.map != map_number_) {
      if (!is_loaded(node)) return compute(node);
      const Place* place = places_.items + homes_.items[node->id].place;
      state.slot = homes_.items[node->id].has_offsets ? map_.load_at(node->dtype, *node->dims, place[0], place[1])
                                                      : map_.load(node->dtype, *node->dims, place[0]);
      state.map = map_number_;
    }
    if (uses_up && is_member(node)) --state.unread;
    return state.slot;
  }

  [[nodiscard]] constexpr bool is_member(const Node* node) const {
    return is_loaded(node) && places_.items[homes_.items[node->id].place].buffer >= first_map_buffer_;
  }

  constexpr int compute(const Node* node) {
    Instruction instruction{node->kind, node->dtype, 0, node->inputs.size};
    instruction.is_shared = uses_.items[node->id] > 1 || fusion_.items[node->id] == Fusion::repeated;
    for (int i = 0; i < node->inputs.size; ++i) {
      instruction.registers[i] = read(node->inputs.items[i], fusion_.items[node->id] != Fusion::repeated);
    }
    State& state = states_.items[node->id];
    state.slot = node->kind->form == Form::constant ? map_.constant(*node) : map_.add(instruction);
    state.map = map_number_;
    return state.slot;
  }

  constexpr void move(const Kind* how, DType dtype, const Dims* dims, const Place& from, const Place& to,
                      unsigned clashing) {
    close_map();
    map_.start(dims, order_of(*dims, to.strides), "copy");
    map_.write(how, dtype, map_.load(dtype, *dims, from), *dims, to);
    map_.finish(clashing);
  }

  const List<Fusion>& fusion_;
  List<State> states_;
  MapBuilder map_;
  List<const Node*> members_;  // the stored values of the open loop
  List<Write> writes_;         // what else it writes
  int map_number_ = 1;
  int first_map_buffer_ = 0;
  int walk_ = 0;
};

}  // namespace statigrad::detail::ir
