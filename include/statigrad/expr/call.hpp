#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <boost/hana/at.hpp>

#include <statigrad/expr/deep_learning.hpp>
#include <statigrad/expr/members_alone.hpp>
#include <statigrad/expr/module.hpp>
#include <statigrad/expr/rehearsal.hpp>

// A call of a layer or a function is one node of an expression. Its body is traced on placeholders, so types stay
// shallow, a value used twice is one node, and loops work. What is called is an operand with
// `invoke(graph, placeholders...)`.
namespace statigrad::detail {

/// A lambda or another function object.
template <class F>
struct Function : OperandBase {
  F function;

  [[nodiscard]] constexpr const F& enter(ir::Graph& /*graph*/) const { return function; }
  constexpr auto invoke(ir::Graph& graph, const auto&... x) const { return operand(function(x...)).enter(graph); }
};

/// An argument of a call as an operand. Besides Differentiables, functions can be passed.
template <class X>
constexpr decltype(auto) hold(X&& x) {
  if constexpr (Operand<X> || Differentiable<X>) {
    return operand(std::forward<X>(x));
  } else {
    static_assert(std::is_class_v<std::remove_cvref_t<X>>, "pass a function as a lambda that takes `auto` arguments");
    return Function<std::remove_cvref_t<X>>{{}, std::forward<X>(x)};
  }
}

template <class X>
using Held = std::remove_cvref_t<decltype(hold(std::declval<X>()))>;

/// Tells a call from every other, while its copies stay the same call: they share one dropout mask and one update.
struct CallId : OperandBase {
  using Leaves = mp::mp_list<LeafType<Role::call_id, Index, Shape<>>>;

  Index serial = 0;
  int node = -1;
  // Of a call made inside a traced function:
  int scope = -1;    ///< The loop in which it was made, if it has an array to tell that by.
  int example = -1;  ///< The graph's `example` at that time.
  Handle memo;       ///< Its `node` is the position among the graph's calls.

  static constexpr CallId issue() {
    if (std::is_constant_evaluated()) return {{}, 0, -1, -1, -1, Handle::make_placeholder()};
    return {{}, next_serial(), -1, -1, -1, {}};
  }

  constexpr void note_place(const ir::Graph& graph) {
    scope = graph.scope;
    example = graph.example != nullptr ? graph.example->id : -1;
  }

 private:
  /// Unique in the process, its shared libraries included. A thread takes many at once, so that threads seldom meet.
  [[gnu::visibility("default")]] static Index next_serial() {
    constexpr Index lot = 4096;
    static constinit Index taken = 0;
    static thread_local constinit Index next = 0;
    if (next % lot == 0) next = __atomic_fetch_add(&taken, lot, __ATOMIC_RELAXED);
    return next++;
  }
};

template <class F, class... A>
using CallResult = OperandOf<decltype(std::declval<const F&>().invoke(
    std::declval<ir::Graph&>(), std::declval<const A&>().enter(std::declval<ir::Graph&>())...))>;

/// Whether a model holds something that cannot be a member.
template <class T>
inline constexpr bool has_refused_member = !Leaf<T> && !std::is_empty_v<T>;
template <Listed T>
inline constexpr bool has_refused_member<T> =
    []<class... M>(mp::mp_list<M...>) { return (has_refused_member<M> || ...); }(MembersOf<T>{});
template <FixedArray T>
inline constexpr bool has_refused_member<T> = has_refused_member<std::remove_cvref_t<decltype(std::declval<T&>()[0])>>;

template <class F>
inline constexpr bool is_refused_model = false;
template <class L>
inline constexpr bool is_refused_model<Module<L>> = has_refused_member<L>;

/// Whether a call cannot be traced, for a reason that has had no error yet.
template <class F, class... A>
concept FailsRehearsal =
    requires { requires CallResult<F, A...>::is_valid; } && !Traceable<F, A...> && !is_refused_model<F>;

template <class F, class... A>
struct Call : Composite<CallId, F, A...> {
  using Composite<CallId, F, A...>::Composite;

  [[nodiscard]] constexpr ir::Values record_results(ir::Graph& graph) const {
    return hana::unpack(this->parts, [&](const CallId& call_id, const F& function, const A&... a) {
      const auto trace = [&](const auto&... x) { return record_all(operand(function.invoke(graph, x...)), graph); };
      // A call on weights alone, made inside a traced function, is no leaf: it is part of the call around it.
      if (call_id.node < 0) {
        int& position = call_id.memo.placeholder().node;
        if (position < 0 || !graph.scopes[graph.calls[position].scope].is_open) {
          // It is traced at its first use, which may be in a loop or a vmap. There it would draw anew for each row.
          const int scope_of_use = graph.scope;
          ir::Node* example_of_use = graph.example;
          if (call_id.scope >= 0 && graph.scopes[call_id.scope].is_open) graph.scope = call_id.scope;
          if (call_id.scope >= 0) graph.example = call_id.example >= 0 ? graph.nodes[call_id.example] : nullptr;
          const ir::Values results = trace(a.enter(graph)...);
          position = graph.calls.size;
          graph.calls.push({nullptr, results, graph.scope});
          graph.scope = scope_of_use;
          graph.example = example_of_use;
        }
        return graph.calls[position].results;
      }
      for (const ir::TracedCall& known : graph.calls) {
        if (known.call_id == graph.nodes[call_id.node]) return known.results;
      }
      const auto trace_as_own = [&](const auto&... x) {
        graph.call_id = graph.nodes[call_id.node];
        graph.draws = 0;
        return trace(x...);
      };
      const ir::Values results = trace_as_own(a.enter(graph)...);
      graph.calls.push({graph.nodes[call_id.node], results});
      return results;
    });
  }
};

/// One of a call's results.
template <class C, std::size_t Position, class A>
struct [[nodiscard]] Output : Composite<C> {
  using Composite<C>::Composite;
  using Type = A;

