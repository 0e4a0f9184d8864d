#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include <statigrad/support/error.hpp>

namespace statigrad {
namespace detail {

inline constexpr std::uint64_t golden_gamma = 0x9e3779b97f4a7c15;

/// SplitMix64's finaliser: a bijection whose outputs for neighbouring inputs look unrelated.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31U);
}

}  // namespace detail

/// A seeded source of random numbers (SplitMix64). Unlike the standard distributions, it gives the same numbers with
/// every standard library. It is also a standard random bit generator.
class Random {
 public:
  using result_type = std::uint64_t;

  constexpr explicit Random(std::uint64_t seed) : state_(detail::scramble(seed + detail::golden_gamma)) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  constexpr result_type operator()() { return detail::scramble(state_ += detail::golden_gamma); }

  /// Uniform in [low, high).
  constexpr double uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>((*this)() >> 11U) * 0x1p-53;
  }

  double normal(double mean = 0, double deviation = 1) {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return mean + deviation * radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// Uniform among 0, 1, ..., count - 1.
  Index below(Index count) {
    if (count < 1) detail::fail("Random::below: the count must be positive, not ", count);
    return static_cast<Index>((*this)() % static_cast<std::uint64_t>(count));
  }

 private:
  std::uint64_t state_;
};

}  // namespace statigrad
