// Losses on derivatives: how many products they take, and that the rewritten programs give the right numbers.
#include <cmath>
#include <span>
#include <tuple>

#include "support/gradient.hpp"

namespace transforms::second_order {

namespace ir = sg::detail::ir;

constexpr int width = 16;

/// One product of hidden layers for each sweep.
template <int Inputs, int Outputs, class Activation>
struct Network {
  sg::Linear<Inputs, width, double> first;
  sg::Linear<width, width, double> second;
  sg::UnbiasedLinear<width, Outputs, double> last;
  STATIGRAD_LAYER(Network, first, second, last);

  constexpr auto forward(auto x) const { return last(Activation{}(second(Activation{}(first(x / 2))))); }
};

using Tanh = decltype([](auto x) { return sg::tanh(x); });
using Sin = decltype([](auto x) { return sg::sin(x); });
using Gated = decltype([](auto x) { return x + sg::sigmoid(x) * x; });

struct Sine {
  static constexpr auto name = "sine";
  static constexpr auto shape(sg::ShapeCheck /*check*/, sg::SymbolicShape x) { return x; }
  static void kernel(std::span<const double> x, std::span<double> y) {
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = std::sin(x[i]);
  }
  static constexpr auto derivative(auto gradient, auto /*y*/, auto x) { return gradient * sg::cos(x); }
};

constexpr auto twice_as_steep = sg::custom_gradient<"twice_as_steep">(
    [](auto x) { return x; }, [](auto g, auto /*y*/, auto /*x*/) { return 2 * g; });

/// The products with no thin side that the expression takes.
template <class Goal, class E>
constexpr int count_products() {
  ir::Graph graph;
  graph.target = sg::detail::Host::target;
  sg::detail::List<ir::Node*> results;
  for (const ir::Request& request : sg::detail::trace<E, Goal, sg::detail::Guess::all_nodes>(graph))
    results.push(request.node);
  ir::remove_aliases(graph, results);
  const sg::detail::List<int> uses = ir::count_uses(graph, results);
  const auto is_wide = [](ir::Extent extent) { return !extent.is_static() || extent == width; };
  int count = 0;
  for (const ir::Node* node : graph.nodes) {
    if (uses[node->id] == 0 || !ir::is<ir::MatMul>(node)) continue;
    count += is_wide((*node->dims)[0]) && is_wide((*node->dims)[1]) && is_wide((*node->inputs[0]->dims)[1]) ? 1 : 0;
  }
  return count;
}

template <class E, class Goal = sg::detail::Prediction>
constexpr int products = count_products<Goal, std::remove_cvref_t<E>>();

/// The derivative of a function with one number for each row, for one column of its argument.
template <int Column>
constexpr auto partial(const auto& f) {
  return [&f](auto x) { return sg::select<1, Column>(sg::grad_of(f)(x)); };
}

template <int I, int J>
constexpr auto second_partial(const auto& f, auto x) {
  const auto slope = partial<I>(f);
  return partial<J>(slope)(x);
}

auto traced(const auto& model, const auto& x, auto function) {
  return sg::detail::call(sg::detail::hold(function), x, model);
}

/// A network at a few points, and its derivatives by central differences.
template <int Inputs, int Outputs, class Activation>
struct Sample {
  Network<Inputs, Outputs, Activation> u;
  sg::Tensor<double, batch, Inputs> x{sg::Tensor<double, batch, Inputs>::zeros(3)};

  Sample() { randomize(5, x, u.first.weight, u.first.bias, u.second.weight, u.second.bias, u.last.weight); }

  /// Of output `k` in `row`, for each of the columns in turn.
  double derivative(int row, int k) { return sg::predict(u(x))(row, k); }
  double derivative(int row, int k, int column, auto... more) {
    constexpr double step = 1e-4;
    const double original = x(row, column);
    x(row, column) = original + step;
    const double above = derivative(row, k, more...);
    x(row, column) = original - step;
    const double below = derivative(row, k, more...);
    x(row, column) = original;
    return (above - below) / (2 * step);
  }

