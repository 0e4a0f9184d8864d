#pragma once

#include <cstdint>
#include <type_traits>

#include <statigrad/statigrad.hpp>

#include "research.hpp"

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

struct Autoencoder : Regression {
  using Model =
      sg::Sequential<sg::Conv2d<1, 32, 3, {.stride = 2, .padding = 1}>, sg::ReLU<>,
                     sg::Conv2d<32, 64, 3, {.stride = 2, .padding = 1}>, sg::ReLU<>,
                     sg::ConvTranspose2d<64, 32, 3, {.stride = 2, .padding = 1, .output_padding = 1}>, sg::ReLU<>,
                     sg::ConvTranspose2d<32, 1, 3, {.stride = 2, .padding = 1, .output_padding = 1}>, sg::Sigmoid<>>;
  using X = sg::Tensor<float, batch, 1, 28, 28>;
  using Y = X;
};

template <int In, int Out = In, int Stride = 1>
struct Residual {
  sg::Conv2d<In, Out, 3, {.stride = Stride, .padding = 1, .bias = false}> conv1;
  sg::BatchNorm2d<Out> bn1;
  sg::Conv2d<Out, Out, 3, {.padding = 1, .bias = false}> conv2;
  sg::BatchNorm2d<Out> bn2;
  std::conditional_t<Stride == 1, sg::Sequential<>, sg::Conv2d<In, Out, 1, {.stride = Stride, .bias = false}>> skip;
  STATIGRAD_LAYER(Residual, conv1, bn1, conv2, bn2, skip);

  constexpr auto forward(auto x) const { return sg::relu(bn2(conv2(sg::relu(bn1(conv1(x))))) + skip(x)); }
};

struct Resnet : Classification {
  using Model =
      sg::Sequential<sg::Conv2d<3, 16, 3, {.padding = 1, .bias = false}>, sg::BatchNorm2d<16>, sg::ReLU<>, Residual<16>,
                     Residual<16>, Residual<16>, Residual<16, 32, 2>, Residual<32>, Residual<32>, Residual<32, 64, 2>,
                     Residual<64>, Residual<64>, sg::AdaptiveAvgPool2d<1>, sg::Flatten<>, sg::Linear<64, 10>>;
  using X = sg::Tensor<float, batch, 3, 32, 32>;
};

template <int Width, int Heads>
struct Block {
  sg::LayerNorm<Width> norm1, norm2;
  sg::Linear<Width, 3 * Width> qkv;
  sg::Linear<Width, Width> proj;
  sg::Linear<Width, 4 * Width> up;
  sg::Linear<4 * Width, Width> down;
  STATIGRAD_LAYER(Block, norm1, norm2, qkv, proj, up, down);

  constexpr auto forward(auto x) const {
    constexpr auto length = sg::extent_of<decltype(x), 1>;
    auto heads = sg::permute<2, 0, 3, 1, 4>(sg::reshape<batch, length, 3, Heads, -1>(qkv(norm1(x))));
    auto mixed = sg::scaled_dot_product_attention<{.is_causal = true}>(sg::select<0, 0>(heads), sg::select<0, 1>(heads),
                                                                       sg::select<0, 2>(heads));
    x = x + proj(sg::reshape<batch, length, Width>(sg::transpose<1, 2>(mixed)));
    return x + down(sg::gelu<"tanh">(up(norm2(x))));
  }
};

struct Gpt {
  struct Model {
    sg::Embedding<96, 128> token;
    sg::Embedding<64, 128> position;
    sg::Repeat<Block<128, 4>, 4> blocks;
    sg::LayerNorm<128> norm;
    sg::Linear<128, 96> head;
    STATIGRAD_LAYER(Model, token, position, blocks, norm, head);

    constexpr auto forward(auto x) const { return head(norm(blocks(token(x) + position.weight))); }
  };
  using X = sg::Tensor<std::int64_t, batch, 64>;
  using Y = X;

  static auto loss(const auto& logits, const auto& labels) {
    return sg::cross_entropy(sg::flatten<0, 1>(logits), sg::flatten(labels));
  }
};

struct Pinn : research::Pinn, Regression {};
struct Forces : research::Forces, Regression {};
struct Fluid : research::Fluid, Regression {};
struct Lstm : research::Lstm, Regression {};
struct Mobile : research::Mobile, Regression {};
struct Unet : research::Unet, Regression {};

}  // namespace workloads
