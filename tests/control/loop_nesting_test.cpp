// The passes on loops, where loops meet each other and the other transforms.
#include <tuple>

#include "transforms/agreement.hpp"

namespace loop_nesting {

using transforms::check_close;

/// It has a product to move before the loop, one to move behind it, and gates.
constexpr auto cell = [](auto h, auto x, auto w, auto u) {
  auto [gate, fresh] = sg::split<-1, 2>(sg::linear(x, u) + sg::linear(h, w));
  auto next = sg::sigmoid(gate) * h + sg::tanh(fresh);
  return std::tuple{next, sg::sin(sg::linear(next, u))};
};

constexpr auto rolled = [](auto xs, auto h, auto w, auto u) {
  auto [last, ys] = sg::scan(cell, h, xs, w, u);
  return std::tuple{last, sg::sum<0>(ys * ys)};
};
constexpr auto unrolled = [](auto xs, auto h, auto w, auto u) {
  auto [middle, a] = cell(h, sg::select<0, 0>(xs), w, u);
  auto [last, b] = cell(middle, sg::select<0, 1>(xs), w, u);
  return std::tuple{last, a * a + b * b};
};

template <auto Steps>
constexpr auto loss = [](auto w, auto xs, auto h, auto u) {
  auto [last, squares] = Steps(xs, h, w, u);
  return sg::sum(last * last) + sg::sum(squares);
};

struct Operands {
  sg::Tensor<double, batch, 2, 3, 2> xs{3};
  sg::Tensor<double, 3, 2> h;
  sg::Tensor<double, 4, 2> w, u;
  Operands() { randomize(1, xs, h, w, u); }
};

TEST_CASE_METHOD(Operands, "a loop inside a loop, or inside a branch inside a loop, equals its unrolled form") {
  const auto outer = [&]<auto Steps>() {
    const auto body = [](auto state, auto rows, auto a, auto b) {
      auto [next, squares] = Steps(rows, state, a, b);
      auto again = [](auto s, auto r, auto c, auto d) { return std::get<0>(Steps(r, s, c, d)); };
      auto same = [](auto s, auto /*r*/, auto /*c*/, auto /*d*/) { return s; };
      return std::tuple{sg::cond(sg::sum(rows) > 0, again, same, next, rows, b, a), squares};
    };
    const auto [last, all] = sg::scan(body, h, xs, w, u);
    return all * sg::sum(last);
  };
  for (const int length : {0, 1, 5}) {
    xs = sg::Tensor<double, batch, 2, 3, 2>(length);
    randomize(2, xs);
    transforms::check_agreement(outer.operator()<rolled>(), outer.operator()<unrolled>(), xs, h, w, u);
  }
}

TEST_CASE_METHOD(Operands, "the gradients of a loop for each example equal those of its unrolled form") {
  const auto each = [&]<auto Steps>() {
    const auto one = [](auto rows, auto a, auto state, auto b) { return sg::grad_of(loss<Steps>)(a, rows, state, b); };
    return sg::vmap(one)(xs, w, h, u);
  };
  transforms::check_agreement(each.operator()<rolled>(), each.operator()<unrolled>(), xs, h, w, u);
}

TEST_CASE("carries may be each other, equal, an input or fixed, and outputs any of these") {
  sg::Tensor<double, batch, 2> xs(5);
  sg::Tensor<double, 2> first;
  sg::Tensor<double, 2, 2> w;
  randomize(3, xs, first, w);
  const auto body = [](auto carry, auto x, auto matrix) {
    auto [a, b, c, d, e, f] = carry;
    auto fixed = sg::sum<0>(matrix);
    auto next = sg::tanh(sg::matmul(matrix, a + c - d) + e * f);
    return std::tuple{std::tuple{b, a, next, next, x, fixed}, std::tuple{sg::matmul(matrix, d), b, x, fixed}};
  };
  const auto start = std::tuple{first, -first, first * first, first, 2 * first, first};
  const auto [last, outputs] = sg::scan(body, start, xs, w);
  const auto join = [](const auto&... parts) { return sg::concat<-1>(parts...); };
  const auto [got_last, got] = sg::predict(std::tuple{std::apply(join, last), std::apply(join, outputs)});
  auto carry = sg::predict(start);
  for (int t = 0; t < 5; ++t) {
    const auto [next, output] = body(carry, transforms::row_of(xs, t), w);
    check_close(transforms::row_of(got, t), sg::predict(std::apply(join, output)));
    carry = sg::predict(next);
  }
  check_close(got_last, sg::predict(std::apply(join, carry)));
  check_gradients(std::apply(join, outputs) * sg::sum(std::apply(join, last)), xs, first, w);
}

}  // namespace loop_nesting
