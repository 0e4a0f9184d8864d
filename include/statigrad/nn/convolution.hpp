#pragma once

#include <type_traits>

#include <statigrad/nn/options.hpp>
#include <statigrad/nn/sizes.hpp>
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

  // As a variable, it would be instantiated with this struct, in every program.
  static constexpr auto rule() { return ir::conv<Size>; }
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

  static constexpr auto rule() { return ir::conv_transpose<Size>; }
  [[nodiscard]] constexpr ConvTransposeOptions<Size> for_rule() const {
    return {stride, padding, output_padding, dilation, groups, direct, padding_mode};
  }
};

constexpr bool may_split(Index channels, int groups) { return channels == unknown || channels % groups == 0; }

/// The channels of one group. A part of a name is a run-time extent without one.
template <auto Channels, int Groups>
constexpr auto channels_per_group() {
  if constexpr (static_extent(Channels) != unknown) {
    return Channels / Groups;
  } else {
    return Channels.factor % Groups == 0 ? Dim{Channels.factor / Groups, Channels.names} : dynamic;
  }
}

/// The weight of either direction: `[Whole, Shared / Groups, Kernel...]`.
template <class T, auto Whole, auto Shared, int Groups, int... Kernel>
struct Filters {
  static_assert(Groups > 0 && may_split(static_extent(Whole), Groups) && may_split(static_extent(Shared), Groups),
                "the groups of a convolution must be positive, and divide both its inputs and its outputs");
  static constexpr auto per_group = channels_per_group<Shared, (Groups > 0 ? Groups : 1)>();
  static constexpr Initializer initializer = layer_default(static_extent((per_group * ... * Kernel)));
  using Type = Weight<T, Whole, per_group, Kernel...>;
};

/// Gives the weight and the bias their channels and their first values.
template <auto Options>
constexpr void size_convolution(auto& layer, auto channels, std::integral auto... sizes) {
  if (std::is_constant_evaluated()) return;
  const auto [in, out] = all_sizes(channels, sizes...);
  if (in % Options.groups != 0 || out % Options.groups != 0) {
    fail("the groups of a convolution must divide both its inputs and its outputs; got ", Options.groups,
         " groups for ", in, " and ", out);
  }
  constexpr bool is_transposed = requires { Options.output_padding; };
  auto shape = layer.weight.shape();
  shape[0] = is_transposed ? in : out;
  shape[1] = (is_transposed ? out : in) / Options.groups;
  give_sizes(*Access::handle(layer.weight), {shape.data(), static_cast<int>(shape.size())});
  size_member(layer.bias, out);
  draw_weights(layer, unseeded_random());
}

template <Text Name, auto Options, class B>
constexpr auto convolve_with(const auto& x, const auto& weight, const B& bias) {
  using O = Op<Name, decltype(Options)::rule(), Options.for_rule()>;
  if constexpr (std::is_same_v<B, Absent>) {
    return detail::apply<O>(x, weight);
  } else {
    return detail::apply<O>(x, weight, bias);
  }
}

namespace nn {

template <class I, I In, class O, O Out, Pair Kernel, ConvLayerOptions<Pair> Options, class T, class Sizes = Shape<>>
struct Conv2d {
 private:
  using Filters = detail::Filters<T, Out, In, Options.groups, Kernel.height, Kernel.width>;

 public:
  typename Filters::Type weight = Filters::initializer;
  Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(Conv2d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv2d", Options>(x, weight, bias); }
};

template <class I, I In, class O, O Out, Pair Kernel, ConvLayerOptions<Pair> Options, class T, RunTimeShape Sizes>
struct Conv2d<I, In, O, Out, Kernel, Options, T, Sizes> : Conv2d<I, In, O, Out, Kernel, Options, T> {
  constexpr Conv2d() = default;
  constexpr Conv2d(std::integral auto... sizes) { size_convolution<Options>(*this, Sizes{}, sizes...); }
};

template <class I, I In, class O, O Out, int Kernel, ConvLayerOptions<int> Options, class T, class Sizes = Shape<>>
struct Conv1d {
 private:
  using Filters = detail::Filters<T, Out, In, Options.groups, Kernel>;

