#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>

#include <statigrad/backend/run.hpp>
#include <statigrad/expr/trace.hpp>
#include <statigrad/plan/schedule.hpp>

// Joins an expression's run-time leaves with its compiled program.
namespace statigrad::detail {

constexpr cpu::FrozenPlan compile_plan(List<ir::Request> (*trace_program)(ir::Graph&),
                                       ir::Observer* observer = nullptr) {
  cpu::FrozenPlan frozen{};
  ir::Graph graph;
  graph.observer = observer;
  const List<ir::Request> requests = trace_program(graph);
  frozen.failed = graph.failure.happened;
  if (frozen.failed) {
    frozen.message = ir::describe_failure(graph);
  } else {
    frozen.assign(ir::make_plan(graph, requests));
  }
  return frozen;
}

template <class E, class G, Guess Level>
constexpr cpu::FrozenPlan compile_operand() {
  return compile_plan(trace<E, G, Level>);
}

template <class E, class G, Guess Level>
inline constexpr auto plan_of = cpu::trim_plan<compile_operand<E, G, Level>>();

template <class E, class G, Guess Level>
inline constexpr const cpu::Executable& program_of = cpu::executable_of<plan_of<E, G, Level>>;

template <class E, class G, Guess Level>
cpu::Binding& binding_of() {
  if constexpr (plan_of<E, G, Level>.failed) ir::report<ir::ErrorOf<plan_of<E, G, Level>>>();
  static thread_local cpu::Binding binding(program_of<E, G, Level>);
  return binding;
}

inline bool guess_holds(const cpu::Argument* arguments, std::span<const std::size_t> same) {
  for (std::size_t i = 0; i < same.size(); ++i) {
    if (arguments[i] != arguments[same[i]]) return false;
  }
  return true;
}

/// This thread's binding of the boldest guess that the leaves bear out.
template <class E, class G>
cpu::Binding& choose_binding([[maybe_unused]] const cpu::Argument* arguments) {
  if constexpr (same_leaves<E, Guess::all_nodes> != same_leaves<E, Guess::calls>) {
    if (guess_holds(arguments, same_leaves<E, Guess::all_nodes>)) return binding_of<E, G, Guess::all_nodes>();
  }
  if constexpr (same_leaves<E, Guess::calls> != same_leaves<E, Guess::none>) {
    if (guess_holds(arguments, same_leaves<E, Guess::calls>)) return binding_of<E, G, Guess::calls>();
  }
  return binding_of<E, G, Guess::none>();
}

template <class L>
using IsSubgraph = mp::mp_bool<L::role == Role::subgraph>;

/// Whether the operand holds an AnyExpr.
template <class E>
inline constexpr bool has_subgraphs = mp::mp_any_of<typename E::Leaves, IsSubgraph>::value;

/// The leaves of an operand, which must outlive them.
template <class E>
class Arguments {
 public:
  explicit Arguments(const E& expression) {
    static_assert(!has_subgraphs<E>, "only predict, grad, value_and_grad, train and gradcheck take an AnyExpr");
    if constexpr (!has_subgraphs<E>) for_each_slot(expression, *this);
  }

  /// From the operand's parts, or from the tensors and models that they would be made of.
  template <class... Part>
  explicit Arguments(std::in_place_t /*tag*/, const Part&... parts) {
    const auto add = [this]<class P>(const P& part) {
      if constexpr (Operand<P>) {
        for_each_slot(part, *this);
      } else {
        for_each_leaf(part, [this](const auto& leaf) { (*this)(Access::handle(leaf)); });
      }
    };
    static_assert(!has_subgraphs<E>, "only predict, grad, value_and_grad, train and gradcheck take an AnyExpr");
    (add(parts), ...);
  }

  [[nodiscard]] cpu::Argument* data() { return items_; }
  [[nodiscard]] bool are_packed() const { return are_packed_; }

  void operator()(const Handle& handle) {
    are_packed_ &= handle->packed;
    items_[count_++] = {&*handle, 0};
  }
  template <class T>
  void operator()(const Number<T>& number) {
    items_[count_] = {};
    std::memcpy(&items_[count_++].bits, &number.value, sizeof(T));
  }
  /// Calls are numbered anew from 0, so that random numbers do not depend on what the program did before.
  void operator()(const CallId& call_id) {
    serials_[calls_] = call_id.serial;
    Index first = 0;
    while (serials_[first] != call_id.serial) ++first;
    if (first == calls_) ++calls_;
    items_[count_++] = {nullptr, first};
  }

 private:
  using CallIds = mp::mp_count<typename E::Leaves, mp::mp_front<CallId::Leaves>>;

