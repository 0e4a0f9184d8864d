#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <statigrad/data/loader.hpp>
#include <statigrad/expr/layer.hpp>  // STATIGRAD_STRUCT, for a program that includes only this
#include <statigrad/io/model.hpp>
#include <statigrad/optim/optimizer.hpp>
#include <statigrad/support/deferred.hpp>
#include <statigrad/support/type_name.hpp>

namespace statigrad {

// optim/lbfgs.hpp defines these, and would bring Eigen with it.
template <class Real>
class LBFGS;
namespace detail {
template <class Real>
struct LBFGSState;
template <class Real>
class Curvature;
}  // namespace detail

namespace detail::io {

/// Everything that goes into a checkpoint, as named arrays. docs/files.md describes the names. `Tag` is void, and
/// spares a program without checkpoints from instantiating the containers.
template <class Tag>
class Checkpoint {
 public:
  template <class... Parts>
  [[gnu::cold]] explicit Checkpoint(const Parts&... parts) {
    (add(parts), ...);
  }

  [[gnu::cold]] void save(const Path& path) {
    concerning(path, [&] {
      for (const auto& [name, state] : optimizers_) add_state(name, *state);
    });
    for (const auto& [name, sampler] : loaders_) add_position(name, *sampler);
    for (const History& history : histories_) state_[history.entry].handle = history.rows();
    save_state(state_, path, metadata_);
  }

  /// Nothing changes until the whole file has been checked. The parts must not be const.
  [[gnu::cold]] void load(const Safetensors& file) {
    check_metadata(file.metadata);
    const Offered offered = offered_by(file.tensors);
    Sizing sizing(state_, offered);
    Vector<OptimizerState> states;
    states.reserve(optimizers_.size());
    for (const auto& [name, state] : optimizers_) {
      add_state(name, states.emplace_back(state_like(name, *state, offered)));
    }
    Vector<Handle> positions;
    positions.reserve(loaders_.size());
    for (const auto& [name, sampler] : loaders_) positions.push_back(add_position(name, *sampler));

    const StateLoader loader(state_, offered, true);
    for (const StateEntry& counter : counters_) {
      for (const Index count : integers(loader.staged(*counter.handle))) {
        if (count < 0 || count >= Index{1} << 56U) fail(tensor_called(counter.name), " holds no count");
      }
    }
    for (std::size_t i = 0; i < loaders_.size(); ++i) check_position(*positions[i], loader.staged(*positions[i]));
    Vector<Action> restorations;
    restorations.reserve(histories_.size());
    for (const History& history : histories_) {
      restorations.push_back(history.read(loader.staged(*state_[history.entry].handle), states[history.optimizer]));
    }

    sizing.commit();
    loader.commit();
    for (const auto& restore : restorations) restore();
    for (std::size_t i = 0; i < optimizers_.size(); ++i) {
      std::ranges::sort(states[i].weights(), {}, [&](const WeightState& entry) { return ranks_.at(&*entry.steps); });
      const_cast<OptimizerState&>(*optimizers_[i].second) = std::move(states[i]);
    }
    for (std::size_t i = 0; i < loaders_.size(); ++i) {
      const Integers position = integers(*positions[i]);
      const_cast<Sampler&>(*loaders_[i].second).resume(position[0], static_cast<std::uint64_t>(position[1]));
    }
  }

 private:
  template <class T>
  using Vector = std::vector<Deferred<T, Tag>>;
  template <class Key, class T>
  using Map = std::map<Key, Deferred<T, Tag>>;
  using Integers = std::span<const Deferred<Index, Tag>>;
  using Action = std::function<Deferred<void, Tag>()>;

  /// That of an LBFGS, as a matrix whose shape only the file knows.
  struct History {
    int entry;
    std::size_t optimizer;
    std::function<Deferred<Handle, Tag>()> rows;
    /// Checks the rows against the optimizer's weights, and gives the action that restores them.
    std::function<Action(const Block& rows, const OptimizerState& weights)> read;
  };

  static constexpr const char* version_key = "statigrad.checkpoint";
  static constexpr const char* version = "1";

  static Integers integers(const Block& block) {
    return {static_cast<const Index*>(block.data()), static_cast<std::size_t>(block.size)};
  }

  /// Parts are numbered within their kind: "model.0", "model.1".
  [[gnu::cold]] std::string next_name(const std::string& kind) { return kind + '.' + std::to_string(parts_[kind]++); }