 public:
  typename Filters::Type weight = Filters::initializer;
  Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(Conv1d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv1d", Options>(x, weight, bias); }
};

template <class I, I In, class O, O Out, int Kernel, ConvLayerOptions<int> Options, class T, RunTimeShape Sizes>
struct Conv1d<I, In, O, Out, Kernel, Options, T, Sizes> : Conv1d<I, In, O, Out, Kernel, Options, T> {
  constexpr Conv1d() = default;
  constexpr Conv1d(std::integral auto... sizes) { size_convolution<Options>(*this, Sizes{}, sizes...); }
};

template <class I, I In, class O, O Out, Triple Kernel, ConvLayerOptions<Triple> Options, class T,
          class Sizes = Shape<>>
struct Conv3d {
 private:
  using Filters = detail::Filters<T, Out, In, Options.groups, Kernel.depth, Kernel.height, Kernel.width>;

 public:
  typename Filters::Type weight = Filters::initializer;
  Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(Conv3d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv3d", Options>(x, weight, bias); }
};

template <class I, I In, class O, O Out, Triple Kernel, ConvLayerOptions<Triple> Options, class T, RunTimeShape Sizes>
struct Conv3d<I, In, O, Out, Kernel, Options, T, Sizes> : Conv3d<I, In, O, Out, Kernel, Options, T> {
  constexpr Conv3d() = default;
  constexpr Conv3d(std::integral auto... sizes) { size_convolution<Options>(*this, Sizes{}, sizes...); }
};

template <class I, I In, class O, O Out, Pair Kernel, ConvTransposeLayerOptions<Pair> Options, class T,
          class Sizes = Shape<>>
struct ConvTranspose2d {
 private:
  using Filters = detail::Filters<T, In, Out, Options.groups, Kernel.height, Kernel.width>;

 public:
  typename Filters::Type weight = Filters::initializer;
  Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(ConvTranspose2d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv_transpose2d", Options>(x, weight, bias); }
};

template <class I, I In, class O, O Out, Pair Kernel, ConvTransposeLayerOptions<Pair> Options, class T,
          RunTimeShape Sizes>
struct ConvTranspose2d<I, In, O, Out, Kernel, Options, T, Sizes> : ConvTranspose2d<I, In, O, Out, Kernel, Options, T> {
  constexpr ConvTranspose2d() = default;
  constexpr ConvTranspose2d(std::integral auto... sizes) { size_convolution<Options>(*this, Sizes{}, sizes...); }
};

template <class I, I In, class O, O Out, int Kernel, ConvTransposeLayerOptions<int> Options, class T,
          class Sizes = Shape<>>
struct ConvTranspose1d {
 private:
  using Filters = detail::Filters<T, In, Out, Options.groups, Kernel>;

 public:
  typename Filters::Type weight = Filters::initializer;
  Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(ConvTranspose1d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv_transpose1d", Options>(x, weight, bias); }
};

template <class I, I In, class O, O Out, int Kernel, ConvTransposeLayerOptions<int> Options, class T,
          RunTimeShape Sizes>
struct ConvTranspose1d<I, In, O, Out, Kernel, Options, T, Sizes> : ConvTranspose1d<I, In, O, Out, Kernel, Options, T> {
  constexpr ConvTranspose1d() = default;
  constexpr ConvTranspose1d(std::integral auto... sizes) { size_convolution<Options>(*this, Sizes{}, sizes...); }
};

template <class I, I In, class O, O Out, Triple Kernel, ConvTransposeLayerOptions<Triple> Options, class T,
          class Sizes = Shape<>>
struct ConvTranspose3d {
 private:
  using Filters = detail::Filters<T, In, Out, Options.groups, Kernel.depth, Kernel.height, Kernel.width>;

