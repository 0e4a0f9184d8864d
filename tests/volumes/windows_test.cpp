#include <algorithm>
#include <tuple>

#include "transforms/agreement.hpp"

namespace windows {

using sg::Index;
using sg::PadMode;

constexpr auto depth = sg::dim<"depth">;

/// The element of an axis that stands at a position outside it.
Index source_of(PadMode mode, Index at, Index size) {
  if (mode == PadMode::circular) return (at + size) % size;
  if (mode == PadMode::replicate) return std::clamp<Index>(at, 0, size - 1);
  return at < 0 ? -at : std::min(at, 2 * (size - 1) - at);
}

template <PadMode Mode>
void check_against_loops() {
  sg::Tensor<double, 1, 2, depth, 3, 4> x(3);
  sg::Tensor<double, 1, 2, 5, 1, 3> w;
  randomize(1, x, w);
  const auto y = sg::predict(sg::conv3d<{.padding = {2, 0, 1}, .padding_mode = Mode}>(x, w));
  REQUIRE(y.size() == 36);
  for (Index at = 0; at < y.size(); ++at) {
    double sum = 0;
    for (Index tap = 0; tap < w.size(); ++tap) {
      const Index slice = source_of(Mode, at / 12 + tap / 3 % 5 - 2, 3);
      sum += w.data()[tap] * x(0, tap / 15, slice, at / 4 % 3, source_of(Mode, at % 4 + tap % 3 - 1, 4));
    }
    CHECK_THAT(values(y).at(static_cast<std::size_t>(at)), WithinAbs(sum, 1e-14));
  }
}

struct Hourglass {
  sg::Conv3d<2, 3, 3, {.padding = 1, .padding_mode = PadMode::circular}, double> down;
  sg::ConvTranspose3d<3, 2, {1, 4, 2}, {.stride = {1, 2, 2}, .padding = {0, 1, 0}, .padding_mode = PadMode::reflect},
                      double>
      up;
  STATIGRAD_LAYER(Hourglass, down, up);

  constexpr auto forward(auto x) const {
    const auto small = sg::max_pool3d<{.kernel = 2}>(down(x));
    return up(sg::upsample<{.scale_factor = {2, 1, 1}, .mode = sg::Interpolation::trilinear}>(small));
  }
};

TEST_CASE("each mode of padding gives what plain loops give") {
  check_against_loops<PadMode::circular>();
  check_against_loops<PadMode::reflect>();
  check_against_loops<PadMode::replicate>();
}

TEST_CASE("an axis that is too short for its padding is refused at run time") {
  const sg::Tensor<double, 1, 2, depth, 3, 4> x(2);
  const sg::Tensor<double, 1, 2, 5, 1, 3> w;
  CHECK_THROWS_WITH(sg::predict(sg::conv3d<{.padding = {2, 0, 1}, .padding_mode = PadMode::reflect}>(x, w)),
                    ContainsSubstring("conv3d: the axis is too short to fill the padding from it"));
}

TEST_CASE("windows with three axes work under scan, and under vmap without a loop") {
  sg::Tensor<double, batch, 1, 2, 2, 4, 4> x(2);
  randomize(2, x);
  Hourglass model;
  sg::initialize(model, 1);
  const auto apply = [](auto volume, const auto& layer) { return layer(volume); };
  const auto mapped = sg::vmap(apply)(x, model);
  CHECK(transforms::occurrences(sg::forward_program(mapped).text(), "loop") == 0);
  transforms::check_agreement(mapped, transforms::row_by_row(apply, x, model), x, model.down.weight);
}

TEST_CASE("a layer prints its three sizes and its mode") {
  const auto text = sg::summary(Hourglass(), sg::Tensor<double, 1, 2, 2, 4, 4>()).text();
  CHECK_THAT(text, ContainsSubstring("Conv3d<2, 3, 3, {.padding = 1, .padding_mode = circular}, double>"));
  CHECK_THAT(text, ContainsSubstring("ConvTranspose3d<3, 2, {1, 4, 2}, {.stride = {1, 2, 2}"));
}

}  // namespace windows
