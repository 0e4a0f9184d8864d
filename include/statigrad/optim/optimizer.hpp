#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/concat.hpp>
#include <boost/hana/fold_left.hpp>
#include <boost/mp11/algorithm.hpp>

#include <statigrad/backend/sweep.hpp>
#include <statigrad/expr/layer.hpp>
#include <statigrad/optim/schedules.hpp>

namespace statigrad {

/// A chain of plugins. Each gradient passes through them from first to last, and what comes out is subtracted from the
/// weight. Adjacent elementwise plugins run as one loop. Make one with `chain`.
template <Plugin... P>
class Optimizer {
 public:
  /// A plugin, by its position or its type. Its settings may be changed between updates.
  template <std::size_t Position>
  [[nodiscard]] auto& get() {
    return boost::hana::at_c<Position>(plugins_);
  }
  template <std::size_t Position>
  [[nodiscard]] const auto& get() const {
    return boost::hana::at_c<Position>(plugins_);
  }
  template <class Wanted>
  [[nodiscard]] auto& get() {
    return get<position_of<Wanted>()>();
  }
  template <class Wanted>
  [[nodiscard]] const auto& get() const {
    return get<position_of<Wanted>()>();
  }

  /// How many updates have passed the whole chain.
  [[nodiscard]] Index steps() const { return handle_.steps().empty() ? 0 : handle_.steps().back(); }

  /// Updates a model, a weight or a tensor from gradients in the form that `grad` gives them, and leaves those as they
  /// are.
  template <detail::Model M>
  void step(const M& model, const typename DeepLearning<M>::Delta& gradients) {
    step_from(model, gradients);
  }

  /// The same for a struct template of weights, from that struct of tensors.
  template <detail::Model M>
    requires detail::is_record<M> && (!std::is_same_v<M, typename DeepLearning<M>::Data>)
  void step(const M& model, const typename DeepLearning<M>::Data& gradients) {
    step_from(model, gradients);
  }

  /// The same for one weight of a model, whose gradient `grad` has put in a weight too.
  template <class T, auto... E>
  void step(const Weight<T, E...>& weight, const std::same_as<Weight<T, E...>> auto& gradient) {
    step(weight, detail::Access::wrap<detail::DataOf<Weight<T, E...>>>(detail::Access::handle(gradient)));
  }

  /// Lets each plugin that holds gradients back, as `Accumulate` does, pass on what it has, as at the end of an epoch.
  void flush() {
    [this]<int... Position>(std::integer_sequence<int, Position...>) {
      (this->flush_at<Position>(), ...);
    }(std::make_integer_sequence<int, length>{});
  }

 private:
  friend detail::Access;

  explicit Optimizer(P... plugins) : plugins_(std::move(plugins)...) {}

  static constexpr int length = sizeof...(P);
  static constexpr bool is_elementwise[sizeof...(P) + 1] = {detail::ElementwisePlugin<P>..., false};
  static constexpr int state_sizes[sizeof...(P)] = {detail::state_size<P>...};

  template <class Wanted>
  static constexpr std::size_t position_of() {
    static_assert((0 + ... + int{std::is_same_v<P, Wanted>}) == 1,
                  "get: the optimizer must have exactly one plugin of this type; otherwise give its position");
    return boost::mp11::mp_find<boost::mp11::mp_list<P...>, Wanted>::value % sizeof...(P);
  }

  static constexpr int first_row(int plugin) {
    return plugin == 0 ? 0 : first_row(plugin - 1) + state_sizes[plugin - 1];
  }

  static constexpr int end_of_sweep(int plugin) {
    while (is_elementwise[plugin]) ++plugin;
    return plugin;
  }

