#pragma once

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/matmul.hpp>

namespace statigrad {

/// An affine map of the last axis, from `In` to `Out` features.
template <int In, int Out, class T = float>
struct Linear {
  Weight<T, Out, In> weight = detail::layer_default(In);
  Weight<T, Out> bias = detail::layer_default(In);
  STATIGRAD_LAYER(Linear, weight, bias);

  constexpr auto forward(auto x) const { return statigrad::linear(x, weight, bias); }
};

/// The same without a bias.
template <int In, int Out, class T = float>
struct UnbiasedLinear {
  Weight<T, Out, In> weight = detail::layer_default(In);
  STATIGRAD_LAYER(UnbiasedLinear, weight);

  constexpr auto forward(auto x) const { return statigrad::linear(x, weight); }
};

}  // namespace statigrad
