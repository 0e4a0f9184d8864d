// Values and gradients at zero and at tiny, huge and infinite arguments.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <tuple>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "edges/exact.hpp"
#include "support/catch.hpp"

namespace sg = statigrad;

namespace {

constexpr auto points = sg::dim<"points">;

template <class T>
class Extremes {
 public:
  void check_unary(const char* name, auto function) const {
    judge(name, [&](const Vector& factor) {
      const auto [value, of_a] = sg::value_and_grad(function(a_) * factor, a_);
      return std::tuple{value, of_a, Vector(a_.size())};
    });
  }

  /// For functions without a gradient, which can share one program.
  void check_steps(std::initializer_list<const char*> names, auto functions) const {
    const auto all = sg::predict(sg::compile(functions)(a_));
    const Vector zeros(a_.size());
    const auto* name = names.begin();
    std::apply(
        [&](const auto&... value) { (judge(*name++, [&](auto) { return std::tuple{value, zeros, zeros}; }), ...); },
        all);
  }

  void check_binary(const char* name, auto function) const {
    judge(name, [&](const Vector& factor) { return sg::value_and_grad(function(a_, b_) * factor, a_, b_); });
  }

 private:
  using Vector = sg::Tensor<T, points>;

  static Vector vector_of(const std::vector<T>& numbers) {
    Vector vector(numbers.size());
    std::ranges::copy(numbers, vector.data());
    return vector;
  }

  void judge(const char* name, const std::function<std::tuple<Vector, Vector, Vector>(const Vector&)>& times) const {
    const Vector value = std::get<0>(times(Vector::ones(a_.size())));
    const auto [scaled, of_a, of_b] = times(Vector::full(exact::incoming, a_.size()));
    const std::size_t size = arguments_.a.size();
    const exact::Results<T> results{{value.data(), size}, {of_a.data(), size}, {of_b.data(), size}};
    CHECK_THAT(exact::faults(name, arguments_, results), Equals(""));
  }

  exact::Arguments<T> arguments_ = exact::arguments<T>(!sg::detail::is_math_relaxed);
  Vector a_ = vector_of(arguments_.a);
  Vector b_ = vector_of(arguments_.b);
};

constexpr sg::Reduction each = sg::Reduction::none;

}  // namespace

TEMPLATE_TEST_CASE("pointwise functions are right over their whole range", "", float, double) {
  const Extremes<TestType> at;
  at.check_unary("exp", [](auto x) { return sg::exp(x); });
  at.check_unary("log", [](auto x) { return sg::log(x); });
  at.check_unary("log1p", [](auto x) { return sg::log1p(x); });
  at.check_unary("sqrt", [](auto x) { return sg::sqrt(x); });
  at.check_unary("rsqrt", [](auto x) { return sg::rsqrt(x); });
  at.check_unary("sin", [](auto x) { return sg::sin(x); });
  at.check_unary("erf", [](auto x) { return sg::erf(x); });
  // Only in a traced function is the exponent a constant.
  at.check_unary("inverse square", sg::compile([](auto x) { return sg::pow(x, -2); }));
  at.check_binary("divide", [](auto a, auto b) { return a / b; });
  at.check_binary("pow", [](auto a, auto b) { return sg::pow(a, b); });
  at.check_binary("atan2", [](auto a, auto b) { return sg::atan2(a, b); });
}

TEMPLATE_TEST_CASE("the other functions of <cmath> are right over their whole range", "", float, double) {
  const Extremes<TestType> at;
  at.check_unary("expm1", [](auto x) { return sg::expm1(x); });
  at.check_unary("tan", [](auto x) { return sg::tan(x); });
  at.check_unary("acos", [](auto x) { return sg::acos(x); });
  at.check_unary("sinh", [](auto x) { return sg::sinh(x); });
  at.check_unary("asinh", [](auto x) { return sg::asinh(x); });
  at.check_unary("acosh", [](auto x) { return sg::acosh(x); });
  at.check_unary("atanh", [](auto x) { return sg::atanh(x); });
  at.check_unary("lgamma", [](auto x) { return sg::lgamma(x); });
  at.check_binary("remainder", [](auto a, auto b) { return sg::remainder(a, b); });
  at.check_steps({"floor", "ceil", "trunc", "round", "sign"},
                 [](auto x) { return std::tuple{sg::floor(x), sg::ceil(x), sg::trunc(x), sg::round(x), sg::sign(x)}; });
}

