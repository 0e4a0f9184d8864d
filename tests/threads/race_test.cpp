// Built with ThreadSanitizer, which fails the test if it sees a race.
#include <array>
#include <thread>
#include <tuple>
#include <vector>

#include "support/gradient.hpp"

namespace {

using Model = sg::Sequential<sg::Linear<3, 8>, sg::Tanh<>, sg::Linear<8, 2>>;

/// What `work` returns on each of four threads that run at once.
auto on_threads(const auto& work) {
  std::array<decltype(work()), 4> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (auto& result : results) threads.emplace_back([&] { result = work(); });
  }
  return results;
}

}  // namespace

TEST_CASE("threads share one const model, and one compiled function") {
  const Model model;
  const sg::Tensor<float, 3> shared_input{1, 2, 3};
  const auto linearize = sg::compile([](auto u, const auto& f) { return std::tuple{f(u), sg::jacobian(f, u)}; });
  const auto sweep = [&] {
    std::vector<float> results;
    for (int cell = 0; cell < 200; ++cell) {
      const std::array<float, 3> state{static_cast<float>(cell) / 100, 1, -1};
      std::array<float, 2> value{};
      Eigen::Matrix<float, 2, 3> slope;
      linearize.predict_into(std::tie(value, slope), state, model);
      results.insert(results.end(), {value[1], slope(1, 2), sg::predict(model(shared_input))(0)});
      if (cell % 50 == 0) sg::release_workspace();
    }
    return results;
  };
  const auto expected = sweep();
  for (const auto& results : on_threads(sweep)) CHECK(results == expected);
}

TEST_CASE("threads train models of their own on shared data") {
  sg::Tensor<float, batch, 3> x(16);
  sg::Tensor<float, batch, 2> y(16);
  randomize(1, x, y);
  const auto fit = [&] {
    Model model;
    sg::initialize(model, 2);
    auto optimizer = sg::adam();
    for (int step = 0; step < 100; ++step) {
      sg::train(sg::mse_loss(model(x.slice<0>(step % 8, 16)), y.slice<0>(step % 8, 16)), optimizer);
    }
    return model.get<0>().weight.value();  // freed by another thread
  };
  const auto expected = values(fit());
  for (const auto& weight : on_threads(fit)) CHECK(values(weight) == expected);
}
