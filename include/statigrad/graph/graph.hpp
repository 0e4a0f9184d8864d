#pragma once

#include <bit>
#include <cstdint>

#include <statigrad/graph/node.hpp>
#include <statigrad/graph/observer.hpp>
#include <statigrad/graph/symbols.hpp>
#include <statigrad/graph/target.hpp>

namespace statigrad::detail::ir {

/// The call that is being traced, for error messages.
struct Context {
  const char* op = "";
  Inputs operands;
};

/// A shape rule that only run-time extents can decide: `left == right`, or `left >= right`.
struct Condition {
  Extent left;
  Extent right;
  bool allows_greater = false;
  const char* rule = "";
  Context context;
  LayerPath layer;
};

class Loop;
class Pullback;

/// What a loop knows that iterates until it has solved an equation.
struct Solver {
  /// Stands in for the loop that runs the other way. It gets the gradient of each carry's final value.
  void (*reverse)(Pullback&, const Loop&, const Values& gradients) = nullptr;
  double tolerance = 0;
  Extent max_steps;
  int batch_axes = 0;  ///< How many axes vmap has put in front of every carry.
};

/// As the length of a loop, says that it has no bound.
inline constexpr Index unbounded = -1;

/// The body of a loop. A guard runs once or not at all, and nothing is moved out of it.
struct Scope {
  int parent = 0;
  int depth = 0;
  int guard = 0;  ///< The innermost guard around its nodes, which may be itself.
  bool is_open = true;
  bool is_reversed = false;
  Extent length;            ///< How often it runs, or with `may_stop_early`, at most.
  Node* counter = nullptr;  ///< Its input is the number of iterations, as a value.
  Node* end = nullptr;
  bool may_stop_early = false;  ///< Whether the length is only a bound.
  bool is_solver = false;
  Solver solver{};

  [[nodiscard]] constexpr bool may_be_empty() const { return may_stop_early || !length.is_static() || length == 0; }
  /// Whether each iteration decides if there is another. The loop must have ended.
  [[nodiscard]] constexpr bool decides_count() const { return end->inputs.size > 1; }
};

/// A change to a layer's state, made once the program has run: `state = state * keep + add`.
struct Update {
  Node* state = nullptr;
  Node* keep = nullptr;
  Node* add = nullptr;
  Node* call = nullptr;  ///< The call id of the layer call that asked for it.
  int scope = 0;         ///< It is made each time that this runs: see ops/loop_state.hpp.
};

/// One use of an expression whose own gradient is wanted.
struct Tap {
  Node* node = nullptr;
  int first_leaf = 0;
  int type = 0;  ///< Among the types of such expressions.
};

/// What a layer call gave, so that a second use of it need not be traced.
struct TracedCall {
  Node* call_id = nullptr;
  Values results;
  int scope = 0;
};

/// Stands for a pass that a program does not need. Under `-fsanitize=undefined`, GCC could not test for a null one.
template <class Results>
constexpr void keep_as_it_is(Graph& /*graph*/, Results& /*results*/) {}

constexpr Value read_as_it_is(Value reader) { return reader; }

/// A flat program under construction: nodes in an order in which they can run, with equal nodes merged.
class Graph {
 public:
  List<Node*> nodes;
  List<Scope> scopes{Scope{}};
  Symbols symbols;
  List<Condition> conditions;
  List<Update> updates;
  List<Tap> taps;
  List<int> detached_leaves;  ///< Known to have no part in any gradient.
  List<TracedCall> calls;
  List<LeafPath> leaf_paths;

  int scope = 0;
  int deriving_lifted = 0;  ///< The `lifted_from` of the node that is being derived, which its derivative inherits.
  Context context;
  Target target;
  Observer* observer = nullptr;
  /// The pass of ops/embed_sum.hpp, once the graph has a node for it to work on. It is given the results.
  void (*merge_embeds)(Graph&, const List<Node*>&) = keep_as_it_is;
  const LayerVisit* visit = nullptr;  ///< The innermost layer that is being traced.
  bool is_training = false;
  /// True while the type of one op is inferred. A whole program knows which run-time extents are which, so there a
  /// clash of names can be left to run time.
  bool checks_names = false;

  Node* call_id = nullptr;  ///< Tells the layer call that is being traced from others of the same layer.
  Node* example = nullptr;  ///< Under a vmap, an int64 that counts as different for each example.
  int draws = 0;            ///< How often that call has drawn random numbers.
  int variables = 0;        ///< How many values have been singled out for an inner derivative.
  /// Inner derivatives bring their own pass, which no other program then compiles.
  void (*simplifier)(Graph&, Values& outputs) = keep_as_it_is;

  /// A scan brings the passes of transforms/loop_passes.hpp, which no other program then compiles.
  void (*optimize_loops)(Graph&, List<Node*>& results) = keep_as_it_is;

  /// The pass of ops/loop_state.hpp, once a layer's state moves inside a loop.
  void (*carry_updates)(Graph&, const int& scope) = keep_as_it_is;

  /// For each kind of 16-bit float that a leaf has, makes a product or a lookup read such bits: see ops/widening.hpp.
  Value (*widen_later[2])(Value reader) = {read_as_it_is, read_as_it_is};
  bool has_narrow_floats = false;

  /// See expr/rehearsal.hpp.
  struct Rehearsal {
    bool is_dry = false;
    int layers_left = -1;  ///< Negative for all.
    bool has_skipped = false;
    LayerPath first_skipped;
  } rehearsal;

  /// The first rule that was broken.
  struct Failure {
    bool happened = false;
    const char* rule = "";
    Context context;
  } failure;

