#pragma once

#include <cmath>

#include <statigrad/tensor/block.hpp>
#include <statigrad/tensor/random.hpp>

namespace statigrad {

/// A rule for a weight's first values. A weight follows it when it is made, and again in `initialize`.
struct Initializer {
  detail::Filling filling;
};

namespace detail {

/// Sets each element of a packed floating-point block to `next()`.
void fill_with(Block& block, auto next) {
  for (Index i = 0; i < block.size; ++i) {
    const double value = next();
    if (block.dtype == DType::float32) {
      static_cast<float*>(block.data)[i] = static_cast<float>(value);
    } else {
      static_cast<double*>(block.data)[i] = value;
    }
  }
}

/// The inputs to one output, for a weight in PyTorch's layout `[out, in, kernel...]`.
inline double fan_in(const Block& block) {
  return block.rank < 2 || block.size == 0 ? 1
                                           : static_cast<double>(block.size) / static_cast<double>(block.extents[0]);
}

inline void fill_constant(Block& block, Random& /*random*/, double value, double /*unused*/) {
  fill_with(block, [&] { return value; });
}
inline void fill_uniform(Block& block, Random& random, double low, double high) {
  fill_with(block, [&] { return random.uniform(low, high); });
}
inline void fill_normal(Block& block, Random& random, double mean, double deviation) {
  fill_with(block, [&] { return random.normal(mean, deviation); });
}
inline void fill_default(Block& block, Random& random, double inputs, double /*unused*/) {
  const double bound = 1 / std::sqrt(inputs > 0 ? inputs : fan_in(block));
  fill_uniform(block, random, -bound, bound);
}

/// PyTorch's default for linear and convolutional layers, weights and biases alike: uniform within 1 / sqrt(inputs).
constexpr Initializer layer_default(Index inputs) { return {{fill_default, static_cast<double>(inputs)}}; }

/// Serves weights that nobody has passed to `initialize`, so that they too differ from each other and from zero.
inline Random& unseeded_random() {
  static constinit std::uint64_t threads = 0;
  static thread_local Random random(~__atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED));
  return random;
}

}  // namespace detail

namespace init {

constexpr Initializer constant(double value) { return {{detail::fill_constant, value}}; }
constexpr Initializer uniform(double low = 0, double high = 1) { return {{detail::fill_uniform, low, high}}; }
constexpr Initializer normal(double mean = 0, double std = 1) { return {{detail::fill_normal, mean, std}}; }

}  // namespace init
}  // namespace statigrad
