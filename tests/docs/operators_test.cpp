// The code of docs/operators.md and docs/tensors.md.

#include <sstream>
#include <type_traits>

#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"

namespace sg = statigrad;

TEST_CASE("the manual's operators have the shapes that it says") {
  constexpr auto batch = sg::dim<"batch">;
  sg::Tensor<float, batch, 4, 10, 12> x(8);
  sg::Weight<float, 6, 2, 3, 3> w;
  const auto y = sg::conv2d<{.stride = {2, 1}, .padding = 1, .groups = 2}>(x, w);  // [batch, 6, 5, 12]
  const auto rows = sg::reshape<-1, 6>(sg::permute<0, 2, 3, 1>(y));                // [batch * 60, 6]
  const auto [first, second] = sg::split<1, 3>(rows);                              // [batch * 60, 3] each
  const auto spread = sg::predict(sg::var<0>(first * second, sg::keepdim));        // Tensor<float, 1, 3>

  static_assert(std::is_same_v<sg::ShapeOf<decltype(y)>, sg::Shape<batch, 6, 5, 12>>);
  static_assert(std::is_same_v<sg::ShapeOf<decltype(second)>, sg::Shape<batch * 60, 3>>);
  static_assert(std::is_same_v<decltype(spread), const sg::Tensor<float, 1, 3>>);
  CHECK(spread(0, 2) == 0);
}

TEST_CASE("the manual's network takes any even size") {
  constexpr auto batch = sg::dim<"batch">;
  auto optimizer = sg::adam({});
  using Images = sg::Tensor<float, batch, 3, sg::dim<"height">, sg::dim<"width">>;
  sg::Sequential<sg::Conv2d<3, 8, {3, 5}, {.padding = {1, 2}}>, sg::AvgPool2d<2>,
                 sg::ConvTranspose2d<8, 3, 2, {.stride = 2}>>
      model;
  for (const Images& images : {Images(2, 64, 96), Images(1, 128, 80)}) {
    sg::train(sg::mse_loss(model(images), images), optimizer);
  }

  const Images odd(1, 7, 8);
  CHECK_THROWS_AS(sg::train(sg::mse_loss(model(odd), odd), optimizer), sg::Error);
}

TEST_CASE("the manual's tensor prints as it shows") {
  std::ostringstream out;
  constexpr auto batch = sg::dim<"batch">;
  const auto x = sg::Tensor<float, batch, 3>::arange(2);
  const auto columns = x.permute<1, 0>();  // a view, of type Tensor<float, 3, batch>
  columns(2, 0) = 0.5F;
  out << x;

  CHECK(out.str() == "[[0.  1.  0.5]\n [3.  4.  5. ]]");
}
