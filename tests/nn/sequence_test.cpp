#include "support/gradient.hpp"

namespace {

constexpr auto steps = sg::dim<"steps">;

}  // namespace

TEST_CASE("an LSTM that is given its last state goes on where it stopped") {
  sg::LSTM<2, 3, {}, double> lstm;
  sg::Tensor<double, steps, batch, 2> x(5, 2);
  sg::initialize(lstm, 1);
  randomize(2, x);
  const auto [whole, last] = sg::predict(lstm(x));
  const auto state = std::get<1>(sg::predict(lstm(x.slice<0>(0, 2))));
  const auto [rest, end] = sg::predict(lstm(x.slice<0>(2, 5), state));

  CHECK(values(rest) == values(whole.slice<0>(2, 5)));
  CHECK(values(std::get<0>(last)) == values(whole.slice<0>(4, 5)));
  CHECK(values(std::get<1>(end)) == values(std::get<1>(last)));
  check_gradients(std::get<0>(lstm(x)), x, lstm.weight_hh_l0, lstm.bias_hh_l0);
}

TEST_CASE("causal attention does not see the future, and drops weights only in training") {
  sg::MultiheadAttention<4, 2, {.dropout = 0.5, .batch_first = true, .is_causal = true}> attention;
  sg::Tensor<float, 1, steps, 4> x(3);
  sg::initialize(attention, 1);
  randomize(2, x);
  const auto before = sg::predict(attention(x));
  x(0, 2, 0) += 1;
  const auto after = sg::predict(attention(x));

  CHECK(values(after.slice<1>(0, 2)) == values(before.slice<1>(0, 2)));
  CHECK(values(after) != values(before));
  CHECK(values(sg::predict(sg::train_mode(attention)(x))) != values(after));
}

TEST_CASE("attention broadcasts its batch and its mask, and has derivatives of second order") {
  sg::Tensor<double, batch, 2, 1, 30, 3> query(2);
  sg::Tensor<double, 1, 3, 5, 3> key;
  sg::Tensor<double, batch, 1, 1, 5, 2> value(2);
  sg::Tensor<double, 3, 1, 5> mask;
  randomize(1, query, key, value, mask);
  const auto attend = [](auto q, auto k, auto v, auto m) { return sg::scaled_dot_product_attention(q, k, v, m); };
  const auto by_ops = sg::matmul(sg::softmax(sg::matmul(query, sg::transpose(key)) / sg::sqrt(3.0) + mask), value);
  CHECK(sg::predict(sg::max(sg::abs(attend(query, key, value, mask) - by_ops))).item() < 1e-14);
  check_gradients(attend(query, key, value, mask), query, key, value, mask);
  check_gradients(sg::grad_of(attend)(query, key, value, mask), query, key, value, mask);
}

TEST_CASE("attention with and without dropout is the same in predict") {
  sg::MultiheadAttention<4, 2, {.is_causal = true}> fused;
  sg::MultiheadAttention<4, 2, {.dropout = 0.5, .is_causal = true}> stored;
  sg::initialize(fused, 1);
  sg::initialize(stored, 1);
  sg::Tensor<float, 40, batch, 4> x(3);
  randomize(2, x);
  CHECK(sg::predict(sg::max(sg::abs(fused(x) - stored(x)))).item() < 1e-6);
}
