#include <statigrad/backend/cpu/matmul/matmul.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "checks.hpp"

namespace matmul_checks {

using namespace kernel_checks;
using cpu::MatmulShape;
using Axes = std::array<Index, 4>;

/// Just the memory that a strided operand reaches.
template <class T>
class Operand {
 public:
  Operand(Random& random, const Axes& extents, const Axes& strides) : memory_(0) {
    Index size = 1;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const Index reach = std::max<Index>(extents[axis] - 1, 0) * strides[axis];
      size += std::max(reach, -reach);
      origin_ += std::max<Index>(-reach, 0);
    }
    memory_ = random.numbers<T>(size);
  }

  [[nodiscard]] const T* data() const { return memory_.data() + origin_; }

 private:
  Buffer<T> memory_;
  Index origin_ = 0;
};

template <class T>
Buffer<T> naive_matmul(const MatmulShape& s, const T* a, const T* b) {
  Buffer<T> c(s.outer * s.inner * s.m * s.n, 0);
  for (Index at = 0; at < c.size(); ++at) {
    const Index column = at % s.n;
    const Index row = at / s.n % s.m;
    const Index inner = at / s.n / s.m % s.inner;
    const Index outer = at / s.n / s.m / s.inner;
    for (Index k = 0; k < s.k; ++k) {
      c[at] += a[outer * s.a_outer + inner * s.a_inner + row * s.a_row + k * s.a_column] *
               b[outer * s.b_outer + inner * s.b_inner + k * s.b_row + column * s.b_column];
    }
  }
  return c;
}

template <class T, MatmulShape Known = all_unknown<MatmulShape>()>
void check(Random& random, const MatmulShape& s) {
  INFO(describe(s));
  const Operand<T> a(random, {s.outer, s.inner, s.m, s.k}, {s.a_outer, s.a_inner, s.a_row, s.a_column});
  const Operand<T> b(random, {s.outer, s.inner, s.k, s.n}, {s.b_outer, s.b_inner, s.b_row, s.b_column});
  require_finished(naive_matmul(s, a.data(), b.data()), s.n,
                   [&](T* c, cpu::Finish finish) { cpu::matmul<T, Known>(s, a.data(), b.data(), c, finish); });
}

/// Row- or column-major, and now and then sliced, flipped or broadcast.
Axes random_strides(Random& random, const Axes& extents) {
  std::array<std::size_t, 4> fastest_first{3, 2, 1, 0};
  if (random.between(0, 1) == 1) {
    std::swap(fastest_first[0], fastest_first[1]);
  }
  Axes strides{};
  Index packed = random.among({1, 1, 1, 1, 1, 2});
  for (const std::size_t axis : fastest_first) {
    strides[axis] = packed * random.among({1, 1, 1, 1, 1, 1, 1, 1, -1, 0});
    packed *= extents[axis] + random.among({0, 0, 3});
  }
  return strides;
}

MatmulShape with_random_strides(Random& random, Index outer, Index inner, Index m, Index n, Index k) {
  const Axes a = random_strides(random, {outer, inner, m, k});
  const Axes b = random_strides(random, {outer, inner, k, n});
  return {outer, inner, m, n, k, a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]};
}

TEMPLATE_TEST_CASE("matmul takes any extents and strides", "[matmul]", float, double) {
  Random random(1);
  const auto extent = [&] {
    return random.among({1, random.between(0, 9), random.between(1, 40), random.between(1, 90)});
  };
  for (int trial = 0; trial < 1000; ++trial) {
    const std::array extents{random.among({0, 1, 1, 1, 1, 1, 2, 2}), random.among({1, 1, 3}), extent(), extent(),
                             extent()};
    check<TestType>(random, with_random_strides(random, extents[0], extents[1], extents[2], extents[3], extents[4]));
  }
}

TEMPLATE_TEST_CASE("matmul spans several cache blocks and threads", "[matmul]", float, double) {
  const ThreadCount threads(GENERATE(1, 2, 5));
  Random random(2);
  for (int trial = 0; trial < 4; ++trial) {
    check<TestType>(random, with_random_strides(random, 1, 1, 401, 35, 50));
    check<TestType>(random, with_random_strides(random, 1, 1, 26, 200, 330));
    check<TestType>(random, with_random_strides(random, 1, 1, 100, 130, 30));
    check<TestType>(random, with_random_strides(random, 1, 1, 7, 19, 2100));
    check<TestType>(random, with_random_strides(random, 3, 2, 50, 33, 40));
    check<TestType>(random, with_random_strides(random, 1, 3, 1, 301, 150));
    check<TestType>(random, with_random_strides(random, 1, 1, 500, 1, 170));
  }
}

