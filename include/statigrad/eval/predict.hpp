#pragma once

#include <cstring>
#include <utility>

#include <statigrad/backend/cpu/short_run.hpp>
#include <statigrad/eval/evaluation.hpp>
#include <statigrad/eval/model_data.hpp>

namespace statigrad {
namespace detail {

template <class E>
concept Evaluable = E::is_valid && !E::is_traced && !E::is_too_large;

/// What predict, train and grad return for an operand that they cannot evaluate.
template <class E>
auto refuse() {
  require_evaluable<E>();
  return Structure<E>::build([](auto, auto) { return Invalid{}; });
}

[[gnu::cold, gnu::noinline]] inline void refuse_target(const Block& target, Extents shape) {
  fail("predict_into: the tensor to write into must have the shape of the result; got ", target.shape(), " and ",
       shape);
}

[[gnu::noinline]] inline void write_strided(void* result, const Block& target) {
  copy_elements(packed_like(target, result), target);
}

/// Copies the first results into the caller's tensors, once all of them are known to fit.
void write_outputs(const auto& run, const Argument* targets, int count) {
  for (int i = 0; i < count; ++i) {
    const Extents shape = run.shape(i);
    for (int axis = 0; axis < shape.count; ++axis) {
      if (targets[i].block->extents[axis] != shape.values[axis]) refuse_target(*targets[i].block, shape);
    }
  }
  for (int i = 0; i < count; ++i) {
    const Block& target = *targets[i].block;
    if (!target.packed) {
      write_strided(host_data(run, i), target);
    } else if (target.size > 0) {
      std::memcpy(target.data(), host_data(run, i), target.bytes());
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

// The two ends of a prediction of the operand E. `from` takes a run that has finished, and `through` one that has not.

template <class E>
struct NewTensors {
  using Result = decltype(outputs_of<E>(std::declval<const Evaluation<>&>()));

  static Result from(const auto& run) { return outputs_of<E>(run); }

  static Result through(auto& evaluation) {
    if constexpr (requires { evaluation.template awaited_outputs<E>(); }) {
      auto outputs = evaluation.template awaited_outputs<E>();
      evaluation.execute();
      evaluation.commit_updates();
      return outputs;
    } else {
      evaluation.execute();
      auto outputs = from(evaluation);
      evaluation.commit_updates();
      return outputs;
    }
  }
};

template <class E, class Out>
struct CallersArrays {
  using Result = void;

  Out& out;

  void from(const auto& run) const {
    const auto& tensors = writable(out);
    using Targets = OperandOf<decltype(tensors)>;
    using Results = typename Structure<E>::Types;
    static_assert(mp::mp_size<Results>::value == slot_count<Targets>, "predict_into: give one tensor for each result");
    static_assert(mp::mp_apply<mp::mp_all, mp::mp_transform<Fits, Results, typename Targets::Leaves>>::value,
                  "predict_into: the tensor to write into must have the element type and the shape of the result");
    static_assert(is_writable<std::remove_cvref_t<decltype(tensors)>>,
                  "predict_into: the tensor to write into has const elements");
    write_outputs(run, Arguments<Targets>(std::in_place, in_place(tensors)).data(), slot_count<Targets>);
  }

  void through(auto& evaluation) const {
    evaluation.execute();
    from(evaluation);
    evaluation.commit_updates();
  }
};

template <class E>
concept HasShortPrediction = same_leaves<E, Guess::all_nodes> == same_leaves<E, Guess::none> &&
                             cpu::ShortPlan<plan_of<E, Prediction, Guess::none>>;

/// Predicts an operand whose Evaluator is the plain one, in the thread's workspace or in `kept`.
/// A deduced return type would have the plan made at the call, and bury each mistake in `forward` under its backtrace.
template <class E, class End>
typename End::Result predict_with(Arguments<E>& arguments, const End& end, Handle* kept = nullptr) {
  if constexpr (HasShortPrediction<E>) {
    using Short = cpu::ShortRun<plan_of<E, Prediction, Guess::none>>;
    if (arguments.are_packed_on_host() && Short::fits(arguments.data())) return end.from(Short(arguments.data()));
  }
  Evaluation<> evaluation({}, choose_binding<E, Prediction>(arguments.data()), arguments.data(), kept);
  return end.through(evaluation);
}

template <class E>
auto predict_operand(const E& expression, const auto& end) {
  if constexpr (requires { Evaluator<E>::is_plain; }) {
    Arguments<E> arguments(expression);
    return predict_with(arguments, end);
  } else {
    Evaluator<E> evaluator(Prediction{}, expression);
    return end.through(evaluator.evaluation);
  }
}

}  // namespace detail

/// The value of any Differentiable, as its Data: a Tensor for an array, and a copy for a model. The parts of a tuple or
/// a struct share their work.
template <Differentiable X>
auto predict(X&& x) {
  using E = detail::OperandOf<X>;
  if constexpr (detail::Evaluable<E> && detail::holds_model<E>) {
    const auto& whole = detail::operand(x);
    const auto arrays = detail::without_models(whole);
    return detail::as_data<X>(detail::with_models(
        whole, detail::predict_operand(arrays, detail::NewTensors<std::remove_const_t<decltype(arrays)>>{})));
  } else if constexpr (detail::Evaluable<E>) {
    return detail::as_data<X>(detail::predict_operand(detail::operand(x), detail::NewTensors<E>{}));
  } else {
    return detail::refuse<E>();
  }
}

/// Writes the value into the caller's tensor or array, or tuple of them. It may be a view, and may be an operand too.
template <Differentiable Out, Differentiable X>
void predict_into(Out&& out, X&& x) {
  using E = detail::OperandOf<X>;
  if constexpr (detail::Evaluable<E>) {
    detail::predict_operand(detail::operand(x), detail::CallersArrays<E, Out>{out});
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
