// A tour of what the compiler checks. As it stands this program compiles. Each of these flags makes one mistake:
//   -DWRONG_FEATURES  -DWRONG_CHANNELS  -DWRONG_NAME  -DWRONG_TYPE

#include <cstdint>
#include <cstdio>
#include <type_traits>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"

namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;

#ifdef WRONG_FEATURES
constexpr int features = 8 * 28 * 28;  // forgets the pooling
#else
constexpr int features = 8 * 14 * 14;
#endif

#ifdef WRONG_CHANNELS
using Images = sg::Tensor<float, batch, 3, 28, 28>;  // colour
#elif defined(WRONG_TYPE)
using Images = sg::Tensor<double, batch, 1, 28, 28>;
#else
using Images = sg::Tensor<float, batch, 1, 28, 28>;
#endif

#ifdef WRONG_NAME
using Labels = sg::Tensor<std::int64_t, sg::dim<"time">>;
#else
using Labels = sg::Tensor<std::int64_t, batch>;
#endif

using Features = sg::Sequential<sg::Conv2d<1, 8, 3, {.padding = 1}>, sg::ReLU<>, sg::MaxPool2d<2>>;
using Model = sg::Sequential<Features, sg::Flatten<>, sg::Linear<features, 10>>;

// A shape is a type, so it can be asserted on.
using Grey = sg::Tensor<float, batch, 1, 28, 28>;
static_assert(std::is_same_v<sg::ShapeOf<decltype(Features()(Grey()))>, sg::Shape<batch, 8, 14, 14>>);
static_assert(sg::extent_of<decltype(sg::flatten<0, 1>(Features()(Grey()))), 0> == batch * 8);

int main(int argc, char** argv) {
  support::Command command("Shows the one mistake that is left to run time. For the others, see the source.");
  return command.run(argc, argv, [&] {
    Model model;
    sg::initialize(model, command.seed);
    try {
      sg::predict(sg::cross_entropy(model(Images(64)), Labels(32)));
    } catch (const sg::Error& error) {
      std::printf("%s\n", error.what());
    }
  });
}
