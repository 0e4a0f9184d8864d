#pragma once

#include <cstddef>

#include <statigrad/expr/guess.hpp>
#include <statigrad/expr/infer.hpp>
#include <statigrad/graph/derivative.hpp>
#include <statigrad/plan/plan.hpp>

// From an expression's type to its flat program and derivative.
namespace statigrad::detail {

/// As a wanted type, stands for tensors of T of every shape.
template <class T>
struct AnyTensor {
  static constexpr Role role = Role::tensor;
};

/// What is wanted of an expression besides its value: the gradients of the leaves of these types.
template <bool IsTraining, bool AllWeights, class... Wanted>
struct Goal {
  static constexpr bool is_training = IsTraining;
  static constexpr bool wants_data = ((Wanted::role == Role::tensor) || ...);

  template <class L>
  static constexpr bool wants =
      !NarrowFloat<typename L::value_type> &&
      ((AllWeights && L::role == Role::weight) || (std::is_same_v<L, Wanted> || ...) ||
       (L::role == Role::tensor && (std::is_same_v<AnyTensor<typename L::value_type>, Wanted> || ...)));

  /// The operand that is traced in place of E. It has the same leaves.
  template <class E>
  using Twin = E;
};

using Prediction = Goal<false, false>;
using Training = Goal<true, true>;

/// Tells each leaf of an expression's twin which node it is.
struct Numbering {
  const std::size_t* next;
  ir::Graph& graph;

  constexpr void operator()(auto& slot) { place(slot, graph, static_cast<int>(*next++)); }
};

/// The outputs, the gradients of the wanted leaves and of the taps with each output's seeded with ones, and the layers'
/// updates.
constexpr List<ir::Request> make_requests(ir::Graph& graph, const ir::Values& outputs, const bool* wanted, int leaves) {
  List<ir::Request> requests;
  ir::Values seeds;
  for (const ir::Value output : outputs) requests.push({output.node, {}});
  ir::Values variables;
  for (int leaf = 0; leaf < leaves; ++leaf) {
    if (wanted[leaf]) variables.push({graph.nodes[leaf]});
  }
  const int wanted_leaves = variables.size;
  for (const ir::Tap& tap : graph.taps) variables.push({tap.node});
  if (variables.size > 0 && !graph.failure.happened) {
    for (const ir::Value output : outputs) seeds.push(ir::full_like(output, 1));
    const ir::Values gradients = ir::differentiate(outputs, seeds, variables);
    for (int i = 0; i < wanted_leaves; ++i) {
      if (gradients[i]) requests.push({gradients[i].node, {ir::Purpose::gradient, variables[i].node->id, -1, 0, {}}});
    }
    for (int i = wanted_leaves; i < variables.size; ++i) {
      const ir::Tap& tap = graph.taps[i - wanted_leaves];
      const ir::Value gradient = gradients[i] ? gradients[i] : ir::full_like(variables[i], 0);
      requests.push({gradient.node, {ir::Purpose::tapped, tap.first_leaf, tap.type, 0, {}}});
    }
  }
  for (const ir::Update& update : graph.updates) {
    const int call = update.call != nullptr ? update.call->id : -1;
    requests.push({update.keep, {ir::Purpose::update_keep, update.state->id, call, 0, {}}});
    requests.push({update.add, {ir::Purpose::update_add, update.state->id, call, 0, {}}});
  }
  return requests;
}

constexpr void note_detached_leaves(ir::Graph& graph, const ir::Values& outputs, int leaves) {
  const List<bool> attached = ir::find_attached(graph, outputs);
  for (int leaf = 0; leaf < leaves; ++leaf) {
    if (!attached[leaf]) graph.detached_leaves.push(leaf);
  }
}

/// Fills an empty graph with the program of the operand E.
template <class E, class G, Guess Level = Guess::none>
constexpr List<ir::Request> trace(ir::Graph& graph) {
  return [&]<class... L>(mp::mp_list<L...>) {
    const bool wanted[] = {G::template wants<L>..., false};
    graph.is_training = G::is_training;
    add_leaves(graph, typename E::Leaves{});
    typename G::template Twin<E> twin;
    Numbering numbering{same_leaves<E, Level>.data(), graph};
    for_each_slot(twin, numbering);
    ir::Values outputs = record_all(twin, graph);
    if (G::wants_data && !graph.failure.happened) note_detached_leaves(graph, outputs, sizeof...(L));
    if (!graph.failure.happened) graph.simplifier(graph, outputs);
    return make_requests(graph, outputs, wanted, sizeof...(L));
  }(typename E::Leaves{});
}

}  // namespace statigrad::detail
