#pragma once

#include <tuple>
#include <type_traits>

#include <statigrad/eval/predict.hpp>
#include <statigrad/eval/shared_memory.hpp>
#include <statigrad/model/model.hpp>

namespace statigrad {
namespace detail {

/// A weight and its summed gradient, which is packed, aligned, and the optimizer's to change.
struct WeightGradient {
  Block* weight = nullptr;
  void* gradient = nullptr;
};

/// An optimizer counts itself in the `trainers` of each weight that it has updated, for as long as it lives.
template <class O>
concept Trainer = requires(O& optimizer, const Block& weight, Table<WeightGradient> gradients) {
  { Access::trains(optimizer, weight) } -> std::same_as<bool>;
  Access::update(optimizer, Host{}, gradients);
};

/// Whether an optimizer is not handed gradients, but evaluates the loss itself, as often as it likes, in `minimize`.
template <class O>
inline constexpr bool evaluates_loss = false;

/// Gathers one gradient for each weight that was wanted and that a branch which ran has read.
[[gnu::noinline]] Table<WeightGradient> gather_gradients(const auto& evaluation, WeightGradient* gathered) {
  int count = 0;
  for (int result = 0; result < evaluation.result_count(); ++result) {
    Block* weight = evaluation.differentiated(result);
    if (weight == nullptr || !evaluation.is_wanted(result) || !evaluation.was_reached(result)) continue;
    int earlier = 0;
    while (earlier < count && gathered[earlier].weight != weight) ++earlier;
    if (earlier < count) {
      evaluation.add_to(gathered[earlier].gradient, result, weight->size);
    } else {
      gathered[count++] = {weight, evaluation.data(result)};
    }
  }
  return {gathered, count};
}

template <class L>
using IsFloating = std::is_floating_point<typename L::value_type>;

template <class... Wanted>
using TrainingWith = Goal<true, true, Wanted...>;

/// All weights, and the tensors and scalars among these parts that are to be trained.
template <class... Parts>
using TrainingOf = mp::mp_apply<
    TrainingWith,
    mp::mp_unique<mp::mp_copy_if<
        mp::mp_append<mp::mp_list<>, std::conditional_t<trains_data<Parts>, LeavesOf<Parts>, mp::mp_list<>>...>,
        IsFloating>>>;

/// Asks for the gradients of the weights that are to be trained.
template <class O, class... Parts>
void choose_weights(auto& evaluation, O& optimizer, const Parts&... parts) {
  const auto chosen = std::make_tuple(trained_of(parts)...);
  for (int result = 0; result < evaluation.result_count(); ++result) {
    const Block* weight = evaluation.differentiated(result);
    if (weight == nullptr) continue;
    const WeightSettings& settings = settings_of(*weight);
    evaluation.want(
        result,
        !settings.frozen && (sizeof...(Parts) == 0 ||
                             std::apply([&](const auto&... own) { return (contains(own, weight) || ...); }, chosen)));
    if (sizeof...(Parts) > 0 || settings.frozen || settings.trainers == 0) continue;
    if (settings.trainers > 1 || !Access::trains(optimizer, *weight)) {
      fail("train: the loss reaches a weight of shape ", weight->shape(),
           " that another optimizer trains; name the parts to update, as in train(loss, optimizer, model), or destroy "
           "the other optimizer");
    }
  }
}

template <class L>
using IsNarrowWeight = mp::mp_bool<L::role == Role::weight && NarrowFloat<typename L::value_type>>;
template <class L>
using MayHoldWeight = mp::mp_bool<L::role == Role::subgraph || Training::wants<L>>;

/// Checks that the parts can be trained, and chooses the weights. With `auto`, Clang points an error at the caller.
template <class E, class O, class... Parts>
auto prepare_training(auto& evaluation, [[maybe_unused]] const E& expression, O& optimizer, const Parts&... parts) {
  using Trained = mp::mp_if_c<sizeof...(Parts) == 0, typename E::Leaves, mp::mp_append<LeavesOf<Parts>...>>;
  static_assert(mp::mp_none_of<Trained, IsNarrowWeight>::value || mp::mp_any_of<Trained, MayHoldWeight>::value,
                "train: weights of 16 bits are not trained, and there are no others; load the model with float ones");
  require_trainable<Parts...>();
  [[maybe_unused]] const auto check_views = [&]<class M>(const M& part) {
    if constexpr (trains_data<M>) {
      for (const Block* block : trained_of(part)) {
        if (block != nullptr) refuse_views<TrainingOf<Parts...>>("train", expression, evaluation, *block);
      }
    }
  };
  (check_views(parts), ...);
  choose_weights(evaluation, optimizer, parts...);
}

}  // namespace detail

/// Updates each weight in `loss` once, or only the given layers, weights and tensors, from the gradient of the sum of
/// `loss`. Returns its value from before the update. If anything throws, no weight has changed.
template <Differentiable X, class O, detail::Model... Parts>
  requires(detail::evaluates_loss<std::remove_reference_t<O>> || detail::Trainer<std::remove_reference_t<O>>)
auto train(X&& loss, O&& optimizer, const Parts&... parts) {
  using E = detail::OperandOf<X>;
  if constexpr (detail::Evaluable<E> && detail::evaluates_loss<std::remove_reference_t<O>>) {
    return detail::Access::minimize(optimizer, std::type_identity<X>{}, detail::operand(loss), parts...);
  } else if constexpr (detail::Evaluable<E>) {
    const auto& expression = detail::operand(loss);
    detail::Evaluator<E> evaluator(detail::TrainingOf<Parts...>{}, expression);
    auto& evaluation = evaluator.evaluation;
    detail::prepare_training(evaluation, expression, optimizer, parts...);
    evaluation.execute();
    auto value = detail::as_data<X>(detail::outputs_of<E>(evaluation));

    const detail::cpu::Scratch<detail::WeightGradient> gradients(evaluation.result_count());
    detail::Access::update(optimizer, evaluation.backend(), detail::gather_gradients(evaluation, gradients.data()));
    evaluation.commit_updates();
    return value;
  } else {
    return detail::refuse<E>();
  }
}

}  // namespace statigrad
