// Fused loops that read the rows of an index_select, and add those of an index_add.
#include <omp.h>

#include <cstdint>
#include <limits>
#include <string_view>

#include "backend/agreement.hpp"

namespace {

template <class E>
constexpr int indexed_instructions(std::string_view name) {
  constexpr const auto& plan =
      sg::detail::plan_of<std::remove_const_t<E>, sg::detail::Prediction, sg::detail::Guess::all_nodes>;
  int count = 0;
  for (int i = 0; i < plan.instructions.size; ++i) count += plan.instructions[i].kind->name == name ? 1 : 0;
  return count;
}

template <class Indices>
Indices scrambled_indices(Indices indices, sg::Index length, sg::Index step) {
  for (sg::Index i = 0; i < indices.size(); ++i)
    indices.data()[i] = static_cast<std::int32_t>((i * i + step * i) % length);
  return indices;
}

constexpr auto edges = sg::dim<"edges">;
using Sources = sg::Tensor<std::int32_t, edges>;
using Targets = sg::Tensor<std::int64_t, edges>;

/// The sum over the edges shares the loop of the index_add.
struct PassMessages {
  constexpr auto operator()(auto nodes, auto weights, auto source, auto target) const {
    const auto messages = sg::tanh(sg::index_select<0>(nodes, source) * weights);
    return sg::index_add<0>(nodes, target, messages) + sg::sum<0>(weights * sg::index_select<0>(nodes, target));
  }
};

}  // namespace

TEST_CASE("a loop gathers and scatters rows as the kernels do, on any number of threads") {
  const int threads = omp_get_max_threads();
  sg::Tensor<double, 7, 19> nodes;
  for (const sg::Index count : {0, 1, 5, 3001}) {
    auto weights = sg::Tensor<double, edges, 19>::zeros(count);
    randomize(1, nodes, weights);
    const auto source = scrambled_indices(Sources::zeros(count), 7, 1);
    const auto target = scrambled_indices(Targets::zeros(count), 7, 2);
    const auto y = PassMessages{}(nodes, weights, source, target);
    static_assert(indexed_instructions<decltype(y)>("load_at") == 2 &&
                  indexed_instructions<decltype(y)>("sum_at") == 1);
    for (const int team : {1, 3}) {
      omp_set_num_threads(team);
      require_agreement(reference::Interpreter(), y, nodes, weights);
    }
  }
  omp_set_num_threads(threads);
}

TEST_CASE("a fused gather or scatter refuses a bad index, and a row that nothing picks reaches no result") {
  sg::Tensor<double, 7, 19> nodes;
  auto weights = sg::Tensor<double, edges, 19>::zeros(9000);
  auto source = Sources::zeros(9000);
  auto target = Targets::zeros(9000);
  const auto y = PassMessages{}(nodes, weights, source, target);
  source(8765) = 7;
  CHECK_THROWS_WITH(sg::predict(y),
                    Catch::Contains("index_select: index 7 at position 8765 is out of range for an extent of 7"));
  source(8765) = 0;
  target(3) = -1;
  CHECK_THROWS_WITH(sg::predict(y), Catch::Contains("index -1 at position 3"));
  target(3) = 0;
  nodes(4, 18) = std::numeric_limits<double>::infinity();
  CHECK(sg::predict(y)(5, 18) == 0);
}

TEST_CASE("indexed rows may have axes before them, and lie across the rows of their loop") {
  auto table = sg::Tensor<double, batch, 5, 2, 9>::zeros(40);
  auto across = sg::Tensor<double, batch, 2, 9, 300>::zeros(40);
  randomize(2, table, across);
  const auto index = scrambled_indices(sg::Tensor<std::int64_t, 300>(), 5, 1);
  const auto both = [](auto t, auto a, auto i) {
    const auto picks = sg::index_select<1>(t, i);
    return sg::index_add<1>(t, i, sg::sin(picks)) * sg::sum<1>(picks * sg::permute<0, 3, 1, 2>(a), sg::keepdim);
  };
  const auto y = both(table, across, index);
  static_assert(indexed_instructions<decltype(y)>("sum_at") == 1);
  require_agreement(reference::Interpreter(), y, table, across);
}

TEST_CASE("gathered rows go straight into a concat, a padding or an index_add") {
  sg::Tensor<double, 4, 8> nodes;
  randomize(4, nodes);
  const auto index = scrambled_indices(sg::Tensor<std::int64_t, 6>(), 4, 2);
  const auto spread = [](auto x, auto i) {
    const auto rows = sg::index_select<0>(x, i);
    const auto sums = sg::index_add<0>(x, sg::flip<0>(i), rows);
    return sg::concat<1>(rows, sg::pad<sg::PadMode::reflect, 2, 1>(sg::index_select<0>(sums, i)));
  };
  const auto y = spread(nodes, index);
  static_assert(indexed_instructions<decltype(y)>("load_at") == 3);
  require_agreement(reference::Interpreter(), sg::sin(y), nodes);
}

TEST_CASE("indexed loops nest with scan and with second derivatives") {
  sg::Tensor<double, 4, 8> first;
  sg::Tensor<double, 6, 8> weights;
  randomize(3, first, weights);
  const auto rounds = scrambled_indices(sg::Tensor<std::int64_t, 3, 6>(), 4, 2);
  const auto step = [](auto state, auto index, auto w) {
    const auto energy = [&](auto s) { return sg::sum(sg::sin(sg::index_select<0>(s, index) * w)); };
    return std::tuple{state + sg::grad_of(energy)(state), std::tuple{}};
  };
  require_agreement(reference::Interpreter(), std::get<0>(sg::scan(step, first, rounds, weights)), first, weights);
}
