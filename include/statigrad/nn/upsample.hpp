#pragma once

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/resample.hpp>

namespace statigrad {

/// `upsample` as a layer.
template <detail::UpsampleOptions Options, class T = float>
struct Upsample {
  STATIGRAD_LAYER(Upsample);

  constexpr auto forward(auto x) const { return statigrad::upsample<Options>(x); }
};

}  // namespace statigrad
