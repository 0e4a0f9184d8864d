// What predict, grad and train do with each kind of Differentiable, and the mistakes that must not pass in silence.
#include <cmath>
#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>

#include "support/gradient.hpp"

namespace {

struct Scaled {
  sg::Weight<float, 2> weight{1, 2};
  sg::Scalar<float> rate = 0.5F;
  STATIGRAD_LAYER(Scaled, weight, rate);

  constexpr auto forward(auto x) const { return 4 * rate * x * weight; }
};

const Scaled global_model;

using Vector = sg::Tensor<float, 2>;
using Call = decltype(Scaled()(Vector()));

static_assert(sg::Differentiable<double> && sg::Differentiable<int> && sg::Differentiable<Vector> &&
              sg::Differentiable<sg::Weight<float, 2>> && sg::Differentiable<decltype(Vector() + 1)> &&
              sg::Differentiable<Call>);
static_assert(!sg::Differentiable<std::string> && !sg::Differentiable<float*>);
static_assert(std::is_same_v<sg::DeepLearning<Call>::Data, Vector>);
static_assert(std::is_same_v<sg::DeepLearning<Call>::Delta, Vector>);
static_assert(std::is_same_v<sg::DeepLearning<sg::Weight<float, std::size_t{2}>>::Data, Vector>);
static_assert(std::is_same_v<sg::ShapeOf<decltype(sg::reshape<-1, 96>(sg::Tensor<float, batch, 64, 96>()))>,
                             sg::Shape<batch * 64, 96>>);
static_assert(std::is_same_v<sg::ElementOf<decltype(0.5 * Vector())>, float>, "a number takes the type of the array");

static_assert(std::is_copy_constructible_v<Vector> && !std::is_copy_constructible_v<sg::Weight<float, 2>>);
static_assert(!std::is_copy_constructible_v<Scaled> && !std::is_copy_assignable_v<Scaled> &&
              std::is_move_constructible_v<Scaled>);

}  // namespace

TEST_CASE("predict, grad and train work on numbers, tensors, weights, expressions and layer calls") {
  const Scaled model;
  const Vector x{3, 5};
  auto optimizer = sg::sgd({.learning_rate = 1});

  CHECK(sg::predict(2.5).item() == 2.5);
  CHECK(sg::train(2.5, optimizer).item() == 2.5);
  CHECK(values(std::get<0>(sg::grad(2.5, model.weight))) == std::vector<float>{0, 0});
  CHECK(values(sg::predict(x)) == values(x));
  CHECK(values(sg::train(x, optimizer)) == std::vector<float>{3, 5});
  CHECK(values(std::get<0>(sg::grad(x, x))) == std::vector<float>{1, 1});

  // train seeds with ones, and returns the value from before the update.
  CHECK(values(sg::train(model.weight, optimizer)) == std::vector<float>{1, 2});
  CHECK(values(sg::predict(model.weight)) == std::vector<float>{0, 1});
  CHECK(values(sg::train(model.weight * x, optimizer)) == std::vector<float>{0, 5});
  CHECK(values(sg::train(model(x), optimizer)) == std::vector<float>{-18, -40});
  CHECK(values(model.weight.value()) == std::vector<float>{-9, -14});
  CHECK(values(std::get<0>(sg::grad(model(x), model)).weight.value()) == std::vector<float>{6, 10});
}

TEST_CASE("an expression is a recipe, which reads its weights, tensors and scalars when it is evaluated") {
  Scaled model;
  const Vector x{1, 1};
  const auto output = model(x);
  const Vector before = sg::predict(output);
  model.weight(0) = 10;
  x(1) = 3;
  model.rate = 1;
  CHECK(values(sg::predict(output)) == std::vector<float>{40, 24});
  CHECK(values(before) == std::vector<float>{2, 4});
}

TEST_CASE("a literal is a constant inside forward, and a run-time input outside") {
  using Slots = sg::detail::mp::mp_size<Call::Leaves>;
  STATIC_REQUIRE(Slots::value == 4);  // the call's id, the weight, the rate and x, but not the 4
  for (const float factor : {2.F, -3.F}) CHECK(sg::predict(factor * Vector{1, 2})(1) == 2 * factor);
}

TEST_CASE("arithmetic on numbers gives a number, which still takes the type of an array") {
  const auto damp = sg::compile([](auto x, auto strength) { return -strength * sg::exp(strength - 2) * x; });
  const Vector damped = damp.predict(Vector{1, 2}, 2.0);
  CHECK(values(damped) == std::vector<float>{-2, -4});
  const sg::Scalar<double> rate = 0.5;
  CHECK(values(sg::predict((1 - rate) * damped)) == std::vector<float>{-1, -2});
}

TEST_CASE("an expression keeps alive what it uses") {
  const auto output = [] {
    const Scaled model;
    return model(Vector{3, 5}) + sg::Weight<float, 2>{1, 1};
  }();
  const Vector reuses_freed_memory[] = {{-1, -1}, {-1, -1}, {-1, -1}, {-1, -1}};
  CHECK(values(sg::predict(output)) == std::vector<float>{7, 21});
  CHECK(reuses_freed_memory[0](0) == -1);
}

