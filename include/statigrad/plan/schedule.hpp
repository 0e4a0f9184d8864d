#pragma once

#include <utility>

#include <statigrad/graph/loop.hpp>
#include <statigrad/graph/recomputation.hpp>
#include <statigrad/graph/results.hpp>
#include <statigrad/graph/simplify.hpp>
#include <statigrad/plan/loop_lowering.hpp>
#include <statigrad/plan/lowering.hpp>
#include <statigrad/plan/memory.hpp>

// Runs the passes, and puts the live nodes in the order in which they run.
namespace statigrad::detail::ir {

class Scheduler {
 public:
  constexpr Scheduler(Graph& graph, Plan& plan, const List<Node*>& results, List<LayoutWish>& wishes)
      : graph_(graph),
        plan_(plan),
        results_(results),
        wishes_(wishes),
        uses_(count_uses(graph, results)),
        fusion_(decide_fusion(graph, results, uses_)),
        lowering_(graph, plan, uses_, fusion_),
        orders_(graph.nodes.size) {}

  constexpr void lower_scope(int scope) {
    for (const Node* node : graph_.nodes) {
      const Form form = node->kind->form;
      if (form == Form::input) {
        // Every leaf has a buffer, dead or not, and the leaves come first.
        if (scope == 0) lowering_.allocate(*node);
      } else if (node->scope != scope || uses_.items[node->id] == 0 || fusion_.items[node->id] != Fusion::stored ||
                 orders_.items[node->id].is_done) {
        continue;
      } else if (form != Form::loop) {
        if (form == Form::kernel && !node->kind->fuses_inputs) {
          clear_way_after(node);
          if (scope == 0) renew_operands(node);
        }
        lower(node);
      } else if (is<LoopEnd>(node)) {
        lower_loop(Loop::ended_by(*node));
      }
    }
    lowering_.close_map();
  }

  /// The caller may change a result, so each is a whole buffer of the workspace, and no two are the same.
  constexpr void add_result(const Node* node, Result result) {
    Place place = lowering_.packed(node);
    bool is_own = place.buffer >= plan_.leaf_count && place.offset == 0 &&
                  plan_.buffers[place.buffer].size == product(*node->dims);
    for (int i = 0; is_own && i < plan_.results.size; ++i) is_own = plan_.results.items[i].buffer != place.buffer;
    if (!is_own) place = copy_of(node);
    result.buffer = place.buffer;
    result.extents = plan_.add_sizes(*node->dims);
    plan_.results.push(result);
  }

 private:
  struct Order {
    int follows;  // the latest kernel that it is known to depend on
    bool is_done;
  };

  constexpr void lower(const Node* node) {
    const int first_step = plan_.steps.size;
    if (node->kind->form == Form::view && is<Barrier>(node)) {
      lowering_.set_place(*node, lowering_.place(node->inputs[0]));
    } else if (node->kind->form == Form::view || node->kind->form == Form::kernel) {
      node->kind->lower(lowering_, *node);
    } else if (node->kind->form == Form::projection) {
      lowering_.project(*node, attributes_of<Projection>(*node).number);
    } else {
      lowering_.map(node);
    }
    orders_.items[node->id].is_done = true;
    if (graph_.observer != nullptr) graph_.observer->lowered(*node, first_step, lowering_, plan_);
  }

  /// Lowers the loops that stand between a kernel and the first loop that needs its result, ahead of the kernel. That
  /// loop can then become its epilogue, as batch normalisation does once its scale and shift are known.
  constexpr void clear_way_after(const Node* kernel) {
    const bool is_read = find_way_after(kernel);
    const Dims* summed = nullptr;
    for (const Node* node : way_) {
      // With no epilogue to gain, a kernel does not wait for what comes after a large sum: its operands would leave the
      // cache. So a weight's gradient comes between the two backward passes of a normalisation.
      const Form form = node->kind->form;
      if (!is_read && summed != nullptr && form != Form::view && domain_of(node) != summed) return;
      if (form == Form::reduction && is_large(node->inputs[0])) summed = domain_of(node);
      lower(node);
    }
  }

  /// Lists those loops. Says whether one that needs the kernel follows them, and not the next kernel.
  constexpr bool find_way_after(const Node* kernel) {
    way_.size = 0;
    const int mark = orders_.items[kernel->id].follows = kernel->id + 1;
    for (int id = mark; id < graph_.nodes.size; ++id) {
      if (uses_.items[id] == 0) continue;
      const Node* node = graph_.nodes.items[id];
      const Form form = node->kind->form;
      if (form == Form::kernel || (form == Form::loop && is<LoopEnd>(node))) return false;
      for (const Node* input : node->inputs) {
        if (orders_.items[input->id].follows == mark) orders_.items[id].follows = mark;
      }
      if (form == Form::loop || node->scope != kernel->scope || fusion_.items[id] != Fusion::stored) continue;
      if (orders_.items[id].follows != mark) {
        way_.push(node);
      } else if (form != Form::view) {
        return true;
      }
    }
    return false;
  }

