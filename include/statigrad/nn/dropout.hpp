#pragma once

#include <statigrad/nn/options.hpp>
#include <statigrad/ops/random.hpp>

namespace statigrad {

/// `dropout` as a layer. The probability starts as P, and can be changed through `p`.
template <detail::Real P = 0.5, class T = float>
struct Dropout {
  static_assert(P.value >= 0 && P.value <= 1, "Dropout: the probability must be between 0 and 1");

  Scalar<detail::ComputedAs<T>> p = static_cast<detail::ComputedAs<T>>(P.value);
  Generator generator;
  STATIGRAD_LAYER(Dropout, p, generator);

  constexpr auto forward(auto x) const { return statigrad::dropout(x, p, generator); }
};

}  // namespace statigrad
