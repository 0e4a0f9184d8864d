#include <set>
#include <tuple>

#include "transforms/agreement.hpp"

namespace transforms::recomputing {

struct Step {
  sg::Linear<3, 8, double> up;
  sg::Dropout<0.25, double> dropout;
  sg::Linear<8, 3, double> down;
  STATIGRAD_LAYER(Step, up, dropout, down);

  constexpr auto forward(auto h, auto x) const {
    const auto next = h + 0.3 * down(dropout(sg::tanh(up(h + x))));
    return std::tuple{next, sg::sum(next * next)};
  }
};

constexpr auto total(const auto& results) { return sg::sum(std::get<0>(results)) + 0.1 * std::get<1>(results); }

struct Diffusion {
  sg::Weight<double> rate = 0.1;
  STATIGRAD_LAYER(Diffusion, rate);

  constexpr auto forward(auto u, auto /*step*/) const {
    for (int stage = 0; stage < 4; ++stage) u = u + rate * sg::tanh(sg::flip(u) - u);
    return std::tuple{u, std::tuple{}};
  }
};

TEST_CASE("recompute changes no value or gradient of a scan, and repeats its random draws") {
  Step step;
  sg::initialize(step, 1);
  sg::Tensor<double, 3> first;
  randomize(2, first);
  const auto run = [&](const auto& body, const auto& xs) {
    step.dropout.generator.seed(9);
    return sg::value_and_grad(total(sg::scan(body, first, xs)), first, xs, step.up.weight);
  };
  sg::Tensor<double, sg::dim<"time">, 3> xs(7);
  randomize(3, xs);
  const auto expected = run(step, xs);
  const auto actual = run(sg::recompute(step), xs);
  check_close(std::get<0>(actual), std::get<0>(expected));
  check_close(std::get<1>(actual), std::get<1>(expected));
  check_close(std::get<2>(actual), std::get<2>(expected));
  check_close(std::get<3>(actual), std::get<3>(expected));
}

TEST_CASE("two levels agree with one at any length") {
  Step step;
  sg::initialize(step, 4);
  sg::Tensor<double, 3> first;
  randomize(5, first);
  for (const int length : {0, 1, 2, 5, 9, 10, 23}) {
    sg::Tensor<double, sg::dim<"time">, 3> xs(length);
    randomize(6, xs);
    const auto body = sg::eval_mode(step);
    check_agreement(total(sg::scan(sg::recompute<2>(body), first, xs)), total(sg::scan(body, first, xs)), first, xs,
                    step.down.weight);
  }
}

TEST_CASE("two levels draw anew at each step, and the same again for the gradient") {
  const sg::Generator generator;
  const sg::Tensor<double, 11> x{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  const auto body = [](auto none, auto row, auto random) { return std::tuple{none, row * sg::rand_like(row, random)}; };
  const auto [drawn, slope] =
      sg::value_and_grad(std::get<1>(sg::scan(sg::recompute<2>(body), std::tuple{}, x, generator)), x);
  CHECK(values(drawn) == values(slope));
  CHECK(std::set(drawn.data(), drawn.data() + drawn.size()).size() == 11);
}

TEST_CASE("a rollout under recompute stores its states alone, and under two levels their root") {
  const Diffusion diffusion;
  const sg::Tensor<double, 500> first;
  constexpr sg::Index state = 500 * sizeof(double);
  const auto bytes = [&](const auto& body) { return training_bytes(sg::sum(std::get<0>(sg::scan(body, first, 900)))); };
  CHECK(bytes(diffusion) > 4 * 900 * state);
  CHECK(bytes(sg::recompute(diffusion)) < (900 + 30) * state);
  CHECK(bytes(sg::recompute<2>(diffusion)) < (2 * 30 + 30) * state);
}

TEST_CASE("recompute works on any function, with loops and branches inside, under vmap, and to the second order") {
  sg::Tensor<double, batch, 4, 3> x(2);
  sg::Tensor<double, 3, 3> w;
  randomize(7, x, w);
  constexpr auto block = [](auto rows, auto matrix) {
    const auto step = [&](auto h, auto row) {
      const auto mixed = sg::tanh(sg::matmul(matrix, h) + row);
      return std::tuple{
          sg::cond(sg::sum(row) > 0, [](auto v) { return sg::sin(v); }, [](auto v) { return v * v; }, mixed), h};
    };
    return sg::softmax(std::get<1>(sg::scan(step, sg::mean<0>(rows), sg::exp(rows) - 1)));
  };
  using Block = decltype(block);
  const auto plain = [](auto rows, auto matrix) { return sg::sin(3 * Block{}(rows, matrix)); };
  const auto frugal = [](auto rows, auto matrix) { return sg::sin(3 * sg::recompute(Block{})(rows, matrix)); };
  check_agreement(sg::vmap(frugal)(x, w), sg::vmap(plain)(x, w), x, w);
  const auto row = row_of(x, 0);
  check_agreement(sg::grad_of(frugal)(row, w), sg::grad_of(plain)(row, w), w);
}

TEST_CASE("recompute outside a loop computes again what it would have stored") {
  const sg::Weight<double, 1000> w;
  const auto chain = [](auto x) {
    for (int i = 0; i < 6; ++i) x = sg::flip(sg::tanh(x));
    return x;
  };
  const auto twice = [](const auto& f, const auto& x) { return sg::sum(f(f(f(f(x))))); };
  const sg::Index stored = training_bytes(twice(sg::compile(chain), w));
  CHECK(stored > 20 * 8000);
  CHECK(training_bytes(twice(sg::recompute(chain), w)) < stored / 2);
}

TEST_CASE("the number of a scan's steps may be known only at run time") {
  const auto body = [](auto sum, auto step, auto rate) { return std::tuple{sum * rate + step, step}; };
  const sg::Tensor<double> zero;
  for (const int steps : {4, 0, 2}) {
    const auto [last, numbers] = sg::predict(sg::scan(body, zero, steps, 10.0));
    CHECK(last.item() == (steps == 4 ? 123 : steps == 2 ? 1 : 0));
    REQUIRE(numbers.size() == steps);
    for (int i = 0; i < steps; ++i) CHECK(numbers(i) == i);
  }
  CHECK(values(std::get<1>(sg::predict(sg::scan(sg::recompute<2>(body), zero, std::size_t{5}, 10.0)))) ==
        std::vector<sg::Index>{0, 1, 2, 3, 4});
  CHECK_THROWS_WITH(sg::predict(sg::scan(body, zero, -1, 10.0)), ContainsSubstring("must not be negative"));
}

}  // namespace transforms::recomputing
