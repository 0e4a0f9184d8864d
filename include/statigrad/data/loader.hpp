#pragma once

#include <cstddef>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

#include <statigrad/data/dataset.hpp>
#include <statigrad/data/sampler.hpp>

namespace statigrad {
namespace detail {

struct KeepBatch {
  auto operator()(const auto&... parts) const { return std::tuple(parts...); }
};

/// An lvalue is borrowed, unless it is as cheap to copy as a TensorDataset.
template <class D, class Plain = std::remove_cvref_t<D>>
struct KeptDataset : std::type_identity<D> {};
template <class D, class... Tensors>
struct KeptDataset<D, TensorDataset<Tensors...>> : std::type_identity<TensorDataset<Tensors...>> {};

}  // namespace detail

/// A range of batches: each loop over it is one epoch. A batch is a tuple of new tensors whose first extent is
/// `dim<"batch">`, or what `transform(tensors...)` or `transform(tensors..., Random&)` makes of them.
/// A dataset of the user's that is an lvalue is borrowed.
template <Dataset D, class Transform = detail::KeepBatch>
class DataLoader {
  class Iterator {
   public:
    using value_type = decltype(std::declval<DataLoader&>().load(0));
    using difference_type = std::ptrdiff_t;

    Iterator(DataLoader& loader, Index first)
        : loader_(&loader), batch_(first), end_((first / loader.size() + 1) * loader.size()) {}

    value_type operator*() const { return loader_->load(batch_); }
    Iterator& operator++() {
      ++batch_;
      return *this;
    }
    void operator++(int) { ++batch_; }
    bool operator==(std::default_sentinel_t /*end*/) const { return batch_ == end_; }

   private:
    DataLoader* loader_;
    Index batch_;
    Index end_;
  };

 public:
  explicit DataLoader(D dataset, const DataLoaderOptions& options = {}, Transform transform = {})
      : dataset_(std::forward<D>(dataset)),
        transform_(std::move(transform)),
        handle_(static_cast<Index>(dataset_.size()), options) {}

  /// Starts a new epoch or, after `load_checkpoint`, goes on with the one that was saved.
  Iterator begin() {
    if (const auto now = static_cast<Index>(dataset_.size()); now != handle_.samples()) {
      detail::fail("DataLoader: the dataset has changed its size from ", handle_.samples(), " to ", now);
    }
    return {*this, handle_.start()};
  }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

  /// The number of batches in an epoch.
  [[nodiscard]] Index size() const { return handle_.batches(); }

  /// How many epochs are over. An epoch is over once its last batch has been handed out.
  [[nodiscard]] Index epoch() const { return handle_.position() / size(); }

 private:
  friend detail::Access;

  auto load(Index batch) {
    const auto transform = [&]<class... Parts>(Parts&&... parts) {
      if constexpr (std::is_invocable_v<Transform&, Parts&...>) {
        return transform_(parts...);
      } else {
        Random random = handle_.random_for(batch);
        return transform_(parts..., random);
      }
    };
    const auto samples = handle_.take(batch);
    return std::apply(transform, detail::collate(dataset_, {samples.first, samples.count}));
  }

  D dataset_;
  Transform transform_;
  detail::Sampler handle_;
};

template <class D>
DataLoader(D&&, const DataLoaderOptions& = {}) -> DataLoader<typename detail::KeptDataset<D>::type>;
template <class D, class Transform>
DataLoader(D&&, const DataLoaderOptions&, Transform) -> DataLoader<typename detail::KeptDataset<D>::type, Transform>;

}  // namespace statigrad
