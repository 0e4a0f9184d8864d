#pragma once

#include <tuple>

#include <boost/mp11/bind.hpp>

#include <statigrad/eval/predict.hpp>
#include <statigrad/model/model.hpp>

namespace statigrad {
namespace detail {

/// The sum of the gradients of all leaves that are this block; zeros if there are none.
[[gnu::noinline]] Handle gradient_of(const auto& evaluation, const Block& block) {
  Handle sum;
  for (int result = 0; result < evaluation.result_count(); ++result) {
    if (evaluation.differentiated(result) != &block) continue;
    if (sum) {
      evaluation.add_to(sum->data, result, sum->size);
    } else {
      sum = evaluation.copy_of(result);
    }
  }
  return sum ? sum : Handle::zeros(block.dtype, block.shape());
}

template <class W>
auto gradient_like(const auto& evaluation, const W& variable) {
  if constexpr (Leaf<W>) {
    static_assert(std::is_floating_point_v<typename W::value_type>, "grad: only float and double have gradients");
    return Access::wrap<DataOf<LeafTypeOf<W>>>(gradient_of(evaluation, *Access::handle(variable)));
  } else {
    return map_leaves(variable, [&](const Handle& leaf) { return gradient_of(evaluation, *leaf); });
  }
}

template <class AllWeights, class... Wanted>
using GoalOf = Goal<true, AllWeights::value, Wanted...>;

template <class W>
using LayerOf = typename W::StatigradLayer;

template <class L>
using IsData = mp::mp_bool<L::role != Role::weight && std::is_floating_point_v<typename L::value_type>>;

/// Besides all weights, if a variable is no leaf. A layer's tensors are its state, but those of a struct are variables.
template <class W>
using WantedTypes = std::conditional_t<
    Leaf<W>, LeavesOf<W>,
    std::conditional_t<mp::mp_valid<LayerOf, W>::value, mp::mp_list<>, mp::mp_copy_if<LeavesOf<W>, IsData>>>;

/// Variables are told apart by type at compile time, and by storage at run time.
template <class... W>
using GoalFor = mp::mp_apply_q<mp::mp_bind_front<GoalOf, mp::mp_bool<!(Leaf<W> && ...)>>,
                               mp::mp_unique<mp::mp_append<mp::mp_list<>, WantedTypes<W>...>>>;

/// Evaluates the gradients, and returns `finish(evaluation, gradients)`.
template <class E, class... W>
auto with_gradients(const E& expression, auto finish, const W&... variables) {
  Evaluator<E> evaluator(GoalFor<W...>{}, expression);
  auto& evaluation = evaluator.evaluation;
  const auto asked = blocks_of(variables...);
  for (int result = 0; result < evaluation.result_count(); ++result) {
    if (const Block* block = evaluation.differentiated(result)) evaluation.want(result, contains(asked, block));
  }
  evaluation.execute();
  auto results = finish(evaluation, std::make_tuple(gradient_like(evaluation, variables)...));
  evaluation.commit_updates();
  return results;
}

}  // namespace detail

/// The gradient of the sum of `x` for each variable, as a std::tuple: a Tensor for a weight, tensor or scalar, and for
/// a model, a model whose weights hold the gradients. Layers behave as in `train`.
template <Differentiable X, class... W>
auto grad(X&& x, const W&... variables) {
  using E = detail::OperandOf<X>;
  static_assert((detail::Model<W> && ...),
                "grad: a variable must be a tensor, a weight or a model; for the gradient at an expression or at your "
                "own array, write grad_of(function)(x)");
  if constexpr (detail::Evaluable<E> && (detail::Model<W> && ...)) {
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
  if constexpr (detail::Evaluable<E> && (detail::Model<W> && ...)) {
    const auto finish = [](const auto& evaluation, auto gradients) {
      return std::tuple_cat(std::make_tuple(detail::outputs_of<E>(evaluation)), std::move(gradients));
    };
    return detail::with_gradients(detail::operand(x), finish, variables...);
  } else {
    return std::tuple_cat(std::make_tuple(detail::refuse<E>()), grad(x, variables...));
  }
}

}  // namespace statigrad
