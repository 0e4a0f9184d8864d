#include <array>
#include <cmath>
#include <stdexcept>
#include <tuple>
#include <utility>

#include <statigrad/io/checkpoint.hpp>

#include "lbfgs/problems.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace second_order {

using namespace problems;

struct Regression {
  Network model;
  Inputs x;
  Targets y;

  explicit Regression(std::uint64_t seed = 1) {
    sg::Random random(2);
    x = Inputs::randn(random, 30);
    y = Targets::randn(random, 30);
    sg::initialize(model, seed);
  }
  [[nodiscard]] auto loss() const { return sg::mse_loss(model(x), y); }
  [[nodiscard]] Eigen::VectorXd weights() const { return sg::parameters_to_vector(model); }
};

double distance_from_minimum(const Point& point) {
  return (sg::parameters_to_vector(point).array() - 1).abs().maxCoeff();
}

TEST_CASE("lbfgs finds the minimum of Rosenbrock's function, and then stays") {
  const Point point = far_start();
  const auto loss = rosenbrock(point);
  auto optimizer = sg::lbfgs();
  for (int step = 0; step < 5; ++step) sg::train(loss, optimizer);
  CHECK(distance_from_minimum(point) < 1e-5);
  CHECK(optimizer.evaluations() < 80);
  sg::train(loss, optimizer);
  CHECK(distance_from_minimum(point) < 1e-5);
}

TEST_CASE("lbfgs never raises the loss, from any start, even with one iteration and one evaluation a step") {
  sg::Random random(3);
  for (int trial = 0; trial < 20; ++trial) {
    Point point = sg::init::uniform(0, 3);
    sg::initialize(point, random());
    auto optimizer = sg::lbfgs({.max_iter = 1});
    for (int step = 0; step < 300; ++step) {
      const double before = sg::train(rosenbrock(point), optimizer).item();
      REQUIRE(sg::predict(rosenbrock(point)).item() <= before * (1 + 1e-12));
    }
    CHECK(distance_from_minimum(point) < 1e-3);
  }
}

TEST_CASE("lbfgs takes an AnyExpr") {
  const Point typed = far_start();
  const Point erased = far_start();
  sg::train(rosenbrock(typed), sg::lbfgs({.max_iter = 5}));
  sg::train(sg::AnyExpr<double>(rosenbrock(erased)), sg::lbfgs({.max_iter = 5}));
  CHECK(sg::parameters_to_vector(erased).isApprox(sg::parameters_to_vector(typed), 1e-10));
}

TEST_CASE("lbfgs solves least squares for controls of any horizon, also from a checkpoint that gives their size") {
  const support::ScratchFolder folder;
  using Controls = sg::Weight<double, sg::dim<"horizon">, 2>;
  const sg::Tensor<double, 2> goal{3, -6};
  const auto cost = [&](const Controls& u) { return sg::sum(sg::pow(sg::sum<0>(u) - goal, 2)) + sg::sum(u * u); };
  for (const int horizon : {2, 50}) {
    const Controls controls(sg::init::normal(), horizon);
    auto optimizer = sg::lbfgs({.max_iter = 1});
    sg::train(sg::check_finite(cost(controls)), optimizer);
    sg::save_checkpoint("run.safetensors", controls, optimizer);

    Controls resumed;
    auto restored = sg::lbfgs();
    sg::load_checkpoint("run.safetensors", resumed, restored);
    sg::train(sg::check_finite(cost(resumed)), restored);
    CHECK(restored.steps() == 2);
    CHECK_THAT(resumed(horizon - 1, 1), WithinAbs(-6.0 / (horizon + 1), 1e-5));
  }
}

TEST_CASE("lbfgs shortens a step that leaves the domain of the loss") {
  sg::Weight<double> x = 30;
  const auto loss = x - sg::log(x);
  auto optimizer = sg::lbfgs({.learning_rate = 1000, .max_eval = 500});
  sg::train(loss, optimizer);
  CHECK_THAT(x.item(), WithinAbs(1, 1e-3));

  x = 30;
  auto reckless = sg::lbfgs({.learning_rate = 1000, .line_search_fn = sg::LineSearch::none});
  CHECK_THROWS_WITH(sg::train(loss, reckless, x), ContainsSubstring("not finite"));
  CHECK(x.item() == 30);
  x = -1;
  CHECK_THROWS_WITH(sg::train(loss, optimizer), ContainsSubstring("not finite"));
}

