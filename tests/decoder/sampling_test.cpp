#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>

#include "backend/agreement.hpp"

namespace sampling_checks {

constexpr int trials = 20000;

void require_share(int count, double chance) {
  REQUIRE_THAT(count, WithinAbs(chance * trials, 4.5 * std::sqrt(trials * chance * (1 - chance))));
}

TEST_CASE("multinomial draws in proportion to the weights, with and without replacement") {
  sg::Generator generator;
  generator.seed(1);
  const sg::Tensor<float, 5> weights{1, 0, 3, 6, 0};
  const auto rows = sg::broadcast_to<trials, 5>(weights);
  const auto independent = sg::predict(sg::multinomial<2, {.replacement = true}>(rows, generator));
  const auto distinct = sg::predict(sg::multinomial<2>(rows, generator));
  for (int first = 0; first < 5; ++first) {
    for (int second = 0; second < 5; ++second) {
      const auto count = [&](const auto& draws) {
        int matches = 0;
        for (int i = 0; i < trials; ++i) matches += int{draws(i, 0) == first && draws(i, 1) == second};
        return matches;
      };
      const double p = weights(first) / 10.0;
      const double q = weights(second) / 10.0;
      require_share(count(independent), p * q);
      require_share(count(distinct), first == second ? 0 : p * q / (1 - p));
    }
  }
}

TEST_CASE("multinomial refuses weights that give no distribution") {
  using Weights = sg::Tensor<float, 3>;
  const sg::Generator generator;
  const auto draw = [&](const Weights& weights) { return sg::predict(sg::multinomial(weights, generator)).item(); };
  constexpr float huge = std::numeric_limits<float>::max();
  CHECK(draw({huge, 0, huge}) != 1);
  for (const float bad : {-1.F, std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN()})
    CHECK_THROWS_WITH(draw({1, bad, 1}),
                      ContainsSubstring("multinomial: the weights must be finite, and not negative"));
  CHECK_THROWS_WITH(draw({0, 0, 0}), ContainsSubstring("too few weights are positive"));
  CHECK_THROWS_WITH(sg::predict(sg::multinomial<2>(Weights{0, 1, 0}, generator)), ContainsSubstring("too few weights"));
}

TEST_CASE("attention's dropout is dropout of its weights, in values and in two derivatives") {
  sg::Random random(2);
  const auto q = sg::Tensor<double, 2, 3, 37, 4>::randn(random);
  const auto k = sg::Tensor<double, 2, 3, 70, 4>::randn(random);
  const auto v = sg::Tensor<double, 2, 3, 70, 5>::randn(random);
  const auto mask = sg::Tensor<double, 37, 70>::randn(random);
  sg::Generator generator;
  const auto fused = [](auto query, auto key, auto value, auto bias, const auto& source) {
    return sg::sum(sg::sin(sg::scaled_dot_product_attention(query, key, value, bias, 0.3, source)));
  };
  const auto plain = [](auto query, auto key, auto value, auto bias, const auto& source) {
    const auto weights = sg::softmax(sg::matmul(query, sg::transpose(key)) / 2 + bias);
    return sg::sum(sg::sin(sg::matmul(sg::dropout(weights, 0.3, source), value)));
  };
  const auto gradients = [&](const auto& function) {
    generator.seed(3);
    return sg::value_and_grad(sg::compile(function)(q, k, v, mask, generator), q, k, v, mask);
  };
  const auto [value, of_q, of_k, of_v, of_mask] = gradients(fused);
  const auto expected = gradients(plain);
  require_close(value, std::get<0>(expected));
  require_close(of_q, std::get<1>(expected));
  require_close(of_k, std::get<2>(expected));
  require_close(of_v, std::get<3>(expected));
  require_close(of_mask, std::get<4>(expected));

  const auto second = [&](const auto& function) {
    generator.seed(3);
    return std::get<0>(sg::grad(sg::pow(sg::grad_of(function)(q, k, v, mask, generator), 2), k));
  };
  require_close(second(fused), second(plain));
  require_close(sg::predict(sg::scaled_dot_product_attention(q, k, v, 0.3, generator)),
                sg::predict(sg::scaled_dot_product_attention(q, k, v)));
  CHECK_THROWS_WITH(sg::grad(sg::scaled_dot_product_attention(q, k, v, 1.5, generator), q),
                    ContainsSubstring("the probability must be between 0 and 1"));
}

}  // namespace sampling_checks
