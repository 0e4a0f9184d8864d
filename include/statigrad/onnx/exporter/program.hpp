#pragma once

#include <cstdint>

#include <statigrad/graph/loop.hpp>
#include <statigrad/graph/shape_error.hpp>
#include <statigrad/graph/simplify.hpp>
#include <statigrad/plan/plan.hpp>
#include <statigrad/support/frozen.hpp>

// A graph as tables, in which it leaves the compiler. They hold the leaves and the nodes that the results need.
namespace statigrad::detail::onnx::exporter {

/// What the end of a loop looks for.
enum class LoopRole : std::uint8_t { none, carry, final, summed, stacked };

constexpr LoopRole role_in_loop(const ir::Node* node) {
  using enum LoopRole;
  if (node->kind->form != ir::Form::loop) return none;
  return ir::is<ir::Carry>(node)     ? carry
         : ir::is<ir::Final>(node)   ? final
         : ir::is<ir::Summed>(node)  ? summed
         : ir::is<ir::Stacked>(node) ? stacked
                                     : none;
}

struct NodeSpec {
  DType dtype = DType::float32;
  ir::Dims dims;
  Small<int, ir::max_inputs> inputs;
  ir::Numbers numbers;  ///< Of its attributes.
  double real = 0;      ///< The value of a constant, as in ir::Node.
  Index integer = 0;
  int scope = 0;
  LoopRole role = LoopRole::none;
};

struct ScopeSpec {
  int parent = 0;
  bool is_reversed = false;
  bool may_stop_early = false;
};

struct ResultSpec {
  int node = 0;
  int leaf = -1;  ///< Whose gradient it is, if it is one.
};

struct FrozenGraph {
  Frozen<NodeSpec> nodes;
  Frozen<const ir::Kind*> kinds;
  Frozen<ScopeSpec> scopes;
  Frozen<ir::Symbol> symbols;
  Frozen<ResultSpec> results;
  bool failed;
  bool has_updates;
  ir::Message message;
};

constexpr FrozenGraph freeze_graph(List<ir::Request> (*trace_program)(ir::Graph&), const ir::Target& target) {
  FrozenGraph frozen{};
  ir::Graph graph;
  graph.target = target;
  const List<ir::Request> requests = trace_program(graph);
  frozen.failed = graph.failure.happened;
  frozen.has_updates = graph.updates.size > 0;
  if (frozen.failed) {
    frozen.message = ir::describe_failure(graph);
    return frozen;
  }
  List<ir::Node*> results;
  for (const ir::Request& request : requests) results.push(request.node);
  ir::remove_aliases(graph, results);
  const List<int> uses = ir::count_uses(graph, results);

  List<int> positions(graph.nodes.size);
  List<const ir::Kind*> kinds;
  for (const ir::Node* node : graph.nodes) {
    const bool is_kept = uses[node->id] > 0 || node->kind->form == ir::Form::input;
    positions[node->id] = is_kept ? kinds.size : -1;
    if (is_kept) kinds.push(node->kind);
  }
  List<NodeSpec> nodes;
  for (const ir::Node* node : graph.nodes) {
    if (positions[node->id] < 0) continue;
    NodeSpec spec{node->dtype, *node->dims, {}, {}, node->number, node->integer, node->scope, role_in_loop(node)};
    for (const ir::Node* input : node->inputs) spec.inputs.push(positions[input->id]);
    if (node->attributes != nullptr) spec.numbers = node->attributes->numbers(*node->attributes);
    nodes.push(spec);
  }
  List<ScopeSpec> scopes;
  for (const ir::Scope& scope : graph.scopes)
    scopes.push({scope.parent, scope.is_reversed, scope.may_stop_early || scope.guard != 0});
  List<ResultSpec> result_specs;
  for (int i = 0; i < results.size; ++i) result_specs.push({positions[results[i]->id], requests[i].result.leaf});

  frozen.nodes.assign(nodes);
  frozen.kinds.assign(kinds);
  frozen.scopes.assign(scopes);
  frozen.symbols.assign(graph.symbols.table);
  frozen.results.assign(result_specs);
  return frozen;
}

template <int Nodes, int Scopes, int Symbols, int Results>
struct TrimmedGraph {
  Trimmed<NodeSpec, Nodes> nodes;
  Trimmed<const ir::Kind*, Nodes> kinds;
  Trimmed<ScopeSpec, Scopes> scopes;
  Trimmed<ir::Symbol, Symbols> symbols;
  Trimmed<ResultSpec, Results> results;
  bool failed;
  bool has_updates;
  ir::Message message;
};

template <auto Make>
consteval auto trim_graph() {
  constexpr FrozenGraph all = Make();
  return TrimmedGraph<all.nodes.size, all.scopes.size, all.symbols.size, all.results.size>{
      all.nodes, all.kinds, all.scopes, all.symbols, all.results, all.failed, all.has_updates, all.message};
}

class Step;

/// Writes the nodes for one of a program's, and gives its value.
using Form = void (*)(Step&);

struct Program {
  Table<NodeSpec> nodes;
  const Form* forms;
  Table<ScopeSpec> scopes;
  Table<ir::Symbol> symbols;
  Table<ResultSpec> results;
};

}  // namespace statigrad::detail::onnx::exporter
