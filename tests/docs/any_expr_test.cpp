#include <cmath>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/gradient.hpp"

namespace {

struct Tree {
  sg::Tensor<double, 4> word;  // of a leaf
  std::vector<Tree> children;  // none or two
};

struct TreeNetwork {
  sg::Linear<4, 4, double> left, right;
  STATIGRAD_STRUCT(TreeNetwork, left, right);
};

using Hidden = sg::AnyExpr<double, 4>;

Hidden encode(const TreeNetwork& network, const Tree& tree) {
  if (tree.children.empty()) return tree.word;
  return sg::tanh(network.left(encode(network, tree.children[0])) + network.right(encode(network, tree.children[1])));
}

Tree random_tree(sg::Random& random, int leaves) {
  if (leaves == 1) return {sg::Tensor<double, 4>::randn(random), {}};
  const int left = 1 + static_cast<int>(random() % static_cast<unsigned>(leaves - 1));
  return {{}, {random_tree(random, left), random_tree(random, leaves - left)}};
}

std::vector<double> encode_by_loops(const TreeNetwork& network, const Tree& tree) {
  if (tree.children.empty()) return values(tree.word);
  const auto left = encode_by_loops(network, tree.children[0]);
  const auto right = encode_by_loops(network, tree.children[1]);
  std::vector<double> result;
  for (int i = 0; i < 4; ++i) {
    double sum = network.left.bias(i) + network.right.bias(i);
    for (std::size_t j = 0; j < 4; ++j)
      sum += network.left.weight(i, j) * left[j] + network.right.weight(i, j) * right[j];
    result.push_back(std::tanh(sum));
  }
  return result;
}

// Twice its operand. It counts its calls in each direction, and throws on request.
template <bool IsBackward>
struct Doubling {
  static constexpr auto name = "doubling";
  static inline int calls = 0;
  static inline bool throws = false;

  static constexpr auto shape(sg::ShapeCheck /*check*/, sg::SymbolicShape x) { return x; }
  static void kernel(auto x, auto y) {
    ++calls;
    if (throws) throw std::domain_error("refused");
    y() = 2 * x();
  }
  static constexpr auto derivative(auto gradient, auto /*y*/, auto /*x*/) {
    return sg::Primitive<Doubling<true>>{}(gradient);
  }
};

using Number = sg::AnyExpr<double>;

Number doubled_product(const Number& x, const sg::Weight<double>& w) { return sg::Primitive<Doubling<false>>{}(x * w); }

}  // namespace

TEST_CASE("a tree-shaped network agrees with loops and finite differences") {
  TreeNetwork network;
  sg::initialize(network, 1);
  sg::Random random(2);
  for (const int leaves : {1, 2, 9}) {
    const Tree tree = random_tree(random, leaves);
    const Hidden root = encode(network, tree);
    const auto expected = encode_by_loops(network, tree);
    const auto actual = values(sg::predict(root));
    for (std::size_t i = 0; i < 4; ++i) CHECK_THAT(actual[i], WithinAbs(expected[i], 1e-12));

    const Tree* first_leaf = &tree;
    while (!first_leaf->children.empty()) first_leaf = first_leaf->children.data();
    const auto result = sg::gradcheck({.atol = 1e-8, .rtol = 1e-6}, root, network, first_leaf->word);
    INFO(result.message);
    CHECK(result);
    CHECK(result.checked == 44);
  }
}

TEST_CASE("layers are listed at run time, and run on any batch") {
  using Batch = sg::AnyExpr<float, batch, 8>;
  const std::vector<std::string> config{"linear", "relu", "linear"};

  std::vector<sg::Linear<8, 8>> linears(2);
  const auto network = [&](Batch h) {
    auto linear = linears.begin();
    for (const std::string& kind : config) h = kind == "relu" ? Batch(sg::relu(h)) : Batch((*linear++)(h));
    return h;
  };
  auto optimizer = sg::sgd({.learning_rate = 0.1});
  const auto step = [&](const sg::Tensor<float, batch, 8>& x) { return sg::train(sg::mean(network(x)), optimizer); };

  for (const int size : {3, 1, 7}) {
    const float before = linears[1].bias(0);
    step(sg::Tensor<float, batch, 8>::ones(size));
    CHECK_THAT(linears[1].bias(0), WithinAbs(before - 0.1 / 8, 1e-6));
  }
}

