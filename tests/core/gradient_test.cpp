// The derivatives of the basic ops and layers, against finite differences.
#include "support/gradient.hpp"

TEST_CASE("arithmetic, with broadcasting") {
  sg::Tensor<double, batch, 1, 3> a(2);
  sg::Weight<double, 4, 1> b;
  sg::Weight<double> c;
  randomize(1, a, b, c);
  check_gradients(a + b - c, a, b, c);
  check_gradients(-a * b * c, a, b, c);
  check_gradients((2 - a) / (b + 3) + 1 / (c - 2), a, b, c);
}

TEST_CASE("activations, reductions and reshape") {
  sg::Tensor<double, batch, 3, 4> x(2);
  randomize(2, x);
  check_gradients(sg::sum<0, 2>(sg::relu(x)), x);
  check_gradients(sg::mean<0>(sg::tanh(x), sg::keepdim) * sg::mean(x), x);
  check_gradients(sg::reshape<-1, 6>(sg::sigmoid(x)), x);
}

TEST_CASE("matmul") {
  sg::Tensor<double, batch, 5> a(3);
  sg::Weight<double, 5, 2> b;
  randomize(3, a, b);
  check_gradients(sg::matmul(a, b), a, b);
}

TEST_CASE("conv2d and max_pool2d") {
  sg::Weight<double, 2, 4, 5, 6> x;
  sg::Weight<double, 6, 2, 3, 3> w;
  sg::Weight<double, 6> b;
  randomize(4, x, w, b);
  check_gradients(sg::conv2d<{.stride = {2, 1}, .padding = {1, 0}, .dilation = {1, 2}, .groups = 2}>(x, w, b), x, w, b);
  check_gradients(sg::max_pool2d<{.kernel = {3, 2}, .stride = 2, .padding = 1, .dilation = 1, .ceil_mode = true}>(x),
                  x);
}

TEST_CASE("losses") {
  sg::Tensor<double, batch, 5> x(3);
  sg::Tensor<double, batch, 5> y(3);
  randomize(5, x, y);
  check_gradients(sg::mse_loss(x, y), x, y);
  check_gradients(sg::cross_entropy(x, sg::Tensor<std::int64_t, batch>{4, 0, 2}), x);
}

namespace {

struct Residual {
  sg::Conv2d<3, 3, 3, {.padding = 1}, double> conv1, conv2;
  STATIGRAD_LAYER(Residual, conv1, conv2);

  constexpr auto forward(auto x) const {
    auto h = sg::relu(conv1(x));
    return sg::relu(x + 0.5F * conv2(h) * sg::sigmoid(h));
  }
};

}  // namespace

TEST_CASE("a residual network") {
  sg::Sequential<sg::Conv2d<1, 3, 3, {.padding = 1}, double>, sg::Repeat<Residual, 3>, sg::MaxPool2d<2>, sg::Flatten<>,
                 sg::Linear<3 * 2 * 3, 4, double>>
      model;
  sg::initialize(model, 6);
  sg::Tensor<double, batch, 1, 4, 6> x(2);
  randomize(7, x);
  check_gradients(model(x), x, model.get<0>().weight, model.get<1>()[1].conv1.weight, model.get<1>()[2].conv2.bias,
                  model.get<4>().weight, model.get<4>().bias);
}

TEST_CASE("no gradient passes stop_gradient, zeros_like or ones_like") {
  const sg::Tensor<float, batch> x{2, -3};
  const auto [y, slope] = sg::value_and_grad(x * sg::stop_gradient(x) + sg::ones_like(x) + sg::zeros_like(1 / x), x);
  CHECK(values(y) == std::vector<float>{5, 10});
  CHECK(values(slope) == values(x));
  CHECK(values(sg::predict(sg::ones_like(x > 0))) == std::vector<bool>{true, true});
}
