#pragma once

#include <statigrad/statigrad.hpp>

namespace problems {

namespace sg = statigrad;

inline constexpr auto batch = sg::dim<"batch">;

using Point = sg::Weight<double, 4>;

inline Point far_start() { return {-1.2, 1, -0.5, 0.8}; }

/// Its minimum is 0, where every coordinate is 1.
inline auto rosenbrock(const Point& point) {
  return sg::share(point, [](auto p) {
    const auto first = sg::slice<0, 0, 3>(p);
    const auto valley = sg::slice<0, 1, 4>(p) - first * first;
    return sg::sum(100 * valley * valley + (1 - first) * (1 - first));
  });
}

using Network = sg::Sequential<sg::Linear<3, 5, double>, sg::Tanh<>, sg::Linear<5, 2, double>>;
using Inputs = sg::Tensor<double, batch, 3>;
using Targets = sg::Tensor<double, batch, 2>;

}  // namespace problems
