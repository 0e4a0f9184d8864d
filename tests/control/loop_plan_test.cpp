// What a loop's body is left with, and that the values survive it.
#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <tuple>
#include <vector>

#include "transforms/agreement.hpp"

namespace loop_plan {

namespace ir = sg::detail::ir;
using transforms::check_close;

constexpr auto time = sg::dim<"time">;

template <class X, class Goal = sg::detail::Training>
constexpr const auto& plan = sg::detail::plan_of<sg::detail::OperandOf<X>, Goal, sg::detail::Guess::none>;

constexpr int steps_in_loops(const auto& program, std::string_view name) {
  int count = 0;
  for (int i = 0, depth = 0; i < program.steps.size; ++i) {
    const ir::PlanStep& step = program.steps[i];
    depth += int{step.form == ir::StepForm::loop_begin} - int{step.form == ir::StepForm::loop_end};
    count += int{depth > 0 && step.name == name};
  }
  return count;
}

constexpr int maps_in_loops(const auto& program) {
  int count = 0;
  for (int i = 0, depth = 0; i < program.steps.size; ++i) {
    const ir::StepForm form = program.steps[i].form;
    depth += int{form == ir::StepForm::loop_begin} - int{form == ir::StepForm::loop_end};
    count += int{depth > 0 && form == ir::StepForm::map};
  }
  return count;
}

/// How many rows the first loop writes to stacks.
constexpr int stacked_rows(const auto& program) {
  int last = 0;
  while (program.steps[last].form != ir::StepForm::loop_end) ++last;
  const ir::PlanStep& end = program.steps[last];
  int count = 0;
  for (int row = end.swapped_rows; row < end.sizes.count; ++row) {
    const int buffer = program.operands[end.operands.first + ir::loop_operands + 2 * row + 1].buffer;
    bool is_written = false;
    for (int i = 0; i < end.operands.first; ++i)
      is_written = is_written || (program.operands[i].buffer == buffer && program.operands[i].is_written);
    count += int{is_written};
  }
  return count;
}

/// A cell that does all its work inside the step.
struct Cell {
  sg::Embedding<5, 3, {}, double> embed;
  sg::Linear<3, 4, double> input;
  sg::Linear<4, 4, double> hidden;
  sg::Linear<4, 2, double> head;
  STATIGRAD_LAYER(Cell, embed, input, hidden, head);