  /// An array that lies in the part itself, so that loading it writes there.
  [[gnu::cold]] Handle add_view(const std::string& name, DType dtype, const void* data, Extents shape = {},
                                const Index* strides = nullptr) {
    return add_array(name, Handle::view(dtype, data, shape, strides, {}));
  }

  [[gnu::cold]] Handle add_array(const std::string& name, const Handle& array) {
    state_.push({name, array});
    return array;
  }

  template <class T>
  void add_number(const std::string& name, const T& number) {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(Index), "a plugin keeps numbers in a checkpoint");
    constexpr DType integer = sizeof(T) == 8   ? DType::int64
                              : sizeof(T) == 4 ? DType::int32
                              : sizeof(T) == 2 ? DType::int16
                                               : DType::int8;
    if constexpr (Element<T>) {
      add_view(name, dtype_of<T>, &number);
    } else {
      add_view(name, integer, &number);
    }
  }

  template <class T>
    requires std::is_arithmetic_v<T>
  void add(const T& number) {
    add_number(next_name("number"), number);
  }

  void add(const Random& random) {
    static_assert(sizeof(Random) == sizeof(Index) && std::is_trivially_copyable_v<Random>);
    add_view(next_name("random"), DType::int64, &random);
  }

  void add(const Model auto& model) {
    const int first = state_.size;
    io::add_leaves(state_, model, next_name("model"));
    for (int i = first; i < state_.size; ++i) {
      const StateEntry& entry = state_[i];
      if (is_floating(entry.handle->dtype)) weight_names_.emplace(&*entry.handle, entry.name);
    }
  }

  template <class... P>
  void add(const Optimizer<P...>& optimizer) {
    const std::string name = next_name("optimizer");
    optimizers_.emplace_back(name, &Access::handle(optimizer));
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (add_plugin(name, I, optimizer.template get<I>()), ...);
    }(std::index_sequence_for<P...>{});
  }

  template <class Real>
  void add(const LBFGS<Real>& optimizer) {
    const std::string name = next_name("optimizer");
    const LBFGSState<Real>& state = Access::handle(optimizer);
    const auto read = [&state](const Block& rows, const OptimizerState& weights) -> Action {
      return [&state, curvature = Curvature<Real>::from_rows(rows, weights.element_count())]() mutable {
        const_cast<Curvature<Real>&>(state.curvature) = std::move(curvature);
      };
    };
    // A history is of no use once one of its weights is gone.
    const auto rows = [&state] {
      const bool is_stale = std::ranges::any_of(state.weights.weights(), &WeightState::is_orphan);
      return is_stale ? Curvature<Real>().to_rows() : state.curvature.to_rows();
    };
    histories_.push_back({state_.size, optimizers_.size(), rows, read});
    io::add_leaves(state_, Tensor<Real, dynamic, dynamic>(), name + ".history");
    optimizers_.emplace_back(name, &state.weights);
    metadata_.push({name, "LBFGS"});
    add_number(name + ".learning_rate", optimizer.options.learning_rate);
    add_counters(name + ".iterations", {&state.iterations, 1});
    add_counters(name + ".evaluations", {&state.evaluations, 1});
  }

  template <class P>
  void add_plugin(const std::string& optimizer, std::size_t position, const P& plugin) {
    if (position == 0) metadata_.push({optimizer, {}});
    append_to_list(metadata_[metadata_.size - 1].text, std::string(plain_name<P>()));
    const auto keep = [&](const char* name, const auto& number) {
      add_number(optimizer + '.' + std::to_string(position) + '.' + name, number);
    };
    if constexpr (requires { P::checkpoint(plugin, keep); }) P::checkpoint(plugin, keep);
  }

  template <class D, class Transform>
  void add(const DataLoader<D, Transform>& loader) {
    loaders_.emplace_back(next_name("loader"), &Access::handle(loader));
  }

  [[gnu::cold]] void add_counters(const std::string& name, Integers counts) {
    const Index size = std::ssize(counts);
    const Index stride = 1;
    counters_.push({name, add_view(name, DType::int64, counts.data(), {&size, 1}, &stride)});
  }

