// Parks a car by iterative LQR, which needs the Jacobians of the dynamics at every step of the horizon.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include <statigrad/statigrad.hpp>
// After statigrad, which silences GCC 12's false warnings about Eigen's code for AVX-512.
#include <Eigen/Cholesky>

#include "support/command.hpp"
#include "support/plot.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

constexpr auto horizon = sg::dim<"horizon">;
using State = sg::Tensor<double, 4>;  // x, y, heading, speed; the goal is 0
using States = sg::Tensor<double, horizon, 4>;
using Controls = sg::Tensor<double, horizon, 2>;  // acceleration, curvature
using Gains = sg::Tensor<double, horizon, 2, 4>;

constexpr double duration = 8;
constexpr double miss_penalty = 1000;

// The next state, from a state and a control in one vector.
constexpr auto dynamics = [](auto both, auto dt) {
  auto [x, y, heading, speed, acceleration, curvature] = sg::split<0, 1>(both);
  return sg::concat<0>(x + dt * speed * sg::cos(heading), y + dt * speed * sg::sin(heading),
                       heading + dt * speed * curvature, speed + dt * acceleration);
};

// Follows planned controls, and corrects them by the gains for the distance from the planned states.
constexpr auto drive = [](auto start, auto plan, auto dt) {
  const auto step = [&](auto state, auto row) {
    auto [planned_state, planned_control, gain] = row;
    auto control = planned_control + sg::matmul(gain, state - planned_state);
    return std::tuple{dynamics(sg::concat<0>(state, control), dt), std::tuple{state, control}};
  };
  auto [last, rows] = sg::scan(step, start, plan);
  auto [states, controls] = rows;
  return std::tuple{states, controls, last,
                    (dt * sg::sum(controls * controls) + miss_penalty * sg::sum(last * last)) / 2};
};

constexpr auto linearize = sg::vmap([](auto both, auto dt) { return sg::jacobian(dynamics, both, dt); });

struct Trajectory {
  States states;
  Controls controls;
  State last;
  sg::Tensor<double> cost;
};

// Riccati's recursion: the change of the controls and the gains that are best if the dynamics are linear.
std::tuple<Controls, Gains> improve(const Trajectory& path, double dt) {
  const sg::Index steps = path.states.extent(0);
  const sg::Tensor<double, horizon, 4, 6> slopes =
      sg::predict(linearize(sg::concat<1>(path.states, path.controls), dt));
  Controls changes(steps);
  Gains gains(steps);
  Eigen::Matrix4d curvature = miss_penalty * Eigen::Matrix4d::Identity();  // of the cost to go
  Eigen::Vector4d slope = miss_penalty * sg::as_eigen(path.last);
  for (sg::Index t = steps - 1; t >= 0; --t) {
    const Eigen::Matrix<double, 4, 6, Eigen::RowMajor> jacobian(&slopes(t, 0, 0));
    const Eigen::Matrix4d a = jacobian.leftCols<4>();
    const Eigen::Matrix<double, 4, 2> b = jacobian.rightCols<2>();
    const Eigen::LLT<Eigen::Matrix2d> effort(dt * Eigen::Matrix2d::Identity() + b.transpose() * curvature * b);
    Eigen::Map<Eigen::Vector2d> change(&changes(t, 0));
    Eigen::Map<Eigen::Matrix<double, 2, 4, Eigen::RowMajor>> gain(&gains(t, 0, 0));
    change = -effort.solve(dt * Eigen::Vector2d(&path.controls(t, 0)) + b.transpose() * slope);
    gain = -effort.solve(b.transpose() * curvature * a);
    slope = a.transpose() * (slope + curvature * b * change);
    curvature = a.transpose() * curvature * (a + b * gain);
  }
  return {changes, gains};
}

// The cost once more, in plain C++.
double simulated_cost(const State& start, const Controls& controls, double dt) {
  Eigen::Vector4d s = sg::as_eigen(start);
  for (sg::Index t = 0; t < controls.extent(0); ++t)
    s += dt * Eigen::Vector4d(s(3) * std::cos(s(2)), s(3) * std::sin(s(2)), s(3) * controls(t, 1), controls(t, 0));
  return (dt * sg::as_eigen(controls).squaredNorm() + miss_penalty * s.squaredNorm()) / 2;
}

// At a minimum, the central differences of that cost vanish.
double steepest_slope(const State& start, Controls& controls, double dt) {
  constexpr double nudge = 1e-6;
  double steepest = 0;
  for (double& control : controls.span()) {
    const double best = std::exchange(control, control + nudge);
    const double above = simulated_cost(start, controls, dt);
    control = best - nudge;
    steepest = std::max(steepest, std::abs(above - simulated_cost(start, controls, dt)) / (2 * nudge));
    control = best;
  }
  return steepest;
}

// The path in red, and the car at twenty instants in blue.
support::Picture draw(const States& states) {
  support::Plot plot(720, 400, {-7, -1.5}, {2, 3.5});
  const sg::Index steps = states.extent(0);
  for (sg::Index t = 0; t < steps; t += std::max<sg::Index>(steps / 20, 1)) {
    const support::Point front{states(t, 0) + 0.5 * std::cos(states(t, 2)),
                               states(t, 1) + 0.5 * std::sin(states(t, 2))};
    plot.line({states(t, 0), states(t, 1)}, front, support::light_blue, 5);
  }
  plot.curve(steps, [&](sg::Index t) { return support::Point{states(t, 0), states(t, 1)}; }, support::red, 2);
  return plot.picture();
}

int main(int argc, char** argv) {
  int steps = 200;
  int iterations = 60;
  std::string picture = "trajectory.png";
  support::Command command("Finds the gentlest way to park a car.");
  command.option("--horizon", steps, "The steps into which the 8 seconds are divided", 10);
  command.option("--iterations", iterations, "Iterations of LQR", 1);
  command.option("--picture", picture, "The PNG file to write");

  return command.run(argc, argv, [&] {
    const double dt = duration / steps;
    const State start{-5.0, 1.0, 1.5, 0.5};
    const auto compiled = sg::compile(drive);
    const auto follow = [&](const States& states, const Controls& controls, const Gains& gains) {
      return std::make_from_tuple<Trajectory>(compiled.predict(start, std::tuple{states, controls, gains}, dt));
    };

    Trajectory path = follow(States(steps), Controls(steps), Gains(steps));
    {
      support::Progress progress("optimising", iterations, "iterations");
      for (int iteration = 0; iteration < iterations; ++iteration) {
        progress.step(path.cost.item());
        const auto [changes, gains] = improve(path, dt);
        for (int halvings = 0; halvings < 20; ++halvings) {
          const Trajectory tried =
              follow(path.states, sg::predict(path.controls + std::ldexp(1.0, -halvings) * changes), gains);
          if (!(tried.cost.item() < path.cost.item())) continue;
          path = tried;
          break;
        }
      }
    }
    support::write_png(draw(path.states), picture);
    const double steepest = steepest_slope(start, path.controls, dt);
    std::printf("cost %.6f; a plain simulation gives %.6f, and a slope of at most %.1e for any control\n",
                path.cost.item(), simulated_cost(start, path.controls, dt), steepest);
    if (!(steepest < 1e-4)) throw std::runtime_error("this is no minimum yet; give it more --iterations");
  });
}
