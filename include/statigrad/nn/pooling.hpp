#pragma once

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/max_pool.hpp>
#include <statigrad/ops/resample.hpp>

namespace statigrad {
namespace detail {

/// `Size` is an int, a Pair or a Triple.
template <class Size>
struct MaxPoolLayerOptions {
  Size stride = as_kernel;
  Size padding = 0;
  Size dilation = 1;
  bool ceil_mode = false;
};

template <class Size>
struct AvgPoolLayerOptions {
  Size stride = as_kernel;
  Size padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
};

}  // namespace detail

/// `max_pool2d` as a layer.
template <detail::Pair Kernel,
          detail::MaxPoolLayerOptions<detail::Pair> Options = detail::MaxPoolLayerOptions<detail::Pair>{},
          class T = float>
struct MaxPool2d {
  STATIGRAD_LAYER(MaxPool2d);

  constexpr auto forward(auto x) const {
    return statigrad::max_pool2d<detail::MaxPoolOptions<detail::Pair>{Kernel, Options.stride, Options.padding,
                                                                      Options.dilation, Options.ceil_mode}>(x);
  }
};

/// `max_pool1d` as a layer.
template <int Kernel, detail::MaxPoolLayerOptions<int> Options = detail::MaxPoolLayerOptions<int>{}, class T = float>
struct MaxPool1d {
  STATIGRAD_LAYER(MaxPool1d);

  constexpr auto forward(auto x) const {
    return statigrad::max_pool1d<detail::MaxPoolOptions<int>{Kernel, Options.stride, Options.padding, Options.dilation,
                                                             Options.ceil_mode}>(x);
  }
};

/// `max_pool3d` as a layer.
template <detail::Triple Kernel,
          detail::MaxPoolLayerOptions<detail::Triple> Options = detail::MaxPoolLayerOptions<detail::Triple>{},
          class T = float>
struct MaxPool3d {
  STATIGRAD_LAYER(MaxPool3d);

  constexpr auto forward(auto x) const {
    return statigrad::max_pool3d<detail::MaxPoolOptions<detail::Triple>{Kernel, Options.stride, Options.padding,
                                                                        Options.dilation, Options.ceil_mode}>(x);
  }
};

/// `avg_pool2d` as a layer.
template <detail::Pair Kernel,
          detail::AvgPoolLayerOptions<detail::Pair> Options = detail::AvgPoolLayerOptions<detail::Pair>{},
          class T = float>
struct AvgPool2d {
  STATIGRAD_LAYER(AvgPool2d);

  constexpr auto forward(auto x) const {
    return statigrad::avg_pool2d<detail::AvgPoolOptions<detail::Pair>{Kernel, Options.stride, Options.padding,
                                                                      Options.ceil_mode, Options.count_include_pad}>(x);
  }
};

/// `avg_pool1d` as a layer.
template <int Kernel, detail::AvgPoolLayerOptions<int> Options = detail::AvgPoolLayerOptions<int>{}, class T = float>
struct AvgPool1d {
  STATIGRAD_LAYER(AvgPool1d);

  constexpr auto forward(auto x) const {
    return statigrad::avg_pool1d<detail::AvgPoolOptions<int>{Kernel, Options.stride, Options.padding, Options.ceil_mode,
                                                             Options.count_include_pad}>(x);
  }
};

/// `avg_pool3d` as a layer.
template <detail::Triple Kernel,
          detail::AvgPoolLayerOptions<detail::Triple> Options = detail::AvgPoolLayerOptions<detail::Triple>{},
          class T = float>
struct AvgPool3d {
  STATIGRAD_LAYER(AvgPool3d);

  constexpr auto forward(auto x) const {
    return statigrad::avg_pool3d<detail::AvgPoolOptions<detail::Triple>{
        Kernel, Options.stride, Options.padding, Options.ceil_mode, Options.count_include_pad}>(x);
  }
};

/// `adaptive_avg_pool2d` as a layer.
template <detail::Pair Size, class T = float>
struct AdaptiveAvgPool2d {
  STATIGRAD_LAYER(AdaptiveAvgPool2d);

  constexpr auto forward(auto x) const { return statigrad::adaptive_avg_pool2d<Size>(x); }
};

/// `adaptive_avg_pool1d` as a layer.
template <int Size, class T = float>
struct AdaptiveAvgPool1d {
  STATIGRAD_LAYER(AdaptiveAvgPool1d);

  constexpr auto forward(auto x) const { return statigrad::adaptive_avg_pool1d<Size>(x); }
};

/// `adaptive_avg_pool3d` as a layer.
template <detail::Triple Size, class T = float>
struct AdaptiveAvgPool3d {
  STATIGRAD_LAYER(AdaptiveAvgPool3d);

  constexpr auto forward(auto x) const { return statigrad::adaptive_avg_pool3d<Size>(x); }
};

}  // namespace statigrad
