#pragma once

#include <array>
#include <cmath>
#include <vector>

#include <statigrad/gpu/backend.hpp>
#include <statigrad/optim/accumulate.hpp>
#include <statigrad/optim/clipping.hpp>

namespace statigrad::detail {

/// The plugins that see all gradients at once, when those lie on a device.
template <>
struct WholePluginOn<gpu::Backend> {
  /// Such a plugin is host code, so the gradients go there and back.
  static bool apply(const gpu::Backend& backend, auto& plugin, Gradients& gradients) {
    gpu::Context& context = *backend.context;
    std::vector<WeightState>& weights = Access::handle(gradients).optimizer.weights();
    for (WeightState& entry : weights) {
      if (entry.gradient == nullptr) continue;
      if (!entry.spare) entry.spare = Handle::allocate(entry.weight->dtype, entry.weight->shape());
      context.queue.download(entry.spare->data(), entry.gradient, static_cast<Index>(entry.spare->bytes()));
      entry.gradient = entry.spare->address;
    }
    if (!apply_on_host(plugin, gradients)) return false;
    send_spares(context, weights);
    return true;
  }

  static bool apply(const gpu::Backend& backend, Accumulate& plugin, Gradients& gradients) {
    return plugin.gather(gradients, [&](const Gradients& all, bool passes_on, double factor) {
      const PluginSlot& slot = Access::handle(all);
      send_spares(*backend.context, slot.optimizer.weights());
      for (const WeightState& entry : slot.optimizer.weights()) {
        const auto add = [=, is_first = entry.steps_of(slot.plugin) == 0](auto& gradient, auto /*weight*/, auto& sum) {
          (passes_on ? gradient : sum) = factor * (is_first ? gradient : gradient + sum);
        };
        if (entry.gradient != nullptr)
          backend.sweep(Sweep<false, 1, Stage<0, decltype(add), 0, 1>>{{add}}, entry.swept_from(slot.first_row));
      }
      backend.wait();
    });
  }

  /// Only one sum for each weight comes to the host.
  static bool apply(const gpu::Backend& backend, ClipByNorm& plugin, Gradients& gradients) {
    check_max_norm(plugin.max_norm);
    gpu::Context& context = *backend.context;
    const std::vector<WeightState>& weights = Access::handle(gradients).optimizer.weights();
    const double factor = clipping_factor(sum_of_squares(context, weights), plugin.max_norm);
    for (const WeightState& entry : weights) {
      if (entry.gradient == nullptr || factor == 1) continue;
      const Block& weight = *entry.weight;
      const Index root = gpu::bits_of(weight.dtype, std::sqrt(factor));
      context.utility(gpu::Utility::scale, weight.dtype)
          .start(context.queue, gpu::groups_for(weight.size), {}, {entry.gradient, entry.gradient},
                 {weight.size, root});
    }
    return true;
  }

 private:
  /// Takes the gradients that the host has written to the device.
  static void send_spares(gpu::Context& context, std::vector<WeightState>& weights) {
    for (WeightState& entry : weights) {
      if (!entry.spare || entry.gradient != entry.spare->address) continue;
      gpu::Resident::keep(context, *entry.spare);
      entry.gradient = gpu::Resident::read(context, *entry.spare);
    }
  }

  static double sum_of_squares(gpu::Context& context, const std::vector<WeightState>& weights) {
    const DType dtype = context.widest();
    const gpu::Queue::Memory sums = context.queue.allocate(std::ssize(weights) * size_of(dtype));
    Index count = 0;
    for (const WeightState& entry : weights) {
      if (entry.gradient == nullptr) continue;
      const std::array operands{entry.gradient, gpu::advanced(sums.data(), count++ * size_of(dtype))};
      context.sum_of_squares(entry.weight->dtype)
          .start(context.queue, {operands.data(), nullptr}, 1, entry.weight->size);
    }
    const Handle fetched = Handle::allocate(dtype, {&count, 1});
    context.queue.download(fetched->address, sums.data(), count * size_of(dtype));
    double total = 0;
    visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
      for (Index i = 0; i < count; ++i) total += static_cast<const T*>(fetched->address)[i];
    });
    return total;
  }
};

}  // namespace statigrad::detail
