#pragma once

#include <algorithm>
#include <tuple>
#include <type_traits>

#include <boost/mp11/bind.hpp>

#include <statigrad/eval/atom_gradient.hpp>
#include <statigrad/eval/predict.hpp>
#include <statigrad/eval/taps.hpp>
#include <statigrad/eval/variables.hpp>

namespace statigrad {
namespace detail {

template <class A>
using IsNumber = mp::mp_similar<A, Number<double>>;
template <class A>
using IsJoined = mp::mp_bool<requires(A atom) { atom.subgraph.get(); } && Operand<A>>;
template <class A>
using IsExpression = mp::mp_bool<InnerNode<A> && Operand<A>>;

template <class AllWeights, class... Wanted>
using GoalOf = Goal<true, AllWeights::value, Wanted...>;

template <class... A>
struct GoalOfAtoms {
  using OfLeaves = mp::mp_apply_q<mp::mp_bind_front<GoalOf, mp::mp_bool<(Gradient<A>::all_weights || ...)>>,
                                  mp::mp_unique<mp::mp_append<mp::mp_list<>, typename Gradient<A>::Wanted...>>>;
  using Expressions = mp::mp_unique<mp::mp_copy_if<mp::mp_list<A...>, IsExpression>>;
  using type = std::conditional_t<mp::mp_empty<Expressions>::value, OfLeaves,
                                  mp::mp_apply_q<mp::mp_bind_front<GoalWithTaps, OfLeaves>, Expressions>>;
};

template <class... W>
using GoalFor = typename mp::mp_apply<GoalOfAtoms, AtomsOf<W...>>::type;

/// Whether `grad` can take these variables for the operand E. If not, it says why.
template <class E, class... W>
constexpr bool check_variables() {
  constexpr bool are_instances = ((is_tree<W> || Differentiable<const W&>) && ...);
  static_assert(are_instances, "grad: a variable must be a model, or have an instance of DeepLearning");
  if constexpr (are_instances) {
    using Atoms = AtomsOf<W...>;
    using Expressions = mp::mp_copy_if<Atoms, IsExpression>;
    constexpr bool has_number = mp::mp_any_of<Atoms, IsNumber>::value;
    constexpr bool is_hidden = has_subgraphs<E> && !mp::mp_empty<Expressions>::value;
    constexpr bool is_used =
        mp::mp_empty<mp::mp_set_difference<mp::mp_unique<Expressions>, typename InnerTypes<E>::type>>::value &&
        (has_subgraphs<E> || mp::mp_none_of<Atoms, IsJoined>::value);
    static_assert(!has_number,
                  "grad: a plain number is copied into an expression, so it is no variable; make it a Scalar");
    static_assert(!is_hidden, "grad: beside an AnyExpr, a variable that is an expression must be an AnyExpr too");
    static_assert(is_used || is_hidden || !E::is_valid,
                  "grad: a variable is an expression that the differentiated one does not use");
    return !has_number && !is_hidden && is_used;
  }
  return false;
}

/// The gradient of a model is a model, whatever an instance of its own says.
template <class W, class Delta>
concept GivesDelta = is_tree<W> || std::is_same_v<Delta, typename DeepLearning<W>::Delta>;

/// Evaluates the gradients, and returns `finish(evaluation, gradients)`.
template <class E, class... W>
auto with_gradients(const E& expression, auto finish, const W&... variables) {
  (require_lasting(variables), ...);
  Evaluator<E> evaluator(GoalFor<W...>{}, expression);
  auto& evaluation = evaluator.evaluation;
  [[maybe_unused]] const auto check_views = [&]<class A>(const A& atom) {
    if constexpr (is_tree<A> && !mp::mp_empty<typename Gradient<A>::Wanted>::value) {
      for_each_leaf(atom, [&]<class L>(const L& leaf) {
        if constexpr (role_of<L> == Role::tensor && IsData<LeafTypeOf<L>>::value)
          refuse_views<GoalFor<W...>>("grad", expression, evaluation, *Access::handle(leaf));
      });
    }
  };
  (for_each_atom(variables, check_views), ...);
  const cpu::Scratch<bool> asked(evaluation.result_count());
  std::fill_n(asked.data(), evaluation.result_count(), false);
  (for_each_atom(variables, [&]<class A>(const A& atom) { Gradient<A>::ask(atom, evaluation, asked.data()); }), ...);
  for (int result = 0; result < evaluation.result_count(); ++result) {
    if (evaluation.differentiated(result) != nullptr) evaluation.want(result, asked.data()[result]);
  }
  evaluation.execute();

  [[maybe_unused]] const auto gradient = [&]<class A>(const A& atom, [[maybe_unused]] bool is_given) {
    if constexpr (IsExpression<A>::value) {
      constexpr auto type =
          static_cast<int>(mp::mp_find<typename mp::mp_apply<GoalOfAtoms, AtomsOf<W...>>::Expressions, A>::value);
      return Access::wrap<DataOf<typename A::Type>>(tapped_gradient(evaluation, expression, atom, type, is_given));
    } else {
      return Gradient<A>::gradient(atom, evaluation);
    }
  };
  static_assert((GivesDelta<W, decltype(delta_of(variables, gradient))> && ...),
                "grad: the gradient is not of the instance's Delta; correct that, or give the instance a to_delta");
  auto results = finish(evaluation, std::make_tuple(delta_of(variables, gradient)...));
  evaluation.commit_updates();
  return results;
}

}  // namespace detail

/// The gradient of the sum of `x` for each variable, as a std::tuple of their Deltas: a Tensor for an array, and for a
/// model, a model whose weights hold the gradients. Layers behave as in `train`.
template <Differentiable X, class... W>
auto grad(X&& x, const W&... variables) {
  using E = detail::OperandOf<X>;
  if constexpr (detail::Evaluable<E> && detail::check_variables<E, W...>()) {
    return detail::with_gradients(
        detail::operand(x), [](const auto&, auto gradients) { return gradients; }, variables...);
  } else {
    detail::require_evaluable<E>();
    return std::tuple<detail::mp::mp_first<detail::mp::mp_list<detail::Invalid, W>>...>();
  }
}

/// A std::tuple of the value and then the gradients, from one evaluation.
template <Differentiable X, class... W>
auto value_and_grad(X&& x, const W&... variables) {
  using E = detail::OperandOf<X>;
  if constexpr (detail::Evaluable<E> && detail::check_variables<E, W...>()) {
    const auto finish = [](const auto& evaluation, auto gradients) {
      return std::tuple_cat(std::make_tuple(detail::as_data<X>(detail::outputs_of<E>(evaluation))),
                            std::move(gradients));
    };
    return detail::with_gradients(detail::operand(x), finish, variables...);
  } else {
    return std::tuple_cat(std::make_tuple(detail::refuse<E>()), grad(x, variables...));
  }
}

}  // namespace statigrad