  /// A result keeps its place, since the caller may read it before the last step has run.
  constexpr void renew_operands(const Node* kernel) {
    for (const Node* operand : kernel->inputs) {
      bool may_move = lowering_.can_renew(operand);
      for (int i = 0; may_move && i < results_.size; ++i) may_move = results_.items[i]->id != operand->id;
      if (may_move) lowering_.renew(operand);
    }
  }

  constexpr Place copy_of(const Node* node) {
    const Place copy = lowering_.new_buffer(node->dtype, *node->dims, c_order(node->dims->size));
    lowering_.copy(node->dtype, node->dims, lowering_.place(node), copy);
    return copy;
  }

  /// Leaves out the kernels of branches, which may never run.
  constexpr void prepare_kernels(const Loop& loop) {
    if (loop.is_guard()) return;
    for (const Node* node : loop.body()) {
      if (node->kind->form == Form::kernel && uses_[node->id] > 0 &&
          graph_.scopes[node->scope].guard == loop.scope().guard)
        graph_.target.prepare_kernel(lowering_, *node, loop);
    }
  }

  constexpr void lower_loop(const Loop& loop) {
    prepare_kernels(loop);
    LoopLowering steps(loop, lowering_, plan_, uses_, wishes_);
    lower_scope(loop.id());
    steps.finish(results_);
  }

  Graph& graph_;
  Plan& plan_;
  const List<Node*>& results_;
  List<LayoutWish>& wishes_;
  List<int> uses_;
  List<Fusion> fusion_;
  Lowering lowering_;
  List<Order> orders_;
  List<const Node*> way_;
};

/// Records what must be worked out and checked when the program meets its operands.
constexpr void add_checks(const Graph& graph, Plan& plan) {
  plan.symbols = graph.symbols.table;
  plan.leaf_paths = graph.leaf_paths;
  for (int leaf = 0; leaf < plan.leaf_count; ++leaf) {
    const Dims& dims = *graph.nodes[leaf]->dims;
    for (int axis = 0; axis < dims.size; ++axis) {
      if (!dims.items[axis].is_static()) plan.leaf_axes.push({leaf, axis, dims[axis]});
    }
  }
  for (const Symbol& symbol : plan.symbols) {
    if (symbol.formula == Formula::leaf_value) plan.leaf_axes.push({symbol.leaf, 0, {1, symbol.prime}, symbol.formula});
  }
  for (const Condition& condition : graph.conditions) {
    Check check{condition.left, condition.right, condition.allows_greater, condition.context.op, condition.rule, {},
                condition.layer};
    for (const Node* operand : condition.context.operands) check.shapes.push(plan.add_sizes(*operand->dims));
    plan.checks.push(check);
  }
}

/// The plan that computes what is requested on the graph's target. The graph's inputs are its first nodes.
constexpr Plan make_plan(Graph& graph, const List<Request>& requests) {
  Plan plan;
  while (plan.leaf_count < graph.nodes.size && is<Input>(graph.nodes[plan.leaf_count])) ++plan.leaf_count;
  for (const Scope& scope : graph.scopes) plan.has_guards = plan.has_guards || scope.guard != 0;
  List<Node*> results;
  for (const Request& request : requests) results.push(request.node);

  remove_aliases(graph, results);
  graph.optimize_loops(graph, results);
  graph.merge_embeds(graph, results);
  List<LayoutWish> wishes;
  const auto lower = [&] {
    Scheduler scheduler(graph, plan, results, wishes);
    scheduler.lower_scope(0);
    for (int i = 0; i < results.size; ++i) scheduler.add_result(results[i], requests[i].result);
  };
  // An observer must see only the last attempt.
  Observer* const observer = graph.scopes.size > 1 ? std::exchange(graph.observer, nullptr) : nullptr;
  lower();
  if (wishes.size > 0 || observer != nullptr) {
    with_lists(plan, [](auto&... lists) { ((lists.size = 0), ...); });
    graph.observer = observer;
    lower();
  }
  for (const int leaf : graph.detached_leaves) plan.buffers[leaf].is_detached = true;
  find_lifetimes(plan);
  overwrite_inputs(plan);
  add_checks(graph, plan);
  return plan;
}

}  // namespace statigrad::detail::ir
