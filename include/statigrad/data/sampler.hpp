#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <statigrad/tensor/tensor.hpp>

namespace statigrad {

/// How a DataLoader cuts its dataset into batches. The defaults are PyTorch's.
struct DataLoaderOptions {
  Index batch_size = 1;
  bool shuffle = false;    ///< Whether each epoch has a new order.
  bool drop_last = false;  ///< Whether a short last batch is left out.
  std::uint64_t seed = 0;  ///< Of the orders, and of the transform's random numbers.
};

namespace detail {

/// Says which samples make up each batch. Batches are numbered through all epochs, and each depends on nothing but its
/// number and the options, so one number is a whole position.
class Sampler {
 public:
  Sampler(Index samples, const DataLoaderOptions& options) : options_(options), order_(samples) {
    if (options.batch_size < 1) fail("DataLoader: batch_size must be positive, not ", options.batch_size);
    if (batches() == 0) {
      fail("DataLoader: ", samples, " samples give no batch of size ", options.batch_size);
    }
  }
  Sampler(const Sampler&) = delete;
  Sampler(Sampler&&) noexcept = default;
  Sampler& operator=(const Sampler&) = delete;
  Sampler& operator=(Sampler&&) noexcept = default;
  ~Sampler() = default;

  [[nodiscard]] const DataLoaderOptions& options() const { return options_; }
  [[nodiscard]] Index samples() const { return order_.size(); }
  [[nodiscard]] Index batches() const {
    return samples() / options_.batch_size + (!options_.drop_last && samples() % options_.batch_size > 0 ? 1 : 0);
  }

  /// The number of the batch after the last one that was handed out.
  [[nodiscard]] Index position() const { return position_; }

  void resume(Index position, std::uint64_t seed) {
    position_ = position;
    options_.seed = seed;
    ordered_epoch_ = -1;
    is_resuming_ = true;
  }

  /// The number of a loop's first batch. What the loop before it has left of its epoch is skipped.
  Index start() {
    if (!std::exchange(is_resuming_, false)) position_ = (position_ + batches() - 1) / batches() * batches();
    return position_;
  }

  /// From now on gives only one of `parts` parts of each batch, and writes the size of that part into `count`.
  void shard(Index part, Index parts, const Tensor<Index>& count) {
    part_ = part;
    parts_ = parts;
    count_ = Access::handle(count);
  }

  struct Samples {
    const Index* first;
    std::size_t count;
  };

  [[gnu::noinline]] Samples take(Index batch) {
    arrange(batch / batches());
    position_ = batch + 1;
    const Index first = batch % batches() * options_.batch_size;
    const Index size = std::min(options_.batch_size, samples() - first);
    const Index begin = size * part_ / parts_;
    const Index count = size * (part_ + 1) / parts_ - begin;
    if (count_) *static_cast<Index*>(count_->data()) = count;
    // An empty part has no mean, so it borrows a sample, which counts for nothing.
    return {order_.data() + first + begin, static_cast<std::size_t>(std::max<Index>(count, 1))};
  }

  [[nodiscard]] Random random_for(Index batch) const { return stream(-1 - (batch * parts_ + part_)); }

 private:
  [[nodiscard]] Random stream(Index number) const {
    return Random(scramble(options_.seed + golden_gamma) + static_cast<std::uint64_t>(number));
  }

  /// Fisher and Yates's shuffle, inside out.
  void arrange(Index epoch) {
    if (std::exchange(ordered_epoch_, epoch) == epoch) return;
    Random random = stream(epoch);
    Index* order = order_.data();
    for (Index i = 0, count = samples(); i < count; ++i) {
      order[i] = i;
      if (options_.shuffle) std::swap(order[i], order[random.below(i + 1)]);
    }
  }

  DataLoaderOptions options_;
  Tensor<Index, dynamic> order_;
  Index ordered_epoch_ = -1;
  Index position_ = 0;
  bool is_resuming_ = false;
  Index part_ = 0;
  Index parts_ = 1;
  Handle count_;
};

}  // namespace detail
}  // namespace statigrad
