// Long sums and positions of extremes, along every choice of axes.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include "support/gradient.hpp"

namespace reductions {

template <class T>
using Cube = sg::Tensor<T, sg::dim<"a">, sg::dim<"b">, sg::dim<"c">>;

/// Calls `visit(output, position, element)` in C order, for a reduction over the axes with these bits.
template <class T>
void walk(const Cube<T>& x, unsigned axes, const auto& visit) {
  const auto shape = x.shape();
  for (std::array<sg::Index, 3> at{}; at[0] < shape[0]; ++at[0]) {
    for (at[1] = 0; at[1] < shape[1]; ++at[1]) {
      for (at[2] = 0; at[2] < shape[2]; ++at[2]) {
        std::array<sg::Index, 2> flat{};
        for (std::size_t axis = 0; axis < 3; ++axis)
          flat[axes >> axis & 1U] = flat[axes >> axis & 1U] * shape[axis] + at[axis];
        visit(flat[0], flat[1], x(at[0], at[1], at[2]));
      }
    }
  }
}

/// Equal terms are the worst case: one after another, 300,000 floats err by 3e-3.
template <class T>
void check_sum(const Cube<T>& x, unsigned axes, const auto& sums) {
  std::vector<std::array<long double, 2>> exact(static_cast<std::size_t>(sums.size()));
  walk(x, axes, [&](sg::Index output, sg::Index /*position*/, T element) {
    auto& [sum, lost] = exact.data()[output];
    const long double before = std::exchange(sum, sum + element);
    lost += element - (sum - before);
  });
  double worst = 0;
  for (sg::Index i = 0; i < sums.size(); ++i) {
    worst = worse(worst, static_cast<double>(std::abs(sums.data()[i] / (exact.data()[i][0] + exact.data()[i][1]) - 1)));
  }
  INFO("axes " << axes << " of " << x.shape());
  CHECK(worst <= 8 * std::numeric_limits<T>::epsilon());
}

template <class T>
void check_argmax(const Cube<T>& x, unsigned axes, const auto& positions) {
  std::vector<T> best(static_cast<std::size_t>(positions.size()));
  std::vector<std::int64_t> expected(best.size());
  walk(x, axes, [&](sg::Index output, sg::Index position, T element) {
    T& known = best.data()[output];
    if (position > 0 && (std::isnan(known) || element <= known)) return;
    known = element;
    expected.data()[output] = position;
  });
  INFO("axes " << axes << " of " << x.shape());
  CHECK(values(positions) == expected);
}

}  // namespace reductions

TEMPLATE_TEST_CASE("a long sum is accurate along any axes", "", float, double) {
  using Extents = std::array<sg::Index, 3>;
  sg::Random random(1);
  for (const auto [a, b, c] : {Extents{300'000, 1, 3}, Extents{2, 300'000, 2}, Extents{1, 2, 900'001},
                               Extents{130, 67, 70}, Extents{3, 70, 2100}}) {
    const auto x = reductions::Cube<TestType>::full(static_cast<TestType>(0.1), a, b, c);
    for (int i = 0; i < 100; ++i) x.data()[random.below(x.size())] = 1;
    const auto [outer, middle, inner, ends, all] =
        sg::predict(std::tuple{sg::sum<0>(x), sg::sum<1>(x), sg::sum<2>(x), sg::sum<0, 2>(x), sg::sum(x)});
    reductions::check_sum(x, 1, outer);
    reductions::check_sum(x, 2, middle);
    reductions::check_sum(x, 4, inner);
    reductions::check_sum(x, 5, ends);
    reductions::check_sum(x, 7, all);

    const sg::Tensor<TestType, sg::dim<"a">, 1, sg::dim<"c">> broadcast(a, c);
    reductions::check_sum(x, 2, std::get<0>(sg::grad(x * broadcast, broadcast)));
    reductions::check_sum(x, 7, sg::predict(sg::sum(x)));
  }
}

TEST_CASE("a long sum of constant extents is accurate, beside a maximum") {
  const auto x = sg::Tensor<float, 2, 200'000, 3>::full(0.1F);
  x(1, 199'999, 2) = 2;
  const auto [sums, largest] = sg::predict(std::tuple{sg::sum<1>(x), sg::max<1>(x)});
  CHECK_THAT(sums(0, 0), WithinRel(20'000.0, 1e-6));
  CHECK(values(largest) == std::vector<float>{0.1F, 0.1F, 0.1F, 0.1F, 0.1F, 2});
  CHECK_THAT(sg::predict(sg::mean<1>(sg::reshape<2, 600'000>(x)))(0), WithinRel(0.1, 1e-6));
}

TEST_CASE("argmax finds the first largest element or NaN, in any layout") {
  sg::Random random(2);
  for (int round = 0; round < 30; ++round) {
    const reductions::Cube<float> x(1 + random.below(4), 1 + random.below(90), 1 + random.below(150));
    for (float& element : x.span()) element = static_cast<float>(random.below(round + 1));
    for (int i = 0; i < round % 3; ++i) x.data()[random.below(x.size())] = std::numeric_limits<float>::quiet_NaN();
    const auto [middle, inner, ends, turned] = sg::predict(
        std::tuple{sg::argmax<1>(x), sg::argmin<2>(-x), sg::argmax<0, 2>(x), sg::argmax<1, 2>(sg::transpose(x))});
    reductions::check_argmax(x, 2, middle);
    reductions::check_argmax(x, 4, inner);
    reductions::check_argmax(x, 5, ends);
    reductions::check_argmax(
        reductions::Cube<float>(sg::Tensor<float, sg::dynamic, sg::dynamic, sg::dynamic>(x.permute<0, 2, 1>())), 6,
        turned);
  }
  CHECK(sg::predict(sg::argmax(sg::Tensor<bool, 3>{false, true, true})).item() == 1);
}

TEST_CASE("a product over millions of samples is accurate, and has its epilogue") {
  const auto samples = sg::Tensor<float, batch, 2>::full(0.1F, 3'000'001);
  samples(3'000'000, 1) = 1e5F;
  const auto gram = sg::predict(sg::matmul(sg::transpose(samples), sg::ones_like(samples) + samples * 0) / 2);
  CHECK_THAT(gram(0, 1), WithinRel(150'000.05, 2e-4));
  CHECK_THAT(gram(1, 0), WithinRel(200'000.0, 2e-4));
}
