#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <statigrad/statigrad.hpp>

namespace support {

/// All of a model's weights, one after another.
std::vector<double> weights_of(const auto& model) {
  std::vector<double> all;
  statigrad::for_each_weight(model, [&](const std::string& /*name*/, const auto& weight) {
    all.insert(all.end(), weight.data(), weight.data() + weight.size());
  });
  return all;
}

/// The largest difference between two models' weights, or NaN.
double distance(const auto& a, const auto& b) {
  const std::vector<double> first = support::weights_of(a);
  const std::vector<double> second = support::weights_of(b);
  double largest = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (const double gap = std::abs(first[i] - second.at(i)); gap > largest || std::isnan(gap)) largest = gap;
  }
  return largest;
}

}  // namespace support
