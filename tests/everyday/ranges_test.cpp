// arange, linspace, eye and one_hot, with each way to give a length.
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <vector>

#include "support/gradient.hpp"

namespace ranges {

using Doubles = std::vector<double>;
constexpr auto cells = sg::dim<"cells">;

TEST_CASE("outside a traced function, a length is a constant or an integer") {
  const auto [counted, spaced, wide, square] =
      sg::predict(std::tuple{sg::arange<int, cells>(3), sg::linspace<double, sg::dynamic>(1, 2, 5),
                             sg::eye<double, 2, cells>(3), sg::eye<bool, 2>()});
  static_assert(std::is_same_v<decltype(wide), const sg::Tensor<double, 2, cells>>);
  CHECK(values(counted) == std::vector{0, 1, 2});
  CHECK(values(spaced) == Doubles{1, 1.25, 1.5, 1.75, 2});
  CHECK(values(wide) == Doubles{1, 0, 0, 0, 1, 0});
  CHECK(values(square) == std::vector{true, false, false, true});
}

TEST_CASE("linspace meets both ends exactly, at any length") {
  const auto spaced = [](sg::Index length) {
    return values(sg::predict(sg::linspace<double, cells>(0.1, 0.7, length)));
  };
  CHECK(spaced(0).empty());
  CHECK(spaced(1) == Doubles{0.1});
  for (sg::Index length = 2; length < 50; ++length) {
    CHECK(spaced(length).front() == 0.1);
    CHECK(spaced(length).back() == 0.7);
  }
  CHECK_THROWS_WITH(spaced(-1), ContainsSubstring("negative"));
}

struct Grid {
  sg::Weight<double> width = 6.0;
  STATIGRAD_LAYER(Grid, width);

  constexpr auto forward(auto named, auto unnamed) const {
    const auto n = sg::size<0>(unnamed);
    return sg::concat(sg::linspace<double, cells>(0, width) + named, sg::arange<double, sg::dynamic>(n + 1),
                      sg::matmul(sg::eye<double, sg::dynamic>(n), unnamed), sg::arange<double, sg::dynamic>(2),
                      sg::flatten(sg::eye<double, 1, 2>()));
  }
};

TEST_CASE("inside a layer, a length may also be an operand's, by its name or its size") {
  const Grid grid;
  const auto y = grid(sg::Tensor<double, cells>{10, 20, 30}, sg::Tensor<double, sg::dynamic>{7, 8});
  CHECK(values(sg::predict(y)) == Doubles{10, 23, 36, 0, 1, 2, 7, 8, 0, 1, 1, 0});
  CHECK(std::get<0>(sg::grad(sg::sum(y), grid.width)).item() == 1.5);
}

TEST_CASE("one_hot takes a named number of classes, and refuses other labels") {
  const sg::Tensor<double, cells> scores{1, 2, 3};
  const sg::Tensor<std::int8_t, 2> labels{2, 0};
  const auto picked = sg::one_hot<cells>(labels) * scores;
  CHECK(values(sg::predict(picked)) == Doubles{0, 0, 3, 1, 0, 0});
  labels(1) = 3;
  CHECK_THROWS_WITH(sg::predict(picked), Equals("one_hot: label 3 is out of range for 3 classes"));
  labels(1) = -1;
  CHECK_THROWS_WITH(sg::predict(picked), ContainsSubstring("label -1"));
}

}  // namespace ranges
