#include <cmath>
#include <tuple>

#include "support/gradient.hpp"

namespace {

constexpr auto steps = sg::dim<"steps">;

using Cell = sg::Linear<3, 3, double>;

constexpr auto recur = [](auto h, auto x, const auto& cell, auto gain) {
  auto next = sg::tanh(cell(h) + gain * x);
  return std::tuple{next, sg::sum(next * x)};
};

constexpr auto recurrent_sum = [](auto xs, auto h, const auto& cell) {
  auto [last, ys] = sg::scan(recur, h, xs, cell, 0.5);
  return sg::sum(last * last) + sg::sum(sg::tanh(ys));
};

}  // namespace

TEST_CASE("scan agrees with a plain loop at any run-time length") {
  Cell cell;
  sg::Tensor<double, 3> first;
  randomize(1, cell.weight, cell.bias, first);
  for (const int length : {0, 1, 2, 7}) {
    sg::Tensor<double, steps, 3> xs(length);
    randomize(2, xs);
    const auto [last, ys] = sg::predict(sg::scan(recur, first, xs, cell, 0.7));
    STATIC_REQUIRE(std::is_same_v<decltype(ys), const sg::Tensor<double, steps>>);
    REQUIRE(ys.size() == length);

    std::vector<double> h = values(first);
    for (int t = 0; t < length; ++t) {
      std::vector<double> next(3);
      double y = 0;
      for (std::size_t i = 0; i < 3; ++i) {
        double sum = cell.bias(i) + 0.7 * xs(t, i);
        for (std::size_t j = 0; j < 3; ++j) sum += cell.weight(i, j) * h[j];
        next[i] = std::tanh(sum);
        y += next[i] * xs(t, i);
      }
      h = next;
      CHECK_THAT(ys(t), WithinAbs(y, 1e-12));
    }
    for (std::size_t i = 0; i < 3; ++i) CHECK_THAT(last(i), WithinAbs(h[i], 1e-12));
  }
}

TEST_CASE("scan has right derivatives up to the third") {
  Cell cell;
  sg::Tensor<double, 3> first;
  sg::Tensor<double, steps, 3> xs(4);
  randomize(3, cell.weight, cell.bias, first, xs);
  const auto slope = sg::grad_of(recurrent_sum);
  const auto penalty = [](auto inputs, auto h, const auto& layer) {
    auto gradient = sg::grad_of(recurrent_sum)(inputs, h, layer);
    return gradient * gradient;
  };
  check_gradients(sg::detail::call(sg::detail::hold(recurrent_sum), xs, first, cell), xs, first, cell.weight,
                  cell.bias);
  check_gradients(slope(xs, first, cell), xs, first, cell.weight, cell.bias);
  check_gradients(sg::grad_of(penalty)(xs, first, cell), xs, first, cell.weight, cell.bias);
}

TEST_CASE("scan carries tuples, also when they change places") {
  sg::Tensor<double, 2> a{1, 2};
  sg::Tensor<double, 2> b{3, 5};
  const auto fibonacci = [](auto carry, auto /*none*/) {
    auto [older, newer] = carry;
    return std::tuple{std::tuple{newer, older + 0.5 * newer * newer}, older};
  };
  const auto [last, history] = sg::scan<3>(fibonacci, std::tuple{a, b}, std::tuple{});
  CHECK(values(sg::predict(history)) == std::vector<double>{1, 2, 3, 5, 5.5, 14.5});
  randomize(4, a, b);
  check_gradients(std::get<0>(last) * std::get<1>(last) + sg::sum<0>(history), a, b);
}

namespace {

struct Nested {
  sg::Weight<double, 2> scale;
  STATIGRAD_LAYER(Nested, scale);

  // The bodies capture the layer and a placeholder, and the inner loop holds a branch.
  constexpr auto forward(auto grid, auto first) const {
    const auto outer = [&](auto carry, auto row) {
      const auto inner = [&](auto h, auto x) {
        auto mixed = sg::cond(sg::sum(x) > 0, [&] { return sg::tanh(h * scale + x); }, [&] { return h * x + first; });
        return std::tuple{mixed, mixed * carry};
      };
      auto [last, outputs] = sg::scan(inner, carry, row);
      return std::tuple{last, sg::sum<0>(outputs)};
    };
    return std::get<1>(sg::scan(outer, first, grid));
  }
};

}  // namespace

TEST_CASE("loops and branches nest, and capture inside forward") {
  Nested nested;
  sg::Tensor<double, 3, steps, 2> grid(4);
  sg::Tensor<double, 2> first;
  randomize(5, nested.scale, grid, first);
  check_gradients(nested(grid, first), grid, first, nested.scale);
  check_gradients(sg::grad_of(nested)(grid, first), grid, first, nested.scale);
}

TEST_CASE("inputs of different lengths are refused") {
  const sg::Tensor<float, steps> xs(3);
  const sg::Tensor<float, 4> ys;
  const auto body = [](auto sum, auto row) {
    return std::tuple{sum + std::get<0>(row) * std::get<1>(row), std::tuple{}};
  };
  CHECK_THROWS_WITH(sg::predict(sg::scan(body, 0.F, std::tuple{xs, ys})),
                    ContainsSubstring("scan: all inputs must have the same length"));
}
