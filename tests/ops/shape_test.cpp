// Shapes and arithmetic: the cases that other libraries got wrong, and what random configurations do not reach.

#include <cmath>
#include <limits>
#include <type_traits>

#include "support/gradient.hpp"

namespace {

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;

constexpr auto steps = sg::dim<"steps">;
constexpr float infinity = std::numeric_limits<float>::infinity();

template <auto... E, class X>
constexpr bool has_shape(const X& /*x*/) {
  return std::is_same_v<sg::ShapeOf<X>, sg::Shape<E...>>;
}

}  // namespace

TEST_CASE("the gradient of tile sums the copies") {
  const sg::Tensor<float, 2, 2> x;
  const auto [dx] = sg::grad(sg::tile<1, 3>(x) * sg::Tensor<float, 2, 6>::arange(), x);
  CHECK(values(dx) == Floats{6, 9, 24, 27});
}

TEST_CASE("both operands of a broadcast get their own shape back") {
  const sg::Tensor<float, 2, 1> column;
  const sg::Tensor<float, 1, 3> row;
  const auto [d_column, d_row] = sg::grad(column + row, column, row);
  CHECK(values(d_column) == Floats{3, 3});
  CHECK(values(d_row) == Floats{2, 2, 2});
}

TEST_CASE("gradients at special points") {
  const sg::Tensor<float> four = 4.F;
  const sg::Tensor<float> other_four = 4.F;
  const sg::Tensor<float, 2> zeros;
  CHECK(get<0>(sg::grad(3 * sg::sqrt(four), four)).item() == 0.75F);
  const auto [left, right] = sg::grad(sg::maximum(four, other_four), four, other_four);
  CHECK((left.item() == 0.5F && right.item() == 0.5F));
  const auto flat =
      sg::norm(zeros) + sg::norm(zeros, sg::ord<3>) + sg::pow(zeros, 0) + sg::pow(zeros, 2) + sg::abs(zeros);
  CHECK(values(get<0>(sg::grad(flat, zeros))) == Floats{0, 0});
}

TEST_CASE("the square root of a plain number is a constant") {
  static_assert(sg::sqrt(64.F) == 8 && sg::sqrt(0) == 0 && sg::sqrt(0.25) == 0.5 && sg::sqrt(infinity) == infinity);
  static_assert(std::is_same_v<decltype(sg::sqrt(2)), double> && std::is_same_v<decltype(sg::sqrt(2.F)), float>);
  constexpr double root = sg::sqrt(2);
  CHECK(root == std::sqrt(2.0));
}

TEST_CASE("reductions stay right far from zero, at infinity and at NaN") {
  const sg::Tensor<float, 3, 2> x{{1000, 1000}, {-infinity, -infinity}, {infinity, 0}};
  CHECK(values(sg::predict(sg::logsumexp<1>(x))) == Floats{1000 + std::log(2.F), -infinity, infinity});
  CHECK(sg::predict(sg::var(sg::Tensor<float, 3>{10001, 10002, 10003})).item() == 1);
  CHECK(values(sg::predict(sg::argmax<1>(sg::Tensor<float, 2, 3>{{1, NAN, 5}, {-infinity, -infinity, -infinity}}))) ==
        Integers{1, 0});
}

TEST_CASE("integers and bools pass through the ops that move, compare and add") {
  const sg::Tensor<std::int32_t, 3> x{-3, 0, 2};
  const sg::Tensor<std::uint8_t, 1> byte{200};
  const auto joined = sg::concat(sg::abs(x), byte, sg::clamp(sg::flip(x), -1, 1));
  CHECK(values(sg::predict(sg::cumsum<0>(sg::pad<1, 0>(joined)))) == Integers{0, 3, 3, 5, 205, 206, 206, 205});
  CHECK(values(sg::predict(sg::pad<0, 1>(sg::tile<0, 2>(x > 0)))) ==
        std::vector<bool>{false, false, true, false, false, true, false});
}

