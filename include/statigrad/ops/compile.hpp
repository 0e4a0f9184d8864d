#pragma once

#include <tuple>
#include <utility>

#include <statigrad/expr/predict.hpp>
#include <statigrad/ops/derivatives.hpp>

namespace statigrad {
namespace detail {

/// A call with all its results, as one operand.
template <class F, class... A>
struct Structure<Call<F, A...>> : Structure<CallResult<F, A...>> {
  static constexpr void lower(const Call<F, A...>& call, ir::Graph& graph, ir::Values& values) {
    for (const ir::Value result : call.lower_results(graph)) values.push(result);
  }
};

/// Memory for the runs of one Compiled on the thread that made it. Other threads use their own, so they write nothing
/// that is shared.
class Workspace {
 public:
  Workspace() = default;
  Workspace(const Workspace& /*other*/) {}
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() = default;

  /// Returns `action(memory)`, where `memory` is null if the thread's is to be used.
  auto lend(const auto& action) const {
    if (owner_ != this_thread() || is_lent_) return action(nullptr);
    struct Loan {
      bool& is_lent;
      ~Loan() { is_lent = false; }
    } const loan{is_lent_ = true};
    return action(&memory_);
  }

 private:
  static const void* this_thread() {
    static thread_local constinit char mark = 0;
    return &mark;
  }

  const void* owner_ = this_thread();
  alignas(cache_line) mutable Handle memory_;
  mutable bool is_lent_ = false;
};

/// Runs `function`, an operand with the leaves of F, and returns `finish(evaluation, call's type)`.
template <class F, class... X>
auto run_in_place(const Workspace& workspace, const auto& finish, const auto& function, X&&... x) {
  using E = Call<F, Held<X>...>;
  require_no_captures<E>();
  return [&](const auto&... parts) {
    Arguments<E> arguments(std::in_place, Ticket::issue(), function, parts...);
    return workspace.lend([&](Handle* memory) {
      Evaluation evaluation(choose_binding<E, Prediction>(arguments.data()), arguments.data(), memory);
      evaluation.execute();
      auto result = finish(evaluation, std::type_identity<E>{});
      evaluation.commit_updates();
      return result;
    });
  }(in_place(std::forward<X>(x))...);
}

}  // namespace detail

/// A traced function or layer with a workspace of its own. Make one with `compile`. Any number of threads may use it at
/// once: `predict`, `predict_into` and `value_and_grad` take no lock, and count no reference of a model or tensor.
template <class F>
class Compiled {
 public:
  explicit Compiled(F held) : function_(std::move(held)) {}

  /// The call as an expression, to be trained or combined.
  template <class... X>
  auto operator()(X&&... x) const {
    return detail::call(function_, std::forward<X>(x)...);
  }

  /// The value of the call.
  template <class... X>
  auto predict(X&&... x) const {
    const auto finish = []<class E>(const detail::Evaluation& evaluation, std::type_identity<E>) {
      return evaluation.outputs<E>();
    };
    return detail::run_in_place<F>(workspace_, finish, function_, std::forward<X>(x)...);
  }

  /// Writes the value into the caller's array, or `std::tie` of arrays.
  template <class Out, class... X>
  void predict_into(Out&& out, X&&... x) const {
    write<F>(out, std::forward<X>(x)...);
  }

  /// For a function whose value is one number: returns that, and writes its gradient for `x` into the caller's array.
  template <class X, class Gradient, class... More>
  auto value_and_grad(X&& x, Gradient&& gradient, More&&... operands) const {
    using Result = detail::CallResult<F, detail::Held<X>, detail::Held<More>...>;
    static_assert(ShapeOf<Result>::rank == 0,
                  "value_and_grad: the function must return one number; take its sum or mean");
    ElementOf<Result> value{};
    const auto cell = Tensor<ElementOf<Result>>::borrow(&value, {});
    write<detail::Bound<detail::AtPoint<"value_and_grad", detail::ValueAndGradientRule>, F>>(
        std::tie(cell, gradient), std::forward<X>(x), std::forward<More>(operands)...);
    return value;
  }

 private:
  template <class Callee, class Out, class... X>
  void write(Out&& out, X&&... x) const {
    const auto finish = [&]<class E>(const detail::Evaluation& evaluation, std::type_identity<E>) {
      detail::write_into<E>(evaluation, out);
      return true;
    };
    detail::run_in_place<Callee>(workspace_, finish, function_, std::forward<X>(x)...);
  }

  F function_;
  detail::Workspace workspace_;
};

/// Traces a layer, or a lambda that takes its arrays and models as `auto` arguments. A layer's weights are shared.
template <class F>
auto compile(F&& function) {
  return Compiled<detail::Held<F>>(detail::hold(std::forward<F>(function)));
}

}  // namespace statigrad
