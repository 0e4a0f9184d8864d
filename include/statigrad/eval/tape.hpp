#pragma once

#include <algorithm>
#include <cstddef>
#include <unordered_map>
#include <vector>

#include <statigrad/eval/subgraph.hpp>
#include <statigrad/support/deferred.hpp>

namespace statigrad::detail {

/// Evaluates an expression that holds subgraphs. Each runs up to its Handover, in a workspace of its own, after the
/// subgraphs that it uses; then the root runs whole, and the subgraphs go on in reverse order. The results are the
/// root's outputs, and then one summed gradient for each array. It is a template only so that programs without an
/// AnyExpr do not compile it.
template <class Void = void>
class Tape {
 public:
  /// `roles` has a bit for each Role whose arrays are differentiated.
  [[gnu::noinline]] Tape(const Subgraph& root, int output_count, bool is_training, unsigned roles)
      : results_(static_cast<std::size_t>(output_count)), output_count_(output_count), is_training_(is_training) {
    Known known;
    std::vector<Visit> path{{&root, 0}};
    while (!path.empty()) {
      auto& [subgraph, next] = path.back();
      if (next == subgraph->slots.size()) {
        add_entry(*subgraph, roles, known);
        path.pop_back();
      } else if (const Subgraph* used = subgraph->slots[next++].subgraph.get();
                 used && !known.subgraphs.contains(used)) {
        path.emplace_back(used, 0);
      }
    }
  }

  [[nodiscard]] static Host backend() { return {}; }
  [[nodiscard]] int result_count() const { return static_cast<int>(results_.size()); }
  [[nodiscard]] Block* differentiated(int result) const { return at(results_, result).variable; }
  void want(int result, bool wanted) { at(results_, result).is_wanted = wanted; }
  [[nodiscard]] bool is_wanted(int result) const { return at(results_, result).is_wanted; }
  [[nodiscard]] bool was_reached(int result) const { return static_cast<bool>(at(results_, result).value); }
  [[nodiscard]] void* data(int result) const { return at(results_, result).value->data(); }
  [[nodiscard]] DType dtype(int result) const { return at(results_, result).value->dtype; }
  [[nodiscard]] Extents shape(int result) const { return at(results_, result).value->shape(); }

  [[nodiscard]] Handle copy_of(int result) const {
    const Result& entry = at(results_, result);
    return entry.value ? entry.value.clone() : Handle::zeros(entry.variable->dtype, entry.variable->shape());
  }
  void add_to(void* sum, int result, Index size) const { add_elements(dtype(result), sum, data(result), size); }

  /// No program has been chosen before `execute`, so no leaf is known to be detached.
  [[nodiscard]] static bool is_detached(int /*leaf*/) { return false; }

  void for_each_tensor(const auto& visit) const {
    for (const Entry& entry : entries_) {
      for (const Subgraph::Slot& slot : entry.subgraph->slots) {
        if (slot.role == Role::tensor) visit(*slot.array);
      }
    }
  }

  /// Has `execute` keep the gradient at a subgraph.
  void tap(const Subgraph* subgraph) {
    Entry& entry = at(entries_, position_of(subgraph));
    entry.is_tapped = entry.needs_gradient = true;
  }

  [[nodiscard]] Handle gradient_at(const Subgraph* subgraph) const {
    return at(entries_, position_of(subgraph)).tapped.clone();
  }

  [[gnu::noinline]] void execute() {
    for (Entry& entry : entries_) run_forward(entry);
    for (auto entry = entries_.rbegin() + 1; entry != entries_.rend(); ++entry) run_backward(*entry);
  }

  [[nodiscard]] bool has_updates() const {
    return std::any_of(entries_.begin(), entries_.end(), [](const Entry& entry) { return entry.has_updates; });
  }

  [[gnu::noinline]] void commit_updates() {
    for (Entry& entry : entries_) {
      if (entry.has_updates) resume(entry).commit_updates(entry.first_call);
    }
  }

 private:
  struct Result {
    Block* variable = nullptr;
    Handle value;
    bool is_wanted = true;
  };

