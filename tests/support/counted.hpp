#pragma once

#include <algorithm>

#include <statigrad/statigrad.hpp>

/// The identity as an op that counts how often its kernel runs, forward (0) and backward (1).
template <int Order>
struct CountedRules {
  static constexpr const char* name = "counted";
  static inline int runs = 0;

  static constexpr auto shape(const auto& /*check*/, const auto& x) { return x; }
  static void kernel(const auto& x, const auto& y) {
    ++runs;
    std::copy_n(x.data(), x.size(), y.data());
  }
  static constexpr auto derivative(auto gradient, auto /*y*/, auto /*x*/) {
    return statigrad::Primitive<CountedRules<1>>{}(gradient);
  }
};

inline constexpr statigrad::Primitive<CountedRules<0>> counted;

struct Runs {
  int forward;
  int backward;
  bool operator==(const Runs&) const = default;
};

Runs runs_of(auto action) {
  CountedRules<0>::runs = CountedRules<1>::runs = 0;
  action();
  return {CountedRules<0>::runs, CountedRules<1>::runs};
}
