#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include "support/gradient.hpp"

namespace lengths_checks {

using Integers = sg::Tensor<std::int64_t, sg::dynamic>;
using Rows = sg::Tensor<double, batch, 2>;

TEST_CASE("floor_divide rounds down, as in Python") {
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  const Integers a{7, -7, 7, -7, 6, 0, lowest, (std::int64_t{1} << 60) + 1};
  const Integers b{2, 2, -2, -2, -3, 5, -1, 1};
  CHECK(values(sg::predict(sg::floor_divide(a, b))) == std::vector<std::int64_t>{3, -4, -4, 3, -2, 0, lowest, a(7)});
  CHECK_THROWS_WITH(sg::predict(sg::floor_divide(a, b * 0)), ContainsSubstring("7 cannot be divided by 0"));
  const sg::Tensor<double, 3> reals{1, -1, 7.5};
  CHECK(values(sg::predict(sg::floor_divide(reals, 0.1))) == std::vector<double>{9, -10, 74});
}

TEST_CASE("a length may mix extents with integers that are known only at run time") {
  auto x = sg::Tensor<double, sg::dynamic>::arange(5);
  for (const int dropped : {1, 3}) {
    const auto head = sg::narrow<0>(x, 0, sg::size<0>(x) - dropped);
    CHECK(values(sg::predict(head)) == values(sg::Tensor<double, sg::dynamic>::arange(5 - dropped)));
    check_gradients(head, x);
  }
  CHECK_THROWS_WITH(sg::predict(sg::narrow<0>(x, 0, sg::size<0>(x) - 6)), ContainsSubstring("negative"));
  CHECK(sg::predict(sg::arange<float, sg::dynamic>(sg::size<0>(x) + 1)).size() == 6);

  const auto doubled = sg::compile([](auto u, auto extra) {
    const auto step = [](auto h, auto /*number*/) { return std::tuple{h * 2, std::tuple{}}; };
    return std::get<0>(sg::scan(step, sg::sum(u), sg::size<0>(u) + extra));
  });
  CHECK(doubled.predict(x, 2).item() == 10 * 128);
  CHECK(doubled.predict(x, sg::Scalar<int>(-4)).item() == 10 * 2);
}

TEST_CASE("views take lengths that are computed from other extents") {
  const auto halves = sg::compile([](auto x) {
    const auto half = sg::floor_divide(sg::size<0>(x), 2);
    const auto last = sg::narrow<0>(x, sg::size<0>(x) - half, half);
    return sg::reshape<2, sg::dynamic>(last, half) * sg::broadcast_to<sg::dynamic>(sg::sum(x), half);
  });
  auto x = Rows::arange(5);
  const auto y = halves.predict(x);
  CHECK(y.extent(1) == 2);
  CHECK(values(y) == std::vector<double>{6 * 45, 7 * 45, 8 * 45, 9 * 45});
  CHECK(halves.predict(Rows::arange(1)).size() == 0);
  check_gradients(halves(x), x);

  const auto rounded_up = [](auto z) {
    return sg::broadcast_to<sg::dynamic>(sg::sum(z), -4 * sg::floor_divide(0 - sg::size<0>(z), 4));
  };
  CHECK(sg::compile(rounded_up).predict(x).size() == 8);

  CHECK_THROWS_WITH(sg::predict(sg::narrow<0>(x, 4, 2)), ContainsSubstring("must stay within the axis"));
  CHECK_THROWS_WITH(sg::predict(sg::reshape<2, sg::dynamic>(x, 4)), ContainsSubstring("number of elements"));
}

TEST_CASE("a scan takes a number of steps that is a product of two negative numbers") {
  const auto counted = sg::compile([](auto x) {
    const auto step = [](auto total, auto i) { return std::tuple{total + 1, total * sg::cast<double>(i)}; };
    const auto products = std::get<1>(sg::scan(step, sg::sum(x), -4 * sg::floor_divide(-sg::size<0>(x), 4)));
    return sg::concat(sg::flatten(sg::stack<1>(products, sg::flip(products) + 1)), sg::cumsum<0>(products * 2));
  });
  auto x = Rows::ones(3);
  CHECK(values(sg::predict(counted(x))) == std::vector<double>{0, 28, 7, 17, 16, 8, 27, 1, 0, 14, 46, 100});
  check_gradients(counted(x), x);
}

}  // namespace lengths_checks