  [[gnu::cold]] void add_state(const std::string& optimizer, const OptimizerState& state) {
    add_counters(optimizer + ".steps", state.steps());
    for (Index rank = 0; const WeightState& entry : state.weights()) {
      if (entry.is_orphan()) continue;
      const auto weight = weight_names_.find(&*entry.weight);
      if (weight == weight_names_.end()) {
        fail("an optimizer trains a weight of shape ", entry.weight->shape(), " that is in none of the given models");
      }
      const std::string name = optimizer + '.' + weight->second;
      const Index shape[] = {state.rows(), entry.weight->size};
      add_view(name + ".state", entry.state->dtype, entry.state->data(), {shape, 2}, entry.state->strides);
      add_counters(name + ".steps", integers(*entry.steps));
      // Sums over all gradients round differently in another order of the weights.
      add_number(name + ".order", ranks_[&*entry.steps] = rank++);
    }
  }

  /// An empty state like `old`, with an entry for each weight that the file has one for.
  [[gnu::cold]] OptimizerState state_like(const std::string& optimizer, const OptimizerState& old,
                                          const Offered& offered) const {
    OptimizerState state(static_cast<int>(old.steps().size()), old.rows());
    for (const auto& [weight, name] : weight_names_) {
      // A weight to which the file gives no sizes is reported with the other faults.
      if (settings_of(*weight).lacks_sizes) continue;
      if (offered.find((optimizer + '.').append(name).append(".steps")) != nullptr) state.state_of(*weight);
    }
    return state;
  }

  [[gnu::cold]] Handle add_position(const std::string& name, const Sampler& sampler) {
    const DataLoaderOptions& options = sampler.options();
    const Tensor<Deferred<Index, Tag>, 6> position{sampler.position(),     static_cast<Index>(options.seed),
                                                   sampler.samples(),      options.batch_size,
                                                   Index{options.shuffle}, Index{options.drop_last}};
    return add_array(name, Access::handle(position));
  }

  [[gnu::cold]] static void check_position(const Block& own, const Block& saved) {
    if (integers(saved)[0] < 0 || integers(saved)[0] >= Index{1} << 56U) fail("a loader's position is out of range");
    if (!std::ranges::equal(integers(own).subspan(2), integers(saved).subspan(2))) {
      fail("a loader's samples, batch_size, shuffle and drop_last are ", Extents{&integers(saved)[2], 4},
           " in the file and ", Extents{&integers(own)[2], 4}, " in the program");
    }
  }

  [[gnu::cold]] void check_metadata(const Metadata& saved) const {
    const std::string* its_version = find_note(saved, version_key);
    if (its_version == nullptr) fail("it is not a checkpoint; if it holds a model, read it with load");
    if (*its_version != version) {
      fail("it is a checkpoint of version ", excerpt(*its_version), ", but this library reads only ", version);
    }
    for (const auto& [key, own] : metadata_) {
      const std::string* plugins = find_note(saved, key);
      if (plugins == nullptr) fail("it does not hold ", key);
      if (*plugins != own) {
        fail(key, " has the plugins ", excerpt(*plugins), " in the file and ", excerpt(own), " in the program");
      }
    }
  }

  State state_;
  State counters_;
  Metadata metadata_{{version_key, version}};
  Map<std::string, int> parts_;
  Map<Block*, std::string> weight_names_;
  Map<const Block*, Index> ranks_;
  Vector<std::pair<std::string, const OptimizerState*>> optimizers_;
  Vector<std::pair<std::string, const Sampler*>> loaders_;
  Vector<History> histories_;
};

}  // namespace detail::io

/// Writes all that training needs to go on: any number of models, weights, tensors, optimizers, loaders, Randoms and
/// plain numbers.
template <class... Parts>
void save_checkpoint(const std::filesystem::path& path, const Parts&... parts) {
  detail::io::Checkpoint<detail::Deferred<void, Parts...>>(parts...).save(path.native());
}

/// Restores the same parts, so that training goes on bit for bit as if it had never stopped. After an error, none of
/// them has changed.
template <class... Parts>
void load_checkpoint(const std::filesystem::path& path, Parts&... parts) {
  static_assert((!std::is_const_v<Parts> && ...), "load_checkpoint: a part is const");
  using namespace detail::io;
  parse_file(path.native(), {Format::safetensors}, [&](std::string_view bytes) {
    Checkpoint<detail::Deferred<void, Parts...>>(parts...).load(parse_safetensors(bytes));
  });
}

}  // namespace statigrad
