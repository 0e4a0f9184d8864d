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

  bool apply(std::same_as<Gradients> auto& gradients) {
    detail::require_setting(batches > 0, "Accumulate: the number of batches must be positive");
    const auto& slot = detail::Access::handle(gradients);
    // Sums are dropped only now that the update which used them is known to have succeeded.
    if (std::exchange(next_round_, -1) == gradients.count()) {
      round_ = gradients.count();
      for (detail::WeightState& entry : slot.optimizer.weights()) entry.steps_of(slot.plugin) = 0;
    }
    const Index gathered = gradients.count() + 1 - round_;
    if (gathered < batches) {
      gradients.for_each([](auto parameter) { add(parameter, parameter.state, 1); });
      return false;
    }
    for (detail::WeightState& entry : slot.optimizer.weights()) {
      if (entry.steps_of(slot.plugin) > 0 && !detail::settings_of(*entry.weight).frozen) slot.supply(entry);
    }
    gradients.for_each([&](auto parameter) { add(parameter, parameter.gradient, 1 / static_cast<double>(gathered)); });
    next_round_ = gradients.count() + 1;
    return true;
  }

  static void checkpoint(auto& self, auto&& keep) {
    keep("round", self.round_);
    keep("next_round", self.next_round_);
  }

 private:
  /// Writes the sum of this round's gradients, times `factor`.
  template <class T>
  static void add(const WeightView<T>& parameter, std::span<T> out, double factor) {
    const bool is_first = parameter.step.weight_count == 0;
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = static_cast<T>(factor) * (parameter.gradient[i] + (is_first ? 0 : parameter.state[i]));
    }
  }

  Index round_ = 0;        ///< The count at which the present sums began.
  Index next_round_ = -1;  ///< The count at which the next ones begin, if these have been passed on.
};

}  // namespace statigrad
