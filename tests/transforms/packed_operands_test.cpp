// A product's right operand that a loop does not change is packed once, before the loop.
#include <string_view>
#include <tuple>

#include "agreement.hpp"

namespace packed_operands {

using transforms::check_agreement;
using transforms::row_of;
namespace ir = sg::detail::ir;

/// How many steps of a training plan pack an operand, inside this many loops.
template <class E>
constexpr int packings_at(int depth) {
  const auto& plan = sg::detail::plan_of<E, sg::detail::Training, sg::detail::Guess::all_nodes>;
  int count = 0;
  for (int i = 0; i < plan.steps.size; ++i) {
    const ir::PlanStep& step = plan.steps[i];
    if (step.form == ir::StepForm::loop_begin) --depth;
    if (step.form == ir::StepForm::loop_end) ++depth;
    if (depth == 0 && std::string_view(step.name) == "pack_panels") ++count;
  }
  return count;
}

constexpr auto cell = [](auto h, auto x, const auto& w) {
  return sg::tanh(sg::linear(sg::tanh(sg::linear(h, w)), w) + x);
};

TEST_CASE("a weight is packed once for each direction of a scan, and anew in each run") {
  sg::Weight<double, 11, 11> w;
  const auto body = [](auto h, auto x, auto weight) { return std::tuple{cell(h, x, weight), std::tuple{}}; };
  for (const sg::Index rows : {0, 1, 2, 7}) {
    auto first = sg::Tensor<double, batch, 11>::zeros(rows);
    auto inputs = sg::Tensor<double, 2, batch, 11>::zeros(rows);
    randomize(static_cast<std::uint64_t>(rows), first, inputs, w);
    const auto last = std::get<0>(sg::scan(body, first, inputs, w));
    using Loss = decltype(sg::sum(last));
    STATIC_REQUIRE(packings_at<Loss>(0) == 2);
    STATIC_REQUIRE(packings_at<Loss>(1) == 0);
    check_agreement(last, cell(cell(first, row_of(inputs, 0), w), row_of(inputs, 1), w), first, w);
  }
}

TEST_CASE("an operand is packed inside the loops that change it, and outside the others") {
  sg::Tensor<double, 3, 9> first = sg::Tensor<double, 3, 9>::zeros();
  sg::Weight<double, 2, 9, 9> weights;
  randomize(1, first, weights);
  const auto layer = [](auto outer, auto weight) {
    const auto step = [](auto h, auto /*none*/, auto w) { return std::tuple{sg::sin(sg::matmul(h, w)), std::tuple{}}; };
    return std::tuple{std::get<0>(sg::scan<3>(step, outer, std::tuple{}, weight)), std::tuple{}};
  };
  const auto last = std::get<0>(sg::scan(layer, first, weights));
  using Loss = decltype(sg::sum(last));
  STATIC_REQUIRE(packings_at<Loss>(0) == 0);
  STATIC_REQUIRE(packings_at<Loss>(1) >= 2);
  STATIC_REQUIRE(packings_at<Loss>(2) == 0);
  check_gradients(last, first, weights);
}

}  // namespace packed_operands
