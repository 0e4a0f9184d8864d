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
