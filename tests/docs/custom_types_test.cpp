#include <array>
#include <cmath>
#include <tuple>

#include <Eigen/Core>

#include "support/gradient.hpp"

namespace {

struct Spring {
  sg::Weight<double> stiffness = 1.0;
  sg::Scalar<double> mass = 2.0;
  STATIGRAD_STRUCT(Spring, stiffness, mass);
};

struct Calibration {
  Eigen::Matrix<double, 2, 3> matrix;
};

struct Vec3 {
  std::array<double, 3> xyz;
};

}  // namespace

// In an expression, a spring stands for its angular frequency.
template <>
struct sg::DeepLearning<Spring> {
  using Data = sg::Tensor<double>;
  using Delta = Spring;

  static constexpr auto forward(const Spring& spring) { return sg::sqrt(spring.stiffness / spring.mass); }
};

template <>
struct sg::DeepLearning<Calibration> {
  using Data = sg::Tensor<double, 2, 3>;
  using Delta = Data;

  static auto forward(const Calibration& calibration) {
    return sg::Tensor<const double, 2, 3>::borrow(calibration.matrix.data(), {2, 3}, sg::Order::fortran);
  }
};

template <>
struct sg::DeepLearning<Vec3> {
  using Data = Vec3;
  using Delta = Vec3;

  static auto borrow(auto& v) { return DeepLearning<std::array<double, 3>>::borrow(v.xyz); }
  static auto forward(const Vec3& v) { return borrow(v); }
  static Vec3 to_data(const sg::Tensor<double, 3>& t) { return {t(0), t(1), t(2)}; }
  static Vec3 to_delta(const sg::Tensor<double, 3>& t) { return to_data(t); }
};

namespace {

struct Oscillator {
  Spring spring;
  STATIGRAD_LAYER(Oscillator, spring);

  constexpr auto forward(auto time, auto other) const { return sg::cos(spring * time) + other; }
};

template <class Mean, class Spread>
struct Gaussian {
  Mean mean;
  Spread spread;
  STATIGRAD_STRUCT(Gaussian, mean, spread);
};

struct Shift {
  sg::Weight<double> offset = 0.5;
  STATIGRAD_LAYER(Shift, offset);

  constexpr auto forward(auto belief, auto scales) const {
    const auto [for_mean, for_spread] = scales;
    return std::tuple{Gaussian{belief.mean * for_mean + offset, belief.spread * for_spread}, sg::sum(belief.spread)};
  }
};

struct Sample {
  sg::Tensor<double, batch> position, velocity;
  STATIGRAD_STRUCT(Sample, position, velocity);
};

struct Counted {
  static constexpr auto name = "counted";
  static inline int calls = 0;

  static constexpr auto shape(sg::ShapeCheck /*check*/, sg::SymbolicShape x) { return x; }
  static void kernel(auto x, auto y) {
    ++calls;
    y.copy_from(x);
  }
};

}  // namespace

TEST_CASE("a weight of rank 0 trains with no tensor in sight") {
  sg::Weight<double> root = 1.0;
  auto optimizer = sg::sgd({.learning_rate = 0.05});
  const auto error = root * root - 2;
  for (int step = 0; step < 100; ++step) sg::train(error * error, optimizer);
  CHECK_THAT(root.item(), WithinAbs(std::sqrt(2.0), 1e-12));
}

TEST_CASE("a struct of physical parameters is an operand") {
  const sg::Tensor<double, batch> time{0.1, 0.3, 0.5, 0.7};
  const auto measured = sg::predict(sg::cos(1.5 * time));

  Spring spring;
  auto optimizer = sg::sgd({.learning_rate = 40});
  for (int step = 0; step < 200; ++step) sg::train(sg::mse_loss(sg::cos(spring * time), measured), optimizer);
  CHECK_THAT(spring.stiffness.item(), WithinAbs(2 * 1.5 * 1.5, 1e-9));
  CHECK(spring.mass.item() == 2);

  Oscillator oscillator;
  const auto result = sg::gradcheck(oscillator(time, spring), oscillator, spring);
  INFO(result.message);
  CHECK(result);
  CHECK(result.checked == 3);
}

TEST_CASE("an Eigen matrix in a type of the user's is an operand") {
  Calibration calibration;
  calibration.matrix << 1, 2, 3, 4, 5, 6;
  const sg::Tensor<double, 3> x{1, 10, 100};
  const auto [y, dx] = sg::value_and_grad(sg::matmul(calibration, x), x);
  CHECK(values(y) == std::vector<double>{321, 654});
  CHECK(values(dx) == std::vector<double>{5, 7, 9});
}

TEST_CASE("a user's type is its own value and gradient") {
  const Vec3 position{1, 2, 2};
  const auto [distance, slope] = sg::value_and_grad(sg::norm(position), position);
  Vec3 moved{};
  sg::predict_into(moved, distance * slope + position);
  CHECK(distance.item() == 3);
  CHECK_THAT(slope.xyz[1], WithinRel(2.0 / 3, 1e-15));
  CHECK_THAT(moved.xyz[0], WithinRel(2.0, 1e-15));
}

TEST_CASE("the manual's instances keep the laws") {
  static_assert(sg::Lawful<Vec3>);
  sg::check_laws(Vec3{1, 2, 3});
  CHECK_NOTHROW(sg::check_laws(Spring{}));
  CHECK_NOTHROW(sg::check_laws(Calibration{Eigen::Matrix<double, 2, 3>{{1, 2, 3}, {4, 5, 6}}}));
  CHECK_NOTHROW(sg::check_laws(std::tuple{Vec3{1, 2, 3}, Sample{{4, 5}, {6, 7}}}));
}

TEST_CASE("tuples and structs are inputs and outputs") {
  const Shift shift;
  const Gaussian prior{sg::Tensor<double, 2>{1, 2}, sg::Tensor<double, 2>{3, 4}};
  const auto [belief, total] = sg::predict(shift(prior, std::pair{2, 10}));
  CHECK(values(belief.mean) == std::vector<double>{2.5, 4.5});
  CHECK(values(belief.spread) == std::vector<double>{30, 40});
  CHECK(total.item() == 7);

  const auto [next, sum] = shift(prior, std::tie(shift.offset, shift.offset));
  const auto [of_prior, of_shift] = sg::grad(sg::sum(next.mean * next.spread) + sum, prior, shift);
  CHECK(values(of_prior.mean) == std::vector<double>{0.75, 1});
  CHECK(values(of_prior.spread) == std::vector<double>{1.5, 1.75});
  CHECK(of_shift.offset.item() == 18);
}

TEST_CASE("a plain struct of tensors is an input, and a variable") {
  const Sample sample{{1, 2}, {3, 4}};
  const auto energy = sg::share(sample, [](const auto& s) { return sg::sum(s.position * s.velocity * s.velocity); });
  const auto [gradient] = sg::grad(energy, sample);
  CHECK(values(gradient.position) == std::vector<double>{9, 16});
  CHECK(values(gradient.velocity) == std::vector<double>{6, 16});
}

TEST_CASE("the parts of a tuple share their work") {
  const sg::Tensor<float, 2> x{1, 2};
  const auto h = sg::Primitive<Counted>{}(x * x);
  const auto [total, doubled] = sg::predict(std::tuple{sg::sum(h), 2 * h});
  CHECK(Counted::calls == 1);
  CHECK(total.item() == 5);
  CHECK(values(doubled) == std::vector<float>{2, 8});
}
