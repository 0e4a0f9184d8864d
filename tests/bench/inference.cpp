// Times predict at batch 1: a small network beside hand-written Eigen, and a solver's loop on one thread and on two.

#include <array>
#include <cstdio>
#include <tuple>
#include <vector>

#include "timing.hpp"
#include "workloads.hpp"

namespace sg = statigrad;

namespace {

using Model = workloads::Tiny::Model;

template <int In, int Out>
struct EigenLayer {
  Eigen::Matrix<float, Out, In> weight;
  Eigen::Vector<float, Out> bias;

  explicit EigenLayer(const sg::Linear<In, Out>& layer)
      : weight(sg::as_eigen(layer.weight.value())), bias(sg::as_eigen(layer.bias.value())) {}
  Eigen::Vector<float, Out> operator()(const Eigen::Vector<float, In>& x) const { return weight * x + bias; }
};

struct EigenTiny {
  EigenLayer<16, 64> first;
  EigenLayer<64, 64> second;
  EigenLayer<64, 4> third;

  [[gnu::noinline]] void operator()(const Eigen::Vector<float, 16>& x, Eigen::Vector4f& y) const {
    y = third(second(first(x).array().tanh()).array().tanh());
  }
};

auto thousand_times(auto call) {
  return [call] {
    for (int i = 0; i < 1000; ++i) {
      call();
      asm volatile("" ::: "memory");
    }
  };
}

bool compare_with_eigen(const Model& model) {
  const EigenTiny by_hand{EigenLayer(model.get<0>()), EigenLayer(model.get<2>()), EigenLayer(model.get<4>())};
  sg::Random random(1);
  const auto x = sg::Tensor<float, 1, 16>::randn(random);
  const workloads::Tiny::X named = x;
  const sg::Tensor<float, 1, 4> y;
  const Eigen::Vector<float, 16> eigen_x = sg::as_eigen(x).transpose();
  Eigen::Vector4f eigen_y;
  const auto compiled = sg::compile(model);

  const auto seconds = bench::medians_in_turns(
      3, thousand_times([&] { by_hand(eigen_x, eigen_y); }), thousand_times([&] { compiled.predict_into(y, x); }),
      thousand_times([&] { compiled.predict(x); }), thousand_times([&] { sg::predict_into(y, model(x)); }),
      thousand_times([&] { sg::predict(model(x)); }), thousand_times([&] { sg::predict(model(named)); }));
  const std::array names{"Eigen",
                         "compiled.predict_into(y, x), at least 0.83x",
                         "compiled.predict(x)",
                         "predict_into(y, model(x))",
                         "predict(model(x))",
                         "the same with a named batch extent, at least 0.83x"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::printf("tiny at batch 1, %s: %.0f ns, %.2fx the speed\n", names[i], seconds[i] * 1e6, seconds[0] / seconds[i]);
  }
  const auto agrees = [&](const auto& result) { return sg::as_eigen(result).transpose().isApprox(eigen_y); };
  return agrees(y) && agrees(sg::predict(model(named))) && seconds[1] <= 1.2 * seconds[0] &&
         seconds[5] <= 1.2 * seconds[0];
}

bool scale_over_cells(const Model& model) {
  constexpr int cells = 4096;
  const Eigen::Matrix<float, 16, Eigen::Dynamic> state = Eigen::MatrixXf::Random(16, cells);
  std::vector<Eigen::Vector4f> values(cells);
  std::vector<Eigen::Matrix<float, 4, 16, Eigen::RowMajor>> jacobians(cells);
  const auto linearize = sg::compile([](auto u, const auto& f) { return std::tuple{f(u), sg::jacobian(f, u)}; });
  const auto ours = [&](std::size_t cell) {
    linearize.predict_into(std::tie(values[cell], jacobians[cell]), state.col(static_cast<sg::Index>(cell)), model);
  };
  // Two virtual processors may be one core's two halves. This shares nothing, and so shows what the machine can give.
  const EigenTiny by_hand{EigenLayer(model.get<0>()), EigenLayer(model.get<2>()), EigenLayer(model.get<4>())};
  const auto control = [&](std::size_t cell) {
    for (int pass = 0; pass < 8; ++pass) by_hand(state.col(static_cast<sg::Index>(cell)), values[cell]);
  };
  const auto sweep = [](const auto& body, [[maybe_unused]] int threads) {
    return [=] {
#pragma omp parallel for num_threads(threads)
      for (std::size_t cell = 0; cell < cells; ++cell) body(cell);
    };
  };
  const auto [one, two, control_one, control_two] =
      bench::medians_in_turns(5, sweep(ours, 1), sweep(ours, 2), sweep(control, 1), sweep(control, 2));
  std::printf("value and Jacobian: %.0f ns a cell; two threads give %.2fx (at least 1.8x), and plain Eigen %.2fx\n",
              one / cells * 1e9, one / two, control_one / control_two);
  return one >= 1.8 * two;
}

}  // namespace

int main() {
  const Model model;
  const bool is_quick = compare_with_eigen(model);
  return scale_over_cells(model) && is_quick ? 0 : 1;
}
