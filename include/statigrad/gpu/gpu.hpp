#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>

#include <statigrad/gpu/devices.hpp>
#include <statigrad/gpu/evaluation.hpp>
#include <statigrad/gpu/plugins.hpp>

namespace statigrad {

/// The options of a `Gpu`.
struct GpuOptions {
  bool tf32 = false;  ///< Whether cuBLAS may round the factors of large float products to 10 bits, which is faster.
};

/// A device for `on` and `to`: the best one, or one such as "cuda:1" or "opencl:0". It is cheap to copy.
class Gpu {
 public:
  Gpu() : Gpu(GpuOptions{}) {}
  explicit Gpu(GpuOptions options) : Gpu("", options) {}
  explicit Gpu(std::string_view name, GpuOptions options = {})
      : handle_{&detail::gpu::context_named(name), options.tf32} {}

  /// As its driver gives it: "NVIDIA H100 80GB HBM3".
  [[nodiscard]] std::string name() const { return handle_.context->queue.device().name(); }

  /// Waits for the device, and frees the memory that it keeps for later evaluations.
  void release_workspace() const {
    const std::lock_guard lock(handle_.context->mutex);
    handle_.context->queue.free_idle();
  }

 private:
  friend detail::Access;

  explicit Gpu(detail::gpu::Context* context) : handle_{context} {}

  detail::gpu::Backend handle_;
};

/// `x` for predict, grad or train, which then run it on the GPU.
template <Differentiable X>
auto on(const Gpu& gpu, const X& x) {
  using E = detail::OperandOf<const X&>;
  constexpr bool is_watched = requires(E e) { requires !std::is_same_v<decltype(e.watcher), detail::Stopwatch>; };
  static_assert(!is_watched, "on: check_finite and log_values run on the host alone");
  if constexpr (is_watched) {
    return detail::Invalid{};
  } else {
    return detail::on(detail::Access::handle(gpu), x);
  }
}

/// A contiguous copy that stays on the GPU, as do its views, so that evaluations need not send it there.
template <class T, auto... E>
Tensor<T, E...> to(const Gpu& gpu, const Tensor<T, E...>& tensor) {
  const detail::Handle copy = detail::Access::handle(tensor).clone();
  detail::gpu::Context& context = *detail::Access::handle(gpu).context;
  const std::lock_guard lock(context.mutex);
  detail::gpu::Resident::keep(context, *copy);
  detail::gpu::Resident::read(context, *copy);
  return detail::Access::wrap<Tensor<T, E...>>(copy);
}

}  // namespace statigrad
