#include <limits>

#include "support/gradient.hpp"

TEST_CASE("cross entropy holds for extreme logits, and checks its labels") {
  const auto evaluate = [](const sg::Tensor<float, 1, sg::dynamic>& logits, std::int64_t label) {
    return sg::value_and_grad(sg::cross_entropy(logits, sg::Tensor<std::int64_t, 1>{label}), logits);
  };
  CHECK(std::get<0>(evaluate({{1e8, 1e8}}, 0)).item() == Approx(0.693147));
  CHECK(std::get<0>(evaluate({{-std::numeric_limits<float>::infinity(), 3}}, 1)).item() == 0);

  const auto [loss, gradient] = evaluate({{-431, 279, 427}}, 0);
  CHECK(loss.item() == 858);
  CHECK(values(gradient) == std::vector<float>{-1, 0, 1});

  CHECK(values(std::get<1>(evaluate({{1, 2}}, -100))) == std::vector<float>{0, 0});
  CHECK_THROWS_WITH(evaluate({{1, 2}}, 2), "cross_entropy: label 2 at position 0 is out of range for 2 classes");
}

TEST_CASE("activations and losses hold at zero and far from it") {
  const sg::Tensor<float, 4> x{-200, -1e-6F, 0, 200};
  const sg::Tensor<bool, 4> target{true, true, true, false};
  const auto [losses, gradient] =
      sg::value_and_grad(sg::binary_cross_entropy_with_logits<{sg::Reduction::none}>(x, target), x);
  CHECK(losses(0) == 200);
  CHECK(losses(2) == Approx(0.693147));
  CHECK(losses(3) == 200);
  CHECK(gradient(0) == -1);
  CHECK(gradient(2) == -0.5F);
  CHECK(gradient(3) == 1);

  const auto [sum, slope] = sg::value_and_grad(
      sg::gelu(x) + sg::gelu<"tanh">(x) + sg::silu(x) + sg::leaky_relu(x) + sg::elu(x) + sg::softplus(x), x);
  CHECK(sum(0) == Approx(-3));
  CHECK(sum(3) == Approx(1200));
  CHECK(slope(0) == Approx(0.01));
  CHECK(slope(2) == Approx(3.01));
  CHECK(slope(3) == Approx(6));
  CHECK_THAT(sg::predict(sg::elu(x))(1), WithinRel(-1e-6F, 2e-6F));
}

TEST_CASE("a query that may attend to nothing gives zeros") {
  sg::Tensor<double, 3, 2> query;
  sg::Tensor<double, 3, 2> key;
  randomize(1, query, key);
  const sg::Tensor<bool, 3, 3> mask{{false, true, true}, {true, false, true}, {true, true, true}};
  const auto mixed = sg::scaled_dot_product_attention<{.is_causal = true}>(query, key, key, mask);
  const auto y = sg::predict(mixed);
  CHECK(y(0, 1) == 0);
  CHECK(y(1, 1) == key(0, 1));
  check_gradients(mixed, query, key);
}