 public:
  typename Filters::Type weight = Filters::initializer;
  Optional<Options.bias, Weight<T, Out>> bias = Filters::initializer;
  STATIGRAD_LAYER(ConvTranspose3d, weight, bias);

  constexpr auto forward(auto x) const { return detail::convolve_with<"conv_transpose3d", Options>(x, weight, bias); }
};

template <class I, I In, class O, O Out, Triple Kernel, ConvTransposeLayerOptions<Triple> Options, class T,
          RunTimeShape Sizes>
struct ConvTranspose3d<I, In, O, Out, Kernel, Options, T, Sizes> : ConvTranspose3d<I, In, O, Out, Kernel, Options, T> {
  constexpr ConvTranspose3d() = default;
  constexpr ConvTranspose3d(std::integral auto... sizes) { size_convolution<Options>(*this, Sizes{}, sizes...); }
};

}  // namespace nn
}  // namespace detail

/// `conv2d` with its `weight` `[Out, In / groups, kh, kw]` and its `bias` `[Out]`.
template <auto In, auto Out, detail::Pair Kernel,
          detail::ConvLayerOptions<detail::Pair> Options = detail::ConvLayerOptions<detail::Pair>{}, class T = float>
using Conv2d = detail::nn::Conv2d<detail::SizeType<In>, In, detail::SizeType<Out>, Out, Kernel, Options, T,
                                  detail::RunTimeSizes<In, Out>>;

/// `conv1d` with its `weight` `[Out, In / groups, Kernel]` and its `bias` `[Out]`.
template <auto In, auto Out, int Kernel, detail::ConvLayerOptions<int> Options = detail::ConvLayerOptions<int>{},
          class T = float>
using Conv1d = detail::nn::Conv1d<detail::SizeType<In>, In, detail::SizeType<Out>, Out, Kernel, Options, T,
                                  detail::RunTimeSizes<In, Out>>;

/// `conv3d` with its `weight` `[Out, In / groups, kd, kh, kw]` and its `bias` `[Out]`.
template <auto In, auto Out, detail::Triple Kernel,
          detail::ConvLayerOptions<detail::Triple> Options = detail::ConvLayerOptions<detail::Triple>{},
          class T = float>
using Conv3d = detail::nn::Conv3d<detail::SizeType<In>, In, detail::SizeType<Out>, Out, Kernel, Options, T,
                                  detail::RunTimeSizes<In, Out>>;

/// `conv_transpose2d` with its `weight` `[In, Out / groups, kh, kw]` and its `bias` `[Out]`.
template <auto In, auto Out, detail::Pair Kernel,
          detail::ConvTransposeLayerOptions<detail::Pair> Options = detail::ConvTransposeLayerOptions<detail::Pair>{},
          class T = float>
using ConvTranspose2d = detail::nn::ConvTranspose2d<detail::SizeType<In>, In, detail::SizeType<Out>, Out, Kernel,
                                                    Options, T, detail::RunTimeSizes<In, Out>>;

/// `conv_transpose1d` with its `weight` `[In, Out / groups, Kernel]` and its `bias` `[Out]`.
template <auto In, auto Out, int Kernel,
          detail::ConvTransposeLayerOptions<int> Options = detail::ConvTransposeLayerOptions<int>{}, class T = float>
using ConvTranspose1d = detail::nn::ConvTranspose1d<detail::SizeType<In>, In, detail::SizeType<Out>, Out, Kernel,
                                                    Options, T, detail::RunTimeSizes<In, Out>>;

/// `conv_transpose3d` with its `weight` `[In, Out / groups, kd, kh, kw]` and its `bias` `[Out]`.
template <auto In, auto Out, detail::Triple Kernel,
          detail::ConvTransposeLayerOptions<detail::Triple> Options =
              detail::ConvTransposeLayerOptions<detail::Triple>{},
          class T = float>
using ConvTranspose3d = detail::nn::ConvTranspose3d<detail::SizeType<In>, In, detail::SizeType<Out>, Out, Kernel,
                                                    Options, T, detail::RunTimeSizes<In, Out>>;

}  // namespace statigrad
