// A node has one value, however often it is computed and whatever the compiler may fuse into a multiply-add.
#include <algorithm>
#include <tuple>

#include "support/gradient.hpp"

TEMPLATE_TEST_CASE("a value that several loops compute again is equal in all of them", "", float, double) {
  using T = TestType;
  sg::Random random(5);
  const auto x = sg::Tensor<T, 50, 48>::randn(random);
  const auto shift = sg::Tensor<T, 48>::randn(random);
  const auto scaled = x * 0.7;
  const auto y = scaled - shift;
  const auto [stored, winners, others] =
      sg::predict(std::tuple{y + 0, sg::sum<1>(y == sg::min<1>(y, sg::keepdim)), sg::sum(scaled * scaled)});
  for (const auto count : winners.span()) CHECK(count == 1);

  const auto [slope, unused] = sg::grad(sg::max<1>(y, sg::keepdim) + 0 * scaled, x, shift);
  for (sg::Index row = 0; row < 50; ++row) {
    T total = 0;
    for (sg::Index column = 0; column < 48; ++column) total += slope(row, column);
    CHECK_THAT(total, WithinRel(48 * 0.7, 1e-5));
  }
}

TEMPLATE_TEST_CASE("a product that is stored is the one that its readers in the loop saw", "", float, double) {
  sg::Random random(6);
  const auto x = sg::Tensor<TestType, 20, 35>::randn(random);
  const auto logits = x * 3e18;
  const auto [product, rest, logs] =
      sg::predict(std::tuple{logits, logits - sg::max<1>(logits, sg::keepdim), sg::log_softmax(logits)});
  for (sg::Index row = 0; row < 20; ++row) {
    const TestType largest = *std::max_element(&product(row, 0), &product(row, 0) + 35);
    for (sg::Index column = 0; column < 35; ++column) {
      REQUIRE(rest(row, column) == product(row, column) - largest);
      REQUIRE(logs(row, column) == rest(row, column));
    }
  }
}
