#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <sstream>

#include "support/gradient.hpp"

namespace narrow_checks {

template <class Narrow, class Theirs>
void compare_with_eigen() {
  const auto same = [](float a, float b) {
    return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
  };
  int wrong = 0;
  for (std::uint32_t bits = 0; bits < 1U << 16U; ++bits) {
    const auto pattern = static_cast<std::uint16_t>(bits);
    const float value = std::bit_cast<Narrow>(pattern);
    wrong += int{!same(value, static_cast<float>(Eigen::numext::bit_cast<Theirs>(pattern)))};
    // The floats around the middle between this number and the next, and some far from any.
    const float middle = value / 2 + std::bit_cast<Narrow>(static_cast<std::uint16_t>(bits + 1)) / 2;
    for (const float given : {value, middle, std::nextafter(middle, 0.F), std::nextafter(middle, 2 * middle),
                              std::bit_cast<float>(bits * 0x10001U)}) {
      wrong += int{!same(Narrow(given), static_cast<float>(Theirs(given)))};
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("16-bit floats round and widen as Eigen's do") {
  compare_with_eigen<sg::bfloat16, Eigen::bfloat16>();
  compare_with_eigen<sg::float16, Eigen::half>();
}

template <class T>
struct Mixed {
  sg::Embedding<7, 12, {}, T> table;
  sg::Conv1d<12, 12, 3, {.padding = 1}, T> conv;
  sg::BatchNorm1d<12, {}, T> norm;
  sg::MultiheadAttention<12, 2, {.batch_first = true}, T> attention;
  sg::GRU<12, 12, {.batch_first = true}, T> gru;
  sg::Weight<T, 12, 12> matrix;
  STATIGRAD_LAYER(Mixed, table, conv, norm, attention, gru, matrix);

  constexpr auto forward(auto tokens, auto shift) const {
    const auto x = std::get<0>(gru(attention(sg::transpose(norm(conv(sg::transpose(table(tokens) + shift)))))));
    return sg::linear(sg::matmul(x, matrix) + sg::matmul(matrix, sg::sum<0, 1>(x)), table.weight);
  }
};

TEST_CASE("a model with 16-bit weights gives the values and input gradients of its float counterpart") {
  Mixed<sg::float16> narrow;
  Mixed<float> wide;
  sg::initialize(narrow, 1);
  sg::initialize(wide, 1);
  sg::for_each_weight(wide, [](const auto& /*name*/, auto& weight) {
    for (float& element : weight.value().span()) element = sg::float16(element);
  });
  const sg::Tensor<std::int64_t, batch, 5> tokens{{1, 6, 0, 3, 3}, {2, 2, 5, 4, 0}};
  const auto shift = sg::Tensor<float, 12>::full(0.25F);
  const auto [value, slope] = sg::value_and_grad(narrow(tokens, shift), shift);
  const auto [expected_value, expected_slope] = sg::value_and_grad(wide(tokens, shift), shift);
  for (sg::Index i = 0; i < value.size(); ++i) REQUIRE_THAT(value.data()[i], WithinAbs(expected_value.data()[i], 1e-5));
  for (sg::Index i = 0; i < 12; ++i) REQUIRE_THAT(slope(i), WithinAbs(expected_slope(i), 1e-4));
}

TEST_CASE("products and lookups read 16-bit weights where they lie") {
  const sg::Embedding<4000, 64, {}, sg::bfloat16> table;
  const sg::Tensor<std::int64_t, 1> token{3};
  const auto logits = sg::linear(table(token), table.weight);
  CHECK(sg::detail::measured_workspace<sg::detail::Prediction>(logits) < table.weight.size());
}

TEST_CASE("train leaves 16-bit weights alone, and moves the float ones around them") {
  const sg::Linear<2, 2> first;
  const sg::Linear<2, 1, sg::bfloat16> second;
  const auto first_before = sg::clone(first);
  const auto second_before = sg::clone(second);
  const sg::Tensor<float, 2> x{1, 2};
  sg::train(second(first(x)), sg::sgd({.learning_rate = 1}));
  CHECK_THAT(first.bias(1), WithinAbs(first_before.bias(1) - second.weight(0, 1), 1e-6));
  CHECK(values(second.weight.value()) == values(second_before.weight.value()));
  CHECK(sg::to_string(sg::Tensor<sg::bfloat16, 2>{1.5, 257}) == "[  1.5 256. ]");
}

}  // namespace narrow_checks