TEST_CASE("pieces share their work, and a weight gets one update") {
  sg::Weight<double> w = 3.0;
  const Number shared = doubled_product(1, w);
  const Number left = doubled_product(shared, w);
  const Number right = doubled_product(shared, w);
  auto optimizer = sg::sgd({.learning_rate = 0.01, .momentum = 0.5});
  Doubling<false>::calls = Doubling<true>::calls = 0;

  SECTION("each runs once in each direction") {
    CHECK(sg::train(left + right, optimizer).item() == 72);  // 8 w^2
    CHECK_THAT(w.item(), WithinAbs(3 - 0.01 * 48, 1e-12));
    CHECK(Doubling<false>::calls == 3);
    CHECK(Doubling<true>::calls == 3);
  }
  SECTION("a frozen weight needs no backward pass") {
    sg::freeze(w);
    sg::train(left + right, optimizer);
    CHECK(w.item() == 3);
    CHECK(Doubling<true>::calls == 0);
  }
  SECTION("an exception changes nothing") {
    for (bool* throws : {&Doubling<false>::throws, &Doubling<true>::throws}) {
      *throws = true;
      CHECK_THROWS_AS(sg::train(left + right, optimizer), std::domain_error);
      *throws = false;
    }
    sg::train(left + right, optimizer);
    CHECK_THAT(w.item(), WithinAbs(3 - 0.01 * 48, 1e-12));
  }
}

TEST_CASE("a chain of 100,000 pieces runs and is destroyed") {
  const sg::Weight<double> w = 0.5;
  Number chain = 1;
  for (int i = 0; i < 100'000; ++i) chain = doubled_product(chain, w);
  const auto [value, gradient] = sg::value_and_grad(chain, w);
  CHECK(value.item() == 1);
  CHECK(gradient.item() == 200'000);
}

TEST_CASE("an AnyExpr refuses to be used empty, or with other extents") {
  CHECK_THROWS_WITH(sg::predict(Hidden()), ContainsSubstring("before an expression was assigned"));
  CHECK_THROWS_WITH(sg::predict(Hidden(sg::Tensor<double, batch>(5))),
                    "an AnyExpr of shape [4] cannot have the extents [5]");
}

TEST_CASE("each piece draws its own dropout mask, and a call that two pieces share draws one") {
  using Vector = sg::AnyExpr<float, 64>;
  sg::Dropout<> dropout;
  sg::initialize(dropout, 1);
  const auto x = sg::Tensor<float, 64>::ones();
  const auto difference = [](const Vector& a, const Vector& b) {
    return std::get<0>(sg::value_and_grad(sg::sum(sg::abs(a - b)))).item();
  };
  const auto dropped = dropout(x);
  CHECK(difference(dropped, dropped) == 0);
  const float first = difference(dropout(x), dropout(x));
  CHECK(first > 0);
  CHECK(difference(dropout(x), dropout(x)) != first);
}

TEST_CASE("a piece behind a branch that is not taken is not trained") {
  sg::Weight<double> taken = 1.0;
  sg::Weight<double> skipped = 1.0;
  const auto choice = sg::cond(
      true, [](auto a, auto /*b*/) { return a * a; }, [](auto /*a*/, auto b) { return b * b; },
      doubled_product(1, taken), doubled_product(1, skipped));
  sg::train(choice, sg::sgd({.learning_rate = 0.01, .weight_decay = 2}));
  CHECK_THAT(taken.item(), WithinAbs(1 - 0.01 * (8 + 2), 1e-12));
  CHECK(skipped.item() == 1);
}
