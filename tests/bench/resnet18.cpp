// Times predict of ResNet-18 on one image, for peers/resnet18.py: resnet18 WEIGHTS
// It prints the median microseconds, and then the first logit for an image of ones.

#include <cstdio>
#include <type_traits>

#include <statigrad/io/model.hpp>
#include <statigrad/statigrad.hpp>

#include "timing.hpp"

namespace sg = statigrad;

template <int In, int Out, int Kernel, int Stride = 1>
using ConvNorm = sg::Sequential<sg::Conv2d<In, Out, Kernel, {.stride = Stride, .padding = Kernel / 2, .bias = false}>,
                                sg::BatchNorm2d<Out>>;

template <int In, int Out = In>
struct Block {
  ConvNorm<In, Out, 3, Out / In> first;
  ConvNorm<Out, Out, 3> second;
  std::conditional_t<In == Out, sg::Sequential<>, ConvNorm<In, Out, 1, 2>> skip;
  STATIGRAD_LAYER(Block, first, second, skip);

  constexpr auto forward(auto x) const { return sg::relu(second(sg::relu(first(x))) + skip(x)); }
};

using Resnet18 =
    sg::Sequential<ConvNorm<3, 64, 7, 2>, sg::ReLU<>, sg::MaxPool2d<3, {.stride = 2, .padding = 1}>, Block<64>,
                   Block<64>, Block<64, 128>, Block<128>, Block<128, 256>, Block<256>, Block<256, 512>, Block<512>,
                   sg::AdaptiveAvgPool2d<1>, sg::Flatten<>, sg::Linear<512, 1000>>;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  Resnet18 model;
  sg::load(model, argv[1]);
  const auto logits = model(sg::Tensor<float, sg::dim<"batch">, 3, 224, 224>::ones(1));
  const double seconds = bench::median_seconds(1.5, [&] { sg::predict(logits); });
  std::printf("%.0f %.8g\n", seconds * 1e6, sg::predict(logits)(0, 0));
}
