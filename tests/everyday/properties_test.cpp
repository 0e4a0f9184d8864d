// What PyTorch cannot judge, or the oracle does not draw: integers, NaN, long rows, and higher derivatives.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <numeric>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "support/gradient.hpp"

namespace properties {

constexpr auto length = sg::dim<"length">;
using Row = sg::Tensor<double, length>;
using Integers = std::vector<std::int64_t>;

TEST_CASE("sorting is stable, and NaN lies above infinity") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const Row x{-nan, 0.0, infinity, -0.0, nan, -infinity, 0.0};
  const auto [up, down, left] = sg::predict(std::tuple{sg::argsort(x), sg::argsort<0, {.descending = true}>(x),
                                                       sg::searchsorted(std::get<0>(sg::sort(x)), x)});
  CHECK(values(up) == Integers{5, 1, 3, 6, 2, 0, 4});
  CHECK(values(down) == Integers{0, 4, 2, 1, 3, 6, 5});
  CHECK(values(left) == Integers{5, 1, 4, 1, 5, 0, 1});
}

TEST_CASE("topk and searchsorted agree with the standard library at every length") {
  sg::Random random(1);
  for (sg::Index size = 3; size < 300; size += 1 + size / 8) {
    sg::Tensor<std::int16_t, length> x(size);
    for (std::int16_t& element : x.span()) element = static_cast<std::int16_t>(random.below(40) - 20);
    Integers order(static_cast<std::size_t>(size));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](sg::Index i) { return std::tuple{-x(i), i}; });
    order.resize(3);
    CHECK(values(sg::predict(std::get<1>(sg::topk<3>(x)))) == order);

    std::ranges::sort(x.span());
    const auto found = sg::predict(sg::searchsorted<{.right = true}>(x, sg::arange<int, 50>() - 25));
    for (int i = 0; i < 50; ++i) REQUIRE(found(i) == std::ranges::upper_bound(x.span(), i - 25) - x.span().begin());
  }
  CHECK_THROWS_WITH(sg::predict(std::get<1>(sg::topk<3>(sg::Tensor<std::int16_t, length>(2)))),
                    ContainsSubstring("topk: k must be from 0 to the extent"));
}

TEST_CASE("integers stay integers, and their remainders are Python's and C's") {
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::lowest();
  const sg::Tensor<std::int64_t, 5> a{7, -7, 7, -7, lowest};
  const sg::Tensor<std::int64_t, 5> b{3, 3, -3, -3, -1};
  const auto all = sg::concat(sg::remainder(a, b), sg::fmod(a, b), sg::sign(sg::floor(b)), sg::cumprod<0>(b),
                              sg::unsqueeze<0>(sg::einsum<"i,i">(b, b) + sg::prod(b)));
  CHECK(values(sg::predict(all)) ==
        Integers{1, 2, -2, -1, 0, 1, -1, 1, -1, 0, 1, 1, -1, -1, -1, 3, 9, -27, 81, -81, 37 - 81});
  b(2) = 0;
  CHECK_THROWS_WITH(sg::predict(all), Equals("remainder: the integer 7 cannot be divided by 0"));
}

TEST_CASE("products have their first and second derivatives with any number of zeros") {
  constexpr auto both = [](auto x) { return sg::sin(sg::cumprod<0>(x)) + sg::prod(x); };
  for (Row x : {Row{0.5, 2, -1, 3}, Row{0.5, 0, -1, 3}, Row{0, 2, 0, 3}, Row{0, 0, 0}, Row{0.7}}) {
    check_gradients(sg::share(x, both), x);
    check_gradients(sg::grad_of(both)(x), x);
  }
  // The product underflows, and a quotient of it would be 0.
  const Row tiny{1e-200, 1e-200, 2};
  CHECK(values(std::get<0>(sg::grad(sg::prod(tiny), tiny))) == std::vector{2e-200, 2e-200, 0.0});
}

