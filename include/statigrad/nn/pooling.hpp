#pragma once

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/max_pool.hpp>

namespace statigrad {
namespace detail {

struct MaxPool2dLayerOptions {
  Pair stride = as_kernel;
  Pair padding = 0;
  Pair dilation = 1;
  bool ceil_mode = false;
};

}  // namespace detail

/// `max_pool2d` as a layer. Options: stride (by default the kernel), padding, dilation, ceil_mode.
template <detail::Pair Kernel, detail::MaxPool2dLayerOptions Options = detail::MaxPool2dLayerOptions{}, class T = float>
struct MaxPool2d {
  STATIGRAD_LAYER(MaxPool2d);

  constexpr auto forward(auto x) const {
    return statigrad::max_pool2d<MaxPool2dOptions{Kernel, Options.stride, Options.padding, Options.dilation,
                                                  Options.ceil_mode}>(x);
  }
};

}  // namespace statigrad
