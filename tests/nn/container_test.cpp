#include <array>
#include <tuple>

#include "support/gradient.hpp"

namespace {

using Single = sg::Tensor<float>;

struct Gate {
  sg::Weight<float> gain = 2;
  STATIGRAD_LAYER(Gate, gain);
  constexpr auto forward(auto x, auto factor, auto shift) const { return gain * x * factor + shift; }
};

struct Doubling {
  sg::Weight<float> gain = 2;
  STATIGRAD_LAYER(Doubling, gain);
  constexpr auto forward(auto x) const { return gain * x; }
};

struct DoublingPlusOne : Doubling {
  constexpr auto forward(auto x) const { return Doubling::forward(x) + 1; }
};

struct WithOwnCall : Doubling {
  constexpr auto operator()(auto x) const { return -Doubling::operator()(x); }
};

constexpr auto side = sg::dim<"side">;

struct Shrinking {
  sg::Conv1d<1, 1, 3> conv;
  sg::MaxPool1d<2> pool;
  STATIGRAD_LAYER(Shrinking, conv, pool);
  constexpr auto forward(auto x) const { return pool(conv(x)); }
};

struct Funnel {
  std::array<Shrinking, 2> blocks;
  sg::Sequential<sg::ReLU<>, Shrinking> tail;
  STATIGRAD_LAYER(Funnel, blocks, tail);
  constexpr auto forward(auto x) const {
    const auto first = blocks[0](x);
    return sg::eval_mode(tail)(blocks[1].pool(blocks[1].conv(first)));
  }
};

struct Offset {
  sg::Tensor<float, side> table;
  STATIGRAD_LAYER(Offset, table);
  constexpr auto forward(auto x) const { return x + table; }
};

}  // namespace

TEST_CASE("Repeat gives the further arguments to each layer") {
  CHECK(sg::predict(sg::Repeat<Gate, 2>()(Single(1), Single(3), 1)).item() == 6 * 7 + 1);
}

TEST_CASE("Sequential gives the further arguments to the layers that take them") {
  const sg::Sequential<Doubling, Gate, sg::Sequential<Doubling>, sg::Repeat<Doubling, 1>,
                       sg::Sequential<sg::ReLU<>, sg::Repeat<Gate, 1>>>
      model;
  const Single factor(3);
  const auto [value, of_factor] = sg::value_and_grad(model(Single(1), factor, 1), factor);
  CHECK(value.item() == 8 * (4 * 3 + 1) * 3 + 1);
  CHECK(of_factor.item() == 8 * (8 * 3 + 1));
}

TEST_CASE("containers and compile run the forward of a struct that derives from a layer") {
  CHECK(sg::predict(sg::Sequential<DoublingPlusOne, WithOwnCall>()(Single(1))).item() == -6);
  CHECK(sg::predict(sg::Repeat<DoublingPlusOne, 2>()(Single(1))).item() == 7);
  CHECK(sg::compile(DoublingPlusOne()).predict(Single(1)).item() == 3);
}

TEST_CASE("an error about run-time extents names the layer") {
  const Funnel model;
  const auto run = [&](int length) { return sg::predict(model(sg::Tensor<float, 1, 1, side>(length))); };
  CHECK_THROWS_WITH(run(2), ContainsSubstring(" in blocks.0.conv"));
  CHECK_THROWS_WITH(run(3), ContainsSubstring(" in blocks.0.pool"));
  CHECK_THROWS_WITH(run(6), ContainsSubstring(" in blocks.1.conv"));
  CHECK_THROWS_WITH(run(8), ContainsSubstring(" in blocks.1.pool"));
  CHECK_THROWS_WITH(run(14), ContainsSubstring(" in tail.1.conv"));
  CHECK_THROWS_WITH(run(18), ContainsSubstring(" in tail.1.pool"));
  CHECK(run(22).size() == 1);
}

TEST_CASE("an error about a named extent names the member that has it") {
  sg::Repeat<Offset, 2> model;
  model[0].table = sg::Tensor<float, side>(3);
  model[1].table = sg::Tensor<float, side>(4);
  CHECK_THROWS_WITH(sg::predict(model(sg::Tensor<float, side>(3))),
                    ContainsSubstring("got [3] (axis 0) in 0.table and [4] (axis 0) in 1.table"));
}
