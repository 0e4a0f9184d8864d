#pragma once

#include <type_traits>

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/convolution.hpp>

namespace statigrad {
namespace detail {

struct Conv2dLayerOptions {
  Pair stride = 1;
  Pair padding = 0;
  Pair dilation = 1;
  int groups = 1;
  bool bias = true;
};

template <bool IsPresent, class T, int Size>
using OptionalWeight = std::conditional_t<IsPresent, Weight<T, Size>, Absent>;

/// Bad groups are left for the op to report, with both shapes.
constexpr int per_group(int channels, int groups) { return groups > 0 ? channels / groups : channels; }

}  // namespace detail

/// `conv2d` with its weight and bias. Options: stride, padding, dilation, groups, bias.
template <int In, int Out, detail::Pair Kernel, detail::Conv2dLayerOptions Options = detail::Conv2dLayerOptions{},
          class T = float>
struct Conv2d {
 private:
  static constexpr int group_inputs = detail::per_group(In, Options.groups);
  static constexpr Initializer initializer = detail::layer_default(group_inputs * Kernel.height * Kernel.width);

 public:
  Weight<T, Out, group_inputs, Kernel.height, Kernel.width> weight = initializer;
  detail::OptionalWeight<Options.bias, T, Out> bias = initializer;
  STATIGRAD_LAYER(Conv2d, weight, bias);

  constexpr auto forward(auto x) const {
    constexpr Conv2dOptions options{Options.stride, Options.padding, Options.dilation, Options.groups};
    if constexpr (Options.bias) {
      return statigrad::conv2d<options>(x, weight, bias);
    } else {
      return statigrad::conv2d<options>(x, weight);
    }
  }
};

}  // namespace statigrad
