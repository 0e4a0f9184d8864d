#include <cmath>
#include <set>
#include <tuple>

#include "transforms/agreement.hpp"

namespace transforms::mapping {

void check_mapped(auto function, const auto& x, const auto&... operands) {
  const auto mapped = sg::vmap(function)(x, operands...);
  CHECK(occurrences(sg::forward_program(mapped).text(), "loop") == 0);
  check_agreement(mapped, row_by_row(function, x, operands...), x, operands...);
}

struct Network {
  sg::Linear<3, 4, double> hidden;
  sg::LayerNorm<4, {}, double> norm;
  sg::Linear<4, 2, double> head;
  STATIGRAD_LAYER(Network, hidden, norm, head);

  constexpr auto forward(auto x) const { return head(sg::tanh(norm(hidden(x)))); }
};

template <bool HasRule>
struct Cube {
  static constexpr auto name = "cube";
  static inline int calls = 0;

  static constexpr sg::SymbolicShape shape(sg::ShapeCheck /*check*/, sg::SymbolicShape x) { return x; }
  static void kernel(std::span<const double> x, std::span<double> y) {
    ++calls;
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = x[i] * x[i] * x[i];
  }
  static constexpr auto derivative(auto gradient, auto /*y*/, auto x) {
    static_assert(sg::ShapeOf<decltype(x)>::rank == 1, "it sees one example");
    return 3 * gradient * x * x;
  }
  static constexpr auto batch(auto x)
    requires HasRule
  {
    return sg::Primitive<CubeOfRows>{}(x);
  }

