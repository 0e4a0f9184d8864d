#pragma once

#include <algorithm>
#include <utility>

#include <statigrad/expr/evaluation.hpp>

namespace statigrad {
namespace detail {

template <class E>
concept Evaluable = E::is_valid && !E::is_traced;

/// What predict, train and grad return for an operand that they cannot evaluate.
template <class E>
auto refuse() {
  require_evaluable<E>();
  return Structure<E>::build([](auto, auto) { return Invalid{}; });
}

template <class E>
auto execute_for_outputs(auto& evaluation) {
  if constexpr (requires { evaluation.template awaited_outputs<E>(); }) {
    auto outputs = evaluation.template awaited_outputs<E>();
    evaluation.execute();
    return outputs;
  } else {
    evaluation.execute();
    return evaluation.template outputs<E>();
  }
}

/// Copies the first results into the caller's tensors, once all of them are known to fit.
[[gnu::noinline]] void write_outputs(const auto& evaluation, const cpu::Argument* targets, int count) {
  for (int i = 0; i < count; ++i) {
    const Extents shape = evaluation.shape(i);
    if (!std::equal(shape.values, shape.values + shape.count, targets[i].block->extents)) {
      fail("predict: the tensor to write into must have the shape of the result; got ", targets[i].block->shape(),
           " and ", shape);
    }
  }
  for (int i = 0; i < count; ++i) {
    const Block& target = *targets[i].block;
    if (!target.packed) {
      copy_elements(packed_like(target, evaluation.data(i)), target);
    } else if (target.size > 0) {
      std::memcpy(target.data, evaluation.data(i), target.bytes());
    }
  }
}

template <class Result, class Target>
using Fits = mp::mp_bool<Target::role == Role::tensor &&
                         std::is_same_v<typename Result::value_type, typename Target::value_type> &&
                         constants_agree<typename Result::Shape, typename Target::Shape>>;

template <class T>
inline constexpr bool is_writable = true;
template <class T, auto... E>
inline constexpr bool is_writable<Tensor<T, E...>> = !std::is_const_v<T>;
template <template <class...> class Several, class... T>
inline constexpr bool is_writable<Several<T...>> = (is_writable<std::remove_cvref_t<T>> && ...);

/// Tensors that share the memory of the caller's arrays.
template <class Out>
decltype(auto) writable(Out& out) {
  using Instance = DeepLearning<std::remove_cv_t<Out>>;
  if constexpr (requires { Instance::borrow(out); }) {
    return Instance::borrow(out);
  } else if constexpr (requires { std::tuple_size<Out>::value; }) {
    return std::apply([](auto&... parts) { return AsTuple::make(writable(parts)...); }, out);
  } else {
    return (out);
  }
}

/// Copies the outputs of the operand E to the caller's arrays.
template <class E>
void write_into(const auto& evaluation, auto& out) {
  const auto& tensors = writable(out);
  using Targets = OperandOf<decltype(tensors)>;
  using Results = typename Structure<E>::Types;
  static_assert(mp::mp_size<Results>::value == slot_count<Targets>, "predict: give one tensor for each result");
  static_assert(mp::mp_apply<mp::mp_all, mp::mp_transform<Fits, Results, typename Targets::Leaves>>::value,
                "predict: the tensor to write into must have the element type and the shape of the result");
  static_assert(is_writable<std::remove_cvref_t<decltype(tensors)>>,
                "predict: the tensor to write into has const elements");
  write_outputs(evaluation, Arguments<Targets>(std::in_place, in_place(tensors)).data(), slot_count<Targets>);
}

}  // namespace detail

/// The value of any Differentiable, as a Tensor, or as a tuple or struct of them whose parts share their work.
template <Differentiable X>
auto predict(X&& x) {
  using E = detail::OperandOf<X>;
  if constexpr (detail::Evaluable<E>) {
    const auto& expression = detail::operand(x);
    detail::Evaluator<E> evaluator(detail::Prediction{}, expression);
    auto& evaluation = evaluator.evaluation;
    auto value = detail::execute_for_outputs<E>(evaluation);
    evaluation.commit_updates();
    return value;
  } else {
    return detail::refuse<E>();
  }
}

/// Writes the value into the caller's tensor or array, or tuple of them. It may be a view, and may be an operand too.
template <Differentiable X, Differentiable Out>
void predict(X&& x, Out&& out) {
  using E = detail::OperandOf<X>;
  if constexpr (detail::Evaluable<E>) {
    const auto& expression = detail::operand(x);
    detail::Evaluator<E> evaluator(detail::Prediction{}, expression);
    auto& evaluation = evaluator.evaluation;
    evaluation.execute();
    detail::write_into<E>(evaluation, out);
    evaluation.commit_updates();
  } else {
    detail::require_evaluable<E>();
  }
}

/// Frees the memory that the calling thread keeps for evaluating expressions. It comes back when it is next needed.
inline void release_workspace() {
  detail::cpu::release_scratch();
  detail::Pool::clear();
}

}  // namespace statigrad
