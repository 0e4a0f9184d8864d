#pragma once

#include <cstdint>
#include <limits>
#include <tuple>

#include <statigrad/nn/options.hpp>
#include <statigrad/nn/shape.hpp>
#include <statigrad/nn/sizes.hpp>
#include <statigrad/ops/normalization.hpp>

namespace statigrad {
namespace detail {

struct BatchNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = true;
  bool track_running_stats = true;
};

struct LayerNormOptions {
  double eps = 1e-5;
  bool elementwise_affine = true;
  bool bias = true;
};

struct RMSNormOptions {
  double eps = -1;  ///< Stands for the epsilon of the element type.
  bool elementwise_affine = true;
};

struct GroupNormOptions {
  double eps = 1e-5;
  bool affine = true;
};

template <class T, auto... E>
Weight<T, E...> weight_of(Shape<E...>);
template <class T, BracedShape Extents>
using WeightShaped = decltype(weight_of<T>(Unbraced<Extents>{}));

/// The last argument of a layer whose shape is in braces. Run-time extents specialise for it, and derive from the layer
/// with another one. It cannot be worked out from the shape: GCC 12 would do so before converting a dependent one.
using MaybeSized = Shape<dynamic>;

/// Gives each member of a normalisation that has run-time extents this shape, and the weights their first values.
template <class Layer, auto... E>
constexpr void size_normalization(Layer& layer, Shape<E...> shape, std::integral auto... sizes) {
  if (std::is_constant_evaluated()) return;
  const auto size_members = [&](auto... extents) {
    for_each_member(layer, [&](auto& member) { size_member(member, extents...); });
  };
  std::apply(size_members, all_sizes(shape, sizes...));
  draw_weights(layer, unseeded_random());
}

template <Text Name, int SpatialAxes, auto Channels, BatchNormOptions Options, class T>
struct BatchNorm {
 private:
  static constexpr auto first_variance() {
    if constexpr (!Options.track_running_stats) {
      return Absent{};
    } else if constexpr (RunTimeShape<Shape<Channels>>) {
      return Tensor<ComputedAs<T>, Channels>();
    } else {
      return Tensor<ComputedAs<T>, Channels>::ones();
    }
  }

 public:
  Optional<Options.affine, Weight<T, Channels>> weight = init::constant(1);
  Optional<Options.affine, Weight<T, Channels>> bias = init::constant(0);
  Optional<Options.track_running_stats, Tensor<ComputedAs<T>, Channels>> running_mean;
  Optional<Options.track_running_stats, Tensor<ComputedAs<T>, Channels>> running_var = first_variance();
  Optional<Options.track_running_stats, Tensor<std::int64_t>> num_batches_tracked;
  STATIGRAD_LAYER(BatchNorm, weight, bias, running_mean, running_var, num_batches_tracked);

  constexpr auto forward(auto x) const {
    return detail::apply<
        Op<Name, ir::batch_norm<Deferred<void, T>>, SpatialAxes, Shape<Channels>{}, Options.eps, Options.momentum>>(
        x, member_or(weight, 1), member_or(bias, 0), member_or(running_mean, 0), member_or(running_var, 1),
        member_or(num_batches_tracked, 0));
  }
};

template <class Layer>
constexpr void size_batch_norm(Layer& layer, auto shape, std::integral auto channels) {
  size_normalization(layer, shape, channels);
  if constexpr (Leaf<decltype(layer.running_var)>) {
    if (!std::is_constant_evaluated()) layer.running_var.fill(1);
  }
}

namespace nn {

template <class C, C Channels, BatchNormOptions Options, class T, class Sizes = Shape<>>
struct BatchNorm1d : BatchNorm<"BatchNorm1d", 1, Channels, Options, T> {};

template <class C, C Channels, BatchNormOptions Options, class T, RunTimeShape Sizes>
struct BatchNorm1d<C, Channels, Options, T, Sizes> : BatchNorm1d<C, Channels, Options, T> {
  constexpr BatchNorm1d() = default;
  constexpr BatchNorm1d(std::integral auto channels) { size_batch_norm(*this, Sizes{}, channels); }
};

template <class C, C Channels, BatchNormOptions Options, class T, class Sizes = Shape<>>
struct BatchNorm2d : BatchNorm<"BatchNorm2d", 2, Channels, Options, T> {};

template <class C, C Channels, BatchNormOptions Options, class T, RunTimeShape Sizes>
struct BatchNorm2d<C, Channels, Options, T, Sizes> : BatchNorm2d<C, Channels, Options, T> {
  constexpr BatchNorm2d() = default;
  constexpr BatchNorm2d(std::integral auto channels) { size_batch_norm(*this, Sizes{}, channels); }
};

template <class C, C Channels, BatchNormOptions Options, class T, class Sizes = Shape<>>
struct BatchNorm3d : BatchNorm<"BatchNorm3d", 3, Channels, Options, T> {};

template <class C, C Channels, BatchNormOptions Options, class T, RunTimeShape Sizes>
struct BatchNorm3d<C, Channels, Options, T, Sizes> : BatchNorm3d<C, Channels, Options, T> {
  constexpr BatchNorm3d() = default;
  constexpr BatchNorm3d(std::integral auto channels) { size_batch_norm(*this, Sizes{}, channels); }
};

template <int Groups, class C, C Channels, GroupNormOptions Options, class T, class Sizes = Shape<>>
struct GroupNorm {
  Optional<Options.affine, Weight<T, Channels>> weight = init::constant(1);
  Optional<Options.affine, Weight<T, Channels>> bias = init::constant(0);
  STATIGRAD_LAYER(GroupNorm, weight, bias);

