// Times `tiny` and `autoencoder` with run-time widths, beside the same with constant ones.

#include <cstddef>
#include <cstdio>

#include "timing.hpp"
#include "workloads.hpp"

namespace sg = statigrad;

namespace {

constexpr double allowed_ratio = 1.5;

using workloads::batch;
constexpr auto in = sg::dim<"in">;
constexpr auto hidden = sg::dim<"hidden">;
constexpr auto out = sg::dim<"out">;

using Sized =
    sg::Sequential<sg::Linear<in, hidden>, sg::Tanh<>, sg::Linear<hidden, hidden>, sg::Tanh<>, sg::Linear<hidden, out>>;

/// `calls` are timed together, where one is too short for the clock.
bool is_fast_enough(const char* what, const auto& constant, const auto& sized, int calls = 20) {
  const auto repeated = [calls](const auto& action) {
    return [&action, calls] {
      for (int call = 0; call < calls; ++call) action();
    };
  };
  const auto [expected, seconds] = bench::medians_in_turns(1, repeated(constant), repeated(sized));
  std::printf("%-24s constant %8.2f us, run-time %8.2f us: %.2fx the speed, at least %.2fx\n", what,
              expected * 1e6 / calls, seconds * 1e6 / calls, expected / seconds, 1 / allowed_ratio);
  return seconds <= allowed_ratio * expected;
}

bool is_tiny_fast_enough() {
  workloads::Tiny::Model constant;
  Sized sized({16, 64}, {}, {64, 64}, {}, {64, 4});
  sg::initialize(constant, 1);
  sg::initialize(sized, 1);

  sg::Random random(1);
  const auto x = workloads::Tiny::X::randn(random, 32);
  const auto y = workloads::Tiny::Y::randn(random, 32);
  const sg::Tensor<float, batch, in> sized_x = x;
  const sg::Tensor<float, batch, out> sized_y = y;
  const auto one = x.slice<0>(0, 1);
  const auto sized_one = sized_x.slice<0>(0, 1);
  auto optimizer = sg::adam();
  auto sized_optimizer = sg::adam();

  const bool results[] = {is_fast_enough(
                              "a prediction, batch 32", [&] { (void)sg::predict(constant(x)); },
                              [&] { (void)sg::predict(sized(sized_x)); }),
                          is_fast_enough(
                              "a prediction, batch 1", [&] { (void)sg::predict(constant(one)); },
                              [&] { (void)sg::predict(sized(sized_one)); }),
                          is_fast_enough(
                              "a training step", [&] { sg::train(sg::mse_loss(constant(x), y), optimizer); },
                              [&] { sg::train(sg::mse_loss(sized(sized_x), sized_y), sized_optimizer); })};
  return results[0] && results[1] && results[2];
}

bool is_autoencoder_fast_enough() {
  workloads::Autoencoder::Model constant;
  sg::Sequential<sg::Conv2d<1, hidden, 3, {.stride = 2, .padding = 1}>, sg::ReLU<>,
                 sg::Conv2d<hidden, 2 * hidden, 3, {.stride = 2, .padding = 1}>, sg::ReLU<>,
                 sg::ConvTranspose2d<2 * hidden, hidden, 3, {.stride = 2, .padding = 1, .output_padding = 1}>,
                 sg::ReLU<>, sg::ConvTranspose2d<hidden, 1, 3, {.stride = 2, .padding = 1, .output_padding = 1}>,
                 sg::Sigmoid<>>
      sized({32}, {}, {32, 64}, {}, {64, 32}, {}, {32}, {});
  sg::initialize(constant, 1);
  sg::initialize(sized, 1);
  sg::Random random(1);
  const auto x = workloads::Autoencoder::X::rand(random, 64);
  auto optimizer = sg::adam();
  auto sized_optimizer = sg::adam();
  return is_fast_enough(
      "a step of autoencoder", [&] { sg::train(sg::mse_loss(constant(x), x), optimizer); },
      [&] { sg::train(sg::mse_loss(sized(x), x), sized_optimizer); }, 1);
}

}  // namespace

int main() {
  bench::use_one_thread();
  const bool results[] = {is_tiny_fast_enough(), is_autoencoder_fast_enough()};
  return results[0] && results[1] ? 0 : 1;
}
