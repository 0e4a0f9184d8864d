#pragma once

#include <cstdint>

#include <statigrad/statigrad.hpp>

// The workloads of peers/workloads.py, written as a user would write them.
namespace workloads {

namespace sg = statigrad;

inline constexpr auto batch = sg::dim<"batch">;

struct Regression {
  static auto loss(const auto& output, const auto& target) { return sg::mse_loss(output, target); }
};

struct Classification {
  using Y = sg::Tensor<std::int64_t, batch>;
  static auto loss(const auto& logits, const auto& labels) { return sg::cross_entropy(logits, labels); }
};

struct Tiny : Regression {
  using Model = sg::Sequential<sg::Linear<16, 64>, sg::Tanh<>, sg::Linear<64, 64>, sg::Tanh<>, sg::Linear<64, 4>>;
  using X = sg::Tensor<float, batch, 16>;
  using Y = sg::Tensor<float, batch, 4>;
};

struct Mlp : Classification {
  using Model = sg::Sequential<sg::Linear<784, 256>, sg::ReLU<>, sg::Linear<256, 128>, sg::ReLU<>, sg::Linear<128, 10>>;
  using X = sg::Tensor<float, batch, 784>;
};

struct Cnn : Classification {
  using Model = sg::Sequential<sg::Conv2d<1, 32, 3, {.padding = 1}>, sg::ReLU<>, sg::MaxPool2d<2>,
                               sg::Conv2d<32, 64, 3, {.padding = 1}>, sg::ReLU<>, sg::MaxPool2d<2>, sg::Flatten<>,
                               sg::Linear<3136, 128>, sg::ReLU<>, sg::Linear<128, 10>>;
  using X = sg::Tensor<float, batch, 1, 28, 28>;
};

}  // namespace workloads
