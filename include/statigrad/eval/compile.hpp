#pragma once

#include <tuple>
#include <utility>

#include <statigrad/eval/predict.hpp>
#include <statigrad/transforms/derivatives.hpp>

namespace statigrad {
namespace detail {

/// A call with all its results, as one operand.
template <class F, class... A>
struct Structure<Call<F, A...>> : Structure<CallResult<F, A...>> {
  static constexpr void record(const Call<F, A...>& call, ir::Graph& graph, ir::Values& values) {
    for (const ir::Value result : call.record_results(graph)) values.push(result);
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

  /// The memory until the end of the scope, or none if the thread's is to be used.
  class Loan {
   public:
    explicit Loan(const Workspace& from) : from_(from.owner_ == this_thread() && !from.is_lent_ ? &from : nullptr) {
      if (from_ != nullptr) from_->is_lent_ = true;
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      if (from_ != nullptr) from_->is_lent_ = false;
    }

    [[nodiscard]] Handle* memory() const { return from_ != nullptr ? &from_->memory_ : nullptr; }

   private:
    const Workspace* from_;
  };

 private:
  static const void* this_thread() {
    static thread_local constinit char mark = 0;
    return &mark;
  }

  const void* owner_ = this_thread();
  alignas(cache_line) mutable Handle memory_;
  mutable bool is_lent_ = false;
};

template <class F, class... X>
using HeldCall = Call<F, Held<X>...>;

/// Predicts a call of `function`, an operand with the leaves of F.
template <class F, class... X>
auto predict_in_place(const Workspace& workspace, const auto& end, const auto& function, X&&... x) {
  require_no_captures<HeldCall<F, X...>>();
  if constexpr (!captures_nothing<HeldCall<F, X...>>) {
    return Invalid{};
  } else if constexpr (FailsRehearsal<F, Held<X>...> || !CallResult<F, Held<X>...>::is_valid) {
    if constexpr (FailsRehearsal<F, Held<X>...>) ir::report<NotTraceable<F, Held<X>...>>();
    return Invalid{};
  } else {
    return [&](const auto&... parts) {
      Arguments<HeldCall<F, X...>> arguments(std::in_place, CallId::issue(), function, parts...);
      return predict_with(arguments, end, Workspace::Loan(workspace).memory());
    }(in_place(std::forward<X>(x))...);
  }
}

}  // namespace detail

/// A traced function or layer with a workspace of its own. Make one with `compile`. Any number of threads may use it at
/// once: its members but `operator()` take no lock, and count no reference of a model or tensor.
template <class F>
class Compiled {
 public:
  /// The call as an expression, to be trained or combined.
  template <class... X>
  auto operator()(X&&... x) const {
    return detail::call(function_, std::forward<X>(x)...);
  }

  /// The value of the call.
  template <class... X>
  auto predict(X&&... x) const {
    const detail::NewTensors<detail::HeldCall<F, X...>> end;
    return detail::predict_in_place<F>(workspace_, end, function_, std::forward<X>(x)...);
  }

  /// Writes the value into the caller's array, or `std::tie` of arrays.
  template <class Out, class... X>
  void predict_into(Out&& out, X&&... x) const {
    write<F>(out, std::forward<X>(x)...);
  }

  /// For a function whose value is one number: returns that, and writes its gradient for `x` into the caller's array.
  template <class Gradient, class X, class... More>
  auto value_and_grad_into(Gradient&& gradient, X&& x, More&&... operands) const {
    using Result = detail::CallResult<F, detail::Held<X>, detail::Held<More>...>;
    static_assert(ShapeOf<Result>::rank == 0,
                  "value_and_grad_into: the function must return one number; take its sum or mean");
    ElementOf<Result> value{};
    const auto cell = Tensor<ElementOf<Result>>::borrow(&value, {});
    write<detail::Bound<detail::AtPoint<"value_and_grad_into", detail::ValueAndGradientRule>, F>>(
        std::tie(cell, gradient), std::forward<X>(x), std::forward<More>(operands)...);
    return value;
  }

 private:
  friend struct detail::Access;

  explicit Compiled(F held) : function_(std::move(held)) {}

  template <class Callee, class Out, class... X>
  void write(Out&& out, X&&... x) const {
    const detail::CallersArrays<detail::HeldCall<Callee, X...>, Out> end{out};
    detail::predict_in_place<Callee>(workspace_, end, function_, std::forward<X>(x)...);
  }

  F function_;
  detail::Workspace workspace_;
};

/// Evaluates `value` once and passes it to `function`, which is traced, so that it can use the value any number of
/// times.
template <Differentiable X, class F>
constexpr auto share(X&& value, F&& function) {
  return detail::call(detail::hold(std::forward<F>(function)), std::forward<X>(value));
}

/// Traces a layer, or a lambda that takes its arrays and models as `auto` arguments. A layer's weights are shared.
template <class F>
auto compile(F&& function) {
  return detail::Access::make<Compiled<detail::Held<F>>>(detail::hold(std::forward<F>(function)));
}

}  // namespace statigrad