  /// Where a slot's gradient goes: to the entry of a subgraph, or to a result.
  struct Link {
    int entry = -1;
    int result = -1;
    bool was_read = true;
  };

  struct Entry {
    const Subgraph* subgraph = nullptr;
    int first_slot = 0;    // among the arguments and links
    Index first_call = 0;  // calls with a lower number belong to earlier subgraphs too
    Binding* binding = nullptr;
    Handle workspace{};
    Handle value{};
    Handle tapped{};
    void* gradient = nullptr;
    int pause = 0;
    bool needs_gradient = false;
    bool is_tapped = false;
    bool was_reached = false;
    bool has_updates = false;
  };

  struct Visit {
    const Subgraph* subgraph;
    std::size_t next_slot;
  };

  struct Known {
    Deferred<std::unordered_map<const Subgraph*, int>, Void> subgraphs;
    Deferred<std::unordered_map<const Block*, int>, Void> variables;
    // Calls are numbered across the subgraphs, so that each draws its own random numbers.
    Deferred<std::unordered_map<Index, Index>, Void> calls;
  };

  static auto& at(auto& list, int position) { return list[static_cast<std::size_t>(position)]; }

  [[nodiscard]] int position_of(const Subgraph* subgraph) const {
    for (int position = 0; position < std::ssize(entries_); ++position) {
      if (at(entries_, position).subgraph == subgraph) return position;
    }
    fail("grad: a variable is an AnyExpr that the differentiated expression does not use");
  }

  void add_entry(const Subgraph& subgraph, unsigned roles, Known& known) {
    known.subgraphs.emplace(&subgraph, static_cast<int>(entries_.size()));
    entries_.push_back({&subgraph, static_cast<int>(links_.size()), static_cast<Index>(known.calls.size())});
    for (const Subgraph::Slot& slot : subgraph.slots) {
      Argument& argument = arguments_.emplace_back(Argument{slot.array ? &*slot.array : nullptr, slot.bits});
      Link& link = links_.emplace_back();
      if (slot.role == Role::subgraph) {
        link.entry = known.subgraphs.at(slot.subgraph.get());
      } else if (slot.role == Role::call_id) {
        argument.bits = known.calls.try_emplace(slot.bits, static_cast<Index>(known.calls.size())).first->second;
      } else if ((roles >> static_cast<unsigned>(slot.role) & 1U) != 0) {
        const auto [place, is_new] = known.variables.try_emplace(argument.block, result_count());
        if (is_new) results_.push_back({argument.block, {}});
        link.result = place->second;
      }
    }
  }

  Evaluation<> resume(Entry& entry) {
    return {{}, *entry.binding, arguments_.data() + entry.first_slot, &entry.workspace, threads_};
  }

  /// Calls `visit(result, leaf, link)` for each gradient that the subgraph's program can give.
  void for_each_gradient(const Entry& entry, const auto& visit) {
    for (int result = 0; result < entry.binding->program.results.size; ++result) {
      const ir::Result& gradient = entry.binding->program.results[result];
      if (gradient.purpose != ir::Purpose::gradient) continue;
      visit(result, gradient.leaf, at(links_, entry.first_slot + gradient.leaf));
    }
  }

  [[nodiscard]] bool is_needed(const Link& link) const {
    if (!link.was_read) return false;
    return link.entry >= 0 ? at(entries_, link.entry).needs_gradient : link.result >= 0 && is_wanted(link.result);
  }

