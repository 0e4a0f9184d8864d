// Tuned for Intel's servers, GCC 12.2 miscopies the constant geometry of these convolutions, unless isa.hpp stops it.
#include <vector>

#include "support/gradient.hpp"

TEST_CASE("a convolution of constant sizes is right in a short run and in a general one") {
  const auto x = sg::Tensor<float, 1, 3, 2>::ones();
  const auto w = sg::Tensor<float, 3, 1, 2>::arange();
  const auto y = sg::conv_transpose1d<{.stride = 2}>(x, w);
  CHECK(values(sg::predict(y)) == std::vector<float>{6, 9, 6, 9});
  const auto [value, of_x, of_w] = sg::value_and_grad(y, x, w);
  CHECK(values(value) == std::vector<float>{6, 9, 6, 9});
  CHECK(values(of_x) == std::vector<float>{1, 1, 5, 5, 9, 9});
  CHECK(values(of_w) == std::vector<float>(6, 2));
}
