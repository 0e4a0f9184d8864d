#pragma once

#include <new>
#include <type_traits>

#include <statigrad/tensor/pool.hpp>
#include <statigrad/tensor/random.hpp>

namespace statigrad::detail {

/// How a weight gets its first values.
struct Filling {
  void (*fill)(Block&, Random&, double first, double second) = nullptr;
  double first = 0;
  double second = 0;
  bool awaits_fan_in = false;  ///< Whether `first` is to become the fan-in of the layer's matrix, once that has sizes.
};

/// What all copies of a weight share besides its elements. It lies in the annex of their block.
struct WeightSettings {
  Filling filling;
  int trainers = 0;  ///< How many live optimizers update this weight.
  bool frozen = false;
  bool lacks_sizes = false;  ///< Whether its run-time extents have yet to be given.
};

static_assert(std::is_trivially_destructible_v<WeightSettings>, "an annex is freed without a destructor");

inline const WeightSettings& settings_of(const Block& weight) {
  static constexpr WeightSettings defaults;
  return weight.annex != nullptr ? *static_cast<const WeightSettings*>(weight.annex->address) : defaults;
}

/// The same, to be changed.
[[gnu::noinline]] inline WeightSettings& own_settings(Block& weight) {
  if (weight.annex == nullptr) {
    weight.annex = Pool::take(sizeof(WeightSettings));
    new (weight.annex->address) WeightSettings;
  }
  return *static_cast<WeightSettings*>(weight.annex->address);
}

}  // namespace statigrad::detail