  void require_rows(const auto& expression, const auto& expected) {
    const auto rows = values(sg::predict(expression));
    for (int row = 0; row < 3; ++row) REQUIRE_THAT(rows[static_cast<std::size_t>(row)], WithinAbs(expected(row), 2e-6));
  }
};

TEST_CASE("a Laplacian takes a forward sweep, a backward one, and one for each direction") {
  Sample<2, 1, Tanh> s;
  const auto sum_of_curvatures = [](auto x, const auto& u) {
    return second_partial<0, 0>(u, x) + second_partial<1, 1>(u, x);
  };
  const auto laplacian = traced(s.u, s.x, sum_of_curvatures);
  STATIC_REQUIRE(products<decltype(laplacian), sg::detail::Training> == 3 * 4);
  s.require_rows(laplacian, [&](int row) { return s.derivative(row, 0, 0, 0) + s.derivative(row, 0, 1, 1); });
  CHECK(sg::predict(traced(s.u, sg::Tensor<double, batch, 2>::zeros(0), sum_of_curvatures)).size() == 0);
  check_gradients(laplacian, s.x, s.u.first.weight, s.u.second.weight, s.u.second.bias, s.u.last.weight);
}

TEST_CASE("outputs share their tangents, and so do mixed derivatives") {
  Sample<2, 2, Sin> s;
  const auto residual = traced(s.u, s.x, [](auto x, const auto& network) {
    const auto u = [&](auto a) { return sg::select<1, 0>(network(a)); };
    const auto p = [&](auto a) { return sg::select<1, 1>(network(a)); };
    return u(x) * partial<0>(u)(x) + partial<1>(p)(x) - second_partial<0, 0>(u, x) - 2 * second_partial<0, 1>(u, x) -
           3 * second_partial<1, 1>(u, x);
  });
  STATIC_REQUIRE(products<decltype(residual)> == 4);
  s.require_rows(residual, [&](int row) {
    return s.derivative(row, 0) * s.derivative(row, 0, 0) + s.derivative(row, 1, 1) - s.derivative(row, 0, 0, 0) -
           2 * s.derivative(row, 0, 0, 1) - 3 * s.derivative(row, 0, 1, 1);
  });
}

TEST_CASE("the curvature along a direction takes no second backward sweep") {
  Sample<2, 1, Gated> s;
  sg::Tensor<double, 2> v{0.6, -0.8};
  const auto curvature = traced(s.u, std::tuple{s.x, v}, [](auto both, const auto& u) {
    const auto x = std::get<0>(both);
    const auto along = std::get<1>(both);
    const auto slope = [&](auto a) { return sg::matmul(sg::grad_of(u)(a), along); };
    return sg::matmul(sg::grad_of(slope)(x), along);
  });
  STATIC_REQUIRE(products<decltype(curvature)> == 3);
  s.require_rows(curvature, [&](int row) {
    return 0.36 * s.derivative(row, 0, 0, 0) - 0.96 * s.derivative(row, 0, 0, 1) + 0.64 * s.derivative(row, 0, 1, 1);
  });
  check_gradients(curvature, v, s.u.first.weight);

  const auto radial = traced(
      s.u, s.x, [](auto x, const auto& u) { return sg::sum<1>(x * std::get<1>(sg::jvp(sg::grad_of(u), x, x))); });
  STATIC_REQUIRE(products<decltype(radial)> == 3);
  s.require_rows(radial, [&](int row) {
    double sum = 0;
    for (int i = 0; i < 4; ++i) sum += s.derivative(row, 0, i / 2, i % 2) * s.x(row, i / 2) * s.x(row, i % 2);
    return sum;
  });
}

TEST_CASE("a column of a Hessian does not see the infinities of another") {
  Sample<2, 1, Tanh> s;
  s.x(1, 1) = 0;
  const auto curvature = traced(s.u, s.x, [](auto x, const auto& u) {
    const auto f = [&](auto a) { return sg::select<1, 0>(u(a)) + sg::sqrt(sg::abs(sg::select<1, 1>(a))); };
    return second_partial<0, 0>(f, x);
  });
  STATIC_REQUIRE(products<decltype(curvature)> == 3);
  s.require_rows(curvature, [&](int row) { return s.derivative(row, 0, 0, 0); });
}

TEST_CASE("a second derivative respects users' ops and stop_gradient") {
  Sample<2, 1, sg::Primitive<Sine>> s;
  const auto curvature = traced(s.u, s.x, [](auto x, const auto& u) {
    return second_partial<0, 0>([&](auto a) { return u(twice_as_steep(a)) * sg::stop_gradient(u(a)); }, x);
  });
  s.require_rows(curvature / 4, [&](int row) { return s.derivative(row, 0) * s.derivative(row, 0, 0, 0); });

  const auto heights = sg::predict(s.u(s.x));
  const auto gradient = std::get<0>(sg::grad(curvature / 4, s.u.second.bias));
  const auto weighted = [&](double bias) {
    s.u.second.bias(0) = bias;
    const auto rows = values(sg::predict(curvature / 4));
    const auto moved = sg::predict(s.u(s.x));
    double sum = 0;
    for (int row = 0; row < 3; ++row) sum += rows[static_cast<std::size_t>(row)] / moved(row, 0) * heights(row, 0);
    return sum;
  };
  const double bias = s.u.second.bias(0);
  CHECK_THAT(gradient(0), WithinAbs((weighted(bias + 1e-6) - weighted(bias - 1e-6)) / 2e-6, 1e-6));
}

TEST_CASE("activations have derivatives up to the fourth") {
  const auto f = [](auto a) {
    return sg::gelu(a) + 2 * sg::gelu<"tanh">(a) + 3 * sg::silu(a) + 5 * sg::tanh(a) + 7 * sg::sigmoid(a);
  };
  sg::Tensor<double, 8> x{-30, -2.5, -0.7, 0, 0.4, 1.3, 3, 17};
  const auto slope = sg::grad_of(f);
  const auto curvature = sg::grad_of(slope);
  check_gradients(slope(x) + 0.3 * curvature(x) + 0.1 * sg::grad_of(curvature)(x), x);
  const sg::Tensor<double, 2> far{-1e200, 1e200};
  CHECK(values(sg::predict(curvature(far))) == std::vector<double>{0, 0});
}

}  // namespace transforms::second_order
