// Convolution and pooling: the cases that other libraries got wrong, and what random configurations do not reach.

#include <cmath>
#include <numeric>
#include <type_traits>

#include "support/gradient.hpp"
#include "support/skip_network.hpp"

namespace {

using Floats = std::vector<float>;

constexpr auto height = sg::dim<"height">;
constexpr auto width = sg::dim<"width">;

template <int... E>
sg::Tensor<float, E...> from_one() {
  auto tensor = sg::Tensor<float, E...>::zeros();
  std::iota(tensor.data(), tensor.data() + tensor.size(), 1.F);
  return tensor;
}

void require_near(const auto& actual, const auto& expected) {
  REQUIRE(actual.shape() == expected.shape());
  for (sg::Index i = 0; i < actual.size(); ++i) REQUIRE_THAT(actual.data()[i], WithinAbs(expected.data()[i], 1e-12));
}

}  // namespace

TEST_CASE("a convolution keeps the size with padding, and shrinks without") {
  const auto x = from_one<1, 1, 4, 4>();
  const auto w = sg::Tensor<float, 1, 1, 3, 3>::ones();
  CHECK(values(sg::predict(sg::conv2d<{.padding = 1}>(x, w))) ==
        Floats{14, 24, 30, 22, 33, 54, 63, 45, 57, 90, 99, 69, 46, 72, 78, 54});
  CHECK(values(sg::predict(sg::conv2d(x, w))) == Floats{54, 63, 90, 99});
}

TEST_CASE("a group sees only its own channels") {
  const auto pixel = sg::Tensor<float, 1, 4, 1, 1>::from(Floats{0, 0, 0, 1});
  Floats expected(8, 0);
  expected.resize(16, 1);
  CHECK(values(sg::predict(sg::conv2d<{.groups = 2}>(pixel, sg::Tensor<float, 16, 2, 1, 1>::ones()))) == expected);
}

TEST_CASE("pixels that no window reaches get no gradient") {
  const auto x = from_one<1, 1, 32, 32>();
  const auto [dx] = sg::grad(sg::conv2d<{.stride = 2}>(x, sg::Tensor<float, 1, 1, 5, 5>::ones()), x);
  for (int i = 0; i < 32; ++i) {
    CHECK(dx(0, 0, 31, i) == 0);
    CHECK(dx(0, 0, i, 31) == 0);
  }
  CHECK(dx(0, 0, 30, 30) == 1);
}

TEST_CASE("a dilated convolution gives the same the second time") {
  sg::Tensor<float, 2, 3, 7, 9> x;
  sg::Weight<float, 4, 3, 3, 2> w;
  randomize(1, x, w);
  const auto y = sg::conv2d<{.padding = 1, .dilation = {2, 3}}>(x, w);
  const auto run = [&] {
    const auto [value, dx, dw] = sg::value_and_grad(y * y, x, w);
    return std::tuple(values(value), values(dx), values(dw));
  };
  const auto first = run();
  CHECK(run() == first);
}

TEST_CASE("a transposed convolution takes strides, both paddings, dilation and groups at once") {
  sg::Tensor<double, 2, 2, 4, 4> x;
  sg::Tensor<double, 2, 2, 4, 5> w;
  randomize(2, x, w);
  const auto y =
      sg::conv_transpose2d<{.stride = {3, 2}, .padding = {1, 2}, .output_padding = {2, 3}, .dilation = 4, .groups = 2}>(
          x, w);
  static_assert(std::is_same_v<sg::ShapeOf<decltype(y)>, sg::Shape<2, 4, 22, 22>>);
  check_gradients(y, x, w);
}

TEST_CASE("max pooling drops what is left over, unless told to round up") {
  CHECK(sg::predict(sg::sum(sg::max_pool2d<{.kernel = 2}>(from_one<2, 3, 4, 4>()))).item() == 1224);

  const auto x = sg::Tensor<float, 1, 1, 5, 5>::arange();
  const auto [y, dx] = sg::value_and_grad(sg::max_pool2d<{.kernel = 2}>(x), x);
  CHECK(values(y) == Floats{6, 8, 16, 18});
  CHECK(values(dx) == Floats{0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0});

  CHECK(values(sg::predict(sg::max_pool2d<{.kernel = 2, .ceil_mode = true}>(x))) ==
        Floats{6, 8, 9, 16, 18, 19, 21, 23, 24});
  // No window starts beyond the image.
  const auto rounded = sg::max_pool2d<{.kernel = 1, .stride = 2, .ceil_mode = true}>(from_one<1, 1, 6, 7>());
  static_assert(std::is_same_v<sg::ShapeOf<decltype(rounded)>, sg::Shape<1, 1, 3, 4>>);
}

TEST_CASE("in max pooling NaN wins, and otherwise the first maximum alone") {
  const auto pool = [](const Floats& window) {
    const auto x = sg::Tensor<float, 1, 1, 2, 2>::from(window);
    const auto [y, dx] = sg::value_and_grad(sg::max_pool2d<{.kernel = 2}>(x), x);
    CHECK(values(dx) == Floats{0, 1, 0, 0});
    return y.item();
  };
  CHECK(std::isnan(pool({1, NAN, 5, 6})));
  CHECK(pool({1, 2, 2, 2}) == 2);
}