TEST_CASE("named extents are merged, split again and carried through") {
  const auto x = sg::Tensor<float, batch, 64, 96>::arange(2);
  const auto merged = sg::reshape<-1, 96>(x);
  CHECK(has_shape<batch * 64, 96>(merged));
  CHECK(has_shape<batch, 64, 96>(sg::unflatten<0, -1, 64>(merged)));
  CHECK(has_shape<batch * 3, 64, 96>(sg::concat(x, sg::tile<0, 2>(x))));
  CHECK(has_shape<batch, 96>(sg::select<1, -1>(sg::slice<0, 0, sg::to_end>(x))));
  CHECK(has_shape<sg::dynamic, 64, 96>(sg::slice<0, 1, sg::to_end>(x)));
  CHECK(values(sg::predict(sg::reshape<batch, 64, 96>(merged))) == values(x));
}

TEST_CASE("a slice can end at a named extent") {
  const auto table = sg::Tensor<float, 4, 2>::arange();
  const auto add_positions = [&](int length) {
    return sg::predict(sg::Tensor<float, steps, 2>(length) + sg::slice<0, 0, steps>(table));
  };
  CHECK(values(add_positions(3)) == Floats{0, 1, 2, 3, 4, 5});
  CHECK_THROWS_WITH(add_positions(5), "slice: a named end must not lie beyond the axis; got [4, 2] and [5]");
}

TEST_CASE("rules on run-time extents throw, with the op and the shapes") {
  const sg::Tensor<float, steps> three(3);
  CHECK_THROWS_WITH(sg::predict(sg::select<0, -4>(three)), "select: the index must lie within the axis; got [3]");
  CHECK_THROWS_WITH(sg::predict(sg::split<0, 1, 1>(three)), ContainsSubstring("split: the sizes must add up"));
  CHECK_THROWS_WITH(sg::predict(sg::squeeze<0>(three)), ContainsSubstring("squeeze: a run-time extent must be 1"));
  CHECK_THROWS_WITH(sg::predict(sg::pad<sg::PadMode::reflect, 3, 0>(three)),
                    ContainsSubstring("pad: the axis is too short"));
  CHECK_THROWS_WITH(sg::predict(sg::reshape<2>(three)),
                    "reshape: the number of elements must not change; got [3] and [2]");
}

TEST_CASE("the shape layers go from convolution to dense and back, and pass through what fits already") {
  const sg::Tensor<float, batch, 2, 3, 4> images(5);
  const sg::Flatten<> flatten;
  const sg::Unflatten<1, {2, 3, 4}> unflatten;
  CHECK(has_shape<batch, 24>(flatten(images)));
  CHECK(has_shape<batch, 24>(flatten(flatten(images))));
  CHECK(has_shape<batch, 2, 3, 4>(unflatten(flatten(images))));
  CHECK(has_shape<batch, 2, 3, 4>(unflatten(images)));
  CHECK(has_shape<batch, 8, 1, 1>(sg::Unflatten<-1, {8, 1, 1}>{}(sg::Tensor<float, batch, 8, 1, 1>(1))));
  CHECK(has_shape<batch, 6, 4>(sg::Reshape<{-1, 4}>{}(images)));
  CHECK(has_shape<0, 6, 4>(sg::Reshape<{-1, 4}>{}(sg::Tensor<float, 0, 24>())));
  CHECK(has_shape<batch * 6, 4>(sg::Reshape<{-1, 4}, {.keep_batch = false}>{}(images)));
}

TEST_CASE("results that are parts of one value do not share memory") {
  const auto x = sg::Tensor<float, 4>::arange();
  const auto doubled = x * 2;
  const auto [head, whole, again] = sg::predict(std::tuple(sg::slice<0, 0, 1>(doubled), doubled, doubled));
  CHECK(values(head) == Floats{0});
  whole.fill(-1);
  CHECK(values(head) == Floats{0});
  CHECK(values(again) == Floats{0, 2, 4, 6});
  CHECK(sg::predict(sg::slice<0, 0, 1>(sg::Tensor<float, 100000>::ones() * 2)).item() == 2);
}
