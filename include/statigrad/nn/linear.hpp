#pragma once

#include <statigrad/expr/layer.hpp>
#include <statigrad/nn/sizes.hpp>
#include <statigrad/ops/matmul.hpp>

namespace statigrad {
namespace detail::nn {

template <class I, I In, class O, O Out, class T, class Sizes = Shape<>>
struct Linear {
  Weight<T, Out, In> weight = layer_default(static_extent(In));
  Weight<T, Out> bias = layer_default(static_extent(In));
  STATIGRAD_LAYER(Linear, weight, bias);

  constexpr auto forward(auto x) const { return statigrad::linear(x, weight, bias); }
};

template <class I, I In, class O, O Out, class T, RunTimeShape Sizes>
struct Linear<I, In, O, Out, T, Sizes> : Linear<I, In, O, Out, T> {
  constexpr Linear() = default;
  constexpr Linear(std::integral auto... sizes) {
    if (!std::is_constant_evaluated()) {
      const auto [in, out] = all_sizes(Sizes{}, sizes...);
      size_member(this->weight, out, in);
      size_member(this->bias, out);
      draw_weights(*this, unseeded_random());
    }
  }
};

template <class I, I In, class O, O Out, class T, class Sizes = Shape<>>
struct UnbiasedLinear {
  Weight<T, Out, In> weight = layer_default(static_extent(In));
  STATIGRAD_LAYER(UnbiasedLinear, weight);

  constexpr auto forward(auto x) const { return statigrad::linear(x, weight); }
};

template <class I, I In, class O, O Out, class T, RunTimeShape Sizes>
struct UnbiasedLinear<I, In, O, Out, T, Sizes> : UnbiasedLinear<I, In, O, Out, T> {
  constexpr UnbiasedLinear() = default;
  constexpr UnbiasedLinear(std::integral auto... sizes) {
    if (!std::is_constant_evaluated()) {
      const auto [in, out] = all_sizes(Sizes{}, sizes...);
      size_member(this->weight, out, in);
      draw_weights(*this, unseeded_random());
    }
  }
};

}  // namespace detail::nn

/// An affine map of the last axis, with a `weight` `[Out, In]` and a `bias` `[Out]`. Run-time extents get their sizes
/// in the constructor, here and in other layers.
template <auto In, auto Out, class T = float>
using Linear =
    detail::nn::Linear<detail::SizeType<In>, In, detail::SizeType<Out>, Out, T, detail::RunTimeSizes<In, Out>>;

/// The same without a bias.
template <auto In, auto Out, class T = float>
using UnbiasedLinear =
    detail::nn::UnbiasedLinear<detail::SizeType<In>, In, detail::SizeType<Out>, Out, T, detail::RunTimeSizes<In, Out>>;

}  // namespace statigrad
