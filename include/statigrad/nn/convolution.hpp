#pragma once

#include <type_traits>

#include <statigrad/nn/options.hpp>
#include <statigrad/ops/convolution.hpp>

namespace statigrad {
namespace detail {

/// `Size` is an int, a Pair or a Triple.
template <class Size>
struct ConvLayerOptions {
  Size stride = 1;
  Size padding = 0;
  Size dilation = 1;
  int groups = 1;
  bool bias = true;
  bool direct = false;
  PadMode padding_mode = PadMode::zeros;

  static constexpr auto rule = ir::conv<Size>;
  [[nodiscard]] constexpr ConvOptions<Size> for_rule() const {
    return {stride, padding, dilation, groups, direct, padding_mode};
  }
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
  PadMode padding_mode = PadMode::zeros;

  static constexpr auto rule = ir::conv_transpose<Size>;
  [[nodiscard]] constexpr ConvTransposeOptions<Size> for_rule() const {
    return {stride, padding, output_padding, dilation, groups, direct, padding_mode};
  }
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

template <Text Name, auto Options, class B>
constexpr auto convolve_with(const auto& x, const auto& weight, const B& bias) {
  using O = Op<Name, decltype(Options)::rule, Options.for_rule()>;
  if constexpr (std::is_same_v<B, Absent>) {
    return detail::apply<O>(x, weight);
  } else {
    return detail::apply<O>(x, weight, bias);
  }
}

}  // namespace detail

/// `conv2d` with its weight and bias. Options: stride, padding, dilation, groups, bias, direct, padding_mode.
template <int In, int Out, detail::Pair Kernel,
          detail::ConvLayerOptions<detail::Pair> Options = detail::ConvLayerOptions<detail::Pair>{}, class T = float>
struct Conv2d {
 private:
  using Filters = detail::Filters<T, Out, In, Options.groups, Kernel.height, Kernel.width>;

 public:
  typename Filters::Type weight = Filters::initializer;
  detail::Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(Conv2d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv2d", Options>(x, weight, bias); }
};

/// `conv1d` with its weight and bias. Options: stride, padding, dilation, groups, bias, padding_mode.
template <int In, int Out, int Kernel, detail::ConvLayerOptions<int> Options = detail::ConvLayerOptions<int>{},
          class T = float>
struct Conv1d {
 private:
  using Filters = detail::Filters<T, Out, In, Options.groups, Kernel>;

 public:
  typename Filters::Type weight = Filters::initializer;
  detail::Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(Conv1d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv1d", Options>(x, weight, bias); }
};

/// `conv3d` with its weight and bias. Options: stride, padding, dilation, groups, bias, direct, padding_mode.
template <int In, int Out, detail::Triple Kernel,
          detail::ConvLayerOptions<detail::Triple> Options = detail::ConvLayerOptions<detail::Triple>{},
          class T = float>
struct Conv3d {
 private:
  using Filters = detail::Filters<T, Out, In, Options.groups, Kernel.depth, Kernel.height, Kernel.width>;

 public:
  typename Filters::Type weight = Filters::initializer;
  detail::Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(Conv3d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv3d", Options>(x, weight, bias); }
};

/// `conv_transpose2d` with its weight and bias. Options: stride, padding, output_padding, dilation, groups, bias,
/// direct, padding_mode.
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

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv_transpose2d", Options>(x, weight, bias); }
};

/// `conv_transpose1d` with its weight and bias. Options: stride, padding, output_padding, dilation, groups, bias,
/// padding_mode.
template <int In, int Out, int Kernel,
          detail::ConvTransposeLayerOptions<int> Options = detail::ConvTransposeLayerOptions<int>{}, class T = float>
struct ConvTranspose1d {
 private:
  using Filters = detail::Filters<T, In, Out, Options.groups, Kernel>;

 public:
  typename Filters::Type weight = Filters::initializer;
  detail::Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(ConvTranspose1d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv_transpose1d", Options>(x, weight, bias); }
};

/// `conv_transpose3d` with its weight and bias. Options: stride, padding, output_padding, dilation, groups, bias,
/// direct, padding_mode.
template <int In, int Out, detail::Triple Kernel,
          detail::ConvTransposeLayerOptions<detail::Triple> Options =
              detail::ConvTransposeLayerOptions<detail::Triple>{},
          class T = float>
struct ConvTranspose3d {
 private:
  using Filters = detail::Filters<T, In, Out, Options.groups, Kernel.depth, Kernel.height, Kernel.width>;

 public:
  typename Filters::Type weight = Filters::initializer;
  detail::Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(ConvTranspose3d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv_transpose3d", Options>(x, weight, bias); }
};

}  // namespace statigrad
