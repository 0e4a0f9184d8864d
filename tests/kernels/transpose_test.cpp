#include <statigrad/backend/cpu/transpose.hpp>

#include "checks.hpp"

namespace {

using namespace kernel_checks;
using cpu::TransposeShape;

template <class T>
void check(const TransposeShape& s) {
  INFO(describe(s));
  const Index area = s.rows * s.columns;
  const auto in = counting_from(T{0}, s.batch * area);
  Buffer<T> expected(in.size());
  for (Index i = 0; i < in.size(); ++i) {
    expected[i / area * area + i % s.columns * s.rows + i % area / s.columns] = in[i];
  }
  Buffer<T> out(in.size());
  cpu::transpose_matrices(s, in.data(), out.data());
  require_equal(out, expected);
}

}  // namespace

TEMPLATE_TEST_CASE("transpose takes every remainder of a register block", "[transpose]", float, double) {
  for (Index rows = 0; rows <= 34; ++rows) {
    for (Index columns = 0; columns <= 18; ++columns) {
      check<TestType>({2, rows, columns});
    }
  }
}

TEMPLATE_TEST_CASE("transpose spans several cache blocks and threads", "[transpose]", float, double) {
  const ThreadCount threads(GENERATE(1, 2, 5));
  check<TestType>({0, 5, 7});
  check<TestType>({1, 300, 270});
  check<TestType>({8, 3, 3001});
  check<TestType>({8, 3001, 3});
  check<TestType>({3, 17, 1500});
}