  constexpr Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  constexpr ~Graph() {
    for (const Node* node : nodes) delete node;
    for (const AnyAttributes* attributes : attributes_) attributes->destroy(attributes);
    for (const SharedDims* shared : dims_) {
      while (shared != nullptr) {
        const SharedDims* next = shared->next;
        delete shared;
        shared = next;
      }
    }
  }

  constexpr const Dims* intern(const Dims& dims) {
    Index hash = dims.size;
    for (int axis = 0; axis < dims.size; ++axis)
      hash = (hash * 7 + dims.items[axis].factor % buckets + buckets) % buckets;
    for (const SharedDims* shared = dims_[hash]; shared != nullptr; shared = shared->next) {
      if (shared->dims == dims) return &shared->dims;
    }
    dims_[hash] = new SharedDims{dims, dims_[hash]};
    return &dims_[hash]->dims;
  }

  template <class Attributes>
  constexpr const AnyAttributes* keep(const Attributes& attributes) {
    attributes_.push(TypedAttributes<Attributes>::make(attributes));
    return attributes_.items[attributes_.size - 1];
  }

  /// Adds a node to the outermost loop that can hold it, so that what a loop does not change is computed before it.
  constexpr Value add(const Kind* kind, DType dtype, const Dims* dims, const Inputs& inputs,
                      const AnyAttributes* attributes = nullptr) {
    int home = 0;
    if (scopes.size > 1 && inputs.size > 0) {
      home = scopes[scope].guard;
      for (const Node* input : inputs) {
        require(scopes[input->scope].is_open, "a value from the body of a scan or cond must leave it as a result");
        if (scopes[input->scope].depth > scopes[home].depth) home = input->scope;
      }
    }
    const bool is_computed = inputs.size > 0 && kind->form != Form::view;
    const int lifted_from = !is_computed                      ? 0
                            : deriving_lifted != 0            ? deriving_lifted
                            : home != scope && may_skip(home) ? scope
                                                              : 0;
    return insert(new Node{kind, dtype, dims, inputs, attributes, 0, 0, this, nodes.size, home, lifted_from});
  }

  constexpr Value add_to(int home, const Kind* kind, DType dtype, const Dims* dims, const Inputs& inputs,
                         const AnyAttributes* attributes = nullptr) {
    return insert(new Node{kind, dtype, dims, inputs, attributes, 0, 0, this, nodes.size, home});
  }

  /// Takes over a new node whose id is the next one.
  constexpr Value insert(Node* node) {
    Node* known = merge(node);
    if (known == node) {
      nodes.push(node);
      if (observer != nullptr) observer->added(*node);
    } else {
      delete node;
    }
    return {known};
  }

  /// Returns a node equal to this one that was merged before, or else remembers this one and returns it.
  constexpr Node* merge(Node* node) {
    Node* newest = nullptr;
    for (int i = 0; i < node->inputs.size; ++i) {
      if (newest == nullptr || node->inputs.items[i]->id > newest->id) newest = node->inputs.items[i];
    }
    if (node->kind->form == Form::input) return node;
    Node*& last = newest != nullptr ? newest->last_user : last_source_;
    for (Node* other = last; other != nullptr; other = other->previous_user) {
      if (other->dims == node->dims && other->dtype == node->dtype && other->scope == node->scope &&
          other->lifted_from == node->lifted_from && same(other->kind, node->kind) && other->inputs == node->inputs &&
          other->integer == node->integer &&
          std::bit_cast<std::uint64_t>(other->number) == std::bit_cast<std::uint64_t>(node->number) &&
          (node->attributes == nullptr || node->attributes->equals(*node->attributes, *other->attributes))) {
        return other;
      }
    }
    node->previous_user = last;
    last = node;
    return node;
  }

  /// Lets a pass that rewires nodes merge them anew.
  constexpr void forget_merges() {
    last_source_ = nullptr;
    for (Node* node : nodes) node->last_user = nullptr;
  }

  /// States a rule of the op being traced, and returns whether it holds. Tracing goes on either way.
  constexpr bool require(bool holds, const char* rule) {
    if (!holds && !failure.happened) failure = {true, rule, context};
    return holds;
  }

  /// Requires equal extents, at run time if need be, and returns the one about which more is known.
  constexpr Extent require_equal(Extent a, Extent b, const char* rule) {
    if (a == b) return a;
    if (a.is_static() && b.is_static()) {
      require(false, rule);
      return a;
    }
    if (checks_names && !a.is_static() && !b.is_static())
      require(!symbols.is_spelled(a) || !symbols.is_spelled(b), rule);
    defer({a, b, false, rule, context, {}});
    return b.is_static() || !symbols.is_spelled(a) ? b : a;
  }

  constexpr void require_at_least(Extent a, Extent least, const char* rule) {
    if (a.is_static() && least.is_static()) {
      require(a.factor >= least.factor, rule);
    } else if (a != least) {
      defer({a, least, true, rule, context, {}});
    }
  }

 private:
  struct SharedDims {
    Dims dims;
    const SharedDims* next;
  };
  static constexpr Index buckets = 61;

  /// Whether the scope `home` can run without the present one.
  [[nodiscard]] constexpr bool may_skip(int home) const {
    for (int inner = scope; scopes[inner].depth > scopes[home].depth; inner = scopes[inner].parent) {
      if (scopes[inner].may_be_empty()) return true;
    }
    return false;
  }

  constexpr void defer(const Condition& condition) {
    for (const Condition& known : conditions) {
      if (known.left == condition.left && known.right == condition.right &&
          known.allows_greater == condition.allows_greater) {
        return;
      }
    }
    conditions.push(condition);
    conditions[conditions.size - 1].layer = path_of(visit);
  }

  const SharedDims* dims_[buckets]{};
  List<const AnyAttributes*> attributes_;
  Node* last_source_ = nullptr;
};

}  // namespace statigrad::detail::ir
