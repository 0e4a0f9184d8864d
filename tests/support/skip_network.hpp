#pragma once

#include <statigrad/statigrad.hpp>

/// Halves an image and doubles it again, with a skip connection that fits only if height and width are even.
template <int Width, class T = float>
struct SkipNetwork {
  statigrad::Conv2d<3, Width, 3, {.padding = 1}, T> encode;
  statigrad::MaxPool2d<2> down;
  statigrad::Conv2d<Width, 2 * Width, 3, {.padding = 1}, T> middle;
  statigrad::ConvTranspose2d<2 * Width, Width, 2, {.stride = 2}, T> up;
  statigrad::Conv2d<Width, 3, 3, {.padding = 1}, T> decode;
  STATIGRAD_LAYER(SkipNetwork, encode, down, middle, up, decode);

  constexpr auto forward(auto x) const {
    const auto skip = statigrad::relu(encode(x));
    return decode(statigrad::relu(up(statigrad::relu(middle(down(skip)))) + skip));
  }
};
