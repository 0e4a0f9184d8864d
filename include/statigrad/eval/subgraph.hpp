#pragma once

#include <utility>
#include <vector>

#include <statigrad/eval/evaluation.hpp>

// An expression that has lost its type: its leaves, some of which are other subgraphs, and its compiled programs.
namespace statigrad::detail {

struct Subgraph;

/// A counted reference to a Subgraph. Inside the compiler it is always null.
class SubgraphHandle {
 public:
  constexpr SubgraphHandle() = default;
  explicit SubgraphHandle(Subgraph&& subgraph);
  constexpr SubgraphHandle(const SubgraphHandle& other) : subgraph_(other.subgraph_) {
    if (subgraph_ != nullptr) retain();
  }
  constexpr SubgraphHandle& operator=(const SubgraphHandle& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    SubgraphHandle copy(other);
    std::swap(subgraph_, copy.subgraph_);
    return *this;
  }
  constexpr ~SubgraphHandle() {
    if (subgraph_ != nullptr) release();
  }

  [[nodiscard]] const Subgraph* get() const { return subgraph_; }

 private:
  void retain() const noexcept;
  void release() noexcept;

  Subgraph* subgraph_ = nullptr;
};

/// Finds the program that suits a subgraph's arguments.
using Chooser = Binding& (*)(const Argument*);

struct Subgraph {
  /// A leaf: an array, another subgraph, or else the bits of a number or the serial of a call id.
  struct Slot {
    Role role = Role::number;
    Handle array;
    SubgraphHandle subgraph;
    Index bits = 0;
  };

  std::vector<Slot> slots;
  Chooser prediction = nullptr;
  Chooser training = nullptr;
  void (*check_shape)(Extents) = nullptr;

  int references = 1;
  Subgraph* next_to_delete = nullptr;
};

inline SubgraphHandle::SubgraphHandle(Subgraph&& subgraph) : subgraph_(new Subgraph(std::move(subgraph))) {}

inline void SubgraphHandle::retain() const noexcept { __atomic_fetch_add(&subgraph_->references, 1, __ATOMIC_RELAXED); }

// Destructors that called each other would overflow the stack on a long chain.
[[gnu::noinline]] inline void SubgraphHandle::release() noexcept {
  Subgraph* pending = nullptr;
  const auto drop = [&](SubgraphHandle& handle) {
    Subgraph* subgraph = std::exchange(handle.subgraph_, nullptr);
    if (subgraph == nullptr || __atomic_sub_fetch(&subgraph->references, 1, __ATOMIC_ACQ_REL) > 0) return;
    subgraph->next_to_delete = std::exchange(pending, subgraph);
  };
  drop(*this);
  while (pending != nullptr) {
    Subgraph* subgraph = std::exchange(pending, pending->next_to_delete);
    for (Subgraph::Slot& slot : subgraph->slots) drop(slot.subgraph);
    delete subgraph;
  }
}

/// A subgraph as a leaf of another expression.
template <class T, class S>
struct Joined : OperandBase {
  using Type = ArrayType<T, S>;
  using Leaves = mp::mp_list<LeafType<Role::subgraph, T, S>>;

  SubgraphHandle subgraph;
  int node = -1;

  [[nodiscard]] constexpr ir::Value record(ir::Graph& graph) const { return {graph.nodes[node]}; }
  [[nodiscard]] constexpr auto enter(ir::Graph& graph) const { return Traced<Type>(record(graph)); }
};

/// Fills a subgraph's slots from the leaves of an operand.
struct SlotFiller {
  Subgraph::Slot* next;

  void operator()(const Handle& handle) { next++->array = Handle::share(&*handle); }
  void operator()(const CallId& call_id) { next++->bits = call_id.serial; }
  template <class T>
  void operator()(const Number<T>& number) {
    std::memcpy(&next++->bits, &number.value, sizeof(T));
  }
  template <class T, class S>
  void operator()(const Joined<T, S>& joined) {
    next++->subgraph = joined.subgraph;
  }
};

template <class E>
std::vector<Subgraph::Slot> slots_of(const E& expression) {
  std::vector<Subgraph::Slot> slots(slot_count<E>);
  [next = slots.data()]<class... L>(mp::mp_list<L...>) mutable {
    ((next++->role = L::role), ...);
  }(typename E::Leaves{});
  SlotFiller filler{slots.data()};
  for_each_slot(expression, filler);
  return slots;
}

/// The step at which a subgraph waits for its users. They read its input, which is the subgraph's value, and add their
/// gradients to its output. So the rest of the program, which starts from that output, is the backward pass.
struct Handover {
  static constexpr char name[] = "handover";
  static constexpr ir::Form form = ir::Form::kernel;

  static constexpr ir::Value derive(const ir::Derivation& d, int /*input*/) { return d.output; }

  static constexpr void lower(ir::Lowering& lowering, const ir::Node& node) {
    const ir::Place value = lowering.packed(node.inputs[0]);
    const ir::Place gradient = lowering.allocate(node);
    lowering.clear(gradient);
    lowering.mark(name, {value}, gradient, {});
  }
};

}  // namespace statigrad::detail
