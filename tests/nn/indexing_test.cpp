#include "support/gradient.hpp"

namespace {

constexpr auto nodes = sg::dim<"nodes">;
constexpr auto edges = sg::dim<"edges">;

}  // namespace

TEST_CASE("messages pass along edges whose number changes") {
  const auto pass = [](const auto& x, const sg::Tensor<std::int64_t, edges>& from,
                       const sg::Tensor<std::int32_t, edges>& to) {
    return sg::index_add<0>(x, to, sg::tanh(sg::index_select<0>(x, from)));
  };
  sg::Tensor<double, nodes, 2> x{{0, 1}, {2, 3}, {4, 5}};

  CHECK(values(sg::predict(pass(x, {}, {}))) == values(x));
  const auto y = sg::predict(pass(x, {0, 2, 0}, {1, 1, 2}));
  CHECK(y(0, 1) == 1);
  CHECK(y(1, 1) == Approx(3 + std::tanh(1) + std::tanh(5)));
  CHECK(y(2, 1) == Approx(5 + std::tanh(1)));
  randomize(1, x);
  check_gradients(pass(x, {0, 2, 0, 1, 1}, {1, 1, 2, 0, 1}), x);

  CHECK_THROWS_WITH(sg::predict(pass(x, {0, 3}, {1, 1})),
                    "index_select: index 3 at position 1 is out of range for an extent of 3");
  CHECK_THROWS_WITH(sg::predict(pass(x, {0, 1}, {-1, 1})),
                    "index_add: index -1 at position 0 is out of range for an extent of 3");
}

TEST_CASE("gather and scatter_add take indices that are smaller than the input") {
  sg::Tensor<double, 3, 3> x{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
  const sg::Tensor<std::int64_t, 2, 2> index{{2, 0}, {1, 1}};
  const auto picked = sg::gather<-1>(x, index);
  const auto scattered = sg::scatter_add<0>(x, index, x * x);

  const auto [picks, sums] = sg::predict(std::tuple{picked, scattered});
  CHECK(values(picks) == std::vector<double>{3, 1, 5, 5});
  CHECK(values(sums) == std::vector<double>{1, 6, 3, 20, 30, 6, 8, 8, 9});
  randomize(1, x);
  check_gradients(sg::sum(picked) * scattered, x);
}

TEST_CASE("one element is read at a run-time index") {
  const sg::Weight<float, 2, 3> w{{1, 2, 3}, {4, 5, 6}};
  const auto squared = [&](int row, int column) {
    const auto element = sg::at(w, row, column);
    return sg::value_and_grad(element * element, w);
  };
  const auto [value, gradient] = squared(1, 0);
  CHECK(value.item() == 16);
  CHECK(values(gradient) == std::vector<float>{0, 0, 0, 8, 0, 0});
  CHECK_THROWS_WITH(squared(0, 3), ContainsSubstring("at: index 3"));
}

TEST_CASE("an embedding's padding row starts as zeros and gets no gradient") {
  sg::Embedding<3, 2, {.padding_idx = -1}> table;
  sg::initialize(table, 1);
  const sg::Tensor<std::uint8_t, 2, 2> index{{1, 2}, {1, 0}};
  const auto [rows, gradient] = sg::value_and_grad(table(index), table.weight);
  CHECK(rows(1, 0, 1) == table.weight(1, 1));
  CHECK(rows(1, 0, 1) != 0);
  CHECK(rows(0, 1, 0) == 0);
  CHECK(values(gradient) == std::vector<float>{1, 1, 2, 2, 0, 0});
}