  void run_forward(Entry& entry) {
    Argument* arguments = arguments_.data() + entry.first_slot;
    for (int slot = 0; slot < std::ssize(entry.subgraph->slots); ++slot) {
      const int used = at(links_, entry.first_slot + slot).entry;
      if (used >= 0) arguments[slot].block = &*at(entries_, used).value;
    }
    entry.binding = &(is_training_ ? entry.subgraph->training : entry.subgraph->prediction)(arguments);
    Evaluation<> evaluation = resume(entry);
    entry.has_updates = evaluation.has_updates();
    for_each_gradient(entry, [&](int result, int /*leaf*/, const Link& link) {
      evaluation.want(result, is_needed(link));
      entry.needs_gradient = entry.needs_gradient || is_needed(link);
    });

    const bool is_root = &entry == &entries_.back();
    const auto& steps = evaluation.run.program().steps;
    while (entry.pause < steps.size && steps[entry.pause++].name != Handover::name) continue;
    evaluation.run.execute(0, entry.pause);
    for_each_gradient(entry,
                      [&](int /*result*/, int leaf, Link& link) { link.was_read = evaluation.run.has_read(leaf); });
    if (is_root) {
      for (int i = 0; i < output_count_; ++i) at(results_, i).value = evaluation.copy_of(i);
      pass_on_gradients(entry, evaluation);
    } else {
      hand_over(entry, evaluation);
    }
  }

  static void hand_over(Entry& entry, const Evaluation<>& evaluation) {
    const Extents shape = evaluation.shape(0);
    entry.subgraph->check_shape(shape);
    Index strides[max_rank]{};
    default_strides(shape.values, shape.count, Order::c, strides);
    void* const* operands =
        evaluation.run.binding().pointers.items + evaluation.run.program().steps[entry.pause - 1].operands.first;
    entry.value = Handle::view(evaluation.dtype(0), operands[0], shape, strides, {});
    entry.gradient = operands[1];
  }

  void run_backward(Entry& entry) {
    if (entry.is_tapped) {
      entry.tapped =
          Handle::view(entry.value->dtype, entry.gradient, entry.value->shape(), entry.value->strides, {}).clone();
    }
    if (entry.was_reached || entry.has_updates) {
      Evaluation<> evaluation = resume(entry);
      for_each_gradient(entry, [&](int result, int /*leaf*/, const Link& link) {
        evaluation.want(result, entry.was_reached && is_needed(link));
      });
      evaluation.run.execute(entry.pause, evaluation.run.program().steps.size);
      pass_on_gradients(entry, evaluation);
    }
    if (!entry.has_updates) entry.workspace = {};
  }

  void pass_on_gradients(const Entry& entry, const Evaluation<>& evaluation) {
    for_each_gradient(entry, [&](int result, int /*leaf*/, const Link& link) {
      if (!evaluation.is_wanted(result) || !link.was_read) return;
      if (link.entry >= 0) {
        Entry& used = at(entries_, link.entry);
        evaluation.add_to(used.gradient, result, used.value->size);
        used.was_reached = true;
      } else {
        add_result(at(results_, link.result).value, evaluation, result);
      }
    });
  }

  std::vector<Entry> entries_;  // each after those that it uses
  Deferred<std::vector<Argument>, Void> arguments_;
  std::vector<Link> links_;
  std::vector<Result> results_;
  int threads_ = Host::threads();  // A primitive may change the number before the backward pass.
  int output_count_;
  bool is_training_;
};

template <class G>
inline constexpr unsigned roles_wanted_by = 0;
template <bool IsTraining, bool AllWeights, class... Wanted>
inline constexpr unsigned roles_wanted_by<Goal<IsTraining, AllWeights, Wanted...>> =
    ((AllWeights ? 1U << static_cast<unsigned>(Role::weight) : 0U) | ... | (1U << static_cast<unsigned>(Wanted::role)));

/// A goal that has gradients passes them on to the subgraphs too.
template <class G>
struct RootGoal : G {
  template <class L>
  static constexpr bool wants = G::template wants<L> || (L::role == Role::subgraph && roles_wanted_by<G> != 0);
};

template <class E>
  requires has_subgraphs<E>
struct Evaluator<E> {
  Subgraph root;
  Tape<mp::mp_void<E>> evaluation;

  template <class G>
  Evaluator(G /*goal*/, const E& expression)
      : root{slots_of(expression), choose_binding<E, RootGoal<G>>, choose_binding<E, RootGoal<G>>},
        evaluation(root, mp::mp_size<typename Structure<E>::Types>::value, G::is_training, roles_wanted_by<G>) {}
};

}  // namespace statigrad::detail
