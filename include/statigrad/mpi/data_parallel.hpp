#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include <statigrad/data/loader.hpp>
#include <statigrad/mpi/communicator.hpp>
#include <statigrad/optim/plugin.hpp>

namespace statigrad {

/// A plugin that replaces each rank's gradients by their mean over all ranks, weighted by the ranks' numbers of
/// samples. Every rank must make the same calls. Copies share the number of samples.
class DataParallel {
 public:
  /// Gives the model rank 0's weights, tensors and scalars. Each rank keeps its own generators.
  template <detail::Model M>
  DataParallel(MPI_Comm communicator, M& model) : ranks_(communicator) {
    std::vector<detail::Handle> shared;
    detail::for_each_leaf(model, [&]<class L>(L& leaf) {
      constexpr detail::Role role = detail::role_of<L>;
      if (role == detail::Role::weight || role == detail::Role::scalar || requires { *leaf.data() = {}; }) {
        shared.push_back(detail::Access::handle(leaf));
      }
    });
    for (detail::Block* weight : detail::trained_of(model)) {
      if (weight != nullptr) weights_.push_back(detail::Handle::share(weight));
    }
    broadcast(shared);
  }

  [[nodiscard]] int rank() const { return ranks_.rank(); }
  [[nodiscard]] int size() const { return ranks_.size(); }

  /// Makes the loader give this rank its part of each batch, and tell the plugin how many samples that has.
  template <class D, class Transform>
  void shard(DataLoader<D, Transform>& loader) const {
    detail::Sampler& sampler = detail::Access::handle(loader);
    const DataLoaderOptions& options = sampler.options();
    if (!ranks_.agree_on(
            fingerprint({sampler.samples(), options.batch_size, Index{options.shuffle}, Index{options.drop_last},
                         static_cast<Index>(options.seed), sampler.position()}))) {
      detail::fail("DataParallel: the ranks' loaders differ in their number of samples, options, seed or position");
    }
    sampler.shard(rank(), size(), samples_);
  }

  /// Without such a loader: how many samples this rank's gradients are the mean of. At first, 1.
  void set_samples(Index count) const {
    if (count < 0) detail::fail("DataParallel: the number of samples cannot be ", count);
    samples_() = count;
  }

  void apply(Gradients& gradients) {
    const detail::PluginSlot& slot = detail::Access::handle(gradients);
    take_census(slot.optimizer);
    average(slot, floats_);
    average(slot, doubles_);
    put_in_model_order(slot.optimizer);
  }

 private:
  static Index fingerprint(std::initializer_list<Index> numbers) {
    std::uint64_t bits = 0;
    for (const Index number : numbers)
      bits = detail::scramble(bits + detail::golden_gamma) ^ static_cast<std::uint64_t>(number);
    return static_cast<Index>(bits);
  }

  void broadcast(const std::vector<detail::Handle>& leaves) const {
    auto layout = static_cast<Index>(weights_.size());
    for (const detail::Handle& leaf : leaves) {
      const auto is_tied = [&](const detail::Handle& other) { return &*other == &*leaf; };
      const Index first_tied = std::ranges::find_if(leaves, is_tied) - leaves.begin();
      layout = fingerprint({layout, first_tied, static_cast<Index>(leaf->dtype), Index{leaf->rank}});
      for (int axis = 0; axis < leaf->rank; ++axis) layout = fingerprint({layout, leaf->extents[axis]});
    }
    if (!ranks_.agree_on(layout)) detail::fail("DataParallel: the ranks' models differ in their shapes or ties");
    for (const detail::Handle& leaf : leaves) {
      const detail::Handle packed = leaf->packed ? leaf : leaf.clone();
      ranks_.broadcast(packed->data(), packed->bytes());
      if (!leaf->packed) copy_elements(*packed, *leaf);
    }
  }

  /// Finds how many samples there are in all, and on how many ranks each weight has a gradient. As branches may differ
  /// between the ranks, only this tells them what the messages hold.
  void take_census(detail::OptimizerState& optimizer) {
    census_.assign(weights_.size() + 2, 0);
    Index strangers = std::ranges::count_if(optimizer.weights(), [](auto& entry) { return entry.gradient != nullptr; });
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      if (!optimizer.knows(*weights_[i]) || optimizer.state_of(*weights_[i]).gradient == nullptr) continue;
      census_[i] = samples_.item() > 0 ? 1 : 0;
      --strangers;
    }
    census_[weights_.size()] = strangers;
    census_.back() = samples_.item();
    ranks_.sum(census_.data(), std::ssize(census_));
    if (census_[weights_.size()] > 0)
      detail::fail("DataParallel: the optimizer trains a weight that is not in the model");
    if (census_.back() == 0) detail::fail("DataParallel: no rank has any samples");
  }

  /// Averages the gradients of element type T in one message.
  template <class T>
  void average(const detail::PluginSlot& slot, std::vector<T>& message) const {
    const auto for_each_gradient = [&](auto visit) {
      for (std::size_t i = 0; i < weights_.size(); ++i) {
        detail::Block& weight = *weights_[i];
        if (weight.dtype != detail::dtype_of<T> || (census_[i] == 0 && !slot.optimizer.knows(weight))) continue;
        detail::WeightState& entry = slot.optimizer.state_of(weight);
        if (census_[i] == 0) {
          entry.gradient = nullptr;  // Only a rank without samples can have had one.
          continue;
        }
        slot.supply(entry);
        visit(static_cast<T*>(entry.gradient), weight.size);
      }
    };
    const T share = static_cast<T>(samples_.item()) / static_cast<T>(census_.back());
    Index size = 0;
    for_each_gradient([&](T* /*gradient*/, Index count) { size += count; });
    message.resize(static_cast<std::size_t>(size));
    T* next = message.data();
    for_each_gradient([&](const T* gradient, Index count) {
      next = std::transform(gradient, gradient + count, next, [&](T x) { return share > 0 ? share * x : 0; });
    });
    ranks_.sum(message.data(), size);
    next = message.data();
    for_each_gradient([&](T* gradient, Index count) {
      std::copy_n(next, count, gradient);
      next += count;
    });
  }

  /// An optimizer lists weights as it first meets them, which depends on a rank's branches. A later sum over all
  /// gradients, such as ClipByNorm's, would then round differently on each rank, and the models would drift apart.
  void put_in_model_order(detail::OptimizerState& optimizer) const {
    auto next = optimizer.weights().begin();
    for (const detail::Handle& weight : weights_) {
      if (optimizer.knows(*weight)) std::swap(*next++, optimizer.state_of(*weight));
    }
  }

  detail::Communicator ranks_;
  std::vector<detail::Handle> weights_;
  Tensor<Index> samples_ = Tensor<Index>::ones();
  std::vector<Index> census_;  ///< One count for each weight, then that of foreign weights, then that of the samples.
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

}  // namespace statigrad