TEMPLATE_TEST_CASE("a large matmul spans several slabs, strips and threads", "[matmul]", float, double) {
  const ThreadCount threads(GENERATE(1, 2, 5));
  Random random(5);
  for (int trial = 0; trial < 3; ++trial) {
    check<TestType>(random, with_random_strides(random, 1, 1, 101, 531, 131));
    check<TestType>(random, with_random_strides(random, 1, 3, 200, 96, 65));
  }
}

TEMPLATE_TEST_CASE("few rows meet a weight where it lies", "[matmul]", float, double) {
  const ThreadCount threads(GENERATE(1, 2, 5));
  Random random(8);
  const auto check_layer = [&](Index batch, Index m, Index n, Index k) {
    const Index a_row = random.among({k, k + 3, -k});
    const Index b_column = random.among({k, k, k + 1, 3 * k, -k, 0});
    const MatmulShape shape{1, batch, m, n, k, 0, 5, a_row, 1, 0, 7, 1, b_column};
    REQUIRE(cpu::DotProducts<TestType>::suits(shape));
    check<TestType>(random, shape);
  };
  for (Index rows = 2; rows < 28; ++rows) check_layer(1, rows, random.between(130, 145), random.between(64, 75));
  check_layer(3, 5, 257, 33);
  check_layer(1, 3, 9, 1025);
  check_layer(1, 75, 33, 1601);
  check_layer(1, 53, 29, 2103);
}

TEMPLATE_TEST_CASE("matmul takes a right operand that is packed already", "[matmul]", float, double) {
  constexpr MatmulShape known = [] {
    auto shape = all_unknown<MatmulShape>();
    shape.b_is_packed = 1;
    return shape;
  }();
  const ThreadCount threads(GENERATE(1, 2, 5));
  Random random(9);
  for (int trial = 0; trial < 40; ++trial) {
    const Index m = trial == 0 ? 205 : random.among({1, 2, random.between(0, 20)});
    const MatmulShape s = with_random_strides(random, 1, 1, m, random.between(2, 200), random.between(2, 400));
    INFO(describe(s));
    const Operand<TestType> a(random, {1, 1, s.m, s.k}, {0, 0, s.a_row, s.a_column});
    const Operand<TestType> b(random, {1, 1, s.k, s.n}, {0, 0, s.b_row, s.b_column});
    Buffer<TestType> panels(s.k * cpu::round_up(s.n, cpu::lanes<TestType>));
    cpu::pack_panels<TestType>({b.data(), s.k, s.n, s.b_row, s.b_column}, panels.data());
    require_finished(naive_matmul(s, a.data(), b.data()), s.n, [&](TestType* c, cpu::Finish finish) {
      cpu::matmul<TestType, known>(s, a.data(), panels.data(), c, finish);
    });
  }
}

TEMPLATE_TEST_CASE("matmul takes strides that are large powers of two", "[matmul]", float, double) {
  const ThreadCount threads(GENERATE(1, 2));
  Random random(4);
  check<TestType>(random, {1, 1, 197, 97, 331, 0, 0, 1024, 1, 0, 0, 1, 331});
  check<TestType>(random, {1, 1, 197, 97, 331, 0, 0, 1, -512, 0, 0, 128, 1});
}

TEST_CASE("matmul takes the constant fields of a linear layer and its gradients", "[matmul]") {
  constexpr MatmulShape forward{1, 1, unknown, 10, 20, 0, 0, 20, 1, 0, 0, 1, 20};
  constexpr MatmulShape input_gradient{1, 1, unknown, 20, 10, 0, 0, 10, 1, 0, 0, 20, 1};
  constexpr MatmulShape weight_gradient{1, 1, 10, 20, unknown, 0, 0, 1, 10, 0, 0, 20, 1};
  constexpr MatmulShape one_output{1, 1, unknown, 1, 64, 0, 0, 64, 1, 0, 0, 1, 64};
  const Index batch = GENERATE(0, 1, 2, 32);
  Random random(3);
  check<float, forward>(random, {1, 1, batch, 10, 20, 0, 0, 20, 1, 0, 0, 1, 20});
  check<float, input_gradient>(random, {1, 1, batch, 20, 10, 0, 0, 10, 1, 0, 0, 20, 1});
  check<float, weight_gradient>(random, {1, 1, 10, 20, batch, 0, 0, 1, 10, 0, 0, 20, 1});
  check<float, one_output>(random, {1, 1, batch, 1, 64, 0, 0, 64, 1, 0, 0, 1, 64});
}

