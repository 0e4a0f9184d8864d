#include <cmath>
#include <tuple>

#include "support/gradient.hpp"

TEST_CASE("grad_of gives derivatives of any order") {
  const auto f = [](auto x) { return x * x * sg::exp(x); };
  const double x = 0.7;
  const auto [first, second, third] = sg::predict(
      std::tuple{sg::grad_of(f)(x), sg::grad_of(sg::grad_of(f))(x), sg::grad_of(sg::grad_of(sg::grad_of(f)))(x)});
  CHECK_THAT(first.item(), WithinRel((x * x + 2 * x) * std::exp(x), 1e-12));
  CHECK_THAT(second.item(), WithinRel((x * x + 4 * x + 2) * std::exp(x), 1e-12));
  CHECK_THAT(third.item(), WithinRel((x * x + 6 * x + 6) * std::exp(x), 1e-12));
}

TEST_CASE("an inner derivative does not confuse its variable with an outer one") {
  // d/dx (x * d/dy (x + y)) is 1, even at y = x.
  const auto outer = [](auto x) { return x * sg::grad_of([&](auto y) { return x + y; })(x); };
  CHECK(sg::predict(sg::grad_of(outer)(3.0)).item() == 1);
}

TEST_CASE("a gradient penalty trains through convolution and pooling") {
  sg::Sequential<sg::Conv2d<2, 3, {3, 2}, {.stride = {1, 2}, .padding = 1}, double>, sg::Tanh<>, sg::MaxPool2d<2>,
                 sg::Flatten<>, sg::Linear<6, 1, double>, sg::Sigmoid<>>
      critic;
  sg::initialize(critic, 1);
  sg::Tensor<double, batch, 2, 5, 4> x(2);
  randomize(2, x);
  const auto penalty = [](auto input, const auto& model) {
    auto slope = sg::grad_of(model)(input);
    return slope * slope;
  };
  auto& conv = critic.get<0>();
  check_gradients(sg::grad_of(critic)(x), x, conv.weight, conv.bias, critic.get<4>().weight);
  check_gradients(sg::grad_of(penalty)(x, critic), x, conv.weight, conv.bias, critic.get<4>().weight);
}

TEST_CASE("jacobian, vjp and jvp agree with the closed form") {
  sg::Sequential<sg::Linear<3, 2, double>, sg::Tanh<>> model;
  sg::Tensor<double, 3> x;
  sg::Tensor<double, 3> along;
  sg::Tensor<double, 2> against;
  randomize(3, x, along, against, model.get<0>().weight);

  const auto [y, jacobian, pulled, pushed] =
      sg::predict(std::tuple{model(x), sg::jacobian(model, x), std::get<1>(sg::vjp(model, x, against)),
                             std::get<1>(sg::jvp(model, x, along))});
  STATIC_REQUIRE(std::is_same_v<decltype(jacobian), const sg::Tensor<double, 2, 3>>);
  const auto expected = [&](int i, int j) { return (1 - y(i) * y(i)) * model.get<0>().weight(i, j); };
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 3; ++j) {
      CHECK_THAT(jacobian(i, j), WithinAbs(expected(i, j), 1e-12));
      CHECK_THAT(pulled(j), WithinAbs(against(0) * expected(0, j) + against(1) * expected(1, j), 1e-12));
    }
    CHECK_THAT(pushed(i),
               WithinAbs(along(0) * expected(i, 0) + along(1) * expected(i, 1) + along(2) * expected(i, 2), 1e-12));
  }
  check_gradients(sg::jacobian(model, x), x, model.get<0>().weight);
}

TEST_CASE("the hessian of a quadratic form is its symmetrised matrix") {
  const sg::Tensor<double, 2, 2> a{{1, 2}, {3, 4}};
  const sg::Tensor<double, 2> x{0.3, -0.4};
  const auto form = [](auto v, auto matrix) { return sg::matmul(v, sg::matmul(matrix, v)); };
  CHECK(values(sg::predict(sg::hessian(form, x, a))) == std::vector<double>{2, 5, 5, 8});
}

TEST_CASE("jvp passes through scan and cond") {
  const auto f = [](auto xs) {
    const auto body = [](auto h, auto x) {
      auto next = sg::cond(x > 0, [&] { return sg::tanh(h + x); }, [&] { return h * x + 1.0; });
      return std::tuple{next, next};
    };
    return std::get<1>(sg::scan(body, 0.25, xs));
  };
  const sg::Tensor<double, batch> x{0.3, -0.6, 0.8, -0.2};
  const sg::Tensor<double, batch> along{1, 2, -1, 0.5};
  const auto slope = sg::predict(std::get<1>(sg::jvp(f, x, along)));
  const auto at = [&](double step) { return sg::predict(sg::share(x + step * along, f)); };
  for (int i = 0; i < 4; ++i) CHECK_THAT(slope(i), WithinAbs((at(1e-6)(i) - at(-1e-6)(i)) / 2e-6, 1e-8));
}
