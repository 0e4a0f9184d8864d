#pragma once

#include <cstddef>
#include <type_traits>

#include <statigrad/backend/binding_cache.hpp>
#include <statigrad/eval/host.hpp>
#include <statigrad/expr/trace.hpp>
#include <statigrad/plan/schedule.hpp>

// From an expression's type and a goal to the program that runs it.
namespace statigrad::detail {

/// The goal G on a back end. The host goes without saying, which keeps its name out of every error's backtrace.
template <Backend B, class G>
struct GoalOn : G {};

template <class G>
struct BackendOf : std::type_identity<Host> {};
template <class B, class G>
struct BackendOf<GoalOn<B, G>> : std::type_identity<B> {};

constexpr ir::FrozenPlan compile_plan(List<ir::Request> (*trace_program)(ir::Graph&), const ir::Target& target,
                                      ir::Observer* observer = nullptr) {
  ir::FrozenPlan frozen{};
  ir::Graph graph;
  graph.target = target;
  graph.observer = observer;
  const List<ir::Request> requests = trace_program(graph);
  frozen.failed = graph.failure.happened;
  if (frozen.failed) {
    frozen.message = ir::describe_failure(graph);
  } else {
    ir::freeze(ir::make_plan(graph, requests), frozen);
  }
  return frozen;
}

template <class E, class G, Guess Level>
constexpr ir::FrozenPlan compile_operand() {
  return compile_plan(trace<E, G, Level>, BackendOf<G>::type::target);
}

template <class E, class G, Guess Level>
inline constexpr auto plan_of = ir::trim_plan<compile_operand<E, G, Level>>();

template <class E, class G, Guess Level>
inline constexpr const ir::Tables& program_of = executable_of<typename BackendOf<G>::type, plan_of<E, G, Level>>;

template <class E, class G, Guess Level>
Binding& binding_of() {
  if constexpr (plan_of<E, G, Level>.failed) ir::report<ir::ErrorOf<plan_of<E, G, Level>>>();
  return BindingCache::of<E, G, std::integral_constant<Guess, Level>>(program_of<E, G, Level>);
}

bool guess_holds(const Argument* arguments, const auto& same) {
  for (std::size_t i = 0; i < same.size(); ++i) {
    if (arguments[i] != arguments[same[i]]) return false;
  }
  return true;
}

/// This thread's binding of the boldest guess that holds for these leaves.
template <class E, class G>
Binding& choose_binding([[maybe_unused]] const Argument* arguments) {
  if constexpr (same_leaves<E, Guess::all_nodes> != same_leaves<E, Guess::calls>) {
    if (guess_holds(arguments, same_leaves<E, Guess::all_nodes>)) return binding_of<E, G, Guess::all_nodes>();
  }
  if constexpr (same_leaves<E, Guess::calls> != same_leaves<E, Guess::none>) {
    if (guess_holds(arguments, same_leaves<E, Guess::calls>)) return binding_of<E, G, Guess::calls>();
  }
  return binding_of<E, G, Guess::none>();
}

}  // namespace statigrad::detail
