#pragma once

#include <statigrad/expr/layer.hpp>
#include <statigrad/ops/reshape.hpp>

namespace statigrad {

/// Merges the axes from `Start` to `End`: by default, all but the batch.
template <int Start = 1, int End = -1, class T = float>
struct Flatten {
  STATIGRAD_LAYER(Flatten);

  constexpr auto forward(auto x) const { return statigrad::flatten<Start, End>(x); }
};

}  // namespace statigrad
