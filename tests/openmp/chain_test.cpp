// Chains change the order of the work, and nothing else.
#include <cstdint>
#include <tuple>

#include "openmp/chained.hpp"

TEST_CASE("a chain of layers sums its blocks' gradients, and needs memory for one block") {
  sg::Weight<double, 24, 8> first;
  sg::Weight<double, 24> bias;
  sg::Weight<double, 3, 24> second;
  const auto loss_of = [&](const auto& x) {
    const auto hidden = sg::tanh(sg::linear(x, first, bias));
    return sg::mean(sg::sin(sg::linear(hidden - sg::mean<0>(hidden * hidden), second)));
  };
  sg::Random random(1);
  for (const double most : {2.0, 700.0, 3000.0, 3000.0, 30000.0}) {
    sg::Tensor<double, batch, 8> x(static_cast<sg::Index>(random.uniform(most / 2, most)));
    randomize(2, x, first, bias, second);
    INFO(x.size() / 8 << " rows");
    CHECK((chained::compare(loss_of(x), first, bias, second) > 0) == (most > 2));
    chained::compare(loss_of(x), second);
  }

  const auto x = sg::Tensor<double, batch, 8>::ones(100000);
  const auto total = sg::sum(sg::linear(sg::tanh(sg::linear(x, first, bias)), second));
  (void)sg::predict(sg::detail::on(chained::Threads{{}, 1}, total));
  CHECK(chained::Threads::workspace_bytes < 100000 * 24 * 8 / 10);
}

TEST_CASE("gathers and scatters run within a chain, and an error names the position in the whole") {
  constexpr int nodes = 50;
  sg::Tensor<std::int64_t, batch> source(9001), target(9001);
  sg::Tensor<double, batch, 16> filter(9001);
  sg::Weight<double, nodes, 16> features;
  randomize(3, filter, features);
  sg::Random random(4);
  for (sg::Index i = 0; i < source.size(); ++i) {
    source.data()[i] = static_cast<std::int64_t>(random.uniform(0, nodes));
    target.data()[i] = static_cast<std::int64_t>(random.uniform(0, nodes));
  }
  const auto messages = sg::tanh(sg::index_select<0>(features, source) * filter);
  const auto loss = sg::mean(sg::sin(sg::index_add<0>(features, target, messages)));
  CHECK(chained::compare(loss, features, filter) > 0);

  target.data()[8000] = nodes;
  CHECK_THROWS_WITH(sg::value_and_grad(sg::detail::on(chained::Threads{{}, 2}, loss), features, filter),
                    Catch::Matchers::Contains("index 50 at position 8000"));
}

TEST_CASE("windows and attention divide by their batch") {
  sg::Tensor<double, batch, 2, 24, 24> images(6);
  sg::Weight<double, 12, 2, 3, 3> filters;
  randomize(5, images, filters);
  const auto pooled = sg::max_pool2d<{.kernel = 2}>(sg::tanh(sg::conv2d<{.padding = 1}>(images, filters)));
  const auto heads = sg::upsample<{.scale_factor = 2}>(pooled);
  const auto mixed = sg::scaled_dot_product_attention(heads, sg::sin(heads), heads);
  CHECK(chained::compare(sg::mean(mixed * mixed), images, filters) > 0);
}

TEST_CASE("a SiLU that is stored anew stays within its chains") {
  sg::Tensor<double, batch, 4> x(40000);
  sg::Weight<double, 32, 4> first;
  sg::Weight<double, 4, 32> second;
  randomize(10, x, first, second);
  const auto network = sg::compile([](auto a, const auto& v, const auto& w) {
    const auto y = sg::linear(sg::silu(sg::linear(a, v)), w);
    return sg::mean(sg::sin(y - sg::mean<0>(y)));  // The mean ends the forward chain.
  });
  CHECK(chained::compare(network(x, first, second), first, second) > 0);
  CHECK(chained::compare(network(x, first, second), second) > 0);
  (void)sg::grad(sg::detail::on(chained::Threads{{}, 1}, network(x, first, second)), first, second);
  CHECK(chained::Threads::workspace_bytes < 2 * 40000 * 32 * 8);  // Only the SiLU's input is whole.
}

TEST_CASE("a chain in a loop follows the rows of each iteration") {
  sg::Tensor<double, 5, batch, 16> inputs(600);
  sg::Tensor<double, batch, 16> first(600);
  sg::Weight<double, 16, 16> weight;
  randomize(6, inputs, first, weight);
  const auto step = [](auto state, auto input, auto w) {
    const auto next = sg::tanh(sg::linear(sg::sin(sg::linear(state, w)) + input, w));
    return std::tuple{next, next * state};
  };
  CHECK(chained::compare(sg::mean(std::get<1>(sg::scan(step, first, inputs, weight))), inputs, first, weight) > 0);
  CHECK(chained::Threads::loops < chained::Threads::chains);
}

TEST_CASE("a chain draws the random numbers of the whole") {
  sg::Tensor<double, batch, 33> x(3001);
  randomize(7, x);
  const auto gradient_with = [&](int threads) {
    sg::Dropout<0.5, double> dropout;
    sg::initialize(dropout, 8);
    sg::Weight<double, 33> scale;
    randomize(9, scale);
    auto optimizer = sg::sgd({.learning_rate = 1});
    sg::train(sg::detail::on(chained::Threads{{}, threads}, sg::mean(sg::sin(dropout(x * scale)))), optimizer);
    return scale.value();
  };
  chained::Threads::chains = 0;
  require_close(gradient_with(3), gradient_with(0));
  CHECK(chained::Threads::chains > 0);
}
