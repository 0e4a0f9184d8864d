#pragma once

#include <type_traits>
#include <utility>

#include <statigrad/eval/on.hpp>
#include <statigrad/gpu/backend.hpp>
#include <statigrad/inspect/profile.hpp>

namespace statigrad::detail {
namespace gpu {

/// Replaces those members of an Evaluation that would follow a result's address.
class DeviceEvaluation : public Evaluation<Backend> {
 public:
  DeviceEvaluation(Backend backend, Job& job, Binding& binding, Argument* arguments)
      : Evaluation({backend.context, backend.allows_tf32, &job}, binding, arguments), context_(job.context) {
    job.join_update = [this] { queue_updates(0); };
  }

  template <class E>
  [[nodiscard]] auto awaited_outputs() {
    return Structure<E>::build([this]<class Type>(auto position, Type) {
      return Access::wrap<DataOf<Type>>(resident_home_of(static_cast<int>(position)));
    });
  }

  void execute() {
    execute_through([this](int index) { return run.perform(index); });
  }

  /// It stays on the device until the host reads it.
  [[nodiscard]] Handle copy_of(int result) const {
    Handle copy = Handle::allocate(dtype(result), shape(result));
    if (copy->size > 0) context_.copy(Resident::fill(context_, *copy), data(result), static_cast<Index>(copy->bytes()));
    return copy;
  }

  /// It is valid until the next.
  [[nodiscard]] void* download(int result) const {
    downloaded_ = Handle::allocate(dtype(result), shape(result));
    context_.queue.download(downloaded_->address, data(result), static_cast<Index>(downloaded_->bytes()));
    return downloaded_->address;
  }

  void add_to(void* sum, int result, Index size) const {
    context_.utility(Utility::add, dtype(result))
        .start(context_.queue, groups_for(size), {}, {sum, data(result)}, {size});
  }

  void commit_updates(Index first_call = 0) const {
    queue_updates(first_call);
    context_.queue.flush();
    for_each_update(first_call, [&]<class T>(std::type_identity<T>, const Block& state, void* keep, void* add) {
      if (!moves_on_device(state)) blend_on_host<T>(state, keep, add);
    });
  }

 protected:
  void execute_through(const auto& step) {
    // All that can fail in `commit_updates` does so now, before an optimizer has changed a weight.
    for_each_update(0, [&](auto /*type*/, const Block& state, void* /*keep*/, void* /*add*/) {
      if (!moves_on_device(state)) return;
      Resident::keep(context_, state);
      Resident::read(context_, state);
      static_cast<void>(context_.utility(Utility::blend, state.dtype));
    });
    try {
      run.execute(0, run.program().steps.size, step);
    } catch (const Fault&) {
      backend().job->check_on_host();
      run.execute(0, run.program().steps.size, step);
    }
  }

 private:
  Handle resident_home_of(int result) {
    Handle home = Handle::allocate(dtype(result), shape(result));
    run.redirect(result, Resident::fill(context_, *home));
    return home;
  }

  static bool moves_on_device(const Block& state) { return state.packed && !state.storage().is_view; }

  void queue_updates(Index first_call) const {
    if (std::exchange(has_queued_updates_, true)) return;
    for_each_update(first_call, [&](auto /*type*/, const Block& state, void* keep, void* add) {
      if (!moves_on_device(state)) return;
      context_.utility(Utility::blend, state.dtype)
          .start(context_.queue, groups_for(state.size), {}, {Resident::write(context_, state), add, keep},
                 {state.size});
    });
  }

  template <class T>
  void blend_on_host(const Block& state, const void* keep, const void* add) const {
    T share{};
    const Handle terms = Handle::allocate(state.dtype, state.shape());
    context_.queue.download(&share, keep, sizeof share);
    context_.queue.download(terms->address, add, static_cast<Index>(terms->bytes()));
    blend<T>(state, &share, terms->address);
  }

  Context& context_;
  mutable Handle downloaded_;
  mutable bool has_queued_updates_ = false;
};

/// Waits for each step, so that its time is its own.
class ProfiledEvaluation : public DeviceEvaluation {
 public:
  ProfiledEvaluation(Backend backend, Job& job, Binding& binding, Argument* arguments, Stopwatch stopwatch)
      : DeviceEvaluation(backend, job, binding, arguments), stopwatch_(stopwatch) {}

  void execute() {
    backend().context->queue.finish();
    execute_through([this](int index) { return stopwatch_(TimedStep{{run, index}, backend().job->steps_on_host}); });
  }

 private:
  struct TimedStep : WatchedStep<Backend> {
    Index on_host_before;

    [[nodiscard]] int perform() const {
      const int next = WatchedStep::perform();
      run.backend().context->queue.finish();
      return next;
    }

    [[nodiscard]] bool is_on_host() const { return run.backend().job->steps_on_host > on_host_before; }
  };

  Stopwatch stopwatch_;
};

/// Makes the weights and generators among the leaves resident, and gives this thread's binding for the operand E.
template <class E, class G, class... Leaf>
Binding& prepare(Job& job, Argument* arguments, mp::mp_list<Leaf...> /*leaves*/) {
  constexpr bool stays[] = {(Leaf::role == Role::weight || Leaf::role == Role::generator)..., false};
  for (std::size_t leaf = 0; leaf != sizeof...(Leaf); ++leaf) {
    if (stays[leaf]) Resident::keep(job.context, *arguments[leaf].block);
  }
  return choose_binding<E, GoalOn<Backend, G>>(arguments);
}

}  // namespace gpu

template <class X>
struct Evaluator<OnBackend<gpu::Backend, X>> {
  using E = OperandOf<const X&>;
  static constexpr bool is_profiled = requires(const E& inner) { inner.watcher; };

  Arguments<OnBackend<gpu::Backend, X>> arguments;
  gpu::Job job;
  std::conditional_t<is_profiled, gpu::ProfiledEvaluation, gpu::DeviceEvaluation> evaluation;

  template <class G>
  Evaluator(G /*goal*/, const OnBackend<gpu::Backend, X>& expression)
      : arguments(expression),
        job(*expression.backend.context, expression.backend.allows_tf32),
        evaluation(make(expression, gpu::prepare<E, G>(job, arguments.data(), typename E::Leaves{}))) {}

 private:
  auto make(const OnBackend<gpu::Backend, X>& expression, Binding& binding) {
    if constexpr (is_profiled) {
      return gpu::ProfiledEvaluation(expression.backend, job, binding, arguments.data(),
                                     hana::at_c<0>(expression.parts).watcher);
    } else {
      return gpu::DeviceEvaluation(expression.backend, job, binding, arguments.data());
    }
  }
};

}  // namespace statigrad::detail
