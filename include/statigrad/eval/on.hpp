#pragma once

#include <utility>

#include <statigrad/eval/evaluation.hpp>

namespace statigrad {
namespace detail {

/// A whole expression, and the back end on which predict, grad or train is to run it.
template <Backend B, class X>
struct OnBackend : Composite<OperandOf<const X&>> {
  using Wrapped = X;

  B backend{};

  constexpr OnBackend() = default;
  OnBackend(B where, const X& x) : Composite<OperandOf<const X&>>(std::in_place, operand(x)), backend(where) {}
};

template <class B, class X>
struct Structure<OnBackend<B, X>> : Structure<OperandOf<const X&>> {
  /// It is traced only as a part of something else.
  static constexpr void record(const auto&... /*unused*/) {
    static_assert(sizeof(X*) == 0, "on goes around a whole expression");
  }
};

template <class B, class X>
struct Evaluator<OnBackend<B, X>> {
  Arguments<OnBackend<B, X>> arguments;
  Evaluation<B> evaluation;

  template <class G>
  Evaluator(G /*goal*/, const OnBackend<B, X>& expression)
      : arguments(expression),
        evaluation(expression.backend, choose_binding<OperandOf<const X&>, GoalOn<B, G>>(arguments.data()),
                   arguments.data()) {}
};

template <Backend B, Differentiable X>
auto on([[maybe_unused]] B backend, [[maybe_unused]] const X& x) {
  using E = OperandOf<const X&>;
  static_assert(!has_subgraphs<E>, "on: an expression that holds an AnyExpr runs on the host alone");
  if constexpr (has_subgraphs<E> || !E::is_valid) {
    return Invalid{};
  } else {
    return OnBackend<B, X>(backend, x);
  }
}

}  // namespace detail

template <class B, class X>
struct DeepLearning<detail::OnBackend<B, X>> {
  using Data = typename DeepLearning<X>::Data;
  using Delta = typename DeepLearning<X>::Delta;

  static auto forward(const detail::OnBackend<B, X>& placed) { return placed; }
};

}  // namespace statigrad
