#pragma once

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/activation.hpp>

// Activations as layers. Like every layer without weights, they work on any element type, whatever T says.
namespace statigrad {

template <class T = float>
struct ReLU {
  STATIGRAD_LAYER(ReLU);
  constexpr auto forward(auto x) const { return statigrad::relu(x); }
};

template <class T = float>
struct Tanh {
  STATIGRAD_LAYER(Tanh);
  constexpr auto forward(auto x) const { return statigrad::tanh(x); }
};

template <class T = float>
struct Sigmoid {
  STATIGRAD_LAYER(Sigmoid);
  constexpr auto forward(auto x) const { return statigrad::sigmoid(x); }
};

}  // namespace statigrad
