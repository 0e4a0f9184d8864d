#include <algorithm>
#include <set>

#include "support/gradient.hpp"

namespace {

using Vector = sg::Tensor<float, batch>;

double mean_of(const auto& tensor, auto function) {
  double sum = 0;
  for (const double value : values(tensor)) sum += function(value);
  return sum / static_cast<double>(tensor.size());
}

struct Twice {
  sg::Dropout<0.5> drop;
  STATIGRAD_LAYER(Twice, drop);

  constexpr auto forward(auto x) const { return drop(x) - drop(x); }
};

struct Noisy {
  sg::Weight<float, 64> weight;
  sg::Generator generator;
  STATIGRAD_LAYER(Noisy, weight, generator);

  constexpr auto forward(auto x) const {
    const auto noisy = weight + sg::randn_like(weight, generator);
    const auto other = weight + sg::randn_like(weight, generator);
    return std::tuple{x + noisy - noisy, x + noisy - other};
  }
};

}  // namespace

TEST_CASE("dropout zeroes a share of the elements in training, and scales the rest") {
  sg::Dropout<0.25> drop;
  sg::initialize(drop, 1);
  const auto x = Vector::full(3, 100'003);
  const auto step = [&] { return sg::value_and_grad(drop(x), x); };

  const auto [y, gradient] = step();
  CHECK(mean_of(y, [](double v) { return v == 0; }) == Approx(0.25).margin(0.005));
  CHECK(mean_of(y, [](double v) { return v == 0 || v == 4; }) == 1);
  CHECK(values(sg::predict(gradient * 3)) == values(y));
  CHECK(values(sg::predict(drop(x))) == values(x));

  SECTION("the next step draws independently, and a seed repeats") {
    const auto next = values(std::get<0>(step()));
    CHECK(mean_of(y, [&, i = 0U](double v) mutable { return next[i++] + v == 0; }) == Approx(0.0625).margin(0.003));
    sg::initialize(drop, 1);
    CHECK(values(std::get<0>(step())) == values(y));
    sg::initialize(drop, 2);
    CHECK(values(std::get<0>(step())) != values(y));
  }
  SECTION("the probability is a run-time number") {
    drop.p = 0;
    CHECK(values(std::get<0>(step())) == values(x));
    drop.p = 1;
    CHECK(mean_of(std::get<0>(step()), [](double v) { return v == 0; }) == 1);
    drop.p = 1.5;
    CHECK_THROWS_WITH(step(), ContainsSubstring("dropout: the probability must be between 0 and 1, not 1.5"));
  }
}

TEST_CASE("all uses of a call see one mask, and two calls see two") {
  sg::Dropout<0.5> drop;
  const auto x = Vector::ones(256);
  const auto out = sg::train_mode(drop)(x);
  const auto other = sg::train_mode(drop)(x);

  sg::initialize(drop, 1);
  const auto [a, b, c] = sg::predict(std::tuple{out, out, out});
  CHECK(values(a) == values(b));
  CHECK(values(a) == values(c));

  // The three have one type but are not one call, so the compiler's guess is wrong.
  sg::initialize(drop, 1);
  const auto [first, second, third] = sg::predict(std::tuple{out, other, out});
  CHECK(values(first) == values(a));
  CHECK(values(first) == values(third));
  CHECK(values(first) != values(second));

  const Twice twice;
  CHECK(values(sg::predict(sg::train_mode(twice)(x))) != std::vector<float>(256, 0));
}

TEST_CASE("each turn of a scan draws anew, and its gradient sees the same masks") {
  const sg::Dropout<0.5> drop;
  const auto x = sg::Tensor<float, 2, 64>::ones();
  const auto body = [](auto carry, auto row, const auto& layer) { return std::tuple{carry, layer(row)}; };
  const auto [y, gradient] = sg::value_and_grad(std::get<1>(sg::scan(body, 0.0F, x, drop)), x);
  CHECK(values(y.slice<0, 0, 1>()) != values(y.slice<0, 1, 2>()));
  CHECK(values(y) == values(gradient));
}

TEST_CASE("noise on a weight is one value inside forward") {
  const auto [same, different] = sg::predict(Noisy{}(sg::Tensor<float, 64>{}));
  CHECK(values(same) == std::vector<float>(64, 0));
  CHECK(values(different) != std::vector<float>(64, 0));
}

TEST_CASE("samples follow their distributions") {
  sg::Generator generator;
  generator.seed(3);
  const sg::Tensor<double, 200'001> doubles;
  const auto [uniform, normal] = sg::predict(
      std::tuple{sg::rand_like(doubles, generator), sg::randn_like(sg::Tensor<float, 200'001>{}, generator)});

  const auto drawn = values(uniform);
  CHECK(std::set(drawn.begin(), drawn.end()).size() == drawn.size());
  CHECK(std::ranges::min(drawn) >= 0);
  CHECK(std::ranges::max(drawn) < 1);
  CHECK(mean_of(uniform, [](double v) { return v < 0.3; }) == Approx(0.3).margin(0.004));
  const auto times_previous = [previous = 0.0](double v) mutable {
    return (v - 0.5) * std::exchange(previous, v - 0.5);
  };
  CHECK(mean_of(uniform, times_previous) == Approx(0).margin(0.001));

  CHECK(mean_of(normal, [](double v) { return v; }) == Approx(0).margin(0.01));
  CHECK(mean_of(normal, [](double v) { return v * v; }) == Approx(1).margin(0.013));
  CHECK(mean_of(normal, [](double v) { return v > 2; }) == Approx(0.02275).margin(0.0014));
}

TEST_CASE("the function dropout drops in training only") {
  sg::Generator generator;
  sg::initialize(generator, 5);
  const auto x = Vector::full(3, 200);
  const auto [by_function] = sg::grad(sg::dropout(x, 0.25, generator), x);
  CHECK(mean_of(by_function, [](double v) { return v == 0; }) == Approx(0.25).margin(0.1));
  CHECK(values(sg::predict(sg::dropout(x, 0.25, generator))) == values(x));
}
