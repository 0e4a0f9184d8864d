#pragma once

#include <limits>

#include <statigrad/inspect/parts.hpp>

// Notes, while a program is made, which op of which layer each node and each step comes from.
namespace statigrad::detail {

enum class Inspection : std::uint8_t { nothing_more, each_op_apart, named_values };

struct Origin {
  const char* op = "";  ///< As the user called it, or the name of a value.
  int layer = -1;       ///< Among the expression's Parts.
  bool is_backward = false;
};

/// One of the nodes that a step computes.
struct Site {
  int step = 0;
  Origin origin;
  bool is_move = false;  ///< The step only copies, for the node's kernel or view.
  bool reads_infinity = false;
};

/// A step that does nothing, at which a named value or its gradient lies packed in memory. Its sizes are the shape.
struct Marker {
  static constexpr char name[] = "named";
  static constexpr ir::Form form = ir::Form::kernel;
  static constexpr bool takes_batches = true;
  using Attributes = ir::Serial;

  static constexpr ir::Value of(ir::Value x) { return ir::record<Marker>(x.dims(), {x.node}, {x.graph().nodes.size}); }
  static constexpr ir::Value derive(const ir::Derivation& d, int /*input*/) { return of(d.gradient); }

  static constexpr void lower(ir::Lowering& lowering, const ir::Node& node) {
    const ir::Place place = lowering.packed(node.inputs[0]);
    lowering.mark(name, {}, place, ir::numbers_in(*node.dims));
    lowering.set_place(node, place);
  }
};

template <class E>
class Recorder final : public ir::Observer {
 public:
  List<Origin> origins;  ///< One for each node.
  List<Site> sites;      ///< In the order of the steps.
  List<Spelling> outputs = List<Spelling>(part_table<E>.size);

  constexpr explicit Recorder(Inspection inspection) : marks_names_(inspection == Inspection::named_values) {
    keeps_ops_apart = inspection == Inspection::each_op_apart;
  }

  constexpr void added(const ir::Node& node) override {
    Origin origin{node.graph->context.op, current_layer(), false};
    if (copied_ != nullptr) {
      origin = origins[copied_->id];
    } else if (derived_ != nullptr) {
      origin = {origins[derived_->id].op, origins[derived_->id].layer, true};
    }
    origins.push(origin);
    noted_at_.push(-1);
  }

  constexpr void deriving(const ir::Node* node) override { derived_ = node; }
  constexpr const ir::Node* copying(const ir::Node* node) override { return std::exchange(copied_, node); }

  constexpr void reordered(const List<int>& old_ids) override {
    const List<Origin> before = origins;
    for (int id = 0; id < old_ids.size; ++id) origins[id] = before[old_ids[id]];
  }

  constexpr void enter(const ir::LayerVisit& visit) override { open_.push({&visit, find(visit)}); }

  constexpr void leave(const ir::Values& results) override {
    const int layer = open_[--open_.size].layer;
    if (layer < 0 || outputs[layer].size() > 0) return;
    for (const ir::Value result : results) {
      if (result) ir::append_type(next_item(outputs[layer]), *result.node);
    }
  }

  constexpr ir::Value named(ir::Value value) override { return marks_names_ ? Marker::of(value) : value; }

  constexpr void lowered(const ir::Node& node, int first_step, ir::Lowering& lowering, ir::Plan& plan) override {
    if (node.kind->form == ir::Form::kernel || node.kind->form == ir::Form::view) {
      for (int step = first_step; step < plan.steps.size; ++step) {
        if (sites.size > 0 && sites[sites.size - 1].step == step) continue;
        note(node, step, plan.steps[step].form != ir::StepForm::kernel);
      }
      if (node.kind->fuses_inputs && lowering.has_open_map()) note_fused(node, plan.steps.size);
    } else if (node.kind->form != ir::Form::projection) {
      note_fused(node, plan.steps.size);
    }
    noted_at_[node.id] = stored;
    if (!keeps_ops_apart) return;
    lowering.close_map();
    if (plan.steps.size > 1) plan.steps[plan.steps.size - 2].has_epilogue = false;
  }

 private:
  struct Open {
    const ir::LayerVisit* visit = nullptr;
    int layer = -1;
  };
  static constexpr int stored = std::numeric_limits<int>::max();

  [[nodiscard]] constexpr int current_layer() const {
    for (int i = open_.size - 1; i >= 0; --i) {
      if (open_[i].layer >= 0) return open_[i].layer;
    }
    return -1;
  }

  constexpr void note(const ir::Node& node, int step, bool is_move) {
    constexpr double largest = std::numeric_limits<double>::max();
    Site site{step, origins[node.id], is_move || node.kind->form == ir::Form::constant};
    for (const ir::Node* input : node.inputs) {
      site.reads_infinity = site.reads_infinity || input->number > largest || input->number < -largest;
    }
    sites.push(site);
  }

  constexpr void note_fused(const ir::Node& node, int step) {
    noted_at_[node.id] = step;
    for (const ir::Node* input : node.inputs) {
      if (input->kind->form == ir::Form::pointwise && noted_at_[input->id] < step) note_fused(*input, step);
    }
    note(node, step, node.kind->fuses_inputs);
  }

  /// Calls `use(layer)` if the layer is of a type that the expression's models hold.
  static constexpr void with_layer(const ir::LayerVisit& visit, const auto& use) {
    [&]<class... L>(mp::mp_list<L...>) {
      ((same_address(visit.type, &type_tag<L>) ? use(static_cast<const VisitOf<L>&>(visit).layer) : void()), ...);
    }(typename PartsIn<E>::Layers{});
  }

  /// A layer is known by its first leaf, and one without leaves by its place in a layer that has called it.
  [[nodiscard]] constexpr int find(const ir::LayerVisit& visit) const {
    int first_leaf = -1;
    const void* address = nullptr;
    with_layer(visit, [&](const auto& layer) {
      address = &layer;
      for_each_leaf(layer, [&](const auto& leaf) {
        if (first_leaf < 0) first_leaf = Access::handle(leaf).placeholder().node;
      });
    });
    int found = -1;
    for (int i = open_.size - 1; i >= 0 && found < 0 && first_leaf < 0; --i) {
      if (open_[i].layer >= 0) found = find_inside(open_[i], visit.type, address);
    }
    for (int i = 0; i < part_table<E>.size && found < 0; ++i) {
      const Part& part = part_table<E>[i];
      if (same_address(part.tag, visit.type) && (first_leaf < 0 ? part.depth == 0 : part.first_leaf == first_leaf))
        found = i;
    }
    return found;
  }

  static constexpr int find_inside(const Open& outer, const char* type, const void* address) {
    int found = -1;
    int position = outer.layer;
    const auto compare = [&]<class P>(const DottedName& /*path*/, int /*depth*/, const P& part) {
      if constexpr (Listed<P>) {
        const typename P::StatigradSelf& layer = part;
        if (same_address(part_table<E>[position].tag, type) && same_address(&layer, address)) found = position;
      }
      ++position;
    };
    with_layer(*outer.visit, [&](const auto& layer) { for_each_part(layer, compare); });
    return found;
  }

  bool marks_names_;
  const ir::Node* derived_ = nullptr;
  const ir::Node* copied_ = nullptr;
  List<Open> open_;
  List<int> noted_at_;  // the last step that has a site for the node
};

}  // namespace statigrad::detail