struct Mixed {
  sg::Weight<float, 2> narrow{3, -2};
  sg::Weight<double, 2> wide{1, 1};
  sg::Weight<double, 2> tied;
  sg::Weight<double, 2> held{4, 5};
  STATIGRAD_STRUCT(Mixed, narrow, wide, tied, held);
};

TEST_CASE("lbfgs sums a tuple of losses, over weights that are tied, frozen and of both precisions") {
  Mixed m;
  sg::tie_weights(m.tied, m.wide);
  sg::freeze(m.held);
  const auto loss = std::tuple{sg::pow(m.narrow - 0.5, 2), sg::pow(m.wide - m.held, 2) + sg::pow(m.tied, 2)};
  Eigen::VectorXd expected(6);
  expected << 0.5, 0.5, 2, 2.5, 4, 5;
  auto optimizer = sg::lbfgs<float>();
  CHECK(std::get<0>(sg::train(loss, optimizer))(0) == 6.25F);
  CHECK(sg::parameters_to_vector(m).isApprox(expected, 1e-4));
  CHECK(m.held(1) == 5);

  sg::freeze(m.held, false);
  sg::train(loss, optimizer);
  CHECK(sg::parameters_to_vector(m).tail(4).norm() < 1e-3);
}

TEST_CASE("lbfgs claims its weights as other optimizers do, and trains only the parts that are named") {
  const Regression problem;
  const Eigen::VectorXd before = problem.weights();
  auto first = sg::lbfgs({.max_iter = 3});
  sg::train(problem.loss(), first, problem.model.get<2>());
  CHECK(problem.weights().head(20) == before.head(20));
  CHECK(problem.weights().tail(12) != before.tail(12));

  auto second = sg::lbfgs();
  CHECK_THROWS_WITH(sg::train(problem.loss(), second), ContainsSubstring("another optimizer"));
  const auto moved = std::move(first);
  // NOLINTNEXTLINE(bugprone-use-after-move): that is the test.
  CHECK_THROWS_WITH(sg::train(problem.loss(), first), ContainsSubstring("moved from"));
  CHECK_THROWS_WITH(sg::lbfgs({.history_size = 0}), ContainsSubstring("must be positive"));
  second.options.learning_rate = -1;
  CHECK_THROWS_WITH(sg::train(problem.loss(), second), ContainsSubstring("learning rate"));
}

int calls_until_failure = -1;

constexpr auto fragile = sg::pointwise<"fragile">(
    [](double x) {
      if (calls_until_failure-- == 0) throw std::runtime_error("the kernel failed");
      return x;
    },
    [](auto /*x*/) { return 1.0; });

struct Noisy {
  sg::Linear<3, 2, double> linear;
  sg::BatchNorm1d<2, {.momentum = 1}, double> norm;
  sg::Dropout<0.5, double> dropout;
  STATIGRAD_LAYER(Noisy, linear, norm, dropout);

  constexpr auto forward(auto x) const { return dropout(norm(linear(x))); }
};

TEST_CASE("all evaluations of a step see one dropout mask, and the state of layers moves once") {
  const Regression data;
  Noisy model;
  sg::initialize(model, 1);
  const auto loss_of = [&](const Noisy& net) { return fragile(sg::mse_loss(net(data.x), data.y)); };
  const Noisy once = sg::clone(model);
  const Noisy same_mask = sg::clone(model);
  std::ignore = sg::grad(loss_of(once), once);

  auto optimizer = sg::lbfgs({.max_iter = 200, .tolerance_change = 0});
  sg::train(loss_of(model), optimizer);
  CHECK(optimizer.evaluations() > 10);
  CHECK(model.norm.num_batches_tracked.item() == 1);
  CHECK(model.norm.running_mean(1) == once.norm.running_mean(1));

  Noisy minimum = sg::clone(same_mask);
  sg::vector_to_parameters(sg::parameters_to_vector(model), minimum);
  CHECK(sg::parameters_to_vector(std::get<0>(sg::grad(loss_of(minimum), minimum))).norm() < 1e-5);
  // By now the generator has moved on.
  CHECK(sg::parameters_to_vector(std::get<0>(sg::grad(loss_of(model), model))).norm() > 1e-2);
}

