#include <algorithm>
#include <span>

#include "support/gradient.hpp"

TEST_CASE("Kaiming and Xavier initializers have their variances") {
  sg::Weight<double, 300, 20, 2, 3> weight;  // 120 inputs and 1800 outputs
  const double* storage = weight.data();
  const auto check = [&](const sg::Initializer& initializer, double variance, bool is_uniform) {
    weight = initializer;
    sg::initialize(weight, 1);
    double squares = 0;
    for (const double value : values(weight.value())) squares += value * value;
    CHECK_THAT(squares / weight.size(), WithinRel(variance, 0.025));
    CHECK((std::ranges::max(values(weight.value())) <= std::sqrt(3 * variance)) == is_uniform);
  };
  check(sg::init::kaiming_uniform(), 2.0 / 120, true);
  check(sg::init::kaiming_normal(0.5, sg::init::Mode::fan_out), 1.6 / 1800, false);
  check(sg::init::xavier_uniform(3), 18.0 / 1920, true);
  check(sg::init::xavier_normal(), 2.0 / 1920, false);
  CHECK(weight.data() == storage);

  sg::Weight<float, 3> vector;
  CHECK_THROWS_WITH(vector = sg::init::xavier_normal(), ContainsSubstring("must have at least 2 axes; got [3]"));
}

TEST_CASE("orthogonal weights have orthogonal rows, or columns if those are fewer") {
  const sg::Weight<double, 3, 2, 2> wide = sg::init::orthogonal(2);
  const sg::Weight<double, 5, 3> tall = sg::init::orthogonal(2);
  for (int a = 0; a < 3; ++a) {
    for (int b = 0; b < 3; ++b) {
      double rows = 0;
      double columns = 0;
      for (int i = 0; i < 4; ++i) rows += wide.data()[4 * a + i] * wide.data()[4 * b + i];
      for (int i = 0; i < 5; ++i) columns += tall(i, a) * tall(i, b);
      CHECK_THAT(rows, WithinAbs(a == b ? 4 : 0, 1e-9));
      CHECK_THAT(columns, WithinAbs(a == b ? 4 : 0, 1e-9));
    }
  }
}

TEST_CASE("a user's initializer sees the shape and the seeded source") {
  sg::Weight<float, 2, 3> weight =
      sg::init::custom([](std::span<double> elements, std::span<const sg::Index> shape, sg::Random& random) {
        elements[0] = static_cast<double>(shape[1]);
        elements[5] = random.uniform();
      });
  sg::initialize(weight, 7);
  CHECK(values(weight.value()) == std::vector<float>{3, 0, 0, 0, 0, static_cast<float>(sg::Random(7).uniform())});
}

TEST_CASE("a uniform initializer fills its range, and no more") {
  const sg::Weight<double, 2000> weight = sg::init::uniform(2, 5);
  const auto [low, high] = std::ranges::minmax(values(weight.value()));
  CHECK((low >= 2 && low < 2.05));
  CHECK((high < 5 && high > 4.95));
}

TEST_CASE("a weight without an initializer is zeros, until initialize fills it if it is a matrix") {
  sg::Weight<float, 2, 16> matrix;
  sg::Weight<float, 32> vector;
  CHECK(values(matrix.value()) == std::vector<float>(32));
  sg::initialize(matrix, 1);
  sg::initialize(vector, 1);
  CHECK(std::ranges::all_of(values(matrix.value()), [](float w) { return w != 0 && std::abs(w) <= 0.25F; }));
  CHECK(values(vector.value()) == std::vector<float>(32));
}
