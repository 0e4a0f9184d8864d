#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
#include <vector>

#include "backend/agreement.hpp"

namespace loop_state_checks {

using Norm = sg::BatchNorm1d<3, {.momentum = 0.25}, double>;
using Steps = sg::Tensor<double, sg::dim<"time">, 4, 3>;

/// What the batches, one evaluation after another, make of a new layer.
void require_statistics_of(const Norm& actual, const Steps& batches, const auto& takes) {
  const Norm expected;
  for (sg::Index i = 0; i < batches.extent(0); ++i) {
    const auto x = batches.slice<0>(i, i + 1).reshape<4, 3>();
    for (const double factor : takes(x)) sg::predict(sg::train_mode(expected)(factor * x));
  }
  require_close(actual.running_mean, expected.running_mean);
  require_close(actual.running_var, expected.running_var);
  CHECK(actual.num_batches_tracked.item() == expected.num_batches_tracked.item());
}

TEST_CASE("batch norm trains inside scan as it does step by step") {
  sg::Random random(1);
  const auto batches = Steps::randn(random, GENERATE(0, 1, 7));
  const auto first = sg::Tensor<double, 4, 3>::zeros();
  const auto twice = [](auto total, auto x, const auto& layer) {
    const auto once = layer(x);
    return std::tuple{sg::sin(total + once) + layer(2 * x), std::tuple{}};
  };
  const auto both = [](const auto& /*x*/) { return std::vector<double>{1, 2}; };

  Norm norm;
  const auto [slope] = sg::grad(std::get<0>(sg::scan(twice, first, batches, norm)), norm.weight);
  require_statistics_of(norm, batches, both);

  Norm chunked;
  const auto [same_slope] =
      sg::grad(std::get<0>(sg::scan(sg::recompute<2>(twice), first, batches, chunked)), chunked.weight);
  require_close(same_slope, slope);
  require_statistics_of(chunked, batches, both);

  Norm guarded;
  const auto sometimes = [](auto total, auto x, const auto& layer) {
    const auto y = sg::cond(sg::sum(x) > 0, layer, [](auto same) { return same; }, x);
    return std::tuple{total + y, std::tuple{}};
  };
  sg::grad(std::get<0>(sg::scan(sometimes, first, batches, guarded)), guarded.weight);
  require_statistics_of(guarded, batches, [](const auto& x) {
    return std::vector<double>(sg::predict(sg::sum(x)).item() > 0 ? 1 : 0, 1);
  });
}

TEST_CASE("stacked recurrent layers have PyTorch's names, take their sizes at run time, and check their lengths") {
  sg::GRU<2, sg::dim<"hidden">, {.num_layers = 2, .dropout = 0.5, .bidirectional = true}> gru(3);
  std::string names;
  sg::for_each_weight(gru, [&](const std::string& name, const auto& weight) {
    if (name.starts_with("weight_ih")) names += name + ':' + std::to_string(weight.extent(-1)) + ' ';
  });
  CHECK(names == "weight_ih_l0:2 weight_ih_l0_reverse:2 weight_ih_l1:6 weight_ih_l1_reverse:6 ");

  const auto x = sg::Tensor<float, 4, 2, 2>::ones();
  x(3, 0, 1) = std::numeric_limits<float>::quiet_NaN();
  const auto outputs = [&](std::int64_t length) {
    return sg::predict(std::get<0>(gru(x, sg::Tensor<std::int64_t, 2>{3, length})));
  };
  const auto padded = outputs(0);
  CHECK(std::isfinite(padded(2, 0, 5)));
  CHECK(padded(3, 0, 0) == 0);
  CHECK(padded(0, 1, 0) == 0);
  CHECK_THROWS_WITH(outputs(5), ContainsSubstring("lengths must be from 0 to the number of steps"));
  CHECK_THROWS_WITH(outputs(-1), ContainsSubstring("lengths must be from 0 to the number of steps"));
}

}  // namespace loop_state_checks