TEST_CASE("a tensor's copy shares its elements, and a clone shares nothing") {
  const Vector x{1, 2};
  const Vector alias = x;  // NOLINT(performance-unnecessary-copy-initialization)
  alias(0) = 7;
  CHECK(x(0) == 7);

  Scaled model;
  const Scaled copy = sg::clone(model);
  model.weight(0) = 100;
  model.rate = 100;
  CHECK(values(sg::predict(copy(x))) == std::vector<float>{14, 8});
  CHECK(values(sg::predict(global_model(x))) == std::vector<float>{14, 8});

  const Scaled moved = std::move(model);
  CHECK(moved.weight(0) == 100);
  CHECK_THROWS_WITH(sg::predict(model(x)), ContainsSubstring("moved from"));  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a mismatch of named extents, or a bad label, throws before any weight changes") {
  sg::Linear<3, 4> model;
  const auto before = values(model.weight.value());
  auto optimizer = sg::adam({});
  const auto step = [&](const sg::Tensor<std::int64_t, batch>& labels) {
    return sg::train(sg::cross_entropy(model(sg::Tensor<float, batch, 3>::ones(2)), labels), optimizer);
  };
  CHECK_THROWS_WITH(step({0, 1, 2}),
                    ContainsSubstring("\"batch\"") && ContainsSubstring("[2, 3]") && ContainsSubstring("[3]"));
  CHECK_THROWS_WITH(step({0, 4}), ContainsSubstring("label 4 at position 1 is out of range for 4 classes"));
  CHECK_THROWS_WITH(step({-1, 0}), ContainsSubstring("label -1"));
  CHECK(values(model.weight.value()) == before);
  step({0, 3});
  CHECK(values(model.weight.value()) != before);
}

TEST_CASE("a named extent never stretches, and meets a constant at run time") {
  const auto add = [](int rows) { return sg::predict(sg::Tensor<float, batch, 2>(rows) + sg::Tensor<float, 3, 2>()); };
  CHECK(add(3).size() == 6);
  CHECK_THROWS_WITH(add(1), ContainsSubstring("add: ") && ContainsSubstring("got [1, 2] and [3, 2]"));
}

TEST_CASE("predict writes into the caller's tensor, even a view of its own operand") {
  const sg::Tensor<float, batch, 2> x{{1, 2}, {3, 4}};
  sg::predict_into(x.permute<1, 0>(), sg::transpose(x) * 10);
  CHECK(values(x) == std::vector<float>{10, 20, 30, 40});
  const sg::Tensor<float, 2, batch> too_wide(3);
  CHECK_THROWS_WITH(sg::predict_into(too_wide, sg::transpose(x) * 10), ContainsSubstring("got [2, 3] and [2, 2]"));
}

TEST_CASE("initialize follows PyTorch's default, and repeats from a seed") {
  using Model = sg::Sequential<sg::Conv2d<8, 40, {3, 2}, {.groups = 2}>, sg::Linear<100, 50>>;
  Model model;
  Model same;
  Model other;
  sg::initialize(model, 1);
  sg::initialize(same, 1);
  sg::initialize(other, 2);
  CHECK(values(model.get<1>().weight.value()) == values(same.get<1>().weight.value()));
  CHECK(values(model.get<1>().weight.value()) != values(other.get<1>().weight.value()));

  const auto is_uniform_within = [](const std::vector<float>& elements, double bound) {
    const auto [low, high] = std::minmax_element(elements.begin(), elements.end());
    return *low >= -bound && *low < -0.8 * bound && *high <= bound && *high > 0.8 * bound;
  };
  CHECK(is_uniform_within(values(model.get<0>().weight.value()), 1 / std::sqrt(24.0)));
  CHECK(is_uniform_within(values(model.get<0>().bias.value()), 1 / std::sqrt(24.0)));
  CHECK(is_uniform_within(values(model.get<1>().weight.value()), 0.1));
  CHECK(is_uniform_within(values(model.get<1>().bias.value()), 0.1));
}

TEMPLATE_TEST_CASE("a model learns exclusive or, from one expression", "", float, double) {
  sg::Sequential<sg::Linear<2, 8, TestType>, sg::Tanh<TestType>, sg::Linear<8, 1, TestType>> model;
  sg::initialize(model, 1);
  const sg::Tensor<TestType, 4, 2> x{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  const sg::Tensor<TestType, 4, 1> y{{0}, {1}, {1}, {0}};
  const auto loss = sg::mse_loss(model(x), y);
  auto optimizer = sg::adam({.learning_rate = 0.02});
  CHECK(sg::train(loss, optimizer).item() > 0.2);
  for (int step = 0; step < 500; ++step) sg::train(loss, optimizer);
  CHECK(sg::train(loss, optimizer).item() < 1e-6);
}
