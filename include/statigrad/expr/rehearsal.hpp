#pragma once

#include <type_traits>

#include <statigrad/expr/infer.hpp>

// If a traced function is not constexpr, the compiler's own report buries that under the backtrace of a whole program.
// So each call is first rehearsed alone, where a failure is no error. It is a dry run, in which ops record nothing.
namespace statigrad::detail {

/// The operand with a leaf in place of each array.
template <class A>
struct StandIn : std::type_identity<A> {};
template <ArrayOperand A>
struct StandIn<A> : std::type_identity<Stored<LeafType<A::Type::is_number ? Role::scalar : Role::tensor,
                                                       typename A::Type::value_type, typename A::Type::Shape>>> {};
template <class Maker, class... A>
struct StandIn<Group<Maker, A...>> : std::type_identity<Group<Maker, typename StandIn<A>::type...>> {};

struct NumberingInOrder {
  ir::Graph& graph;
  int next = 0;

  constexpr void operator()(auto& slot) { place(slot, graph, next++); }
};

/// Whether a rehearsal skips the layer that has just been entered.
constexpr bool skips_layer(ir::Graph& graph) {
  ir::Graph::Rehearsal& rehearsal = graph.rehearsal;
  if (rehearsal.layers_left < 0 || rehearsal.layers_left-- > 0) return false;
  if (!rehearsal.has_skipped) rehearsal.first_skipped = ir::path_of(graph.visit);
  rehearsal.has_skipped = true;
  rehearsal.layers_left = 0;
  return true;
}

template <class F, class... A>
struct Rehearsal {
  /// Traces the function operand F, and skips the layers inside it after the first few. Returns the first one skipped.
  static constexpr ir::LayerPath run(bool is_dry, int layers) {
    ir::Graph graph;
    graph.is_training = true;
    graph.rehearsal = {is_dry, layers, false, {}};
    add_leaves(graph, typename Composite<F, A...>::Leaves{});
    Composite<F, A...> twin;
    NumberingInOrder numbering{graph};
    for_each_slot(twin, numbering);
    hana::unpack(twin.parts, [&](const F& function, const A&... a) {
      static_cast<void>(function.invoke(graph, a.enter(graph)...));
    });
    return graph.rehearsal.first_skipped;
  }
};

template <class R, bool IsDry, int Layers>
concept RunsThrough = requires { typename std::bool_constant<(R::run(IsDry, Layers), true)>; };

/// The first layer that fails, by bisection: the first `Passing` layers run through, and the first `Failing` don't.
template <class R, int Passing = -1, int Failing = 1 << 12>
constexpr ir::LayerPath failing_layer() {
  constexpr int middle = (Passing + Failing + 1) / 2;
  if constexpr (middle == Failing) {
    return Passing < 0 ? ir::LayerPath() : R::run(true, Passing);
  } else if constexpr (RunsThrough<R, true, middle>) {
    return failing_layer<R, middle, Failing>();
  } else {
    return failing_layer<R, Passing, middle>();
  }
}

struct Explanation {
  ir::Message message;
};

template <class R>
inline constexpr Explanation not_constexpr = [] {
  const ir::LayerPath layer = failing_layer<R>();
  Explanation explanation;
  explanation.message.append(layer.size() > 0 ? "in " : "").append(layer.data()).append(layer.size() > 0 ? ": " : "");
  explanation.message.append(
      "the compiler cannot run a traced function: write constexpr before forward and before each function that it "
      "calls, and use no global layer or tensor, and nothing that works only at run time, such as printing; "
      "mend any earlier error first; for the compiler's own report, pass -DSTATIGRAD_NO_REHEARSAL");
  return explanation;
}();

template <class F, class... A>
using RehearsalOf = Rehearsal<F, typename StandIn<A>::type...>;

#if defined(STATIGRAD_NO_REHEARSAL)
template <class F, class... A>
concept Traceable = true;
#else
/// Whether the compiler can trace the call. The values of a dry run have wrong shapes, so a full run has the last word.
template <class F, class... A>
concept Traceable = RunsThrough<RehearsalOf<F, A...>, true, -1> || RunsThrough<RehearsalOf<F, A...>, false, -1>;
#endif

template <class F, class... A>
using NotTraceable = ir::ErrorOf<not_constexpr<RehearsalOf<F, A...>>>;

}  // namespace statigrad::detail
