#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <statigrad/backend/sweep.hpp>
#include <statigrad/gpu/residency.hpp>

namespace statigrad::detail::gpu {

/// The sweeps of an update. None starts until all have their kernels and their memory, so a failure there changes no
/// weight. Weights with the same rules then share launches.
class Sweeps {
 public:
  SweepTrace trace;

  /// Takes the rules from `trace`.
  void add(Context& context, const SweptWeight& swept) {
    if (swept.weight->size == 0) return;
    const Kernel& kernel = context.sweep(trace.formula);
    are_last_ = trace.formula.is_last;
    Resident::keep(context, *swept.state);
    const SweepArrays arrays =
        swept.arrays_at(Resident::read(context, *swept.weight), Resident::read(context, *swept.state));
    pending_.push_back({&kernel, swept, arrays, settings_.size(), trace.settings.size()});
    for (const double setting : trace.settings) settings_.push_back(bits_of(arrays.dtype, setting));
  }

  /// Whether they change the weights, and not the gradients.
  [[nodiscard]] bool are_last() const { return !pending_.empty() && are_last_; }

  void start(Context& context) {
    if (pending_.empty()) return;
    for (std::span<const Pending> rest = pending_; !rest.empty();) {
      std::size_t count = 1;
      while (count < std::min<std::size_t>(rest.size(), weights_per_sweep) && have_same_rules(rest[0], rest[count]))
        ++count;
      launch(context.queue, rest.first(count));
      rest = rest.subspan(count);
    }
    context.queue.flush();
    for (const Pending& each : pending_) {
      Resident::note_write(*each.swept.weight);
      Resident::note_write(*each.swept.state);
    }
    for (const Pending& each : pending_) Resident::end_visit(*each.swept.weight);
    drop();
  }

  void drop() noexcept {
    pending_.clear();
    settings_.clear();
  }

 private:
  struct Pending {
    const Kernel* kernel;
    SweptWeight swept;
    SweepArrays arrays;
    std::size_t first_setting, setting_count;
  };

  [[nodiscard]] std::span<const Index> settings_of(const Pending& sweep) const {
    return std::span(settings_).subspan(sweep.first_setting, sweep.setting_count);
  }

  [[nodiscard]] bool have_same_rules(const Pending& a, const Pending& b) const {
    return a.kernel == b.kernel && std::ranges::equal(settings_of(a), settings_of(b));
  }

  void launch(Queue& queue, std::span<const Pending> sweeps) {
    buffers_.clear();
    numbers_.clear();
    Index groups = 0;
    for (std::size_t slot = 0; slot < weights_per_sweep; ++slot) {
      const SweepArrays& arrays = sweeps[slot < sweeps.size() ? slot : 0].arrays;
      const Index size = slot < sweeps.size() ? arrays.size : 0;
      buffers_.insert(buffers_.end(), {arrays.weight, arrays.gradient, arrays.state});
      numbers_.insert(numbers_.end(), {size, arrays.row_stride, groups});
      groups += groups_for(size);
    }
    for (const Index setting : settings_of(sweeps[0])) numbers_.push_back(setting);
    sweeps[0].kernel->start(queue, groups, {}, buffers_, numbers_);
  }

  std::vector<Pending> pending_;
  std::vector<Index> settings_;
  std::vector<void*> buffers_;
  std::vector<Index> numbers_;
  bool are_last_ = false;
};

}  // namespace statigrad::detail::gpu
