#pragma once

#include <statigrad/nn/options.hpp>
#include <statigrad/ops/activation.hpp>

// Activations as layers. Like every layer without weights, they work on any element type, whatever T says.
namespace statigrad {

/// Stands where a layer is optional, as on a skip connection.
template <class T = float>
struct Identity {
  STATIGRAD_LAYER(Identity);
  constexpr auto forward(auto x) const { return x; }
};

/// `relu` as a layer.
template <class T = float>
struct ReLU {
  STATIGRAD_LAYER(ReLU);
  constexpr auto forward(auto x) const { return statigrad::relu(x); }
};

/// `tanh` as a layer.
template <class T = float>
struct Tanh {
  STATIGRAD_LAYER(Tanh);
  constexpr auto forward(auto x) const { return statigrad::tanh(x); }
};

/// `sigmoid` as a layer.
template <class T = float>
struct Sigmoid {
  STATIGRAD_LAYER(Sigmoid);
  constexpr auto forward(auto x) const { return statigrad::sigmoid(x); }
};

/// `gelu` as a layer.
template <detail::Text Approximate = "none", class T = float>
struct GELU {
  STATIGRAD_LAYER(GELU);
  constexpr auto forward(auto x) const { return statigrad::gelu<Approximate>(x); }
};

/// `silu` as a layer.
template <class T = float>
struct SiLU {
  STATIGRAD_LAYER(SiLU);
  constexpr auto forward(auto x) const { return statigrad::silu(x); }
};

/// `leaky_relu` as a layer.
template <detail::Real NegativeSlope = 0.01, class T = float>
struct LeakyReLU {
  STATIGRAD_LAYER(LeakyReLU);
  constexpr auto forward(auto x) const { return statigrad::leaky_relu(x, NegativeSlope.value); }
};

/// `elu` as a layer.
template <detail::Real Alpha = 1, class T = float>
struct ELU {
  STATIGRAD_LAYER(ELU);
  constexpr auto forward(auto x) const { return statigrad::elu(x, Alpha.value); }
};

/// `softplus` as a layer.
template <detail::Real Beta = 1, detail::Real Threshold = 20, class T = float>
struct Softplus {
  STATIGRAD_LAYER(Softplus);
  constexpr auto forward(auto x) const { return statigrad::softplus(x, Beta.value, Threshold.value); }
};

/// `hardsigmoid` as a layer.
template <class T = float>
struct Hardsigmoid {
  STATIGRAD_LAYER(Hardsigmoid);
  constexpr auto forward(auto x) const { return statigrad::hardsigmoid(x); }
};

/// `hardswish` as a layer.
template <class T = float>
struct Hardswish {
  STATIGRAD_LAYER(Hardswish);
  constexpr auto forward(auto x) const { return statigrad::hardswish(x); }
};

/// `prelu` as a layer. It learns one slope, or one for each channel, and they start as `Init`.
template <int Channels = 1, detail::Real Init = 0.25, class T = float>
struct PReLU {
  Weight<T, Channels> weight = init::constant(Init.value);
  STATIGRAD_LAYER(PReLU, weight);

  constexpr auto forward(auto x) const { return statigrad::prelu(x, weight); }
};

}  // namespace statigrad
