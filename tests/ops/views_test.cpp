// Loops that write into views: the gradients of slices, and the parts of concat and pad.
#include <string_view>

#include "backend/agreement.hpp"

namespace {

template <class E, class Goal>
constexpr int view_steps(std::string_view name = "") {
  constexpr const auto& plan = sg::detail::plan_of<E, Goal, sg::detail::Guess::all_nodes>;
  int count = 0;
  for (int i = 0; i < plan.steps.size; ++i) count += name.empty() || plan.steps[i].name == name ? 1 : 0;
  return count;
}

struct Gates {
  sg::Weight<double, 3, 20> gates;
  STATIGRAD_LAYER(Gates, gates);

  constexpr auto forward(auto cell) const {
    const auto [i, f, g, o] = sg::split<1, 5>(gates);
    return sg::sigmoid(o) * sg::tanh(sg::sigmoid(f) * cell + sg::sigmoid(i) * sg::tanh(g));
  }
};

template <sg::PadMode Mode>
struct Diffusion {
  sg::Weight<double, 2, 3, 4, 5> field;
  STATIGRAD_LAYER(Diffusion, field);

  template <int Depth, int Row, int Column>
  static constexpr auto at(auto p) {
    return sg::slice<3, Column, Column + 5>(sg::slice<2, Row, Row + 4>(sg::slice<1, Depth, Depth + 3>(p)));
  }
  constexpr auto forward(auto rate) const {
    const auto u = field * field;
    const auto p = sg::pad<Mode, 1, 1, 1, 1, 1, 1>(u);
    const auto corners = at<0, 0, 0>(p) * at<2, 2, 2>(p) + at<0, 2, 0>(p) - at<2, 0, 2>(p);
    const auto faces = at<0, 1, 1>(p) + at<2, 1, 1>(p) + at<1, 0, 1>(p) + at<1, 2, 1>(p) + at<1, 1, 0>(p);
    return u + rate * (faces + at<1, 1, 2>(p) * u + corners) + sg::mean(p * p);
  }
};

struct Interleaved {
  sg::Weight<double, 4, 10> x;
  STATIGRAD_LAYER(Interleaved, x);

  constexpr auto forward(auto angle) const {
    const auto even = sg::slice<1, 0, sg::to_end, 2>(x);
    const auto odd = sg::flip<1>(sg::slice<1, 0, sg::to_end, 2>(sg::flip<1>(x)));
    return sg::concat<1>(even * angle - odd, odd * angle + even);
  }
};

}  // namespace

TEST_CASE("parts that tile a gradient are written by the loop that computes them") {
  Gates cell;
  sg::Tensor<double, 3, 5> state;
  randomize(1, cell.gates, state);
  using Loss = decltype(sg::sum(cell(state)));
  static_assert(view_steps<Loss, sg::detail::Training>() == 1);
  check_gradients(cell(state), cell.gates);

  Interleaved rotation;
  sg::Tensor<double, 5> angle;
  randomize(2, rotation.x, angle);
  static_assert(view_steps<decltype(rotation(angle)), sg::detail::Prediction>() == 1);
  static_assert(view_steps<decltype(sg::sum(sg::tanh(rotation(angle)))), sg::detail::Training>("clear") == 0);
  const auto rotated = sg::predict(rotation(angle));
  for (int i = 0; i < 20; ++i) {
    const double* pair = rotation.x.data() + 2 * i;
    CHECK_THAT(rotated(i / 5, i % 5), WithinAbs(pair[0] * angle(i % 5) - pair[1], 1e-15));
    CHECK_THAT(rotated(i / 5, 5 + i % 5), WithinAbs(pair[1] * angle(i % 5) + pair[0], 1e-15));
  }
  check_gradients(rotation(angle), rotation.x);
}

TEST_CASE("the shifts of a stencil add their gradients to one buffer") {
  Diffusion<sg::PadMode::reflect> diffusion;
  sg::Tensor<double, 5> rate;
  randomize(3, diffusion.field, rate);
  static_assert(view_steps<decltype(sg::sum(diffusion(rate))), sg::detail::Training>("clear") == 0);
  check_gradients(diffusion(rate), diffusion.field);
}

TEST_CASE("views of run-time extents, with gaps between them, have their gradients on both back ends") {
  auto x = sg::Tensor<double, batch, 9>::zeros(4);
  sg::Tensor<double, 9, 9> mix;
  randomize(4, x, mix);
  const auto differences = [](auto a, auto m) {
    const auto h = sg::matmul(a, m);
    const auto down = sg::slice<0, 1, sg::to_end>(h) * sg::slice<0, 0, -1>(h);
    const auto ends = sg::slice<1, 0, 3>(down) * sg::slice<1, 6, 9>(down) + sg::slice<1, 1, 4>(down);
    return sg::sum(sg::pad<1, 2>(ends * ends) * sg::slice<1, 0, 6>(down)) * sg::matmul(h, m) * sg::roll<1>(h, 2);
  };
  const auto y = sg::recompute(differences)(x, mix);
  check_gradients(y, x, mix);
  require_agreement(reference::Interpreter(), y, x, mix);
}

TEST_CASE("a product's epilogue writes its part of a concat") {
  auto x = sg::Tensor<double, batch, 3>::zeros(37);
  sg::Tensor<double, 3, 5> w;
  randomize(5, x, w);
  const auto joined = sg::concat<1>(sg::tanh(sg::matmul(x, w)), x);
  static_assert(sg::detail::plan_of<std::remove_const_t<decltype(joined)>, sg::detail::Prediction, sg::detail::Guess::all_nodes>.steps[0].has_epilogue);
  const auto actual = sg::predict(joined);
  for (int row = 0; row < 37; ++row) {
    for (int column = 0; column < 8; ++column) {
      double sum = 0;
      for (int k = 0; k < 3 && column < 5; ++k) sum += x(row, k) * w(k, column);
      CHECK_THAT(actual(row, column), WithinAbs(column < 5 ? std::tanh(sum) : x(row, column - 5), 1e-14));
    }
  }
}

TEST_CASE("resampling writes its channels of a concat, and its gradient reads them, where they lie") {
  sg::Tensor<double, batch, 11, 2, 3> coarse(2);
  sg::Tensor<double, batch, 2, 4, 6> skip(2);
  sg::Tensor<double, batch, 3, 8, 12> fine(2);
  randomize(6, coarse, skip, fine);
  const auto larger = sg::upsample<{.scale_factor = 2, .mode = sg::Interpolation::bilinear}>(coarse);
  const auto joined = sg::concat<1>(larger, skip, sg::avg_pool2d<{.kernel = 2}>(fine));
  // One copy for each input, and one for the result, which are all channels-first.
  static_assert(view_steps<std::remove_const_t<decltype(joined)>, sg::detail::Prediction>("copy") == 4);
  require_agreement(reference::Interpreter(), sg::sin(joined), coarse, skip, fine);
}