  struct CubeOfRows {
    static constexpr auto name = "cube_of_rows";
    static constexpr sg::SymbolicShape shape(sg::ShapeCheck /*check*/, sg::SymbolicShape x) { return x; }
    static void kernel(std::span<const double> x, std::span<double> y) { Cube::kernel(x, y); }
  };
};

TEST_CASE("vmap maps views, reductions, products and lookups without a loop") {
  sg::Tensor<double, batch, 3, 4> x(5);
  sg::Tensor<double, 4, 3> w;
  randomize(1, x, w);
  check_mapped(
      [](auto a, auto shared) {
        const auto square = sg::matmul(a, shared) + sg::matmul(sg::transpose(shared), sg::transpose(a));
        const auto column = sg::matmul(shared, sg::max<1>(square)) * sg::mean(a);
        const auto joined =
            sg::concat<0>(sg::pad<1, 0>(sg::flip<1>(square)), sg::unsqueeze<0>(column), sg::transpose(shared));
        const auto best = sg::argmax<1>(a);
        const auto picked = sg::index_select<0>(shared, best) + sg::index_select<1>(sg::softmax(a), best);
        return sg::cumsum<0>(joined) * sg::sum(picked * sg::gather<1>(a, sg::unsqueeze<1>(best)));
      },
      x, w);
}

TEST_CASE("vmap maps convolutions, pools and attention, and their derivatives") {
  sg::Tensor<double, batch, 2, 2, 4, 4> x(3);
  sg::Tensor<double, 4, 2, 3, 3> w;
  randomize(2, x, w);
  // The inner gradient is a weight for each example.
  check_mapped(
      [](auto images, auto filters) {
        const auto features = [](auto weight, auto image) {
          const auto y = sg::conv2d<{.padding = 1}>(image, weight);
          const auto pooled = sg::max_pool2d<{.kernel = 2}>(y) + sg::avg_pool2d<{.kernel = 2}>(y);
          return sg::scaled_dot_product_attention<{.is_causal = true}>(pooled, pooled * 0.5, pooled);
        };
        return sg::grad_of(features)(filters, images) * 0.1;
      },
      x, w);
}

TEST_CASE("vmap nests, takes tuples, and repeats what is the same for all rows") {
  sg::Tensor<float, batch, 2> a{{1, 2}, {3, 4}, {5, 6}};
  const sg::Tensor<float, sg::dynamic> scale{1, 10, 100};
  const sg::Tensor<float, 2, 2> b{{1, 0}, {1, 1}};
  const auto distances = sg::vmap([](auto row, auto others) {
    const auto p = std::get<0>(row);
    const auto factor = std::get<1>(row);
    return std::tuple{sg::vmap([&](auto q) { return factor * sg::sum((p - q) * (p - q)); })(others), sg::sum(others)};
  });
  const auto [table, totals] = sg::predict(distances(std::tuple{a, scale}, b));
  STATIC_REQUIRE(std::is_same_v<decltype(table), const sg::Tensor<float, batch, 2>>);
  CHECK(values(table) == std::vector<float>{4, 1, 200, 130, 5200, 4100});
  CHECK(values(totals) == std::vector<float>{3, 3, 3});

  a = sg::Tensor<float, batch, 2>(0);
  CHECK(std::get<0>(sg::predict(distances(std::tuple{a, sg::Tensor<float, sg::dynamic>(0)}, b))).size() == 0);
  CHECK_THROWS_WITH(sg::predict(distances(std::tuple{a, scale}, b)),
                    ContainsSubstring("vmap: all inputs must have the same length"));
}

TEST_CASE("per-sample gradients of a model are those of one sample at a time") {
  Network network;
  sg::initialize(network, 3);
  sg::Tensor<double, batch, 3> x(4);
  randomize(4, x);
  const sg::Tensor<sg::Index, batch> labels{0, 1, 1, 0};
  constexpr auto loss = [](const auto& model, auto sample) {
    return sg::cross_entropy(model(std::get<0>(sample)), std::get<1>(sample));
  };
  const auto each =
      sg::vmap([](auto sample, const auto& model) { return sg::grad_of(decltype(loss){})(model, sample); });
  const auto [weight, bias, scale, shift, head_weight, head_bias] = sg::predict(each(std::tuple{x, labels}, network));
  for (int i = 0; i < 4; ++i) {
    const auto [expected] = sg::grad(sg::cross_entropy(network(row_of(x, i)), row_of(labels, i)), network);
    check_close(row_of(weight, i), expected.hidden.weight.value());
    check_close(row_of(bias, i), expected.hidden.bias.value());
    check_close(row_of(scale, i), expected.norm.weight.value());
    check_close(row_of(shift, i), expected.norm.bias.value());
    check_close(row_of(head_weight, i), expected.head.weight.value());
    check_close(row_of(head_bias, i), expected.head.bias.value());
  }
}

TEST_CASE("vmap composes with jacobian, jvp and scan") {
  Network network;
  sg::initialize(network, 5);
  sg::Tensor<double, batch, 5, 3> x(2);
  randomize(6, x);
  const auto function = [](auto rows, const auto& model) {
    const auto step = [](auto carry, auto row, const auto& f) {
      const auto [h, count] = carry;
      const auto slope = std::get<1>(sg::jvp(f, row, row));
      return std::tuple{std::tuple{sg::tanh(h + slope), count + 1}, sg::jacobian(f, row * sg::sum(h)) * count};
    };
    const auto [last, all] = sg::scan(step, std::tuple{sg::select<1, 0>(model.head.weight), 1.0}, rows, model);
    return all * sg::sum(std::get<0>(last));
  };
  check_agreement(sg::vmap(function)(x, network), row_by_row(function, x, network), x, network.norm.weight);
}

TEST_CASE("under vmap, a branch meets only the examples that take it") {
  const sg::Tensor<double, 3> table{1, 2, 3};
  const auto function = [](auto x, auto shared) {
    // For a negative x, the logarithm is NaN and the index is out of range.
    const auto yes = [](auto v, auto t) { return sg::log(v) * sg::at(t, sg::cast<sg::Index>(v)); };
    return sg::cond(x > 0, yes, [](auto v, auto t) { return sg::sqrt(-v) * sg::sum(t); }, x, shared);
  };
  for (const auto& x : {sg::Tensor<double, batch>{-7.0, 0.5, 2.5, -1.0}, {-3.0, -4.0}, {1.5}, {}}) {
    check_agreement(sg::vmap(function)(x, table), row_by_row(function, x, table), x, table);
  }
  const sg::Tensor<double, batch> x{-4.0, 2.5};
  check_close(sg::predict(sg::vmap(sg::grad_of(function))(x, table)), sg::Tensor<double, 2>{-1.5, 1.2});
}

TEST_CASE("a user's op is mapped by a loop unless it brings a rule") {
  sg::Tensor<double, batch, 3> x(4);
  randomize(7, x);
  const auto [expected, slope] = sg::value_and_grad(x * x * x, x);
  const auto check = [&]<bool HasRule>(Cube<HasRule>, int calls) {
    const auto [y, gradient] = sg::value_and_grad(sg::vmap(sg::Primitive<Cube<HasRule>>{})(x), x);
    CHECK(Cube<HasRule>::calls == calls);
    check_close(y, expected);
    check_close(gradient, slope);
  };
  check(Cube<false>{}, 4);
  check(Cube<true>{}, 1);
}

TEST_CASE("each example of a vmap draws its own numbers, and shares those drawn outside") {
  const sg::Tensor<double, 3, 2, 4> x;
  const sg::Tensor<double, 4> like;
  const sg::Generator generator;
  const auto draw = sg::compile([](auto all, auto shape, auto random) {
    const auto common = sg::rand_like(shape, random);
    const auto inner = [&](auto row) { return std::tuple{sg::rand_like(row, random), row + common}; };
    return sg::vmap(sg::vmap(inner))(all);
  });
  const auto [own, shared] = sg::predict(draw(x, like, generator));
  const auto distinct = [](const auto& tensor) {
    return std::set(tensor.data(), tensor.data() + tensor.size()).size();
  };
  CHECK(distinct(own) == 24);
  CHECK(distinct(shared) == 4);
}

}  // namespace transforms::mapping