  cpu::Argument items_[slot_count<E> + 1];
  Index serials_[CallIds::value + 1]{};
  Index calls_ = 0;
  std::size_t count_ = 0;
  bool are_packed_ = true;
};

/// An argument whose leaves can be read in place. Making an operand of a tensor or a model would count references.
template <class X>
decltype(auto) in_place(X&& x) {
  if constexpr (Leaf<X> || (Listed<X> && is_module<Held<X>>)) {
    return std::as_const(x);
  } else {
    return hold(std::forward<X>(x));
  }
}

/// `target = target * keep + add`, where the target may have any strides and the others are packed.
template <class T>
void blend(const Block& target, const void* keep, const void* add) {
  for (Index i = 0; i < target.size; ++i) {
    T& element = static_cast<T*>(target.data)[offset_at(target, i)];
    element = element * *static_cast<const T*>(keep) + static_cast<const T*>(add)[i];
  }
}

/// Adds packed floats or doubles to as many others.
[[gnu::noinline]] inline void add_elements(DType dtype, void* sum, const void* term, Index size) {
  if (dtype == DType::float32) {
    cpu::Reducer<ir::GradientSum, float>::merge(sum, term, size);
  } else {
    cpu::Reducer<ir::GradientSum, double>::merge(sum, term, size);
  }
}

/// A result of a run, in storage of its own.
Handle copy_of(const auto& run, int result) {
  Handle copy = Handle::allocate(run.dtype(result), run.shape(result));
  std::memcpy(copy->data, run.data(result), copy->bytes());
  return copy;
}

/// The outputs of a run as tensors, in the form of the operand E.
template <class E>
auto outputs_of(const auto& run) {
  return Structure<E>::build([&]<class Type>(auto position, Type) {
    return Access::wrap<DataOf<Type>>(copy_of(run, static_cast<int>(position)));
  });
}

/// A run, and what its results mean for the expression's leaves.
class Evaluation : public cpu::Run {
 public:
  template <class G, class E>
  Evaluation(G /*goal*/, Arguments<E>& arguments) : Run(choose_binding<E, G>(arguments.data()), arguments.data()) {}
  using Run::Run;

  [[nodiscard]] int result_count() const { return program().results.size; }

  /// The tensor or weight whose gradient this result is, if it is one.
  [[nodiscard]] Block* differentiated(int result) const {
    const ir::Result& entry = program().results[result];
    return entry.purpose == ir::Purpose::gradient ? argument(entry.leaf).block : nullptr;
  }

  /// False for the gradient of a leaf that only branches which were not taken would have read.
  [[nodiscard]] bool was_reached(int result) const { return has_read(program().results[result].leaf); }

  [[nodiscard]] [[gnu::noinline]] Handle copy_of(int result) const { return detail::copy_of(*this, result); }

  /// The outputs before `execute`, which then fills them without a copy.
  template <class E>
  [[nodiscard]] auto awaited_outputs() {
    return Structure<E>::build([this]<class Type>(auto position, Type) {
      return Access::wrap<DataOf<Type>>(home_of(static_cast<int>(position)));
    });
  }

  /// Adds a result to packed elements of the same shape.
  void add_to(void* sum, int result, Index size) const { add_elements(dtype(result), sum, data(result), size); }

  [[nodiscard]] bool has_updates() const {
    return result_count() > 0 && program().results[result_count() - 1].purpose == ir::Purpose::update_add;
  }

  /// Moves the layers' state: running statistics and generators. Nothing has changed before this. Calls with a number
  /// below `first_call` have moved theirs in another program.
  void commit_updates(Index first_call = 0) const {
    if (has_updates()) apply_updates(first_call);
  }

 private:
  [[gnu::noinline]] Handle home_of(int result) {
    Handle home = Handle::allocate(dtype(result), shape(result));
    redirect(result, home->data);
    return home;
  }

  /// Under a wrong guess a call is traced once for each use, but its state must move only once.
  [[nodiscard]] bool repeats_earlier_call(const ir::Result& update) const {
    for (const ir::Result* other = program().results.begin(); other != &update && update.call >= 0; ++other) {
      if (other->call >= 0 && other->call != update.call && argument(other->call) == argument(update.call)) return true;
    }
    return false;
  }

  [[gnu::noinline]] void apply_updates(Index first_call) const {
    for (int result = 0; result < result_count(); ++result) {
      const ir::Result& update = program().results[result];
      if (update.purpose != ir::Purpose::update_keep || repeats_earlier_call(update)) continue;
      if (update.call >= 0 && argument(update.call).bits < first_call) continue;
      const Block& state = *argument(update.leaf).block;
      const auto move = state.dtype == DType::float32   ? blend<float>
                        : state.dtype == DType::float64 ? blend<double>
                                                        : blend<Index>;
      move(state, data(result), data(result + 1));
    }
  }
};

/// Holds the evaluation of the operand E. For an AnyExpr or an inspected expression that is of another class, with the
/// members that predict, grad and train use.
template <class E>
struct Evaluator {
  Arguments<E> arguments;
  Evaluation evaluation;

  Evaluator(auto goal, const E& expression) : arguments(expression), evaluation(goal, arguments) {}
};

template <class E>
constexpr void require_evaluable() {
  static_assert(!E::is_traced, "predict, train and grad cannot be called inside a traced function such as forward");
}

}  // namespace statigrad::detail
