#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "transforms/agreement.hpp"

namespace sampling {

constexpr auto periodic = [](auto field, auto grid) {
  return sg::grid_sample<{.padding_mode = sg::PadMode::circular}>(field, grid);
};

TEST_CASE("circular sampling advects a field through the faces of its box") {
  sg::Tensor<double, 1, 1, 2, 3, 4> field;
  randomize(1, field);
  // Each point lies a quarter of a cell to the left of its own, one cell lower, and five boxes further back.
  sg::Tensor<double, 1, 2, 3, 4, 3> grid;
  const auto coordinate = [](double cell, int cells) { return (2 * cell + 1) / cells - 1; };
  for (int i = 0; i < 24; ++i) {
    const int z = i / 12;
    const int y = i / 4 % 3;
    grid(0, z, y, i % 4, 0) = coordinate(i % 4 - 0.25, 4);
    grid(0, z, y, i % 4, 1) = coordinate(y + 1, 3);
    grid(0, z, y, i % 4, 2) = coordinate(z - 10, 2);
  }
  const auto moved = sg::predict(periodic(field, grid));
  for (int i = 0; i < 24; ++i) {
    const auto source = [&](int x) { return field(0, 0, i / 12, (i / 4 + 1) % 3, x % 4); };
    CHECK_THAT(moved(0, 0, i / 12, i / 4 % 3, i % 4), WithinAbs(0.75 * source(i) + 0.25 * source(i + 3), 1e-13));
  }
}

TEST_CASE("grid_sample has second derivatives") {
  sg::Tensor<double, 2, 2, 3, 4> field;
  sg::Tensor<double, 2, 2, 2, 2> grid;
  randomize(2, field, grid);
  const auto energy = [](auto points, auto image) { return sg::sum(sg::sin(periodic(image, points))); };
  check_gradients(sg::grad_of(energy)(grid, field), grid, field);
}

TEST_CASE("grid_sample works under scan, and under vmap without a loop") {
  sg::Tensor<double, batch, 2, 2, 3, 4> fields(3);
  sg::Tensor<double, 2, 3, 4, 2> grid;
  randomize(3, fields, grid);
  const auto advect = [](auto velocity, auto points) {
    return sg::grid_sample(velocity, points - sg::permute<0, 2, 3, 1>(velocity));
  };
  const auto mapped = sg::vmap(advect)(fields, grid);
  CHECK(transforms::occurrences(sg::forward_program(mapped).text(), "loop") == 0);
  transforms::check_agreement(mapped, transforms::row_by_row(advect, fields, grid), fields, grid);
}

TEST_CASE("a point far outside gives zero whatever the image holds, and a NaN stays where it is") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  sg::Tensor<float, 1, 1, 2, 2> image;
  image.fill(infinity);
  sg::Tensor<float, 1, 1, 4, 2> grid;
  grid(0, 0, 0, 0) = -infinity;
  grid(0, 0, 1, 1) = 1e30F;
  grid(0, 0, 3, 0) = std::numeric_limits<float>::quiet_NaN();
  const auto samples = values(sg::predict(sg::grid_sample(image, grid)));
  CHECK(std::vector(samples.begin(), samples.end() - 1) == std::vector<float>{0, 0, infinity});
  CHECK(std::isnan(samples.back()));
}

}  // namespace sampling
