// A U-Net of two levels, for images of any size that 4 divides.
#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"

namespace {

namespace sg = statigrad;

using Images = sg::Tensor<float, sg::dim<"batch">, 1, sg::dim<"height">, sg::dim<"width">>;

template <int Channels, class Inner>
struct Level {
  sg::MaxPool2d<2> pool;
  Inner inner;
  sg::ConvTranspose2d<Channels, Channels, 2, {.stride = 2}> up;
  sg::Conv2d<2 * Channels, Channels, 1> merge;
  STATIGRAD_LAYER(Level, pool, inner, up, merge);

  constexpr auto forward(auto x) const { return sg::leaky_relu(merge(sg::concat<1>(x, up(inner(pool(x))))), 0.1); }
};

using UNet = sg::Sequential<sg::Conv2d<1, 8, 1>, Level<8, Level<8, sg::Identity<>>>, sg::Conv2d<8, 1, 1>>;

/// Marks the pixels above half the brightest of their 4x4 block. That takes both the lowest level and the skips.
Images mask_of(const Images& images) {
  const auto brightest = sg::upsample<{.scale_factor = 4}>(sg::max_pool2d<{.kernel = 4}>(images));
  return sg::predict(sg::cast<float>(images > 0.5 * brightest));
}

/// Noise whose brightness changes from image to image, so that no fixed threshold will do.
Images draw_images(sg::Random& random, int count, int height, int width) {
  const auto gains = sg::Tensor<float, sg::dim<"batch">, 1, 1, 1>::rand(random, count);
  return sg::predict(Images::rand(random, count, height, width) * (0.5 + 4 * gains));
}

}  // namespace

TEST_CASE("a U-Net learns a mask that needs detail and context, and takes another image size") {
  sg::Random random(1);
  UNet model;
  sg::initialize(model, 1);
  auto optimizer = sg::adam({.learning_rate = 0.01});
  for (int step = 0; step < 500; ++step) {
    const Images images = draw_images(random, 16, 4, 8);
    sg::train(sg::binary_cross_entropy_with_logits(model(images), mask_of(images)), optimizer);
  }

  const Images larger = draw_images(random, 32, 12, 16);
  const auto logits = sg::predict(model(larger));
  CHECK(sg::predict(sg::mean((logits > 0) == (mask_of(larger) > 0))).item() > 0.95);
  CHECK_THROWS_WITH(sg::predict(model(Images(1, 6, 8))), ContainsSubstring("concat"));
}
