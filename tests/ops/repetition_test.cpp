// Values that are computed again from what the backward pass keeps anyway.
#include <string_view>

#include "support/gradient.hpp"

namespace {

template <class E>
constexpr int training_instructions(std::string_view name) {
  constexpr const auto& plan = sg::detail::plan_of<E, sg::detail::Training, sg::detail::Guess::all_nodes>;
  int count = 0;
  for (int i = 0; i < plan.instructions.size; ++i) count += plan.instructions[i].kind->name == name ? 1 : 0;
  return count;
}

template <class Activation>
using OneHiddenLayer = sg::Sequential<sg::Linear<3, 5, double>, Activation, sg::Linear<5, 2, double>>;

template <class Activation, auto Rows>
using HiddenLoss = decltype(sg::sum(sg::tanh(OneHiddenLayer<Activation>()(sg::Tensor<double, Rows, 3>()))));

static_assert(training_instructions<HiddenLoss<sg::SiLU<>, batch>>("sigmoid") == 2);
static_assert(training_instructions<HiddenLoss<sg::SiLU<>, 4>>("sigmoid") == 1, "a small value is stored");
static_assert(training_instructions<HiddenLoss<sg::Sigmoid<>, batch>>("sigmoid") == 1, "its input is not kept");

constexpr auto hidden_energy = [](auto x, auto v, auto w) {
  return sg::sum(sg::tanh(sg::matmul(sg::silu(sg::matmul(x, v)), w)));
};
using LossOnSlopes = decltype(sg::sum(sg::sin(sg::grad_of(hidden_energy)(
    sg::Tensor<double, batch, 3>(), sg::Weight<double, 3, 5>(), sg::Weight<double, 5, 2>()))));
static_assert(training_instructions<LossOnSlopes>("sigmoid") == 1, "three ops read it");

}  // namespace

TEST_CASE("a loss on slopes has its gradient where values are computed again") {
  auto x = sg::Tensor<double, batch, 3>::zeros(7);
  sg::Tensor<double, 3, 5> first;
  sg::Tensor<double, 5, 5> second;
  randomize(1, x, first, second);
  const auto energy = [](auto a, auto v, auto w) {
    const auto h = sg::matmul(a, v);
    const auto gate = sg::matmul(sg::silu(h), w);
    return sg::sum(sg::sin(sg::matmul(sg::silu(gate) * (gate * h), w)));
  };
  check_gradients(sg::grad_of(energy)(x, first, second), x, first, second);
}
