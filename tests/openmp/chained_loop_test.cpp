// A block of rows goes through all the iterations of a loop at once, if no row depends on another.
#include <cstdint>
#include <tuple>

#include "openmp/chained.hpp"

namespace {

/// How many loops have run as chains, all with the right results.
int chained_loops(const auto& x, const auto&... variables) {
  chained::compare(x, variables...);
  return chained::Threads::loops;
}

}  // namespace

TEST_CASE("each thread takes its own sequences through a recurrent layer") {
  sg::LSTM<4, 24, {}, double> lstm;
  sg::initialize(lstm, 1);
  for (const sg::Index steps : {1, 40, 41}) {
    for (const sg::Index rows : {1, 6, 49}) {
      sg::Tensor<double, sg::dim<"steps">, batch, 4> x(steps, rows);
      randomize(2, x);
      INFO(steps << " steps of " << rows << " rows");
      const int loops = chained_loops(sg::mean(sg::sin(std::get<0>(lstm(x)))), x, lstm.weight_hh_l0, lstm.bias_hh_l0);
      if (steps == 1 || rows == 1) CHECK(loops == 0);
      if (steps > 1 && rows == 49) CHECK(loops >= 4);
    }
  }
}

TEST_CASE("carries that change places end where they began, after any number of iterations") {
  sg::Tensor<double, batch, 4> position(30000), speed(30000);
  randomize(3, position, speed);
  const auto step = [](auto state, auto push) {
    const auto [q, v] = state;
    return std::tuple{std::tuple{q + 0.1 * v, v - 0.1 * sg::sin(q) + push}, std::tuple{}};
  };
  for (const sg::Index steps : {0, 1, 2, 7}) {
    sg::Tensor<double, sg::dim<"steps">> pushes(steps);
    randomize(4, pushes);
    INFO(steps << " steps");
    const auto last = std::get<0>(sg::scan(step, std::tuple{position, speed}, pushes));
    const auto product = std::get<0>(last) * std::get<1>(last);
    const auto expected = sg::predict(sg::detail::on(chained::Threads{{}, 0}, product));
    for (const int threads : {1, 3}) {
      chained::Threads::loops = 0;
      require_close(sg::predict(sg::detail::on(chained::Threads{{}, threads}, product)), expected);
      CHECK(chained::Threads::loops == (steps > 0 ? 1 : 0));
    }
    CHECK((chained_loops(sg::mean(product), position, speed) > 0) == (steps > 0));
  }
}

TEST_CASE("a loop whose rows meet stays in step") {
  sg::Tensor<double, batch, 16> first(3000);
  randomize(5, first);
  const auto after = [&]<class Next>(Next /*next*/) {
    const auto step = [](auto state, auto /*input*/) { return std::tuple{Next{}(state), std::tuple{}}; };
    return sg::mean(sg::sin(std::get<0>(sg::scan<6>(step, first, std::tuple{}))));
  };
  CHECK(chained_loops(after([](auto u) { return sg::tanh(u) + sg::flip<1>(u); }), first) > 0);
  CHECK(chained_loops(after([](auto u) { return sg::tanh(u) + sg::flip<0>(u); }), first) == 0);
  CHECK(chained_loops(after([](auto u) { return sg::tanh(u) - sg::mean<0>(u * u); }), first) == 0);
  CHECK(chained_loops(after([](auto u) { return sg::tanh(u) * sg::select<0, 5>(u); }), first) == 0);
}

TEST_CASE("an inner loop is a chain at each iteration of the outer one") {
  sg::Tensor<double, batch, 8> first(2000);
  randomize(6, first);
  const auto step = [](auto state, auto /*input*/) { return std::tuple{state + 0.1 * sg::sin(state), std::tuple{}}; };
  const auto rollout = std::get<0>(sg::scan<20>(sg::recompute<2>(step), first, std::tuple{}));
  CHECK(chained_loops(sg::mean(rollout * rollout), first) > 4);
}

TEST_CASE("a branch is a chain only when it is taken") {
  sg::Tensor<double, batch, 8> x(9000);
  randomize(7, x);
  for (const double sign : {-1.0, 1.0}) {
    const auto flag = sg::Tensor<double>::full(sign);
    const auto y = sg::cond(flag > 0, [](auto a) { return sg::sin(a); }, [](auto a) { return sg::tanh(a); }, x);
    CHECK(chained_loops(sg::mean(y * x), x) > 0);
  }
}

TEST_CASE("each block of rows counts its own iterations") {
  sg::Tensor<double, batch, 8> first(20000);
  randomize(8, first);
  const auto step = [](auto state, auto number) { return std::tuple{sg::sin(state * (number + 1)), std::tuple{}}; };
  CHECK(chained_loops(sg::mean(std::get<0>(sg::scan(step, first, 5))), first) > 0);
}
