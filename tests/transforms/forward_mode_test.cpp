#include <cmath>
#include <tuple>

#include "support/gradient.hpp"

namespace transforms::forward_mode {

namespace ir = sg::detail::ir;

template <class E>
constexpr int count_steps(ir::StepForm form) {
  const auto& plan = sg::detail::plan_of<E, sg::detail::Prediction, sg::detail::Guess::all_nodes>;
  int count = 0;
  for (int i = 0; i < plan.steps.size; ++i) count += plan.steps[i].form == form ? 1 : 0;
  return count;
}

using Vector = sg::Tensor<double, 3>;

/// Compares the value and the tangent with those of `f` itself, and of its central differences.
void require_tangent(const auto& f) {
  const Vector x{0.3, -0.6, 0.8};
  const Vector along{1, 2, -0.5};
  const auto [y, slope] = sg::predict(sg::jvp(f, x, along));
  const auto at = [&](double step) { return values(sg::predict(sg::share(Vector(sg::predict(x + step * along)), f))); };
  const auto above = at(1e-5);
  const auto below = at(-1e-5);
  for (std::size_t i = 0; i < above.size(); ++i) {
    REQUIRE_THAT(values(y)[i], WithinAbs(at(0)[i], 1e-12));
    REQUIRE_THAT(values(slope)[i], WithinAbs((above[i] - below[i]) / 2e-5, 1e-6));
  }
}

TEST_CASE("jvp of a loop without a bound is one loop") {
  const auto root = [](auto a) {
    return sg::while_loop([&](auto r) { return sg::sum(sg::abs(r * r - sg::exp(a))) > 1e-13; },
                          [&](auto r) { return (r + sg::exp(a) / r) / 2; }, sg::ones_like(a));
  };
  require_tangent(root);
  const Vector x{0.3, -0.6, 0.8};
  using Both = sg::detail::OperandOf<decltype(sg::jvp(root, x, x))>;
  STATIC_REQUIRE(count_steps<Both>(ir::StepForm::loop_begin) == 1);
}

TEST_CASE("jvp passes through a solver in a loop, and can be trained") {
  const auto f = [](auto a) {
    const auto step = [&](auto h, auto /*none*/) {
      return std::tuple{sg::fixed_point<{.tolerance = 1e-14}>([&](auto z) { return 0.3 * sg::sin(z * a) + h; }, h),
                        std::tuple{}};
    };
    return std::get<0>(sg::scan<2>(sg::recompute(step), a * a, std::tuple{}));
  };
  require_tangent(f);
  Vector x{0.3, -0.6, 0.8};
  Vector along{1, 2, -0.5};
  check_gradients(std::get<1>(sg::jvp(f, x, along)), x, along);
}

constexpr auto doubled = sg::custom_gradient<"doubled">([](auto x) { return sg::round(x); },
                                                        [](auto g, auto /*y*/, auto /*x*/) { return 2 * sg::flip(g); });

TEST_CASE("jvp follows a custom gradient") {
  const Vector x{0.3, -0.6, 0.8};
  CHECK(values(sg::predict(std::get<1>(sg::jvp([](auto a) { return doubled(a); }, x, Vector{1, 2, 3})))) ==
        std::vector<double>{6, 4, 2});
}

TEST_CASE("a tall Jacobian of a loop has the right values and gradients") {
  const auto path = [](auto rate) {
    const auto step = [&](auto h, auto /*none*/) { return std::tuple{h * rate, sg::sum(h)}; };
    return std::get<1>(sg::scan<5>(step, sg::ones_like(rate), std::tuple{}));
  };
  sg::Tensor<double, 2> rate{0.5, 3};
  const auto jacobian = sg::predict(sg::jacobian(path, rate));
  for (int t = 0; t < 5; ++t) {
    for (int j = 0; j < 2; ++j) CHECK_THAT(jacobian(t, j), WithinAbs(t * std::pow(rate(j), t - 1), 1e-12));
  }
  check_gradients(sg::jacobian(path, rate), rate);
}

}  // namespace transforms::forward_mode