  constexpr auto forward(auto h, auto tokens) const {
    auto next = sg::tanh(input(embed(tokens)) + hidden(h));
    return std::tuple{next, sg::sin(head(next))};
  }
};

TEST_CASE("only the products of the recurrence stay in a loop") {
  Cell cell;
  sg::initialize(cell, 1);
  sg::Tensor<double, 2, 4> first;
  randomize(2, first);
  const auto outputs = [&](const auto& tokens) { return std::get<1>(sg::scan(cell, first, tokens)); };
  using Tokens = sg::Tensor<std::int64_t, time, 2>;
  constexpr const auto& training = plan<decltype(outputs(Tokens()))>;
  STATIC_REQUIRE(steps_in_loops(training, "matmul") == 2);
  STATIC_REQUIRE(steps_in_loops(training, "embedding") == 0);
  STATIC_REQUIRE(steps_in_loops(training, "copy") == 0);

  sg::Random random(3);
  for (const int length : {0, 1, 2, 5}) {
    Tokens tokens(length);
    for (sg::Index i = 0; i < tokens.size(); ++i) tokens.data()[i] = static_cast<std::int64_t>(random.uniform(0, 5));
    const auto all = sg::predict(outputs(tokens));
    auto h = first;
    for (int t = 0; t < length; ++t) {
      const auto [next, y] = sg::predict(cell(h, sg::Tensor<std::int64_t, 2>{tokens(t, 0), tokens(t, 1)}));
      for (int i = 0; i < 4; ++i) CHECK_THAT(all(t, i / 2, i % 2), WithinAbs(y(i / 2, i % 2), 1e-12));
      h = next;
    }
    check_gradients(outputs(tokens), first, cell.embed.weight, cell.input.weight, cell.input.bias, cell.hidden.weight,
                    cell.hidden.bias, cell.head.weight, cell.head.bias);
  }
}

TEST_CASE("an op that has left its loop keeps its name, and frozen weights stay as they are") {
  Cell cell;
  sg::initialize(cell, 1);
  const auto loss = sg::sum(std::get<1>(sg::scan(cell, sg::Tensor<double, 2, 4>(), sg::Tensor<std::int64_t, 3, 2>())));
  auto optimizer = sg::sgd({.learning_rate = 1});
  const auto [slope] = sg::grad(loss, cell.input.bias);
  const auto bias = values(cell.input.bias.value());
  const auto frozen = values(cell.hidden.weight.value());
  sg::freeze(cell.hidden);
  sg::train(sg::check_finite(loss), optimizer);
  CHECK(values(cell.hidden.weight.value()) == frozen);
  for (std::size_t i = 0; i < 4; ++i) CHECK_THAT(cell.input.bias(i), WithinAbs(bias[i] - slope(i), 1e-12));
  cell.input.weight(0, 0) = std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS_WITH(sg::train(sg::check_finite(loss), optimizer), ContainsSubstring("linear in input"));
}

TEST_CASE("a matrix may multiply from the left, twice in a step, or be one of a batch") {
  sg::Tensor<double, 3, 3> a;
  sg::Tensor<double, 2, 3, 3> memory;
  sg::Tensor<double, 3> first;
  sg::Tensor<double, 3, 4> columns;
  randomize(4, a, memory, first, columns);
  const auto body = [](auto h, auto x, auto matrix, auto matrices) {
    auto half = sg::tanh(sg::matmul(matrix, h) - sg::matmul(matrix, x));
    auto next = sg::matmul(matrix, half) + sg::sum<0>(sg::sin(sg::matmul(matrices, h)));
    return std::tuple{next, h};
  };
  const auto [last, states] = sg::scan(body, first, sg::transpose(columns), a, memory);
  check_gradients(states * last, a, memory, first, columns);
}

TEST_CASE("a gradient stays in the loop where its stack would cost more, or break a promise") {
  const sg::Linear<64, 64> layer;
  const auto body = [](auto h, auto /*step*/, const auto& f) { return std::tuple{sg::tanh(f(h)), std::tuple{}}; };
  const auto rollout = [&](const auto& step, const auto& first) {
    return std::get<0>(sg::scan(step, first, 9, layer));
  };
  const sg::Tensor<float, 8, 64> few;
  const sg::Tensor<float, 512, 64> many;
  CHECK(steps_in_loops(plan<decltype(rollout(body, few))>, "matmul") == 2);
  CHECK(steps_in_loops(plan<decltype(rollout(body, many))>, "matmul") == 3);
  CHECK(stacked_rows(plan<decltype(rollout(body, few))>) == 1);
  CHECK(steps_in_loops(plan<decltype(rollout(sg::recompute(body), few))>, "matmul") == 4);
}

TEST_CASE("carries change places without a copy, however many steps there are") {
  const sg::Tensor<double, 3> a{1, 2, 3};
  const sg::Tensor<double, 3> b{0, 0, 1};
  const auto body = [](auto carry, auto /*step*/) {
    auto [u, v] = carry;
    return std::tuple{std::tuple{sg::flip(u) + v, u - sg::flip(v)}, std::tuple{}};
  };
  std::array<double, 3> u{1, 2, 3};
  std::array<double, 3> v{0, 0, 1};
  for (int length = 0; length < 5; ++length) {
    const auto last = std::get<0>(sg::scan(body, std::tuple{a, b}, length));
    CHECK(steps_in_loops(plan<decltype(last), sg::detail::Prediction>, "copy") == 0);
    const auto [got_u, got_v] = sg::predict(last);
    CHECK(values(got_u) == std::vector(u.begin(), u.end()));
    CHECK(values(got_v) == std::vector(v.begin(), v.end()));
    const auto old = u;
    u = {old[2] + v[0], old[1] + v[1], old[0] + v[2]};
    v = {old[0] - v[2], old[1] - v[1], old[2] - v[0]};
  }
}

TEST_CASE("sums and multiples of what is stacked are computed again") {
  sg::Tensor<double, 6> first;
  sg::Weight<double, 6> rate;
  randomize(5, first, rate);
  const auto body = [](auto u, auto /*none*/, auto r) {
    auto slope = u - sg::flip(u) + r;
    return std::tuple{(0.5 * u) * slope + sg::max(slope), std::tuple{}};
  };
  const auto last = std::get<0>(sg::scan<4>(body, first, std::tuple{}, rate));
  CHECK(stacked_rows(plan<decltype(last)>) == 2);  // the state and the maximum
  check_gradients(last, first, rate);
}

TEST_CASE("the gates of a cell are one fused loop each way") {
  const sg::Tensor<float, time, batch, 8> x(2, 2);
  const sg::LSTM<8, 128> lstm;
  const sg::GRU<8, 128> gru;
  CHECK(maps_in_loops(plan<decltype(std::get<0>(lstm(x)))>) == 2);
  CHECK(maps_in_loops(plan<decltype(std::get<0>(gru(x)))>) == 3);  // the state's gradient has two terms
}

TEST_CASE("a value that is read in slices is computed, and stacked, in slices") {
  sg::Tensor<double, 2, 2> first;
  sg::Tensor<double, 3, 2, 1> columns;
  sg::Tensor<double, 6, 2> weight;
  sg::Tensor<double, 6> bias;
  randomize(8, first, columns, weight, bias);
  const auto cell = [](auto h, auto column, auto w, auto b) {
    auto gates = 2 * sg::linear(h, w, b) * column - 1;
    auto a = sg::slice<1, 0, 4, 2>(gates);
    auto c = sg::flip(sg::slice<1, 4, 6>(gates));
    return std::tuple{sg::tanh(a) + 0.1 * c * h, std::tuple{}};
  };
  const auto last = std::get<0>(sg::scan(cell, first, columns, weight, bias));
  auto h = first;
  for (int t = 0; t < 3; ++t) h = sg::predict(std::get<0>(cell(h, sg::at(columns, t), weight, bias)));
  check_close(sg::predict(last), h);
  CHECK(maps_in_loops(plan<decltype(last), sg::detail::Prediction>) == 1);
  check_gradients(last, first, columns, weight, bias);
  const auto rollout = [](auto start, auto inputs, auto w, auto b) {
    return std::get<0>(sg::scan(decltype(cell){}, start, inputs, w, b));
  };
  check_gradients(sg::grad_of(rollout)(first, columns, weight, bias), first, weight);
}

TEST_CASE("of a product that is read through one slice, only that is computed") {
  sg::Tensor<double, 3, 3> first;
  sg::Tensor<double, 3, 7> weight;
  sg::Tensor<double, 4, 1, 3> inputs;
  randomize(9, first, weight, inputs);
  const auto cell = [](auto h, auto x, auto w) {
    auto product = sg::matmul(sg::concat<0>(x, h), w);
    return std::tuple{sg::tanh(sg::flip<0>(sg::slice<0, 0, 3>(sg::slice<1, 1, 7, 2>(product)))), std::tuple{}};
  };
  const auto last = std::get<0>(sg::scan(cell, first, inputs, weight));
  auto h = first;
  for (int t = 0; t < 4; ++t) h = sg::predict(std::get<0>(cell(h, sg::at(inputs, t), weight)));
  check_close(sg::predict(last), h);
  check_gradients(last, first, weight);
  constexpr const auto& program = plan<decltype(last), sg::detail::Prediction>;
  int products = 0;
  for (int i = 0; i < program.steps.size; ++i) {
    const ir::PlanStep& step = program.steps[i];
    if (step.name != std::string_view("matmul")) continue;
    ++products;
    CHECK(program.sizes[step.sizes.first + 2] * program.sizes[step.sizes.first + 3] == 9);  // its m and n
  }
  CHECK(products > 0);
}

TEST_CASE("a carry keeps its channels last, and an image that does not change is converted once") {
  sg::Conv2d<16, 16, 1, {}, double> conv;
  sg::initialize(conv, 6);
  sg::Tensor<double, 1, 16, 2, 2> first;
  sg::Tensor<double, 1, 16, 2, 2> image;
  randomize(7, first, image);
  const auto body = [](auto u, auto scale, auto fixed, const auto& layer) {
    return std::tuple{sg::tanh(layer(u) + sg::conv2d(fixed, layer.weight * scale)), std::tuple{}};
  };
  const sg::Tensor<double, 3> scales{0.5, -1, 2};
  const auto last = std::get<0>(sg::scan(body, first, scales, image, conv));
  CHECK(steps_in_loops(plan<decltype(last), sg::detail::Prediction>, "copy") == 0);
  auto u = first;
  for (int t = 0; t < 3; ++t) u = sg::predict(sg::tanh(conv(u) + sg::conv2d(image, conv.weight * scales(t))));
  check_close(sg::predict(last), u);
}

}  // namespace loop_plan