TEST_CASE("the derivatives of lgamma have their known values") {
  constexpr double pi = std::numbers::pi;
  constexpr double zeta_of_3 = 1.2020569031595942854;
  const auto first = sg::grad_of([](auto v) { return sg::lgamma(v); });
  const auto second = sg::grad_of(first);
  const Row x{1, 0.5, -0.5, 3};
  const auto [trigamma, tetragamma] = sg::value_and_grad(second(x), x);
  const double expected[4][2] = {{pi * pi / 6, -2 * zeta_of_3},
                                 {pi * pi / 2, -14 * zeta_of_3},
                                 {pi * pi / 2 + 4, 16 - 14 * zeta_of_3},
                                 {pi * pi / 6 - 1.25, 2.25 - 2 * zeta_of_3}};
  for (int i = 0; i < 4; ++i) {
    CHECK_THAT(trigamma(i), WithinAbs(expected[i][0], 1e-14));
    CHECK_THAT(tetragamma(i), WithinAbs(expected[i][1], 1e-14));
  }
}

TEST_CASE("roll takes any shift at any length, as a constant and as data") {
  const auto by_constants = sg::compile([](auto x) { return sg::stack(sg::roll<0>(x, 5), sg::roll(x, -5)); });
  for (int size = 0; size < 8; ++size) {
    const Row x = Row::arange(size);
    const auto constant = by_constants.predict(x);
    CHECK(values(constant) == values(sg::predict(sg::stack(sg::roll<0>(x, 5), sg::roll(x, -5)))));
    for (int i = 0; i < size; ++i) {
      CHECK(constant(0, (i + 5) % size) == i);
      CHECK(constant(1, i) == (i + 5) % size);
    }
  }
}

TEST_CASE("einsum contracts by matmul, and takes the cheapest pair first") {
  const sg::Tensor<float, 30, 40> a;
  const sg::Tensor<float, 40, 50> b;
  const sg::Tensor<float, 50> v;
  const std::string program = sg::forward_program(sg::einsum<"ij,jk,k">(a, b, v)).text();
  CHECK_THAT(program, ContainsSubstring("matmul") && !ContainsSubstring("multiply") && !ContainsSubstring("[30, 50]"));
  CHECK_THAT(sg::forward_program(sg::einsum<"ij,jk">(a, b)).text(), ContainsSubstring("[30, 50]"));
}

TEST_CASE("einsum keeps names, and sums over the letters that the result lacks") {
  const auto queries = sg::Tensor<float, batch, 5, 4>::ones(2);
  const auto keys = sg::Tensor<float, batch, 7, 4>::ones(2);
  const auto metric = sg::eye<float, 4>() * 3;
  const auto scores = sg::einsum<"bqf,bkf->bqk">(queries, keys);      // [batch, 5, 7]
  const auto forms = sg::einsum<"...i,ij,...j">(keys, metric, keys);  // [batch, 7]
  static_assert(std::is_same_v<sg::ShapeOf<decltype(scores)>, sg::Shape<batch, 5, 7>>);
  static_assert(std::is_same_v<sg::ShapeOf<decltype(forms)>, sg::Shape<batch, 7>>);
  CHECK(values(sg::predict(forms)) == std::vector<float>(14, 12));
}

TEST_CASE("PReLU learns a slope for each channel, and Hardsigmoid levels off") {
  sg::Sequential<sg::PReLU<2, 0.5, double>, sg::Hardsigmoid<double>> model;
  const sg::Tensor<double, 2, 2> x{{-3, 4}, {0, -9}};
  CHECK(values(sg::predict(model(x))) == std::vector{0.25, 1.0, 0.5, 0.0});
  auto optimizer = sg::sgd({.learning_rate = 1});
  sg::train(sg::sum(model(x)), optimizer);
  CHECK(values(sg::predict(model(x))) == std::vector{0.0, 1.0, 0.5, 0.0});
}

TEST_CASE("einsum checks run-time extents") {
  const sg::Tensor<double, sg::dynamic> a(2);
  const sg::Tensor<double, sg::dynamic> b(3);
  CHECK_THROWS_WITH(sg::predict(sg::einsum<"i,i">(a, b)), ContainsSubstring("einsum: the extents of one letter"));
}

}  // namespace properties
