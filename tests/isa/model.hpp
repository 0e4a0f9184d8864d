#pragma once

#include <statigrad/statigrad.hpp>

#include <cmath>
#include <vector>

namespace isa {

namespace sg = statigrad;

using Model = sg::Sequential<sg::Conv2d<3, 14, 1>, sg::Tanh<>, sg::Conv2d<14, 20, 1>, sg::Flatten<>, sg::Dropout<0.01>,
                             sg::Linear<20 * 3 * 3, 21>>;

// A user's own code is compiled for the command line's instruction set, and yet called by the kernels of every other.
inline constexpr auto squash =
    sg::pointwise<"squash">([](auto x) { return std::atan(x); }, [](auto x) { return 1 / (1 + x * x); });

template <class Number>
[[gnu::noinline]] Number blend(Number a, Number b) {
  return 0.75 * a + 0.25 * b;
}

struct Smooth {
  [[nodiscard]] static auto elementwise(sg::Step /*step*/) {
    return [](auto& gradient, auto /*weight*/, auto& mean) { gradient = mean = blend(gradient, mean); };
  }
};

/// The losses of a few steps of training, from a file that names no instruction set and from one that does.
std::vector<float> train_portably(Model& model);
std::vector<float> train_natively(Model& model);

/// The same code in both files, so the linker keeps one copy of most of it.
inline std::vector<float> train(Model& model) {
  auto x = sg::Tensor<float, sg::dynamic, 3, 3, 3>::zeros(37);
  for (sg::Index i = 0; i < x.size(); ++i) x.data()[i] = static_cast<float>(i * 7 % 23) / 23 - 0.5F;
  const auto y = sg::Tensor<float, sg::dynamic, 21>::zeros(37);
  auto optimizer = sg::chain(Smooth{}, sg::Adam{}, sg::LearningRate{0.01});
  std::vector<float> losses(8);
  for (float& loss : losses) loss = sg::train(sg::mse_loss(squash(sg::sigmoid(model(x))), y), optimizer).item();
  return losses;
}

/// Compares a product with a naive loop. Each file has its own `Rows`, so it runs its own kernels, whatever the order
/// of linking. They have the same arguments, but for the width of their vectors.
template <int Rows>
void check_product() {
  constexpr int depth = 19;
  auto a = sg::Tensor<float, Rows, depth>::zeros();
  auto b = sg::Tensor<float, depth, depth>::zeros();
  for (int i = 0; i < Rows * depth; ++i) a.data()[i] = static_cast<float>(i % 7 - 3);
  for (int i = 0; i < depth * depth; ++i) b.data()[i] = static_cast<float>(i % 5 - 2);
  const auto c = sg::predict(sg::relu(sg::matmul(a, b)));
  for (int i = 0; i < Rows * depth; ++i) {
    float sum = 0;
    for (int k = 0; k < depth; ++k) sum += a.data()[i / depth * depth + k] * b.data()[k * depth + i % depth];
    if (c.data()[i] != (sum > 0 ? sum : 0)) throw sg::Error("a product is wrong");
  }
}

}  // namespace isa