  ir::Node* assigned = nullptr;  ///< Stands in for the parts, once a traced function has assigned to this.

  template <ArrayOperand Other>
  constexpr Output& operator=(const Other& other) {
    assigned = assigned_node<A>(other);
    return *this;
  }

  [[nodiscard]] constexpr ir::Value record(ir::Graph& graph) const {
    if (assigned != nullptr) return {assigned, A::is_number};
    return {hana::at_c<0>(this->parts).record_results(graph)[static_cast<int>(Position)].node, A::is_number};
  }
  [[nodiscard]] constexpr auto enter(ir::Graph& graph) const { return Traced<Type>(record(graph)); }
};

/// Whether the compiler can make a twin of the operand: a lambda's captures are beyond its reach.
template <class A>
inline constexpr bool captures_nothing = true;
template <class F>
inline constexpr bool captures_nothing<Function<F>> = std::is_empty_v<F>;
template <class A>
  requires requires { typename A::Parts; }
inline constexpr bool captures_nothing<A> =
    []<class... P>(mp::mp_list<P...>) { return (captures_nothing<P> && ...); }(typename A::Parts{});

template <class A>
constexpr void require_no_captures() {
  static_assert(captures_nothing<A>,
                "outside a traced function, a lambda cannot capture: pass models, tensors and numbers as "
                "operands, and take them as arguments, as in [](auto x, const auto& model) { return model(x); }; "
                "inside one, it can if some operand is a member or depends on an argument");
}

template <class A>
inline constexpr bool holds_only_models = is_module<A>;
template <class... A>
inline constexpr bool holds_only_models<Group<AsArray, A...>> = (holds_only_models<A> && ...);

/// An argument as a traced function sees it. A model is a twin already.
template <class X>
constexpr decltype(auto) enter(ir::Graph& graph, const X& x) {
  if constexpr (((Listed<X> || FixedArray<X>) && holds_only_models<Held<const X&>>) || !Differentiable<const X&>) {
    return (x);
  } else {
    return operand(x).enter(graph);
  }
}

/// Calls a function operand: at once if an argument is a placeholder, and otherwise when the result is evaluated.
template <class F, class... X>
constexpr auto call([[maybe_unused]] F&& function, [[maybe_unused]] X&&... x) {
  using Callee = std::remove_cvref_t<F>;
  using C = Call<Callee, Held<X>...>;
  if constexpr (!(Held<X>::is_valid && ...)) {
    return Invalid{};
  } else if constexpr ((Held<X>::is_traced || ...)) {
    ir::Graph& graph = graph_of(hold(x)...);
    return function.invoke(graph, enter(graph, x)...);
  } else if constexpr (!captures_nothing<C>) {
    if constexpr (LeadsToGraph<C>) {
      // What is captured may change or die, so the call cannot wait. Members look like any other tensors, so outside
      // a traced function the mistake shows only when the placeholders that this gives are evaluated.
      ir::Graph* graph = graph_of_leaves(function, hold(x)...);
      if (graph == nullptr) fail("outside a traced function, a lambda cannot capture: pass its values as operands");
      return function.invoke(*graph, enter(*graph, x)...);
    } else {
      require_no_captures<C>();
      return Invalid{};
    }
  } else {
    using Result = Structure<CallResult<Callee, Held<X>...>>;
    if constexpr (C::is_too_large) {
      return Result::build([]<class Type>(auto, Type) { return TooLarge<Type>{}; });
    } else if constexpr (FailsRehearsal<Callee, Held<X>...>) {
      ir::report<NotTraceable<Callee, Held<X>...>>();
      return Invalid{};
    } else {
      C made(std::in_place, CallId::issue(), std::forward<F>(function), hold(std::forward<X>(x))...);
      if (const ir::Graph* graph = graph_of_leaves(made)) hana::at_c<0>(made.parts).note_place(*graph);
      return Result::build([&]<class Position, class Type>(Position, Type) {
        using Out = Output<C, Position::value, Type>;
        if constexpr (mp::mp_size<typename Result::Types>::value == 1) {
          return Out(std::in_place, std::move(made));
        } else {
          return Out(std::in_place, made);
        }
      });
    }
  }
}

/// A function made from others, as `grad_of(f)` is. It runs `Transform::invoke(graph, held..., placeholders...)`.
template <class Transform, class... H>
struct [[nodiscard]] Bound : Composite<H...> {
  using Composite<H...>::Composite;

  [[nodiscard]] constexpr const Bound& enter(ir::Graph& /*graph*/) const { return *this; }
  constexpr auto invoke(ir::Graph& graph, const auto&... x) const {
    return hana::unpack(this->parts, [&](const H&... held) { return Transform::invoke(graph, held..., x...); });
  }
  template <class... X>
  constexpr auto operator()(X&&... x) const {
    return call(*this, std::forward<X>(x)...);
  }
};

template <class Transform, class... X>
constexpr auto bind(X&&... x) {
  return Bound<Transform, Held<X>...>(std::in_place, hold(std::forward<X>(x))...);
}

}  // namespace statigrad::detail
