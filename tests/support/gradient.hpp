#pragma once

#include <cmath>
#include <cstdint>
#include <tuple>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"

namespace sg = statigrad;

inline constexpr auto batch = sg::dim<"batch">;

/// The elements in C order.
template <class T, auto... E>
auto values(const sg::Tensor<T, E...>& tensor) {
  const auto packed = tensor.contiguous();
  return std::vector<std::remove_const_t<T>>(packed.data(), packed.data() + packed.size());
}

/// Fills tensors and weights with numbers between -1 and 1.
void randomize(std::uint64_t seed, auto&... arrays) {
  sg::Random random(seed);
  const auto fill = [&]<class A>(A& array) {
    for (sg::Index i = 0; i < array.size(); ++i)
      array.data()[i] = static_cast<typename A::value_type>(random.uniform(-1, 1));
  };
  (fill(arrays), ...);
}

/// Compares the gradient of `expression` for each variable, a packed tensor or a weight of doubles, with central
/// differences, under a random incoming gradient.
template <class E, class... V>
void check_gradients(const E& expression, V&... variables) {
  auto incoming = sg::predict(expression);
  randomize(99, incoming);
  const auto weighted_sum = [&] {
    const auto output = sg::predict(expression);
    double sum = 0;
    for (sg::Index i = 0; i < output.size(); ++i) sum += output.data()[i] * incoming.data()[i];
    return sum;
  };
  int position = 0;
  const auto compare = [&](double* elements, const auto& gradient) {
    constexpr double step = 1e-6;
    for (sg::Index i = 0; i < gradient.size(); ++i) {
      const double original = elements[i];
      elements[i] = original + step;
      const double above = weighted_sum();
      elements[i] = original - step;
      const double slope = (above - weighted_sum()) / (2 * step);
      elements[i] = original;
      INFO("variable " << position << ", element " << i);
      REQUIRE_THAT(gradient.data()[i], WithinAbs(slope, 1e-7 * (1 + std::abs(slope))));
    }
    ++position;
  };
  std::apply([&](const auto&... gradients) { (compare(variables.data(), gradients), ...); },
             sg::grad(expression * incoming, variables...));
}
