// Times predict at batch 1: a small network beside hand-written Eigen, and a solver's loop on one thread and on two.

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

double nanoseconds(auto call) {
  constexpr int calls = 1000;
  return 1e9 / calls * bench::median_seconds(0.5, [&] {
           for (int i = 0; i < calls; ++i) {
             call();
             asm volatile("" ::: "memory");
           }
         });
}

bool compare_with_eigen(const Model& model) {
  const EigenTiny by_hand{EigenLayer(model.get<0>()), EigenLayer(model.get<2>()), EigenLayer(model.get<4>())};
  sg::Random random(1);
  const auto x = sg::Tensor<float, 1, 16>::randn(random);
  const sg::Tensor<float, 1, 4> y;
  const Eigen::Vector<float, 16> eigen_x = sg::as_eigen(x).transpose();
  Eigen::Vector4f eigen_y;
  const auto compiled = sg::compile(model);

  const double theirs = nanoseconds([&] { by_hand(eigen_x, eigen_y); });
  const double plain = nanoseconds([&] { sg::predict(model(x), y); });
  const double ours = nanoseconds([&] { compiled.predict_into(y, x); });
  std::printf("tiny at batch 1: Eigen %.0f ns, predict %.0f ns (%.2fx), predict_into %.0f ns (%.2fx, at most 1.2x)\n",
              theirs, plain, plain / theirs, ours, ours / theirs);
  return sg::as_eigen(y).transpose().isApprox(eigen_y) && ours <= 1.2 * theirs;
}

bool scale_over_cells(const Model& model) {
  constexpr int cells = 4096;
  const Eigen::Matrix<float, 16, Eigen::Dynamic> state = Eigen::MatrixXf::Random(16, cells);
  std::vector<Eigen::Vector4f> values(cells);
  std::vector<Eigen::Matrix<float, 4, 16, Eigen::RowMajor>> jacobians(cells);
  const auto linearize = sg::compile([](auto u, const auto& f) { return std::tuple{f(u), sg::jacobian(f, u)}; });
  const auto sweep = [&]([[maybe_unused]] int threads) {
    return bench::median_seconds(0.5, [&] {
#pragma omp parallel for num_threads(threads)
      for (std::size_t cell = 0; cell < cells; ++cell) {
        linearize.predict_into(std::tie(values[cell], jacobians[cell]), state.col(static_cast<sg::Index>(cell)), model);
      }
    });
  };
  const double one = sweep(1);
  const double two = sweep(2);
  std::printf("value and Jacobian: %.0f ns a cell; two threads give %.2fx (at least 1.8x)\n", one / cells * 1e9,
              one / two);
  return one >= 1.8 * two;
}

}  // namespace

int main() {
  const Model model;
  const bool is_quick = compare_with_eigen(model);
  return scale_over_cells(model) && is_quick ? 0 : 1;
}