TEST_CASE("an exception in any evaluation of a step leaves the model and the optimizer as they were") {
  const Regression data;
  const auto run = [&](int failing_call) {
    Noisy model;
    sg::initialize(model, 1);
    const auto loss = fragile(sg::mse_loss(model(data.x), data.y));
    auto optimizer = sg::lbfgs({.max_iter = 4, .history_size = 3});
    sg::train(loss, optimizer);
    if (failing_call >= 0) {
      const Eigen::VectorXd before = sg::parameters_to_vector(model);
      calls_until_failure = failing_call;
      CHECK_THROWS_WITH(sg::train(loss, optimizer), "the kernel failed");
      CHECK(sg::parameters_to_vector(model) == before);
      CHECK(model.norm.num_batches_tracked.item() == 1);
      CHECK(optimizer.steps() == 1);
    }
    sg::train(loss, optimizer);
    return sg::parameters_to_vector(model);
  };
  for (int call = 0; call < 6; ++call) CHECK(run(call) == run(-1));
}

TEST_CASE("a run of lbfgs that is resumed from a checkpoint goes on bit for bit") {
  const support::ScratchFolder folder;
  for (const int steps_before : {0, 1, 3}) {
    const Regression whole;
    auto optimizer = sg::lbfgs({.learning_rate = 0.9, .max_iter = 4, .history_size = 5});
    for (int step = 0; step < steps_before; ++step) sg::train(whole.loss(), optimizer);
    sg::save_checkpoint("run.safetensors", whole.model, optimizer);

    Regression resumed(7);
    auto restored = sg::lbfgs({.max_iter = 4, .history_size = 5});
    sg::train(resumed.loss(), restored);
    sg::load_checkpoint("run.safetensors", resumed.model, restored);
    for (int step = 0; step < 3; ++step) {
      CHECK(sg::train(resumed.loss(), restored).item() == sg::train(whole.loss(), optimizer).item());
    }
    CHECK(resumed.weights() == whole.weights());
    CHECK(std::array{restored.steps(), restored.iterations(), restored.evaluations()} ==
          std::array{optimizer.steps(), optimizer.iterations(), optimizer.evaluations()});
  }
  Regression other;
  auto adam = sg::adam();
  CHECK_THROWS_WITH(sg::load_checkpoint("run.safetensors", other.model, adam), ContainsSubstring("LBFGS"));
}

TEST_CASE("a user's own optimiser drives a model through one flat vector") {
  Regression problem;
  Network& model = problem.model;
  const auto loss = problem.loss();
  const auto objective = [&](const Eigen::VectorXd& parameters, Eigen::VectorXd& gradient) {
    sg::vector_to_parameters(parameters, model);
    const auto [value, gradients] = sg::value_and_grad(loss, model);
    gradient = sg::parameters_to_vector(gradients);
    return value.item();
  };
  Eigen::VectorXd parameters = sg::parameters_to_vector(model);

  CHECK(parameters(4) == model.get<0>().weight(1, 1));
  Eigen::VectorXd gradient;
  Eigen::VectorXd unused;
  objective(parameters, gradient);
  for (Eigen::Index i = 0; i < parameters.size(); ++i) {
    const Eigen::VectorXd nudge = 1e-6 * Eigen::VectorXd::Unit(parameters.size(), i);
    const double slope = (objective(parameters + nudge, unused) - objective(parameters - nudge, unused)) / 2e-6;
    CHECK_THAT(gradient(i), WithinAbs(slope, 1e-8));
  }

  sg::vector_to_parameters(parameters.reverse().cast<float>(), model);
  CHECK(model.get<2>().bias(1) == static_cast<float>(parameters(0)));
  CHECK_THROWS_WITH(sg::vector_to_parameters(parameters.head(5), model),
                    ContainsSubstring("the model has 32 parameters, but the vector has 5"));
  static_assert(std::is_same_v<decltype(sg::parameters_to_vector(sg::Linear<2, 2>())), Eigen::VectorXf>);
}

}  // namespace second_order
