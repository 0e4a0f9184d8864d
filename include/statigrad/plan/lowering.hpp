#pragma once

#include <bit>

#include <statigrad/plan/epilogue.hpp>
#include <statigrad/plan/fuse.hpp>
#include <statigrad/plan/geometry.hpp>
#include <statigrad/plan/map_builder.hpp>

namespace statigrad::detail::ir {

using Places = Small<Place, max_inputs + 1>;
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

/// Turns nodes into steps, one at a time, and chooses their layouts. An op's `lower` works through this class.
/// A pointwise loop stays open for as long as the next nodes can join it.
class Lowering {
 public:
  constexpr Lowering(Graph& graph, Plan& plan, const List<int>& uses, const List<Fusion>& fusion)
      : graph_(graph),
        plan_(plan),
        uses_(uses),
        fusion_(fusion),
        states_(graph.nodes.size),
        map_(plan, divides_steps()) {
    for (int id = 0; id < uses.size; ++id) states_.items[id].unread = uses.items[id];
  }

  [[nodiscard]] constexpr const Target& target() const { return graph_.target; }
  [[nodiscard]] constexpr Symbols& symbols() const { return graph_.symbols; }

  [[nodiscard]] constexpr Place place(const Node* node) const { return places_.items[states_.items[node->id].place]; }

  constexpr void set_place(const Node& node, const Place& where) {
    states_[node.id].place = places_.size;
    places_.push(where);
  }

  /// For a kernel with several results.
  constexpr void set_places(const Node& kernel, const Places& results) {
    states_[kernel.id].place = places_.size;
    for (const Place& result : results) places_.push(result);
  }

  constexpr void project(const Node& projection, int result) {
    states_[projection.id].place = states_[projection.inputs[0]->id].place + result;
  }

  constexpr Place new_buffer(DType dtype, const Dims& dims, const AxisOrder& order) {
    plan_.buffers.push({product(dims), dtype});
    return {plan_.buffers.size - 1, 0, packed_strides(dims, order)};
  }

  /// Places the node where no other value lies that will still be read.
  constexpr void own(const Node& node, const Place& where) {
    set_place(node, where);
    states_[node.id].owns_place = true;
  }

  /// Gives the node a buffer of its own.
  constexpr Place allocate(const Node& node, const AxisOrder& order) {
    const Place where = new_buffer(node.dtype, *node.dims, order);
    own(node, where);
    return where;
  }
  constexpr Place allocate(const Node& node) { return allocate(node, c_order(node.dims->size)); }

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

  /// Says of the kernel just emitted that its size at this position counts rows: see Division. A small constant stays
  /// one, since the kernel may be the quicker for knowing it.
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

  constexpr void copy(DType dtype, const Dims* dims, const Place& from, const Place& to) {
    move(kind_of<Store>(), dtype, dims, from, to, 0);
  }
  /// `clashing` has a bit for each axis along which two positions of `to` may be one element.
  constexpr void accumulate(DType dtype, const Dims* dims, const Place& from, const Place& to, unsigned clashing = 0) {
    move(kind_of<Accumulate>(), dtype, dims, from, to, clashing);
  }

  /// Writes a node to any place, which it must not read, from the loop that computes it. That loop stays open, so call
  /// `close_map` between two writes that reach one element from different positions.
  constexpr void store(const Node* node, const Place& to) { write(kind_of<Store>(), node, to, to.strides); }
  constexpr void accumulate(const Node* node, const Place& to) { write(kind_of<Accumulate>(), node, to, to.strides); }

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

  /// Leaves a node in a table, where its readers find it by offsets. They must all be loops.
  constexpr void place_at(const Node& node, const Place& table, const Place& offsets) {
    set_places(node, {table, offsets});
    states_[node.id].has_offsets = true;
  }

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

  [[nodiscard]] constexpr bool has_own_place(const Node& node) const { return states_.items[node.id].owns_place; }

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

  /// Whether a loop that writes the node now would have it in a register.
  [[nodiscard]] constexpr bool is_at_hand(const Node* node) const {
    return !has_place(node) || states_.items[node->id].map == map_number_;
  }

  /// Whether a kernel may change its input where that lies.
  [[nodiscard]] constexpr bool may_overwrite(const Node* input, const Node& kernel) const {
    return input->kind->form == Form::kernel && uses_.items[input->id] == 1 && input->scope == kernel.scope &&
           has_own_place(*input);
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

  /// Lowers a stored pointwise op, reduction or constant, together with all that is fused into it.
  constexpr void map(const Node* root) {
    const Dims* domain = domain_of(root);
    Survey survey;
    ++walk_;
    for (const Node* input : root->inputs) examine(input, *domain, survey);
    join_map(domain, survey, root->kind->name);
    const Place target = allocate(*root, map_.order());
    if (root->kind->form == Form::reduction) {
      map_.write(root->kind, root->dtype, read(root->inputs[0], true), *root->dims, target);
    } else {
      compute(root);
      members_.push(root);
    }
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
  struct State {
    int place;
    int unread;  // uses that have not been served from a register
    int walk;
    int map;  // the loop in which `slot` is its register
    int slot;
    bool owns_place;
    bool has_offsets;  // in the place after its own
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

  /// Whoever watches a program sees each step's results whole.
  [[nodiscard]] constexpr bool divides_steps() const { return graph_.target.has_chains && graph_.observer == nullptr; }
  [[nodiscard]] constexpr bool merges_ops() const {
    return graph_.observer == nullptr || !graph_.observer->keeps_ops_apart;
  }

  [[nodiscard]] constexpr bool has_place(const Node* node) const {
    return fusion_.items[node->id] == Fusion::stored && !states_.items[node->id].has_offsets;
  }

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
    const Place& source = places_.items[state.place];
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
      const Place* place = places_.items + state.place;
      state.slot = state.has_offsets ? map_.load_at(node->dtype, *node->dims, place[0], place[1])
                                     : map_.load(node->dtype, *node->dims, place[0]);
      state.map = map_number_;
    }
    if (uses_up && is_member(node)) --state.unread;
    return state.slot;
  }

  [[nodiscard]] constexpr bool is_member(const Node* node) const {
    return is_loaded(node) && places_.items[states_.items[node->id].place].buffer >= first_map_buffer_;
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

  Graph& graph_;
  Plan& plan_;
  const List<int>& uses_;
  const List<Fusion>& fusion_;
  List<State> states_;
  List<Place> places_;
  List<Copy> copies_;
  Extent last_row_;

  MapBuilder map_;
  List<const Node*> members_;  // the stored values of the open loop
  List<Write> writes_;         // what else it writes
  int map_number_ = 1;
  int first_map_buffer_ = 0;
  int walk_ = 0;
};

}  // namespace statigrad::detail::ir
