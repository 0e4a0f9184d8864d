#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include <statigrad/optim/state.hpp>

// What a plugin is, and what it is given.
namespace statigrad {

/// How far training has come for one plugin. Both counts start at 0.
struct Step {
  Index count = 0;         ///< How often the plugin has run before.
  Index weight_count = 0;  ///< How many of those runs had a gradient for the weight at hand.
};

/// One weight as a plugin sees it. All arrays are in C order.
template <class T>
struct WeightView {
  using value_type = T;

  std::span<const Index> shape;
  std::span<const T> weight;
  std::span<T> gradient;  ///< As the plugins before have left it.
  std::span<T> state;     ///< One number for each element if the plugin `keeps_state`. It starts at zero.
  Step step;
};

namespace detail {

/// Where a plugin stands in its optimizer.
struct PluginSlot {
  OptimizerState& optimizer;
  int plugin;
  int first_row;
  int rows;

  [[nodiscard]] Index count() const { return optimizer.steps()[static_cast<std::size_t>(plugin)]; }

  /// Calls `visit(WeightView<T>)`, for the weight's element type.
  void with_parameter(const WeightState& entry, auto&& visit) const {
    visit_floating(entry.weight->dtype, [&]<class T>(std::type_identity<T>) { visit(parameter<T>(entry)); });
  }

  /// Makes sure that a weight has a gradient for the later plugins: zeros, if the loss did not reach it.
  void supply(WeightState& entry) const {
    if (entry.gradient != nullptr) return;
    if (!entry.spare) entry.spare = Handle::allocate(entry.weight->dtype, entry.weight->shape());
    entry.gradient = std::memset(entry.spare->data(), 0, entry.spare->bytes());
    entry.first_plugin = plugin + 1;
  }

 private:
  template <class T>
  [[nodiscard]] WeightView<T> parameter(const WeightState& entry) const {
    const Block& weight = *entry.weight;
    const auto size = static_cast<std::size_t>(weight.size);
    return {{weight.extents, static_cast<std::size_t>(weight.rank)},
            {static_cast<const T*>(weight.data()), size},
            {static_cast<T*>(entry.gradient), size},
            {static_cast<T*>(entry.row(first_row)), rows > 0 ? size : 0},
            {count(), entry.steps_of(plugin)}};
  }
};

}  // namespace detail

/// All the gradients of one update.
class Gradients {
 public:
  /// Calls `visit` with a `WeightView<float>` or a `WeightView<double>` for each weight that has a gradient.
  void for_each(auto&& visit) const {
    for (const detail::WeightState& entry : handle_.optimizer.weights()) {
      if (entry.gradient != nullptr) handle_.with_parameter(entry, visit);
    }
  }

  /// How often the plugin has run before.
  [[nodiscard]] Index count() const { return handle_.count(); }

 private:
  friend detail::Access;

  explicit Gradients(detail::PluginSlot slot) : handle_(slot) {}

  detail::PluginSlot handle_;
};

namespace detail {

/// `elementwise(step)` returns the rule for one element: `rule(gradient&, weight, state&...)`.
template <class P>
concept ElementwisePlugin = requires(const P& plugin, Step step) { plugin.elementwise(step); };

/// `apply(gradients)` sees everything at once. If it returns false, the update ends there.
template <class P>
concept WholePlugin = requires(P& plugin, Gradients& gradients) { plugin.apply(gradients); };

/// Runs such a plugin on the host, and says whether the update goes on.
bool apply_on_host(auto& plugin, Gradients& gradients) {
  if constexpr (std::is_void_v<decltype(plugin.apply(gradients))>) {
    plugin.apply(gradients);
    return true;
  } else {
    return plugin.apply(gradients);
  }
}

/// The same for gradients in the memory of the back end B. One whose memory is its own specialises this.
template <class B>
struct WholePluginOn {
  static bool apply(const B& /*backend*/, auto& plugin, Gradients& gradients) {
    return apply_on_host(plugin, gradients);
  }
};

template <class P>
using RuleOf = decltype(std::declval<const P&>().elementwise(Step{}));

inline constexpr int max_state_size = 4;

/// How many numbers a rule keeps for each element: one for each parameter after the weight.
template <class Rule, class... State>
constexpr int count_state() {
  if constexpr (std::is_invocable_v<const Rule&, Host::Number<float>&, const Host::Number<float>&, State...>) {
    return sizeof...(State);
  } else if constexpr (sizeof...(State) < max_state_size) {
    return count_state<Rule, Host::Number<float>&, State...>();
  } else {
    static_assert(sizeof(Rule) == 0, "a rule takes (auto& gradient, auto weight), then up to four auto& of state");
    return 0;
  }
}

template <class P>
inline constexpr int state_size = requires { requires P::keeps_state; } ? 1 : 0;
template <ElementwisePlugin P>
inline constexpr int state_size<P> = count_state<RuleOf<P>>();

/// Refuses a setting, as PyTorch does, if it would train nonsense in silence.
inline void require_setting(bool holds, const char* rule) {
  if (!holds) fail(rule);
}

constexpr bool is_decay_rate(double rate) { return rate >= 0 && rate < 1; }

}  // namespace detail

/// A link in an optimizer's chain. It has either `elementwise(Step)` or `apply(Gradients&)`, and may have
///   keeps_state              a static bool, for one number of state for each element under `apply`;
///   flush(Gradients&)        which passes on what it has held back, and returns false if that is nothing;
///   checkpoint(self, keep)   a static function, which names the members that a checkpoint holds.
/// Its optimizer alone uses these.
template <class P>
concept Plugin = std::move_constructible<P> && (detail::ElementwisePlugin<P> != detail::WholePlugin<P>);

}  // namespace statigrad