TEST_CASE("matmul takes the gradient of a weight with many outputs and few inputs", "[matmul]") {
  constexpr MatmulShape gradient{1, 1, 301, 35, unknown, 0, 0, 1, 301, 0, 0, 35, 1};
  STATIC_REQUIRE(cpu::prefers_transposed<float>(gradient));
  const ThreadCount threads(GENERATE(1, 3));
  Random random(4);
  for (const Index batch : {5, 64, 333})
    check<float, gradient>(random, {1, 1, 301, 35, batch, 0, 0, 1, 301, 0, 0, 35, 1});
}

/// A layer of `N` outputs, the same with its weight transposed, and the gradient of that weight.
template <class T, Index N, Index K>
void check_narrow_layer(Random& random, Index rows) {
  constexpr MatmulShape forward{1, 1, unknown, N, K, 0, 0, unknown, 1, 0, 0, 1, unknown};
  constexpr MatmulShape transposed{1, 1, unknown, N, K, 0, 0, unknown, 1, 0, 0, unknown, 1};
  constexpr MatmulShape weight_gradient{1, 1, K, N, unknown, 0, 0, 1, K, 0, 0, N, 1};
  STATIC_REQUIRE((cpu::lanes_per_column<T>(forward) > 1) == (cpu::vector_bytes == 64));
  STATIC_REQUIRE((cpu::prefers_transposed<T>(weight_gradient) || cpu::vector_bytes < 64));
  const Index a_row = random.among({K, K + 3, -K});
  check<T, forward>(random, {1, 1, rows, N, K, 0, 0, a_row, 1, 0, 0, 1, random.among({K, K + 1, -K})});
  check<T, transposed>(random, {1, 1, rows, N, K, 0, 0, a_row, 1, 0, 0, random.among({N, N + 1, -N}), 1});
  check<T, weight_gradient>(random, {1, 1, K, N, rows, 0, 0, 1, K, 0, 0, N, 1});
}

TEST_CASE("matmul takes columns that do not fill a vector", "[matmul]") {
  const ThreadCount threads(GENERATE(1, 3));
  const Index rows = GENERATE(0, 5, 64, 75, 601);
  Random random(10);
  check_narrow_layer<float, 3, 32>(random, rows);
  check_narrow_layer<float, 10, 64>(random, rows);
  check_narrow_layer<float, 24, 46>(random, rows);
  check_narrow_layer<float, 40, 160>(random, rows);
  check_narrow_layer<double, 2, 64>(random, rows);
  check_narrow_layer<double, 12, 30>(random, rows);
}

TEMPLATE_TEST_CASE("one row meets any number of short rows of a constant length", "[matmul]", float, double) {
  constexpr MatmulShape layer{1, 1, 1, unknown, 13, 0, 0, 0, 1, 0, 0, 1, 13};
  Random random(6);
  for (Index outputs = 1; outputs < 40; ++outputs) {
    check<TestType, layer>(random, {1, 1, 1, outputs, 13, 0, 0, 0, 1, 0, 0, 1, 13});
  }
}

TEMPLATE_TEST_CASE("small matrices of constant size take any batch and strides", "[matmul]", float, double) {
  constexpr Index any = unknown;
  constexpr MatmulShape packed{1, any, 3, 3, 3, 0, 9, 3, 1, 0, 9, 3, 1};
  constexpr MatmulShape strided{any, any, 5, 11, 2, any, any, any, any, any, any, any, any};
  constexpr MatmulShape combined_columns{1, any, 6, 1, 4, 0, 24, 1, 6, 0, 4, 1, 0};
  constexpr MatmulShape shared_by_rows{1, 1, any, 7, 2, 0, 0, 2, 1, 0, 0, 1, 2};
  constexpr MatmulShape single{1, 1, 2, 1, 3, 0, 0, 3, 1, 0, 0, 1, 0};
  const ThreadCount threads(GENERATE(1, 3));
  const Index count = GENERATE(0, 1, 2500);
  Random random(7);
  check<TestType, packed>(random, {1, count, 3, 3, 3, 0, 9, 3, 1, 0, 9, 3, 1});
  check<TestType, strided>(random, with_random_strides(random, 2, count, 5, 11, 2));
  check<TestType, strided>(random, with_random_strides(random, count, 2, 5, 11, 2));
  check<TestType, combined_columns>(random, {1, count, 6, 1, 4, 0, 24, 1, 6, 0, 4, 1, 0});
  check<TestType, shared_by_rows>(random, {1, 1, count, 7, 2, 0, 0, 2, 1, 0, 0, 1, 2});
  check<TestType, single>(random, single);
}

}  // namespace matmul_checks
