// What a loop does not change is computed before it, and so even if the loop does not run.
#include <tuple>

#include "support/gradient.hpp"

namespace empty_loop {

constexpr auto inner = [](auto h, auto x, auto rate) {
  return std::tuple{h * sg::sqrt(sg::log(rate)) + x, std::tuple{}};
};

constexpr auto rollout = [](auto rate, auto first, auto outer_steps, auto inner_steps) {
  const auto outer = [](auto h, auto /*x*/, auto steps, auto r) {
    return std::tuple{std::get<0>(sg::scan(inner, h, steps, r)), std::tuple{}};
  };
  return std::get<0>(sg::scan(outer, first, outer_steps, inner_steps, rate)) + rate * rate;
};

}  // namespace empty_loop

TEST_CASE("a loop of no iterations adds nothing to a gradient") {
  const auto first = sg::Tensor<double>::ones();
  const auto slopes = [&](double at, sg::Index outer, sg::Index inner) {
    const auto rate = sg::Tensor<double>::full(at);
    const auto slope = sg::grad_of(empty_loop::rollout)(rate, first, sg::Tensor<double, sg::dim<"outer">>(outer),
                                                        sg::Tensor<double, sg::dim<"inner">>(inner));
    const auto [once, twice] = sg::value_and_grad(slope, rate);
    return std::tuple{once.item(), twice.item()};
  };
  CHECK(slopes(0, 0, 2) == std::tuple{0.0, 2.0});
  CHECK(slopes(-1, 2, 0) == std::tuple{-2.0, 2.0});
  const auto [once, twice] = slopes(4, 1, 2);  // of log(rate) + rate * rate
  CHECK_THAT(once, WithinRel(1.0 / 4 + 8, 1e-14));
  CHECK_THAT(twice, WithinRel(-1.0 / 16 + 2, 1e-14));
}
