// Code of docs/derivatives.md on vmap, and of docs/control-flow.md on loops that stop by themselves.
#include <cmath>
#include <numbers>
#include <tuple>

#include "transforms/agreement.hpp"

namespace transforms::manual {

TEST_CASE("the manual's Jacobians and per-sample gradients") {
  sg::Linear<4, 3> dynamics;
  sg::initialize(dynamics, 1);
  const sg::Tensor<float, batch, 4> states{{1, 2, 3, 4}, {5, 6, 7, 8}};

  auto slopes = sg::vmap([](auto u, const auto& f) { return sg::jacobian(f, u); })(states, dynamics);  // [batch, 3, 4]
  check_close(row_of(sg::predict(slopes), 1), dynamics.weight.value(), 1e-6);

  const sg::Tensor<float, batch, 3> targets(2);
  auto gradients = sg::vmap([](auto sample, const auto& model) {
    auto loss = [](const auto& m, auto x, auto y) { return sg::mse_loss(m(x), y); };
    return sg::grad_of(loss)(model, std::get<0>(sample), std::get<1>(sample));
  });
  auto [weight, bias] = sg::predict(gradients(std::tuple{states, targets}, dynamics));  // [batch, 3, 4] and [batch, 3]
  check_close(bias, sg::predict(2 * dynamics(states) / 3), 1e-6);
  CHECK_THAT(weight(1, 2, 3), WithinRel(8 * bias(1, 2), 1e-6F));
}

TEST_CASE("the manual's rollout and iterations") {
  sg::Linear<2, 2, double> field;
  sg::initialize(field, 2);
  const sg::Tensor<double, 2> first{2.0, 9.0};
  const int steps = 20;

  auto step = [](auto u, auto /*number*/, const auto& f) { return std::tuple{u + 0.01 * f(u), std::tuple{}}; };
  auto last = std::get<0>(sg::scan(sg::recompute(step), first, steps, field));
  check_agreement(last, std::get<0>(sg::scan<20>(step, first, std::tuple{}, field)), field.weight);

  auto small = sg::while_loop<100>([](auto x) { return sg::max(x) > 1; }, [](auto x) { return x / 2; }, first);
  CHECK(sg::predict(small)(1) == 9.0 / 16);

  auto root = sg::fixed_point([](auto x, auto a) { return (x + a / x) / 2; }, sg::ones_like(first), first);
  check_close(sg::predict(root), sg::Tensor<double, 2>{std::numbers::sqrt2, 3.0});
}

}  // namespace transforms::manual
