#include <string_view>

#include "support/gradient.hpp"

namespace {

void check_values(const auto& tensor, const std::vector<double>& expected, double tolerance) {
  REQUIRE(tensor.size() == std::ssize(expected));
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK_THAT(tensor.data()[i], WithinAbs(expected[i], tolerance));
}

}  // namespace

TEST_CASE("layer norm of equal values is zero") {
  const sg::LayerNorm<256> norm;
  CHECK(values(sg::predict(norm(sg::Tensor<float, 1, 256>::full(1234)))) == std::vector<float>(256, 0));
}

TEST_CASE("batch norm uses the batch in training and its running statistics in predict") {
  sg::BatchNorm1d<1> norm;
  const auto in_training = [&](const sg::Tensor<float, batch, 1>& x) { return sg::predict(sg::train_mode(norm)(x)); };

  SECTION("a large mean does not cancel") {
    check_values(in_training({{10001}, {10002}, {10003}, {10004}}), {-1.342, -0.447, 0.447, 1.342}, 1e-3);
  }
  SECTION("one step moves the statistics, which predict uses and leaves alone") {
    in_training({{1}, {2}, {3}, {4}});
    check_values(sg::predict(norm(sg::Tensor<float, 1, 1>{{2}})), {1.75 / std::sqrt(1.066667 + 1e-5)}, 1e-6);
    CHECK(norm.running_mean(0) == Approx(0.25));
    CHECK(norm.running_var(0) == Approx(1.066667));
    CHECK(norm.num_batches_tracked.item() == 1);
  }
  SECTION("a single value has no statistics") {
    CHECK_THROWS_WITH(in_training(sg::Tensor<float, batch, 1>(1)),
                      ContainsSubstring("BatchNorm1d: batch statistics need 2 or more values per channel"));
    CHECK(norm.num_batches_tracked.item() == 0);
  }
  SECTION("eval_mode keeps the statistics in training, and lets gradients through") {
    const auto [gradient] = sg::grad(sg::eval_mode(norm)(sg::Tensor<float, 2, 1>{{1}, {2}}), norm.weight);
    CHECK(gradient.item() == Approx(3));
    CHECK(norm.num_batches_tracked.item() == 0);
  }
}

TEST_CASE("the statistics of long examples are those of the whole batch") {
  constexpr auto length = sg::dim<"length">;
  const sg::BatchNorm1d<2, {.momentum = 1}> norm;
  sg::Tensor<float, batch, 2, length> x(3, 300);
  randomize(1, x);
  // The examples' means differ, and are large.
  for (sg::Index i = 0; i < x.size(); ++i) x.data()[i] += i < 600 ? 1000.0F : 1002.0F;
  const auto y = sg::predict(sg::train_mode(norm)(x));
  for (int channel = 0; channel < 2; ++channel) {
    const auto at = [&](const auto& tensor, int i) { return double{tensor(i / 300, channel, i % 300)}; };
    double mean = 0;
    double squares = 0;
    for (int i = 0; i < 900; ++i) mean += at(x, i) / 900;
    for (int i = 0; i < 900; ++i) squares += (at(x, i) - mean) * (at(x, i) - mean);
    CHECK(norm.running_mean(channel) == Approx(mean).epsilon(1e-6));
    CHECK(norm.running_var(channel) == Approx(squares / 899).epsilon(2e-4));
    for (int i = 0; i < 900; ++i)
      CHECK_THAT(at(y, i), WithinAbs((at(x, i) - mean) / std::sqrt(squares / 900 + 1e-5), 5e-4));
  }

  sg::BatchNorm1d<2, {}, double> exact;
  sg::Tensor<double, batch, 2, length> point(3, 4);
  sg::Tensor<double, batch, 2, length> direction(3, 4);
  randomize(2, point, direction);
  check_gradients(std::get<1>(sg::vjp(sg::train_mode(exact), point, direction)), point, exact.weight);
}

