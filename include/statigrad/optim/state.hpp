#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <statigrad/eval/train.hpp>

namespace statigrad::detail {

/// All that an optimizer knows of one weight. Holding it keeps its address from being reused.
struct WeightState {
  Handle weight;
  Handle state;  ///< For each number that the plugins keep per element, one aligned row.
  Handle steps;  ///< For each plugin, how often it has seen this weight.

  Handle spare{};            ///< Room for a gradient that a plugin supplies.
  void* gradient = nullptr;  ///< In the back end's memory, during an update that the weight takes part in.
  int first_plugin = 0;      ///< The first plugin to see that gradient.
  bool is_new = true;        ///< Whether the present update has opened it.

  [[nodiscard]] void* row(int index) const {
    return static_cast<std::byte*>(state->data()) + index * state->strides[0] * size_of(state->dtype);
  }
  [[nodiscard]] SweptWeight swept_from(int first_row) const { return {&*weight, gradient, &*state, first_row}; }

  /// Whether nobody else holds the weight any more.
  [[nodiscard]] bool is_orphan() const { return __atomic_load_n(&weight->references, __ATOMIC_ACQUIRE) == 1; }
  [[nodiscard]] Index& steps_of(int plugin) const { return static_cast<Index*>(steps->address)[plugin]; }
};

/// The state of an optimizer, in a form that does not depend on its plugins' types.
class OptimizerState {
 public:
  OptimizerState(int plugins, int rows) : steps_(static_cast<std::size_t>(plugins)), rows_(rows) {}
  OptimizerState(const OptimizerState&) = delete;
  OptimizerState(OptimizerState&&) noexcept = default;
  OptimizerState& operator=(const OptimizerState&) = delete;
  OptimizerState& operator=(OptimizerState&& other) noexcept {
    close_from(0);
    weights_.swap(other.weights_);
    steps_.swap(other.steps_);
    rows_ = other.rows_;
    return *this;
  }
  ~OptimizerState() { close_from(0); }

  [[nodiscard]] std::vector<WeightState>& weights() { return weights_; }
  [[nodiscard]] const std::vector<WeightState>& weights() const { return weights_; }

  /// For each plugin, how often it has run.
  [[nodiscard]] std::vector<Index>& steps() { return steps_; }
  [[nodiscard]] const std::vector<Index>& steps() const { return steps_; }
  [[nodiscard]] int rows() const { return rows_; }

  [[nodiscard]] bool knows(const Block& weight) const { return position_of(weight) < weights_.size(); }

  /// The weight's entry, which is opened if there is none.
  WeightState& state_of(Block& weight) {
    const std::size_t position = position_of(weight);
    if (position < weights_.size()) return weights_[position];
    WeightState* adopted = adopt(weight);
    return adopted != nullptr ? *adopted : open(weight);
  }

  /// Whether it has entries for the weights that `for_each(visit)` visits, and for no others.
  bool holds_exactly(const auto& for_each) {
    for (WeightState& entry : weights_) entry.is_new = true;
    bool holds_all = true;
    for_each([&](Block& weight) {
      const std::size_t position = position_of(weight);
      WeightState* entry = position < weights_.size() ? &weights_[position] : adopt(weight);
      if (entry != nullptr) entry->is_new = false;
      holds_all = holds_all && entry != nullptr;
    });
    for (const WeightState& entry : weights_) holds_all = holds_all && !entry.is_new;
    return holds_all;
  }

  [[nodiscard]] Index element_count() const {
    Index count = 0;
    for (const WeightState& entry : weights_) count += entry.weight->size;
    return count;
  }

  void require_unmoved() const {
    if (steps_.empty()) fail("an optimizer was used after it had been moved from");
  }

  /// Hands out the gradients, calls `run(context)`, which says up to which plugin the chain ran from `first` on, and
  /// counts their steps.
  [[gnu::noinline]] void update(Table<WeightGradient> gradients, int (*run)(void*), void* context, int first = 0) {
    require_unmoved();
    Rollback rollback{*this, weights_.size()};
    for (WeightState& entry : weights_) {
      entry.gradient = nullptr;
      entry.first_plugin = 0;
      entry.is_new = false;
    }
    for (const auto& [weight, gradient] : gradients) state_of(*weight).gradient = gradient;
    count_steps(first, run(context));
    if (rollback.kept < weights_.size()) forget([](const WeightState& entry) { return entry.is_orphan(); });
    rollback.kept = weights_.size();
  }

 private:
  /// A failed update claims no weight. A plugin may have reordered the entries.
  struct Rollback {
    OptimizerState& optimizer;
    std::size_t kept;
    ~Rollback() {
      if (kept < optimizer.weights_.size()) optimizer.forget([](const WeightState& entry) { return entry.is_new; });
    }
  };

  /// Memory that is borrowed anew for each step has a new block each time, and keeps its state.
  [[gnu::cold, gnu::noinline]] WeightState* adopt(Block& weight) {
    for (WeightState& entry : weights_) {
      Block& known = *entry.weight;
      if (!weight.is_view || !known.is_view || known.dtype != weight.dtype || known.rank != weight.rank ||
          !is_same_view(known, weight))
        continue;
      ++own_settings(weight).trainers;
      --own_settings(known).trainers;
      entry.weight = Handle::share(&weight);
      return &entry;
    }
    return nullptr;
  }

  // What runs once is marked cold, which spares every program the time of optimising it.
  [[gnu::cold, gnu::noinline]] WeightState& open(Block& weight) {
    require_sizes(weight);
    if (!weight.packed)
      fail("a tensor of shape ", weight.shape(), " that is trained must be contiguous; train a clone of it");
    constexpr Index alignment = cache_line / sizeof(float);
    const Index state[] = {rows_, (weight.size + alignment - 1) / alignment * alignment};
    const auto plugins = static_cast<Index>(steps_.size());
    WeightSettings& settings = own_settings(weight);
    weights_.push_back(
        {Handle::share(&weight), Handle::zeros(weight.dtype, {state, 2}), Handle::zeros(DType::int64, {&plugins, 1})});
    ++settings.trainers;
    return weights_.back();
  }

  /// Weights come in the same order at every step, so the search starts where the last one ended.
  [[gnu::noinline]] std::size_t position_of(const Block& weight) const {
    for (std::size_t tried = 0; tried < weights_.size(); ++tried) {
      if (++cursor_ >= weights_.size()) cursor_ = 0;
      if (&*weights_[cursor_].weight == &weight) return cursor_;
    }
    return weights_.size();
  }

  void count_steps(int first, int plugins) {
    for (int plugin = first; plugin < plugins; ++plugin) ++steps_.data()[plugin];
    for (const WeightState& entry : weights_) {
      if (entry.gradient == nullptr) continue;
      for (int plugin = entry.first_plugin; plugin < plugins; ++plugin) ++entry.steps_of(plugin);
    }
  }

  [[gnu::cold, gnu::noinline]] void forget(bool (*is_unwanted)(const WeightState&)) noexcept {
    std::size_t kept = 0;
    for (WeightState& entry : weights_) {
      if (!is_unwanted(entry)) std::swap(weights_[kept++], entry);
    }
    close_from(kept);
  }

  [[gnu::noinline]] void close_from(std::size_t first) noexcept {
    for (; weights_.size() > first; weights_.pop_back()) --own_settings(*weights_.back().weight).trainers;
  }

  std::vector<WeightState> weights_;
  std::vector<Index> steps_;
  int rows_;
  mutable std::size_t cursor_ = 0;
};

}  // namespace statigrad::detail
