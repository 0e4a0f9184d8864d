#pragma once

#include <array>
#include <cstdint>

#include <statigrad/statigrad.hpp>

// The twin of `Network` in tests/oracle/files.py.
namespace twin {

template <int In, int Out>
struct Linear {
  statigrad::Weight<float, Out, In> weight;
  statigrad::Weight<float, Out> bias;
  STATIGRAD_STRUCT(Linear, weight, bias);
};

struct BatchNorm {
  statigrad::Weight<float, 3> weight, bias;
  statigrad::Tensor<float, 3> running_mean, running_var;
  statigrad::Tensor<std::int64_t> num_batches_tracked;
  statigrad::Scalar<float> momentum = 0.1f;
  STATIGRAD_STRUCT(BatchNorm, weight, bias, running_mean, running_var, num_batches_tracked, momentum);
};

struct Network {
  Linear<2, 3> stem;
  BatchNorm norm;
  std::array<Linear<3, 3>, 2> blocks;
  STATIGRAD_STRUCT(Network, stem, norm, blocks);
};

}  // namespace twin
