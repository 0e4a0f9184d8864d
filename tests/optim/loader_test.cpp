#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"

namespace sg = statigrad;

namespace {

constexpr auto batch = sg::dim<"batch">;
using Labels = sg::Tensor<std::int64_t, sg::dynamic>;
using Order = std::vector<std::int64_t>;

auto counting(sg::Index samples, const sg::DataLoaderOptions& options) {
  const sg::TensorDataset dataset(Labels::arange(samples));
  return sg::DataLoader(dataset, options);
}

Order one_epoch(std::ranges::input_range auto& loader) {
  Order order;
  for (auto [labels] : loader) order.insert(order.end(), labels.span().begin(), labels.span().end());
  return order;
}

/// Sample i is i + 1 ones, so no two fit in a batch.
struct Ragged {
  [[nodiscard]] static std::size_t size() { return 3; }
  auto operator[](std::size_t i) const { return sg::Tensor<float, sg::dynamic>::ones(i + 1); }
};

}  // namespace

TEST_CASE("a loader keeps the parts of a sample together, and ends with a short batch") {
  const auto columns = sg::Tensor<float, 2, 10>::arange();
  sg::DataLoader loader(sg::TensorDataset(columns.permute<1, 0>(), Labels::arange(10)),
                        {.batch_size = 4, .shuffle = true});
  CHECK(loader.size() == 3);
  std::vector<sg::Index> sizes;
  for (auto [x, labels] : loader) {
    STATIC_REQUIRE(std::is_same_v<decltype(x), sg::Tensor<float, batch, 2>>);
    sizes.push_back(x.extent(0));
    for (sg::Index i = 0; i < x.extent(0); ++i) CHECK(x(i, 1) == static_cast<float>(labels(i) + 10));
  }
  CHECK(sizes == std::vector<sg::Index>{4, 4, 2});
  CHECK(loader.epoch() == 1);
}

TEST_CASE("each epoch has every sample once, in an order that follows from the seed") {
  auto plain = counting(30, {.batch_size = 7});
  auto first = counting(30, {.batch_size = 7, .shuffle = true, .seed = 1});
  auto same = counting(30, {.batch_size = 30, .shuffle = true, .seed = 1});
  auto other = counting(30, {.batch_size = 7, .shuffle = true, .seed = 2});
  const Order sorted = one_epoch(plain);
  const Order order = one_epoch(first);
  CHECK(std::ranges::is_sorted(sorted));
  CHECK(std::ranges::is_permutation(order, sorted));
  CHECK(order == one_epoch(same));
  CHECK(order != one_epoch(other));
  CHECK(order != one_epoch(first));
}

TEST_CASE("all orders are equally likely") {
  auto loader = counting(3, {.batch_size = 3, .shuffle = true});
  int counts[3][3]{};
  for (int epoch = 0; epoch < 6000; ++epoch) {
    const Order order = one_epoch(loader);
    ++counts[order[0]][order[1]];
  }
  for (int a = 0; a < 3; ++a) {
    for (int b = 0; b < 3; ++b) CHECK_THAT(counts[a][b], WithinAbs(a == b ? 0 : 1000, 120));
  }
}

TEST_CASE("a loop that was left early does not shorten the next, and batches can be kept") {
  auto loader = counting(5, {.batch_size = 2, .drop_last = true});
  const auto [kept] = *loader.begin();
  CHECK(one_epoch(loader) == Order{0, 1, 2, 3});
  CHECK(kept(1) == 1);
}

TEST_CASE("a loader stacks the user's samples, and transforms each batch") {
  std::vector<std::pair<sg::Tensor<float, 2>, double>> samples{{{1, 2}, 0.5}, {{3, 4}, 1.5}, {{5, 6}, 2.5}};
  const auto mark = [](const auto& x, const auto& y, sg::Random& random) {
    return std::pair(x(0, 1) + static_cast<float>(y(0)), random());
  };
  sg::DataLoader loader(samples, {.batch_size = 2}, mark);
  samples[2].second = 10;  // An lvalue is borrowed.
  std::vector<std::pair<float, std::uint64_t>> seen;
  for (const auto marked : loader) seen.push_back(marked);
  CHECK(seen[0].first == 2.5F);
  CHECK(seen[1].first == 16.F);
  CHECK(seen[0].second != seen[1].second);

  samples.pop_back();
  CHECK_THROWS_WITH(loader.begin(), ContainsSubstring("changed its size from 3 to 2"));
}

TEST_CASE("a loader refuses what gives no batches") {
  CHECK_THROWS_WITH(counting(5, {.batch_size = 0}), ContainsSubstring("batch_size must be positive"));
  CHECK_THROWS_WITH(counting(0, {}), ContainsSubstring("0 samples give no batch"));
  CHECK_THROWS_WITH(counting(5, {.batch_size = 6, .drop_last = true}), ContainsSubstring("no batch of size 6"));
  CHECK_THROWS_WITH(sg::TensorDataset(Labels(3), Labels(4)), ContainsSubstring("got 3 and 4"));
  sg::DataLoader ragged(Ragged{}, {.batch_size = 2});
  CHECK_THROWS_WITH(*ragged.begin(), ContainsSubstring("one shape; got [1] and [2]"));
}
