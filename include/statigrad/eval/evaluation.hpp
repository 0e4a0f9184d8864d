#pragma once

#include <cstring>
#include <type_traits>

#include <statigrad/backend/run.hpp>
#include <statigrad/eval/arguments.hpp>
#include <statigrad/eval/program.hpp>

// Joins an expression's run-time leaves with its compiled program.
namespace statigrad::detail {

/// `target = target * keep + add`, where the target may have any strides and the others are packed.
template <class T>
void blend(const Block& target, const void* keep, const void* add) {
  T* const elements = static_cast<T*>(target.data());
  for (Index i = 0; i < target.size; ++i) {
    T& element = elements[offset_at(target, i)];
    const T share = *static_cast<const T*>(keep);
    const T term = static_cast<const T*>(add)[i];
    element = share == 0 ? term : static_cast<T>(element * share + term);  // 0 times infinity would be NaN.
  }
}

/// Adds packed floats or doubles to as many others.
template <class = void>
[[gnu::noinline]] void add_elements(DType dtype, void* sum, const void* term, Index size) {
  visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    STATIGRAD_CHOSEN(Reducer<ir::GradientSum, T>::merge)(sum, term, size);
  });
}

/// A result of a run where the host can read it. Its `data` is an address of the back end's.
void* host_data(const auto& run, int result) {
  if constexpr (requires { run.download(result); }) {
    return run.download(result);
  } else {
    return run.data(result);
  }
}

/// A result of a run on the host, in storage of its own.
Handle copy_of(const auto& run, int result) {
  Handle copy = Handle::allocate(run.dtype(result), run.shape(result));
  std::memcpy(copy->address, run.data(result), copy->bytes());
  return copy;
}

/// Adds a result of an evaluation to a sum, which may not have begun.
void add_result(Handle& sum, const auto& evaluation, int result) {
  if (sum) {
    add_elements(sum->dtype, sum->data(), host_data(evaluation, result), sum->size);
  } else {
    sum = evaluation.copy_of(result);
  }
}

/// The outputs of a run as tensors, in the form of the operand E.
template <class E>
auto outputs_of(const auto& run) {
  return Structure<E>::build([&]<class Type>(auto position, Type) {
    if constexpr (requires { run.copy_of(0); }) {
      return Access::wrap<DataOf<Type>>(run.copy_of(static_cast<int>(position)));
    } else {
      return Access::wrap<DataOf<Type>>(copy_of(run, static_cast<int>(position)));
    }
  });
}

/// A run, and what its results mean for the expression's leaves.
template <Backend B = Host>
class Evaluation {
 public:
  Run<B> run;

  Evaluation(B backend, Binding& binding, Argument* arguments, Handle* kept = nullptr, int threads = 0)
      : run(backend, binding, arguments, kept, threads) {}

  [[nodiscard]] const B& backend() const { return run.backend(); }
  void want(int result, bool wanted) { run.want(result, wanted); }
  [[nodiscard]] bool is_wanted(int result) const { return run.is_wanted(result); }
  void execute() { run.execute(); }
  [[nodiscard]] void* data(int result) const { return run.data(result); }
  [[nodiscard]] DType dtype(int result) const { return run.dtype(result); }
  [[nodiscard]] Extents shape(int result) const { return run.shape(result); }

  [[nodiscard]] int result_count() const { return run.program().results.size; }

  /// The tensor or weight whose gradient this result is, if it is one.
  [[nodiscard]] Block* differentiated(int result) const {
    const ir::Result& entry = run.program().results[result];
    return entry.purpose == ir::Purpose::gradient ? run.argument(entry.leaf).block : nullptr;
  }

  [[nodiscard]] bool is_detached(int leaf) const { return run.program().buffers[leaf].is_detached; }

  /// False for the gradient of a leaf that only branches which were not taken would have read.
  [[nodiscard]] bool was_reached(int result) const { return run.has_read(run.program().results[result].leaf); }

  [[nodiscard]] [[gnu::noinline]] Handle copy_of(int result) const { return detail::copy_of(*this, result); }

  /// The outputs before `execute`, which then fills them without a copy.
  template <class E>
  [[nodiscard]] auto awaited_outputs() {
    return Structure<E>::build([this]<class Type>(auto position, Type) {
      return Access::wrap<DataOf<Type>>(home_of(static_cast<int>(position)));
    });
  }

  /// Adds a result to packed elements of the same shape.
  void add_to(void* sum, int result, Index size) const { add_elements(dtype(result), sum, data(result), size); }

  [[nodiscard]] bool has_updates() const {
    return result_count() > 0 && run.program().results[result_count() - 1].purpose == ir::Purpose::update_add;
  }

  /// Moves the layers' state: running statistics and generators. Nothing has changed before this. Calls with a number
  /// below `first_call` have moved theirs in another program.
  void commit_updates(Index first_call = 0) const {
    if (has_updates()) apply_updates(first_call);
  }

 protected:
  /// Calls `blend(std::type_identity<T>, state, keep, add)` for each update.
  void for_each_update(Index first_call, const auto& blend) const {
    for (int result = 0; result < result_count(); ++result) {
      const ir::Result& update = run.program().results[result];
      if (update.purpose != ir::Purpose::update_keep || repeats_earlier_call(update)) continue;
      if (update.call >= 0 && run.argument(update.call).bits < first_call) continue;
      const Block& state = *run.argument(update.leaf).block;
      visit_dtype(state.dtype, [&]<class T>(std::type_identity<T> type) {
        if constexpr (is_floating(dtype_of<T>) || std::is_same_v<T, Index>) {
          blend(type, state, data(result), data(result + 1));
        } else {
          fail("the state of a layer cannot be of ", name_of(state.dtype));
        }
      });
    }
  }

 private:
  [[gnu::noinline]] Handle home_of(int result) {
    Handle home = Handle::allocate(dtype(result), shape(result));
    run.redirect(result, home->address);
    return home;
  }

  /// Under a wrong guess a call is traced once for each use, but its state must move only once.
  [[nodiscard]] bool repeats_earlier_call(const ir::Result& update) const {
    for (const ir::Result* other = run.program().results.begin(); other != &update && update.call >= 0; ++other) {
      if (other->call >= 0 && other->call != update.call && run.argument(other->call) == run.argument(update.call))
        return true;
    }
    return false;
  }

  [[gnu::noinline]] void apply_updates(Index first_call) const {
    for_each_update(first_call, []<class T>(std::type_identity<T>, const Block& state, void* keep, void* add) {
      blend<T>(state, keep, add);
    });
  }
};

/// Holds the evaluation of the operand E. An AnyExpr, an inspected expression and one on another back end have
/// evaluators of their own, whose evaluations have the members that predict, grad and train use.
template <class E>
struct Evaluator {
  Arguments<E> arguments;
  Evaluation<> evaluation;

  static constexpr bool is_plain = true;

  template <class G>
  Evaluator(G /*goal*/, const E& expression)
      : arguments(expression), evaluation({}, choose_binding<E, G>(arguments.data()), arguments.data()) {}
};

template <class E>
constexpr void require_evaluable() {
  require_within_limit<E::is_too_large>();
  static_assert(!E::is_traced,
                "predict, train and grad cannot be called inside a traced function such as forward; "
                "and outside one, a lambda cannot capture: pass models, tensors and numbers as operands, and take them "
                "as arguments, as in [](auto x, const auto& model) { return model(x); }");
}

}  // namespace statigrad::detail
