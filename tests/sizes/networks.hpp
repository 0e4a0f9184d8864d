#pragma once

#include <statigrad/statigrad.hpp>

namespace networks {

namespace sg = statigrad;

inline constexpr auto batch = sg::dim<"batch">;
inline constexpr auto hidden = sg::dim<"hidden">;

struct Net {
  sg::Linear<3, hidden> first;
  sg::BatchNorm1d<hidden> norm;
  sg::Weight<float, hidden> gain = sg::init::constant(0.5);
  sg::Linear<hidden, 2> last;
  STATIGRAD_LAYER(Net, first, norm, gain, last);

  Net() = default;  // for the compiler's twin, and for load
  explicit Net(int width) : first(width), norm(width), gain(sg::init::constant(0.5), width), last(width) {}

  constexpr auto forward(auto x) const { return last(gain * sg::tanh(norm(first(x)))); }
};

struct Data {
  sg::Random random{1};
  sg::Tensor<float, batch, 3> x = sg::Tensor<float, batch, 3>::randn(random, 12);
  sg::Tensor<float, batch, 2> y = sg::Tensor<float, batch, 2>::randn(random, 12);

  [[nodiscard]] auto loss(const auto& model) const { return sg::mse_loss(model(x), y); }
};

inline Net seeded(int width, std::uint64_t seed = 1) {
  Net model(width);
  sg::initialize(model, seed);
  return model;
}

}  // namespace networks