TEST_CASE("im2col, permute, reshape and matmul make conv2d, for any batch") {
  const int examples = GENERATE(0, 1, 3);
  sg::Tensor<double, batch, 3, 7, 6> x(examples);
  sg::Tensor<double, batch, 5, 4, 4> incoming(examples);
  sg::Weight<double, 5, 3, 3, 2> w;
  sg::Weight<double, 5> b;
  randomize(3, x, incoming, w, b);

  const auto patches = sg::im2col<{.kernel = {3, 2}, .stride = {2, 1}, .padding = {1, 0}, .dilation = {1, 2}}>(x);
  const auto rows = sg::reshape<batch * 16, -1>(sg::permute<0, 4, 5, 1, 2, 3>(patches));
  const auto product = sg::matmul(rows, sg::transpose(sg::reshape<5, -1>(w))) + b;
  const auto composed = sg::permute<0, 3, 1, 2>(sg::reshape<batch, 4, 4, 5>(product));
  const auto direct = sg::conv2d<{.stride = {2, 1}, .padding = {1, 0}, .dilation = {1, 2}}>(x, w, b);

  const auto [y, dx, dw, db] = sg::value_and_grad(composed * incoming, x, w, b);
  const auto [expected_y, expected_dx, expected_dw, expected_db] = sg::value_and_grad(direct * incoming, x, w, b);
  require_near(y, expected_y);
  require_near(dx, expected_dx);
  require_near(dw, expected_dw);
  require_near(db, expected_db);
  CHECK((values(dw) == std::vector<double>(90, 0)) == (examples == 0));
}

TEST_CASE("col2im is the derivative of im2col, and finds the image's size or is told it") {
  constexpr sg::detail::Im2colOptions options{.kernel = {3, 2}, .stride = 2, .padding = {1, 0}};
  sg::Tensor<double, 2, 3, height, width> x(5, 6);
  sg::Tensor<double, 2, 3, 3, 2, sg::dynamic, sg::dynamic> columns(3, 3);
  randomize(4, x, columns);
  const auto [dx] = sg::grad(sg::im2col<options>(x) * columns, x);
  require_near(sg::predict(sg::col2im<options>(columns)), dx);
  require_near(sg::predict(sg::col2im<options, height, width>(columns) + 0 * x), dx);
}

TEST_CASE("one network with named height and width trains at several sizes") {
  using Images = sg::Tensor<float, batch, 3, height, width>;
  SkipNetwork<4> model;
  sg::initialize(model, 1);
  auto optimizer = sg::adam({.learning_rate = 1e-2});
  const auto step = [&](const Images& images) {
    return sg::train(sg::mse_loss(model(images), images), optimizer).item();
  };
  sg::Random random(1);

  SECTION("and its loss falls at each") {
    for (const Images& images : {Images::rand(random, 2, 64, 96), Images::rand(random, 1, 128, 80)}) {
      sg::initialize(model, 1);
      const float first = step(images);
      for (int i = 0; i < 20; ++i) step(images);
      CHECK(step(images) < first / 2);
    }
  }

  SECTION("with the gradients of its counterpart of constant size") {
    const auto constant = sg::Tensor<float, 2, 3, 6, 10>::rand(random);
    const Images named = constant;
    const auto [expected] = sg::grad(sg::mse_loss(model(constant), constant), model);
    const auto [actual] = sg::grad(sg::mse_loss(model(named), named), model);
    for (sg::Index i = 0; i < actual.encode.weight.size(); ++i)
      REQUIRE_THAT(actual.encode.weight.data()[i], WithinAbs(expected.encode.weight.data()[i], 1e-6));
  }

  SECTION("and a size that does not fit is refused before anything changes") {
    const Floats before = values(model.decode.weight.value());
    CHECK_THROWS_WITH(step(Images(2, 9, 8)),
                      ContainsSubstring("add: ") && ContainsSubstring("got [2, 4, 8, 8] and [2, 4, 9, 8]"));
    CHECK_THROWS_WITH(step(Images(2, 8, 1)),
                      "max_pool2d: the kernel must not be larger than the padded input; got [2, 4, 8, 1] in down");
    CHECK_THROWS_WITH(step(Images(2, 0, 8)),
                      "conv2d: the kernel must not be larger than the padded input; got [2, 3, 0, 8], [4, 3, 3, 3] and "
                      "[4] in encode");
    CHECK(values(model.decode.weight.value()) == before);
    CHECK(std::isfinite(step(Images(2, 2, 2))));
  }
}

TEST_CASE("direct sums leave a window of zeros exactly zero") {
  sg::Random random(1);
  const sg::Tensor<float, 2, 32, 32, 32> density;
  for (int i = 0; i < 40; ++i) density.data()[random.below(density.size())] = 1000;
  sg::Conv2d<32, 32, 3, {.padding = 1, .bias = false, .direct = true}> layer;
  for (sg::Index i = 0; i < layer.weight.size(); ++i) layer.weight.data()[i] = static_cast<float>(random.uniform());
  const auto lowest = [](const auto& y) { return sg::predict(sg::min(y)).item(); };
  CHECK(lowest(layer(density)) == 0);
  CHECK(lowest(sg::conv_transpose2d<{.direct = true}>(density, layer.weight)) == 0);
  CHECK(lowest(sg::conv2d<{.padding = 1}>(density, layer.weight)) < 0);  // Winograd's method
}
