#pragma once

#include <array>

#include <statigrad/statigrad.hpp>

// The twin of `Network` in tests/oracle/files.py.
namespace twin {

template <int In, int Out>
struct Linear {
  statigrad::Weight<float, Out, In> weight;
  statigrad::Weight<float, Out> bias;
  STATIGRAD_STRUCT(Linear, weight, bias);
};

struct Network {
  Linear<2, 3> stem;
  statigrad::BatchNorm1d<3> norm;
  statigrad::Dropout<> dropout;  // its rate and generator are not saved
  std::array<Linear<3, 3>, 2> blocks;
  STATIGRAD_STRUCT(Network, stem, norm, dropout, blocks);
};

}  // namespace twin
