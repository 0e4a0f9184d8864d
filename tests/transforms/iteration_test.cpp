#include <cmath>
#include <tuple>

#include "transforms/agreement.hpp"

namespace transforms::iterating {

constexpr auto is_large = [](auto x, auto /*rate*/) { return sg::sum(x) > 1; };
// Once the sum is at most 1, one more step would give NaN.
constexpr auto shrink = [](auto x, auto rate) { return rate * x + 0.01 * sg::log(sg::sum(x) - 1); };
constexpr auto shrunk = [](auto x, auto rate) { return sg::while_loop<50>(is_large, shrink, x, rate); };

constexpr auto heron = [](auto x, auto a) { return (x + a / x) / 2; };
constexpr auto root = [](auto a) { return sg::fixed_point(heron, sg::ones_like(a), a); };

TEST_CASE("while_loop runs for as long as its condition holds") {
  const auto goes_on = [](auto state) { return std::get<0>(state) != 1; };
  const auto collatz = [](auto state) {
    const auto [n, steps] = state;
    const auto half = sg::cast<sg::Index>(sg::cast<double>(n) / 2);
    return std::tuple{sg::where(2 * half == n, half, 3 * n + 1), steps + 1};
  };
  using Whole = sg::Tensor<sg::Index>;
  const auto steps = [&](sg::Index n) {
    return std::get<1>(sg::predict(sg::while_loop(goes_on, collatz, std::tuple{Whole(n), Whole()}))).item();
  };
  CHECK(steps(27) == 111);
  CHECK(steps(1) == 0);
  CHECK(steps(6) == 8);

  const auto bounded = [&](sg::Index n) {
    return sg::predict(sg::while_loop<8>(goes_on, collatz, std::tuple{Whole(n), Whole()}));
  };
  CHECK(std::get<1>(bounded(6)).item() == 8);
  CHECK_THROWS_WITH(bounded(12), "while_loop: the condition still holds after 8 steps");
}

TEST_CASE("while_loop has derivatives under its bound") {
  sg::Tensor<double> rate(0.7);
  for (sg::Tensor<double, 2> x : {sg::Tensor<double, 2>{4.0, 3.0}, {0.1, 0.2}}) {
    check_gradients(shrunk(x, rate), x, rate);
    check_gradients(sg::grad_of([](auto r, auto v) { return sg::sin(shrunk(v, r)); })(rate, x), x, rate);
  }
}

TEST_CASE("what a while_loop inside a scan does not change has a gradient only if that loop ever runs") {
  const auto step = [](auto none, auto x, auto square) {
    const auto halve = [](auto v, auto s) { return v * sg::sqrt(s); };
    return std::tuple{none, sg::while_loop<10>(is_large, halve, x, square)};
  };
  const auto slope = [&](const sg::Tensor<double, 2>& xs, const sg::Tensor<double>& square) {
    return std::get<0>(sg::grad(std::get<1>(sg::scan(step, std::tuple{}, xs, square)), square)).item();
  };
  CHECK(slope({3.0, 0.5}, sg::Tensor<double>(0.25)) == 3);
  CHECK(slope({0.5, 0.5}, sg::Tensor<double>(0.0)) == 0);
}

TEST_CASE("under vmap, each example takes its own number of steps") {
  const sg::Tensor<double, batch, 2> x{{4.0, 3.0}, {0.1, 0.2}, {30.0, 1.0}, {1.0, 0.3}};
  const sg::Tensor<double> rate(0.7);
  check_agreement(sg::vmap(shrunk)(x, rate), row_by_row(shrunk, x, rate), x, rate);
  const auto slope = [](auto v, auto r) { return sg::grad_of(sg::recompute(shrunk))(v, r); };
  check_close(sg::predict(sg::vmap(slope)(x, rate)), std::get<0>(sg::grad(row_by_row(shrunk, x, rate), x)));
}

TEST_CASE("a fixed point has the derivatives of its equation, of every order") {
  const sg::Tensor<double, batch> a{2.0, 9.0, 0.01};
  check_close(sg::predict(root(a)), sg::predict(sg::sqrt(a)));
  check_agreement(sg::grad_of(sg::grad_of(root))(a), -0.25 * sg::pow(a, -1.5), a);
  check_agreement(sg::vmap(root)(a), sg::sqrt(a), a);
  check_close(sg::predict(sg::vmap(sg::grad_of(root))(a)), sg::predict(0.5 / sg::sqrt(a)));
}

TEST_CASE("an equilibrium of a layer, inside a scan, agrees with finite differences and stores no iterate") {
  sg::Linear<3, 3, double> layer;
  sg::initialize(layer, 1);
  sg::Tensor<double, 2, 3> xs;
  randomize(2, xs);
  const auto step = [](auto h, auto x, const auto& f) {
    const auto relax = [&](auto state) {
      const auto [p, q] = state;
      return std::tuple{sg::tanh(0.7 * f(q) + x + h), 0.5 * p};
    };
    const auto [p, q] = sg::fixed_point<{.tolerance = 1e-15, .max_steps = 1'000'000}>(relax, std::tuple{h, x});
    return std::tuple{p, p * q};
  };
  const auto outputs = std::get<1>(sg::scan(step, sg::Tensor<double, 3>(), xs, layer));
  check_gradients(outputs, xs, layer.weight);
  CHECK(training_bytes(sg::sum(outputs)) < 10'000);
}

TEST_CASE("a fixed point that is not reached is an error, and one at zero is reached") {
  const auto scaled = [](float factor) {
    return sg::predict(sg::fixed_point([](auto x, auto by) { return by * x; }, sg::Tensor<float, 2>{1, -3}, factor));
  };
  CHECK(std::abs(scaled(0.5F)(1)) < 1e-9);
  CHECK_THROWS_WITH(scaled(-1), "fixed_point: no convergence after 1000 steps");
  CHECK_THROWS_WITH(scaled(2), "fixed_point: no convergence after 1000 steps");
}

}  // namespace transforms::iterating
