// A value used twice is computed once, and a weight used twice gets one update.
#include <tuple>

#include "support/counted.hpp"
#include "support/gradient.hpp"

namespace {

struct Inner {
  sg::Weight<double, 2> scale{2, 3};
  STATIGRAD_LAYER(Inner, scale);

  constexpr auto forward(auto x) const {
    auto h = counted(x * scale);
    return h * h + h;
  }
};

}  // namespace

TEST_CASE("a value used twice inside a layer is computed once") {
  const Inner model;
  const sg::Tensor<double, 2> x{1, 2};
  auto optimizer = sg::sgd({.learning_rate = 0.1});
  CHECK(runs_of([&] { CHECK(values(sg::train(model(x), optimizer)) == std::vector<double>{6, 42}); }) == Runs{1, 1});
  CHECK_THAT(model.scale(1), WithinAbs(3 - 0.1 * (2 * 6 + 1) * 2, 1e-12));
}

TEST_CASE("a layer's output used twice outside is computed once") {
  const Inner model;
  const sg::Tensor<double, 2> x{1, 2};
  const sg::Tensor<double, 2> other{3, 1};
  const auto loss = [](const auto& a, const auto& b, double first, double second) {
    return sg::sum(first * a) + sg::sum(second * b);
  };
  const auto out = model(x);
  const auto gradient = [&](const auto& expression) { return values(std::get<0>(sg::grad(expression, model.scale))); };

  auto optimizer = sg::sgd({.learning_rate = 0});
  CHECK(runs_of([&] { sg::train(sg::mean(out) + sg::sum(sg::tanh(out)), optimizer); }) == Runs{1, 1});

  // One type of expression, under each of the three guesses.
  CHECK(runs_of([&] { CHECK(gradient(loss(out, out, 1, 1)) == std::vector<double>{10, 52}); }) == Runs{1, 1});
  CHECK(runs_of([&] { CHECK(gradient(loss(out, out, 1, 2)) == std::vector<double>{15, 78}); }) == Runs{1, 1});
  CHECK(runs_of([&] { CHECK(gradient(loss(out, model(other), 1, 2)) == std::vector<double>{83, 40}); }) == Runs{2, 2});
}

TEST_CASE("an op's result used twice outside is computed once, and share needs no guess") {
  const sg::Weight<double> a = 2;
  const sg::Weight<double> b = 5;
  const auto h = counted(a);
  CHECK(runs_of([&] { CHECK(std::get<0>(sg::grad(h * h, a)).item() == 4); }) == Runs{1, 1});
  const auto cube = [](auto x) { return x * x * x; };
  CHECK(runs_of([&] { CHECK(sg::predict(sg::share(h, cube) + counted(b)).item() == 13); }) == Runs{2, 0});
}

TEST_CASE("grad skips the gradients of other weights of the same type") {
  const sg::Weight<double> a = 2;
  const sg::Weight<double> b = 5;
  const auto loss = counted(a) * b;
  CHECK(runs_of([&] { CHECK(std::get<0>(sg::grad(loss, b)).item() == 2); }) == Runs{1, 0});
  CHECK(runs_of([&] { CHECK(std::get<0>(sg::grad(loss, a)).item() == 5); }) == Runs{1, 1});
}

TEST_CASE("a weight used twice gets one update, from the summed gradient") {
  const sg::Weight<double> w = 3;
  auto sgd = sg::sgd({.learning_rate = 0.1});
  CHECK(sg::train(w * w, sgd).item() == 9);
  CHECK_THAT(w.item(), WithinAbs(2.4, 1e-12));

  // Adam's first step has the size of its rate, so two updates would show.
  const sg::Weight<double> v = 3;
  auto adam = sg::adam({.learning_rate = 1e-3});
  sg::train(v * v, adam);
  CHECK_THAT(v.item(), WithinAbs(3 - 1e-3, 1e-9));
}

TEST_CASE("cond runs one branch, and trains only its weights") {
  const Inner first;
  const Inner second;
  const sg::Tensor<double, 2> x{1, 2};
  auto optimizer = sg::adam({.learning_rate = 0.1});
  const auto step = [&](double gate) {
    return runs_of([&] { sg::train(sg::cond(sg::sum(x) > gate, first, second, x), optimizer); });
  };

  CHECK(step(0) == Runs{1, 1});
  CHECK_THAT(first.scale(0), WithinAbs(1.9, 1e-6));
  CHECK(second.scale(0) == 2);

  // Adam's momentum would move a weight that got a gradient of zero.
  const double before = first.scale(0);
  CHECK(step(5) == Runs{1, 1});
  CHECK(first.scale(0) == before);
  CHECK_THAT(second.scale(0), WithinAbs(1.9, 1e-6));
}

TEST_CASE("a loop's body runs once for each turn, forward and backward") {
  const Inner cell;
  const auto body = [](auto h, auto x, const auto& layer) { return std::tuple{sg::tanh(layer(h + x)), std::tuple{}}; };
  const auto last = std::get<0>(sg::scan(body, sg::Tensor<double, 2>(), sg::Tensor<double, batch, 2>(5), cell));
  CHECK(runs_of([&] { sg::grad(last, cell.scale); }) == Runs{5, 5});
}

TEST_CASE("a tensor that predict has returned is left alone when the same expression is written elsewhere") {
  const sg::Tensor<double, 2> x{1, 2};
  const sg::Tensor<double, 2> out;
  const auto square = x * x;
  const auto first = sg::predict(square);
  x.fill(3);
  sg::predict_into(out, square);
  CHECK(values(first) == std::vector<double>{1, 4});
  CHECK(values(out) == std::vector<double>{9, 9});
}

namespace {

struct WeightNoise {
  sg::Weight<double> weight = 1;
  sg::Generator generator;
  STATIGRAD_LAYER(WeightNoise, weight, generator);

  constexpr auto forward(auto rows) const {
    const auto before = sg::rand_like(weight, generator) * weight;
    const auto body = [&](auto carry, auto /*row*/) {
      return std::tuple{carry, std::tuple{before, sg::rand_like(weight, generator)}};
    };
    const auto [kept, fresh] = std::get<1>(sg::scan(body, sg::sum(rows), rows));
    return std::tuple{kept - before, fresh};
  }
};

}  // namespace

TEST_CASE("a draw from weights alone belongs where it is written, not where it is first used") {
  const auto [gaps, fresh] = sg::predict(WeightNoise()(sg::Tensor<double, 2>()));
  CHECK(values(gaps) == std::vector<double>{0, 0});
  CHECK(fresh(0) != fresh(1));
}