TEST_CASE("running statistics move once for each call, however often its result is used") {
  const sg::BatchNorm1d<1> norm;
  const sg::Tensor<float, 4, 1> x{{1}, {2}, {3}, {4}};
  const auto out = norm(x);
  const auto other = norm(sg::Tensor<float, 4, 1>::full(10));

  sg::grad(out * out * out, norm.weight);
  CHECK(norm.num_batches_tracked.item() == 1);
  CHECK(norm.running_mean(0) == Approx(0.25));

  // The three have one type but are not one call, so the compiler's guess is wrong.
  sg::grad(out * other * out, norm.weight);
  CHECK(norm.num_batches_tracked.item() == 3);
  CHECK(norm.running_mean(0) == Approx(0.9 * (0.9 * 0.25 + 0.25) + 1));
}

TEST_CASE("normalisation after a convolution has the gradients of its formula") {
  sg::Sequential<sg::Conv2d<2, 4, 2, {}, double>, sg::BatchNorm2d<4, {}, double>, sg::Tanh<>,
                 sg::GroupNorm<2, 4, {}, double>, sg::LayerNorm<{2, 3}, {}, double>, sg::RMSNorm<3, {}, double>>
      model;
  sg::Tensor<double, batch, 2, 3, 4> x(3);
  auto& batch_norm = model.get<1>();
  auto& group_norm = model.get<3>();
  auto& layer_norm = model.get<4>();
  randomize(1, x, model.get<0>().weight, batch_norm.weight, batch_norm.bias, group_norm.weight, group_norm.bias,
            layer_norm.weight, layer_norm.bias, model.get<5>().weight);
  check_gradients(sg::train_mode(model)(x), x, batch_norm.weight, batch_norm.bias, group_norm.weight, group_norm.bias,
                  layer_norm.weight, layer_norm.bias, model.get<5>().weight);
}

TEST_CASE("a directional derivative of normalisation has gradients too") {
  sg::Sequential<sg::BatchNorm1d<3, {}, double>, sg::LayerNorm<3, {}, double>> model;
  sg::Tensor<double, 4, 3> x;
  sg::Tensor<double, 4, 3> direction;
  randomize(1, x, direction, model.get<0>().weight, model.get<1>().weight);
  check_gradients(std::get<1>(sg::jvp(sg::train_mode(model), x, direction)), x, model.get<0>().weight);
}

TEST_CASE("in predict, batch norm is the epilogue of the convolution before it") {
  using Model = sg::Sequential<sg::Conv2d<3, 8, 3>, sg::BatchNorm2d<8>, sg::ReLU<>, sg::Conv2d<8, 8, 3>>;
  using Expression = decltype(Model{}(sg::Tensor<float, 2, 3, 8, 8>{}));
  const auto& plan =
      sg::detail::ir::tables_of<sg::detail::plan_of<Expression, sg::detail::Prediction, sg::detail::Guess::none>>;
  int step = 0;
  while (plan.steps[step].name != std::string_view("conv2d")) ++step;
  CHECK(plan.steps[step].has_epilogue);
  CHECK(plan.steps[step + 2].name == std::string_view("conv2d"));
}

TEST_CASE("group normalisation agrees with its formula, and has second derivatives") {
  sg::GroupNorm<2, 6, {}, double> norm;
  sg::Tensor<double, batch, 6, 5> x(2);
  sg::Tensor<double, batch, 6, 5> direction(2);
  randomize(1, x, direction, norm.weight, norm.bias);
  const auto y = sg::predict(norm(x));
  for (sg::Index i = 0; i < x.size(); ++i) {
    const double* group = x.data() + i / 15 * 15;
    double mean = 0;
    double variance = 0;
    for (int k = 0; k < 15; ++k) mean += group[k] / 15;
    for (int k = 0; k < 15; ++k) variance += (group[k] - mean) * (group[k] - mean) / 15;
    const double z = (x.data()[i] - mean) / std::sqrt(variance + 1e-5);
    CHECK_THAT(y.data()[i], WithinAbs(z * norm.weight.data()[i / 5 % 6] + norm.bias.data()[i / 5 % 6], 1e-13));
  }
  check_gradients(std::get<1>(sg::vjp(norm, x, direction)), x, norm.weight);
}