// These have one formula for both types, or are made of those above.
TEST_CASE("the functions that follow from them are right over their whole range") {
  const Extremes<float> at;
  at.check_unary("log2", [](auto x) { return sg::log2(x); });
  at.check_unary("log10", [](auto x) { return sg::log10(x); });
  at.check_unary("asin", [](auto x) { return sg::asin(x); });
  at.check_unary("atan", [](auto x) { return sg::atan(x); });
  at.check_unary("cosh", [](auto x) { return sg::cosh(x); });
  at.check_unary("hardsigmoid", [](auto x) { return sg::hardsigmoid(x); });
  at.check_unary("hardswish", [](auto x) { return sg::hardswish(x); });
  at.check_binary("hypot", [](auto a, auto b) { return sg::hypot(a, b); });
  at.check_binary("fmod", [](auto a, auto b) { return sg::fmod(a, b); });
  at.check_binary("prod", [](auto a, auto b) { return sg::prod<1>(sg::stack<1>(a, b)); });
  at.check_binary("sort", [](auto a, auto b) { return sg::select<1, 0>(std::get<0>(sg::sort(sg::stack<1>(a, b)))); });
}

TEMPLATE_TEST_CASE("activations are right over their whole range", "", float, double) {
  const Extremes<TestType> at;
  at.check_unary("tanh", [](auto x) { return sg::tanh(x); });
  at.check_unary("sigmoid", [](auto x) { return sg::sigmoid(x); });
  at.check_unary("silu", [](auto x) { return sg::silu(x); });
  at.check_unary("gelu", [](auto x) { return sg::gelu(x); });
  at.check_unary("elu", [](auto x) { return sg::elu(x); });
  at.check_unary("softplus", [](auto x) { return sg::softplus(x); });
  at.check_unary("gelu by tanh", [](auto x) { return sg::gelu<"tanh">(x); });
}

TEMPLATE_TEST_CASE("reductions are right over their whole range", "", float, double) {
  const Extremes<TestType> at;
  at.check_binary("softmax", [](auto a, auto b) { return sg::select<1, 0>(sg::softmax(sg::stack<1>(a, b))); });
  at.check_binary("logsumexp", [](auto a, auto b) { return sg::logsumexp<1>(sg::stack<1>(a, b)); });
  at.check_binary("var", [](auto a, auto b) { return sg::var<1>(sg::stack<1>(a, b)); });
}

// These have one formula for both types.
TEST_CASE("losses and norms are right over their whole range") {
  const Extremes<float> at;
  at.check_binary("huber_loss", [](auto a, auto b) { return sg::huber_loss<{.reduction = each}>(a, b); });
  at.check_binary("kl_div of logarithms",
                  [](auto a, auto b) { return sg::kl_div<{.reduction = each, .log_target = true}>(a, b); });
  at.check_binary("binary_cross_entropy",
                  [](auto a, auto b) { return sg::binary_cross_entropy_with_logits<{.reduction = each}>(a, b > 0); });
  at.check_binary("cross_entropy", [](auto a, auto b) {
    return sg::cross_entropy<{.reduction = each}>(sg::stack<1>(a, b), sg::Tensor<std::int64_t, points>(a.size()));
  });
  at.check_binary("norm", [](auto a, auto b) { return sg::norm<1>(sg::stack<1>(a, b)); });
}

TEST_CASE("ops that use infinity themselves are right over their whole range") {
  const Extremes<float> at;
  at.check_binary("max", [](auto a, auto b) { return sg::max<1>(sg::stack<1>(a, b)); });
  at.check_binary("max_pool", [](auto a, auto b) {
    return sg::flatten(sg::max_pool1d<{.kernel = 2}>(sg::unsqueeze<0>(sg::stack<1>(a, b))));
  });
  // A query of 1 weighs the keys a and b, whose values are 1 and 0. A third key is masked.
  at.check_binary("attention", [](auto a, auto b) {
    const auto keys = sg::unsqueeze<2>(sg::pad<0, 1>(sg::stack<1>(a, b)));
    const sg::Tensor<float, 3, 1> values{{1.F}, {0.F}, {1.F}};
    const sg::Tensor<bool, 1, 3> mask{{true, true, false}};
    return sg::flatten(sg::scaled_dot_product_attention(sg::Tensor<float, 1, 1>::ones(), keys, values, mask));
  });
}
