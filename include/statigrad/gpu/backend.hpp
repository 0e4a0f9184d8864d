#pragma once

#include <statigrad/backend/backend.hpp>
#include <statigrad/gpu/job.hpp>
#include <statigrad/gpu/translation.hpp>

namespace statigrad::detail::gpu {

/// The Backend whose memory is a device's. Within an evaluation it has that one's Job, which does the work.
struct Backend {
  static constexpr ir::Target target{.has_kernel = has_kernel, .max_fused_ops = 40, .scatter = ir::Scatter::in_passes};

  using Code = gpu::Code;
  using Memory = Queue::Memory;
  struct Scope {};
  template <class T>
  using Number = TracedNumber;

  template <const auto& P>
  static constexpr Code build = Translation<P>::code;

  Context* context = nullptr;
  bool allows_tf32 = false;
  Job* job = nullptr;

  [[nodiscard]] Memory allocate(Index bytes) const { return context->queue.allocate(bytes); }
  [[nodiscard]] Memory place(Binding& binding, Argument* arguments) const;
  void launch(Code code, int step, const Launch& arguments) const { job->launch(code.steps[step], step, arguments); }
  void copy(void* to, const void* from, Index bytes) const { job->copy(to, from, bytes); }
  [[nodiscard]] Index read(const void* integer) const { return job->read(integer); }
  void write(void* integer, Index value) const { job->write(integer, value); }
  void wait() const { job->wait(); }

  template <class Rules>
  void sweep(const Rules& rules, const SweptWeight& swept) const {
    TracedNumber::trace(rules, swept.weight->dtype, job->sweeps().trace);
    job->sweeps().add(*context, swept);
  }
};

inline Backend::Memory Backend::place(Binding& binding, Argument* arguments) const {
  return job->place(binding, static_cast<const Executable<Backend>&>(binding.program).code, arguments);
}

}  // namespace statigrad::detail::gpu
