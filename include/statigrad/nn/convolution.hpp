#pragma once

#include <type_traits>

#include <statigrad/nn/options.hpp>
#include <statigrad/ops/convolution.hpp>

namespace statigrad {
namespace detail {

/// `Size` is an int for one axis, and a Pair for two.
template <class Size>
struct ConvLayerOptions {
  Size stride = 1;
  Size padding = 0;
  Size dilation = 1;
  int groups = 1;
  bool bias = true;
  bool direct = false;
};

template <class Size>
struct ConvTransposeLayerOptions {
  Size stride = 1;
  Size padding = 0;
  Size output_padding = 0;
  Size dilation = 1;
  int groups = 1;
  bool bias = true;
  bool direct = false;
};

/// The weight of either direction: `[Whole, Shared / Groups, Kernel...]`.
template <class T, int Whole, int Shared, int Groups, int... Kernel>
struct Filters {
  static_assert(Groups > 0 && Whole % Groups == 0 && Shared % Groups == 0,
                "the groups of a convolution must be positive, and divide both its inputs and its outputs");
  static constexpr int per_group = Shared / (Groups > 0 ? Groups : 1);
  static constexpr Initializer initializer = layer_default((per_group * ... * Kernel));
  using Type = Weight<T, Whole, per_group, Kernel...>;
};

template <class O, class B>
constexpr auto apply_with_bias(const auto& x, const auto& weight, const B& bias) {
  if constexpr (std::is_same_v<B, Absent>) {
    return detail::apply<O>(x, weight);
  } else {
    return detail::apply<O>(x, weight, bias);
  }
}

}  // namespace detail

/// `conv2d` with its weight and bias. Options: stride, padding, dilation, groups, bias, direct.
template <int In, int Out, detail::Pair Kernel,
          detail::ConvLayerOptions<detail::Pair> Options = detail::ConvLayerOptions<detail::Pair>{}, class T = float>
struct Conv2d {
 private:
  using Filters = detail::Filters<T, Out, In, Options.groups, Kernel.height, Kernel.width>;

 public:
  typename Filters::Type weight = Filters::initializer;
  detail::Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(Conv2d, weight, bias);

  constexpr auto forward(auto x) const {
    constexpr detail::Conv2dOptions options{Options.stride, Options.padding, Options.dilation, Options.groups,
                                            Options.direct};
    return detail::apply_with_bias<detail::Op<"conv2d", detail::ir::conv2d, options>>(x, weight, bias);
  }
};

/// `conv1d` with its weight and bias. Options: stride, padding, dilation, groups, bias.
template <int In, int Out, int Kernel, detail::ConvLayerOptions<int> Options = detail::ConvLayerOptions<int>{},
          class T = float>
struct Conv1d {
 private:
  using Filters = detail::Filters<T, Out, In, Options.groups, Kernel>;

 public:
  typename Filters::Type weight = Filters::initializer;
  detail::Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(Conv1d, weight, bias);

  constexpr auto forward(auto x) const {
    constexpr detail::Conv1dOptions options{Options.stride, Options.padding, Options.dilation, Options.groups};
    return detail::apply_with_bias<detail::Op<"conv1d", detail::ir::conv1d, options>>(x, weight, bias);
  }
};

/// `conv_transpose2d` with its weight and bias. Options: stride, padding, output_padding, dilation, groups, bias,
/// direct.
template <int In, int Out, detail::Pair Kernel,
          detail::ConvTransposeLayerOptions<detail::Pair> Options = detail::ConvTransposeLayerOptions<detail::Pair>{},
          class T = float>
struct ConvTranspose2d {
 private:
  using Filters = detail::Filters<T, In, Out, Options.groups, Kernel.height, Kernel.width>;

 public:
  typename Filters::Type weight = Filters::initializer;
  detail::Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(ConvTranspose2d, weight, bias);

  constexpr auto forward(auto x) const {
    constexpr detail::ConvTranspose2dOptions options{Options.stride,   Options.padding, Options.output_padding,
                                                     Options.dilation, Options.groups,  Options.direct};
    return detail::apply_with_bias<detail::Op<"conv_transpose2d", detail::ir::conv_transpose2d, options>>(x, weight,
                                                                                                          bias);
  }
};

/// `conv_transpose1d` with its weight and bias. Options: stride, padding, output_padding, dilation, groups, bias.
template <int In, int Out, int Kernel,
          detail::ConvTransposeLayerOptions<int> Options = detail::ConvTransposeLayerOptions<int>{}, class T = float>
struct ConvTranspose1d {
 private:
  using Filters = detail::Filters<T, In, Out, Options.groups, Kernel>;

 public:
  typename Filters::Type weight = Filters::initializer;
  detail::Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(ConvTranspose1d, weight, bias);

  constexpr auto forward(auto x) const {
    constexpr detail::ConvTranspose1dOptions options{Options.stride, Options.padding, Options.output_padding,
                                                     Options.dilation, Options.groups};
    return detail::apply_with_bias<detail::Op<"conv_transpose1d", detail::ir::conv_transpose1d, options>>(x, weight,
                                                                                                          bias);
  }
};

}  // namespace statigrad
