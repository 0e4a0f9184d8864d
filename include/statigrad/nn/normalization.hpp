#pragma once

#include <cstdint>
#include <limits>

#include <statigrad/nn/options.hpp>
#include <statigrad/nn/shape.hpp>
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

template <Text Name, int SpatialAxes, int Channels, BatchNormOptions Options, class T>
struct BatchNorm {
 private:
  static constexpr auto first_variance() {
    if constexpr (Options.track_running_stats) {
      return Tensor<T, Channels>::ones();
    } else {
      return Absent{};
    }
  }

 public:
  Optional<Options.affine, Weight<T, Channels>> weight = init::constant(1);
  Optional<Options.affine, Weight<T, Channels>> bias = init::constant(0);
  Optional<Options.track_running_stats, Tensor<T, Channels>> running_mean;
  Optional<Options.track_running_stats, Tensor<T, Channels>> running_var = first_variance();
  Optional<Options.track_running_stats, Tensor<std::int64_t>> num_batches_tracked;
  STATIGRAD_LAYER(BatchNorm, weight, bias, running_mean, running_var, num_batches_tracked);

  constexpr auto forward(auto x) const {
    return detail::apply<Op<Name, ir::batch_norm, SpatialAxes, Channels, Options.eps, Options.momentum>>(
        x, member_or(weight, 1), member_or(bias, 0), member_or(running_mean, 0), member_or(running_var, 1),
        member_or(num_batches_tracked, 0));
  }
};

}  // namespace detail

/// Normalises each channel of `[N, C]` or `[N, C, L]`: in `train` by the batch's statistics, and in `predict` by their
/// running averages. Options: eps, momentum, affine, track_running_stats.
template <int Channels, detail::BatchNormOptions Options = detail::BatchNormOptions{}, class T = float>
struct BatchNorm1d : detail::BatchNorm<"BatchNorm1d", 1, Channels, Options, T> {};

/// The same for `[N, C, H, W]`.
template <int Channels, detail::BatchNormOptions Options = detail::BatchNormOptions{}, class T = float>
struct BatchNorm2d : detail::BatchNorm<"BatchNorm2d", 2, Channels, Options, T> {};

/// Normalises the last axes, which have this shape, to mean 0 and variance 1. Options: eps, elementwise_affine, bias.
template <detail::BracedShape Extents, detail::LayerNormOptions Options = detail::LayerNormOptions{}, class T = float>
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

/// Divides the last axes by their root mean square. Options: eps, elementwise_affine.
template <detail::BracedShape Extents, detail::RMSNormOptions Options = detail::RMSNormOptions{}, class T = float>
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

/// Normalises each group of channels of each example of `[N, C, ...]`. Options: eps, affine.
template <int Groups, int Channels, detail::GroupNormOptions Options = detail::GroupNormOptions{}, class T = float>
struct GroupNorm {
  detail::Optional<Options.affine, Weight<T, Channels>> weight = init::constant(1);
  detail::Optional<Options.affine, Weight<T, Channels>> bias = init::constant(0);
  STATIGRAD_LAYER(GroupNorm, weight, bias);

  constexpr auto forward(auto x) const {
    return detail::apply<detail::Op<"GroupNorm", detail::ir::group_norm, Groups, Channels, Options.eps>>(
        x, detail::member_or(weight, 1), detail::member_or(bias, 0));
  }
};

}  // namespace statigrad
