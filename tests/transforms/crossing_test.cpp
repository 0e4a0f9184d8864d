// The transformations together with solvers, spectra and run-time sizes.
#include <tuple>
#include <vector>

#include <statigrad/fft.hpp>
#include <statigrad/linalg.hpp>

#include "transforms/agreement.hpp"

namespace transforms::crossing {

constexpr auto width = sg::dim<"width">;

struct Spectral {
  sg::Conv1d<1, width, 3, {.padding = 1}, double> lift;
  sg::ComplexWeight<double, width, 3> gains;
  STATIGRAD_LAYER(Spectral, lift, gains);

  Spectral() = default;
  explicit Spectral(int channels) : lift(channels), gains(sg::init::normal(), channels) {}

  constexpr auto forward(auto u) const { return sg::sin(sg::fft::irfft(gains * sg::fft::rfft(lift(u)))); }
};

/// The numbers of the steps that a scan takes.
constexpr auto numbers(auto steps) {
  const auto step = [](auto none, auto number) { return std::tuple{none, number}; };
  return std::get<1>(sg::scan(step, std::tuple{}, steps));
}

struct Counting {
  sg::Scalar<int> substeps = 2;
  STATIGRAD_LAYER(Counting, substeps);

  constexpr auto forward(auto x, auto frames) const {
    return std::tuple{numbers(substeps * frames - 1), numbers(sg::size<0>(x) - 1),
                      sg::arange<sg::Index, sg::dynamic>(substeps + 1)};
  }
};

TEST_CASE("per-sample gradients pass a convolution and a complex weight of run-time width, in a batch of any size") {
  const Spectral model(2);
  CHECK(values(model.gains.real.value()) != values(model.gains.imag.value()));
  const auto gradients =
      sg::vmap([](auto u, const auto& own) { return sg::grad_of([](const auto& m, auto v) { return m(v); })(own, u); });
  for (const sg::Index size : {3, 1, 0}) {
    sg::Tensor<double, batch, 1, 1, 4> fields(size);
    randomize(1, fields);
    const auto [weight, bias, real, imag] = sg::predict(gradients(fields, model));
    REQUIRE(weight.size() == size * 6);
    for (sg::Index i = 0; i < size; ++i) {
      const auto [single] = sg::grad(model(row_of(fields, i)), model);
      check_close(row_of(weight, i), single.lift.weight.value());
      check_close(row_of(imag, i), single.gains.imag.value());
    }
  }
  CHECK(sg::ComplexTensor<double, width, 2>(3).imag.size() == 6);
}

TEST_CASE("the gradient of a tied weight is the sum of those that grad_of gives for its places") {
  sg::Repeat<sg::Linear<2, 2, double>, 2> model;
  sg::tie_weights(model[1].weight, model[0].weight);
  const sg::Tensor<double, 2> x{1, 2};
  const auto places = sg::grad_of([](const auto& m, auto u) { return m(u); })(model, x);
  const auto [whole] = sg::grad(model(x), model);
  check_close(sg::predict(std::get<0>(places) + std::get<2>(places)), whole[0].weight.value());
}

TEST_CASE("a number of steps may be computed from integers and from sizes") {
  Counting counting;
  const sg::Tensor<double, batch> x(3);
  const auto [frames, gaps, range] = sg::predict(counting(x, 3));
  CHECK_THAT(values(frames), Equals(std::vector<sg::Index>{0, 1, 2, 3, 4}));
  CHECK_THAT(values(gaps), Equals(std::vector<sg::Index>{0, 1}));
  CHECK_THAT(values(range), Equals(std::vector<sg::Index>{0, 1, 2}));
  counting.substeps = 1;
  CHECK(std::get<0>(sg::predict(counting(x, 3))).size() == 2);
  CHECK_THROWS_WITH(sg::predict(counting(x, 0)), ContainsSubstring("the number of steps must not be negative"));
}

TEST_CASE("Newton's method in a while_loop under vmap has the gradient of its root") {
  const auto cube_root = [](auto a) {
    const auto cubed = [](auto x) { return x * x * x; };
    const auto is_off = [&](auto x) { return sg::norm(cubed(x) - a) > 1e-13; };
    const auto step = [&](auto x) { return x - sg::linalg::solve(sg::jacobian(cubed, x), cubed(x) - a); };
    return sg::while_loop<30>(is_off, sg::recompute(step), a + 1);
  };
  const sg::Tensor<double, batch, 2> a{{1.0, 2.0}, {30.0, 0.5}};
  check_agreement(sg::vmap(cube_root)(a), sg::pow(a, 1.0 / 3), a);
}

}  // namespace transforms::crossing
