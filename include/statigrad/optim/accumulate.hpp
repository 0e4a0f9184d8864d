#pragma once

#include <cstddef>
#include <utility>

#include <statigrad/optim/plugin.hpp>

namespace statigrad {

/// Holds gradients back, and passes their mean on once it has those of `batches` batches.
class Accumulate {
 public:
  Index batches;
  static constexpr bool keeps_state = true;

  explicit Accumulate(Index count) : batches(count) {}

  bool apply(std::same_as<Gradients> auto& gradients) { return gather(gradients, AddOnHost{}); }

  /// Passes on the mean of the batches so far. Returns false if there is none.
  bool flush(std::same_as<Gradients> auto& gradients) {
    const Index gathered = held_back(gradients);
    if (gathered > 0) pass_on(gradients, gathered, AddOnHost{});
    return gathered > 0;
  }

  static void checkpoint(auto& self, auto&& keep) {
    keep("round", self.round_);
    keep("next_round", self.next_round_);
  }

 private:
  template <class B>
  friend struct detail::WholePluginOn;

  /// Writes the sum of this round's gradients, times `factor`, over the gradients or else over the state.
  struct AddOnHost {
    void operator()(const auto& gradients, bool passes_on, double factor) const {
      gradients.for_each([&]<class T>(WeightView<T> parameter) {
        const std::span<T> out = passes_on ? parameter.gradient : parameter.state;
        const bool is_first = parameter.step.weight_count == 0;
        for (std::size_t i = 0; i < out.size(); ++i) {
          out[i] = static_cast<T>(factor) * (parameter.gradient[i] + (is_first ? 0 : parameter.state[i]));
        }
      });
    }
  };

  bool gather(const auto& gradients, const auto& add) {
    detail::require_setting(batches > 0, "Accumulate: the number of batches must be positive");
    const Index gathered = held_back(gradients) + 1;
    if (gathered < batches) {
      add(gradients, false, 1);
      return false;
    }
    pass_on(gradients, gathered, add);
    return true;
  }

  /// How many batches the sums hold. They are dropped only now that the update which used them is known to have
  /// succeeded.
  Index held_back(const auto& gradients) {
    const auto& slot = detail::Access::handle(gradients);
    if (std::exchange(next_round_, -1) == gradients.count()) {
      round_ = gradients.count();
      for (detail::WeightState& entry : slot.optimizer.weights()) entry.steps_of(slot.plugin) = 0;
    }
    return gradients.count() - round_;
  }

  void pass_on(const auto& gradients, Index gathered, const auto& add) {
    const auto& slot = detail::Access::handle(gradients);
    for (detail::WeightState& entry : slot.optimizer.weights()) {
      if (entry.steps_of(slot.plugin) > 0 && !detail::settings_of(*entry.weight).frozen) slot.supply(entry);
    }
    add(gradients, true, 1 / static_cast<double>(gathered));
    next_round_ = gradients.count() + 1;
  }

  Index round_ = 0;        ///< The count at which the present sums began.
  Index next_round_ = -1;  ///< The count at which the next ones begin, if these have been passed on.
};

}  // namespace statigrad
