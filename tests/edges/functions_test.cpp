// Values and gradients at zero and at tiny, huge and infinite arguments.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "edges/exact.hpp"
#include "support/catch.hpp"

namespace sg = statigrad;

namespace {

constexpr auto points = sg::dim<"points">;

template <class Function>
struct Named {
  const char* name;

  Named(const char* formula, Function /*function*/) : name(formula) {}
};

template <class Function>
struct OfPair {
  constexpr auto operator()(auto pair) const { return Function{}(std::get<0>(pair), std::get<1>(pair)); }
};

template <class T>
class Extremes {
 public:
  /// Each `function(a, b)` is traced, so its literals are constants. As one program, they compile faster.
  template <class... Function>
  void check(Named<Function>... functions) const {
    constexpr auto all = [](auto a, auto b, auto incoming) {
      return std::tuple{sg::vjp(OfPair<Function>{}, std::tuple{a, b}, incoming)...};
    };
    std::apply([&](const auto&... results) { (judge(functions.name, results), ...); },
               sg::predict(sg::compile(all)(a_, b_, incoming_)));
  }

 private:
  using Vector = sg::Tensor<T, points>;

  static Vector vector_of(const std::vector<T>& numbers) {
    Vector vector(numbers.size());
    std::ranges::copy(numbers, vector.data());
    return vector;
  }

  [[gnu::noinline]] void judge(const char* name, const std::tuple<Vector, std::tuple<Vector, Vector>>& results) const {
    const Vector& value = std::get<0>(results);
    const auto& [of_a, of_b] = std::get<1>(results);
    const std::size_t size = arguments_.a.size();
    CHECK_THAT(exact::faults<T>(name, arguments_, {{value.data(), size}, {of_a.data(), size}, {of_b.data(), size}}),
               Equals(""));
  }

  exact::Arguments<T> arguments_ = exact::arguments<T>(!sg::detail::is_math_relaxed);
  Vector a_ = vector_of(arguments_.a);
  Vector b_ = vector_of(arguments_.b);
  Vector incoming_ = Vector::full(exact::incoming, a_.size());
};

constexpr sg::Reduction each = sg::Reduction::none;

}  // namespace

TEMPLATE_TEST_CASE("pointwise functions are right over their whole range", "", float, double) {
  Extremes<TestType>().check(
      Named("exp", [](auto x, auto) { return sg::exp(x); }), Named("log", [](auto x, auto) { return sg::log(x); }),
      Named("log1p", [](auto x, auto) { return sg::log1p(x); }),
      Named("sqrt", [](auto x, auto) { return sg::sqrt(x); }),
      Named("rsqrt", [](auto x, auto) { return sg::rsqrt(x); }),
      Named("cube", [](auto x, auto) { return sg::pow(x, 3); }),
      Named("inverse square", [](auto x, auto) { return sg::pow(x, -2); }),
      Named("sin", [](auto x, auto) { return sg::sin(x); }), Named("erf", [](auto x, auto) { return sg::erf(x); }),
      Named("divide", [](auto a, auto b) { return a / b; }), Named("pow", [](auto a, auto b) { return sg::pow(a, b); }),
      Named("atan2", [](auto y, auto x) { return sg::atan2(y, x); }));
}

TEMPLATE_TEST_CASE("activations are right over their whole range", "", float, double) {
  Extremes<TestType>().check(Named("tanh", [](auto x, auto) { return sg::tanh(x); }),
                             Named("sigmoid", [](auto x, auto) { return sg::sigmoid(x); }),
                             Named("silu", [](auto x, auto) { return sg::silu(x); }),
                             Named("gelu", [](auto x, auto) { return sg::gelu(x); }),
                             Named("gelu by tanh", [](auto x, auto) { return sg::gelu<"tanh">(x); }),
                             Named("elu", [](auto x, auto) { return sg::elu(x); }),
                             Named("softplus", [](auto x, auto) { return sg::softplus(x); }));
}

TEMPLATE_TEST_CASE("losses are right over their whole range", "", float, double) {
  Extremes<TestType>().check(
      Named("huber_loss", [](auto a, auto b) { return sg::huber_loss<{.reduction = each}>(a, b); }),
      Named("kl_div of logarithms",
            [](auto a, auto b) { return sg::kl_div<{.reduction = each, .log_target = true}>(a, b); }),
      Named("binary_cross_entropy",
            [](auto a, auto b) { return sg::binary_cross_entropy_with_logits<{.reduction = each}>(a, b > 0); }),
      Named("cross_entropy", [](auto a, auto b) {
        return sg::cross_entropy<{.reduction = each}>(sg::stack<1>(a, b), sg::cast<std::int64_t>(sg::zeros_like(a)));
      }));
}

TEMPLATE_TEST_CASE("reductions are right over their whole range", "", float, double) {
  Extremes<TestType>().check(
      Named("max", [](auto a, auto b) { return sg::max<1>(sg::stack<1>(a, b)); }),
      Named("softmax", [](auto a, auto b) { return sg::select<1, 0>(sg::softmax(sg::stack<1>(a, b))); }),
      Named("logsumexp", [](auto a, auto b) { return sg::logsumexp<1>(sg::stack<1>(a, b)); }),
      Named("var", [](auto a, auto b) { return sg::var<1>(sg::stack<1>(a, b)); }),
      Named("norm", [](auto a, auto b) { return sg::norm<1>(sg::stack<1>(a, b)); }));
}

TEST_CASE("kernels that use infinity themselves are right over their whole range") {
  Extremes<float>().check(
      Named("max_pool",
            [](auto a, auto b) {
              return sg::flatten(sg::max_pool1d<{.kernel = 2}>(sg::unsqueeze<0>(sg::stack<1>(a, b))));
            }),
      // A query of 1 weighs the keys a and b, whose values are 1 and 0. A third key is masked.
      Named("attention", [](auto a, auto b) {
        const auto column = [](auto... x) { return sg::unsqueeze<2>(sg::stack<1>(x...)); };
        const auto one = sg::ones_like(a);
        const auto mask = sg::transpose(column(one, one, sg::zeros_like(a))) > 0;
        return sg::flatten(sg::scaled_dot_product_attention(column(one), column(a, b, one),
                                                            column(one, sg::zeros_like(a), one), mask));
      }));
}