  template <class M>
  void step_from(const M& model, const auto& gradients) {
    detail::require_trainable<M>();
    const auto weights = detail::trained_of(model);
    const auto sources = detail::blocks_of(gradients);
    std::array<detail::Handle, detail::leaf_count<M>> copies;
    std::array<detail::WeightGradient, detail::leaf_count<M>> pairs;
    std::size_t count = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] == nullptr || detail::settings_of(*weights[i]).frozen) continue;
      if (!detail::have_one_shape(*weights[i], *sources[i])) {
        detail::fail("step: a gradient must have the shape of its tensor; got ", sources[i]->shape(), " and ",
                     weights[i]->shape());
      }
      copies[i] = detail::Handle::share(sources[i]).clone();
      pairs[count++] = {weights[i], copies[i]->data()};
    }
    update(detail::Host{}, {pairs.data(), static_cast<int>(count)});
  }
  [[nodiscard]] bool trains(const detail::Block& weight) const { return handle_.knows(weight); }

  template <class B>
  void update(const B& backend, detail::Table<detail::WeightGradient> gradients) {
    auto run = [&] { return run_from<0>(backend); };
    handle_.update(gradients, [](void* erased) { return (*static_cast<decltype(run)*>(erased))(); }, &run);
  }

  /// Runs the elementwise plugins from `First` on, then the one that needs all gradients, and so on.
  /// Returns how many plugins of the chain ran.
  template <int First>
  int run_from(const auto& backend) {
    constexpr int end = end_of_sweep(First);
    if constexpr (First < end || end == length) sweep<First>(backend, std::make_integer_sequence<int, end - First>{});
    if constexpr (end == length) {
      return length;
    } else {
      return apply<end>(backend) ? run_from<end + 1>(backend) : end + 1;
    }
  }

  template <int Position>
  Gradients gradients_at() {
    return detail::Access::make<Gradients>(
        detail::PluginSlot{handle_, Position, first_row(Position), state_sizes[Position]});
  }

  template <int Position>
  void flush_at() {
    if constexpr (requires(Gradients& gradients) { get<Position>().flush(gradients); }) {
      const auto run = [](void* erased) {
        auto& self = *static_cast<Optimizer*>(erased);
        auto gradients = self.template gradients_at<Position>();
        return self.template get<Position>().flush(gradients) ? self.template run_from<Position + 1>(detail::Host{})
                                                              : Position;
      };
      handle_.update({}, run, this, Position);
    }
  }

  template <int Position>
  bool apply(const auto& backend) {
    auto gradients = gradients_at<Position>();
    return detail::WholePluginOn<std::remove_cvref_t<decltype(backend)>>::apply(backend, get<Position>(), gradients);
  }

  template <int First, int Position>
  [[nodiscard]] auto stage(const detail::WeightState& entry) const {
    const auto rule = get<Position>().elementwise(Step{handle_.steps()[Position], entry.steps_of(Position)});
    return detail::Stage<Position, decltype(rule), first_row(Position) - first_row(First), state_sizes[Position]>{rule};
  }

  template <int First, class B, int... I>
  void sweep(const B& backend, std::integer_sequence<int, I...> /*offsets*/) {
    [[maybe_unused]] const typename B::Scope scope;
    constexpr int end = First + int{sizeof...(I)};
    const auto& entries = handle_.weights();
    for (auto next = entries.begin(); next != entries.end();) {
      const detail::WeightState& first = *next;
      if (first.gradient == nullptr) {
        ++next;
        continue;
      }
      // Weights that have taken equally many steps share their rules. Mostly, all of them have.
      const detail::Sweep<end == length, first_row(end) - first_row(First), decltype(stage<First, First + I>(first))...>
          rules{stage<First, First + I>(first)...};
      for (; next != entries.end() && ((next->steps_of(First + I) == first.steps_of(First + I)) && ...); ++next) {
        if (next->gradient != nullptr) backend.sweep(rules, next->swept_from(first_row(First)));
      }
    }
    backend.wait();
  }

  boost::hana::basic_tuple<P...> plugins_;
  detail::OptimizerState handle_{length, first_row(length)};
};

namespace detail {

template <class T>
inline constexpr bool is_optimizer = false;
template <class... P>
inline constexpr bool is_optimizer<Optimizer<P...>> = true;

auto plugins_of(Plugin auto plugin) { return hana::make_basic_tuple(std::move(plugin)); }

template <class... P>
auto plugins_of(Optimizer<P...> optimizer) {
  if (!Access::handle(optimizer).weights().empty()) fail("chain: an optimizer that has trained would lose its state");
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return hana::make_basic_tuple(std::move(optimizer.template get<I>())...);
  }(std::index_sequence_for<P...>{});
}

}  // namespace detail

/// The optimizer made of these plugins, and of the plugins of these optimizers, in order.
template <class... Parts>
  requires((Plugin<Parts> || detail::is_optimizer<Parts>) && ...)
auto chain(Parts... parts) {
  namespace hana = boost::hana;
  auto groups = hana::make_basic_tuple(detail::plugins_of(std::move(parts))...);
  return hana::unpack(
      hana::fold_left(std::move(groups), hana::basic_tuple<>{}, hana::concat), []<class... P>(P... plugins) {
        static_assert((std::is_same_v<P, LearningRate> || ...), "an optimizer needs a LearningRate among its plugins");
        return detail::Access::make<Optimizer<P...>>(std::move(plugins)...);
      });
}

}  // namespace statigrad