  constexpr auto forward(auto x) const {
    return detail::apply<Op<"GroupNorm", ir::group_norm<Deferred<void, T>>, Groups, Shape<Channels>{}, Options.eps>>(
        x, member_or(weight, 1), member_or(bias, 0));
  }
};

template <int Groups, class C, C Channels, GroupNormOptions Options, class T, RunTimeShape Sizes>
struct GroupNorm<Groups, C, Channels, Options, T, Sizes> : GroupNorm<Groups, C, Channels, Options, T> {
  constexpr GroupNorm() = default;
  constexpr GroupNorm(std::integral auto channels) {
    if (Groups > 0 && static_cast<Index>(channels) % Groups != 0) {
      fail("GroupNorm: the number of groups must divide that of the channels; got ", Groups, " and ",
           static_cast<Index>(channels));
    }
    size_normalization(*this, Sizes{}, channels);
  }
};

}  // namespace nn
}  // namespace detail

/// Normalises each channel of `[N, C]` or `[N, C, L]`: in `train` by the batch's statistics, and in `predict` by their
/// running averages. It has a `weight`, a `bias`, a `running_mean` and a `running_var`, each `[Channels]`.
template <auto Channels, detail::BatchNormOptions Options = detail::BatchNormOptions{}, class T = float>
using BatchNorm1d =
    detail::nn::BatchNorm1d<detail::SizeType<Channels>, Channels, Options, T, detail::RunTimeSizes<Channels>>;

/// The same for `[N, C, H, W]`.
template <auto Channels, detail::BatchNormOptions Options = detail::BatchNormOptions{}, class T = float>
using BatchNorm2d =
    detail::nn::BatchNorm2d<detail::SizeType<Channels>, Channels, Options, T, detail::RunTimeSizes<Channels>>;

/// The same for `[N, C, D, H, W]`.
template <auto Channels, detail::BatchNormOptions Options = detail::BatchNormOptions{}, class T = float>
using BatchNorm3d =
    detail::nn::BatchNorm3d<detail::SizeType<Channels>, Channels, Options, T, detail::RunTimeSizes<Channels>>;

/// Normalises the last axes, which have this shape, to mean 0 and variance 1.
template <detail::BracedShape Extents, detail::LayerNormOptions Options = detail::LayerNormOptions{}, class T = float,
          class = detail::MaybeSized>
struct LayerNorm {
  detail::Optional<Options.elementwise_affine, detail::WeightShaped<T, Extents>> weight = init::constant(1);
  detail::Optional<Options.elementwise_affine && Options.bias, detail::WeightShaped<T, Extents>> bias =
      init::constant(0);
  STATIGRAD_LAYER(LayerNorm, weight, bias);

  constexpr auto forward(auto x) const {
    return detail::apply<
        detail::Op<"LayerNorm", detail::ir::layer_norm, detail::Unbraced<Extents>{}, Options.eps, true>>(
        x, detail::member_or(weight, 1), detail::member_or(bias, 0));
  }
};

template <detail::BracedShape Extents, detail::LayerNormOptions Options, class T>
  requires detail::RunTimeShape<detail::Unbraced<Extents>>
struct LayerNorm<Extents, Options, T> : LayerNorm<Extents, Options, T, Shape<>> {
  constexpr LayerNorm() = default;
  constexpr LayerNorm(std::integral auto... sizes) {
    detail::size_normalization(*this, detail::Unbraced<Extents>{}, sizes...);
  }
};

/// Divides the last axes by their root mean square.
template <detail::BracedShape Extents, detail::RMSNormOptions Options = detail::RMSNormOptions{}, class T = float,
          class = detail::MaybeSized>
struct RMSNorm {
  detail::Optional<Options.elementwise_affine, detail::WeightShaped<T, Extents>> weight = init::constant(1);
  STATIGRAD_LAYER(RMSNorm, weight);

  template <class X>
  constexpr auto forward(X x) const {
    constexpr double eps = Options.eps < 0 ? std::numeric_limits<ElementOf<X>>::epsilon() : Options.eps;
    return detail::apply<detail::Op<"RMSNorm", detail::ir::layer_norm, detail::Unbraced<Extents>{}, eps, false>>(
        x, detail::member_or(weight, 1), 0);
  }
};

template <detail::BracedShape Extents, detail::RMSNormOptions Options, class T>
  requires detail::RunTimeShape<detail::Unbraced<Extents>>
struct RMSNorm<Extents, Options, T> : RMSNorm<Extents, Options, T, Shape<>> {
  constexpr RMSNorm() = default;
  constexpr RMSNorm(std::integral auto... sizes) {
    detail::size_normalization(*this, detail::Unbraced<Extents>{}, sizes...);
  }
};

/// Normalises each group of channels of each example of `[N, C, ...]`. Its `weight` and `bias` are `[Channels]`.
template <int Groups, auto Channels, detail::GroupNormOptions Options = detail::GroupNormOptions{}, class T = float>
using GroupNorm =
    detail::nn::GroupNorm<Groups, detail::SizeType<Channels>, Channels, Options, T, detail::RunTimeSizes<Channels>>;

}  // namespace statigrad
