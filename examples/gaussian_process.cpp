// Gaussian-process regression: L-BFGS finds the length scale, amplitude and noise under which the data are likeliest.

#include <cmath>
#include <cstdio>
#include <fstream>
#include <numbers>
#include <stdexcept>
#include <string>
#include <tuple>

#include <statigrad/linalg.hpp>

#include "support/command.hpp"
#include "support/plot.hpp"

namespace sg = statigrad;

constexpr double root_of_two_pi = std::numbers::sqrt2 / std::numbers::inv_sqrtpi;
constexpr auto points = sg::dim<"points">;
using Samples = sg::Tensor<double, points>;
using Queries = sg::Tensor<double, sg::dim<"queries">>;

struct GaussianProcess {
  // As logarithms, they stay positive wherever the optimizer goes.
  sg::Weight<double> log_length = 0.0, log_amplitude = 0.0, log_noise = 0.0;
  STATIGRAD_LAYER(GaussianProcess, log_length, log_amplitude, log_noise);

  [[nodiscard]] constexpr auto covariance(auto x, auto z) const {
    const auto distance = (sg::unsqueeze<1>(x) - z) / sg::exp(log_length);
    return sg::exp(2 * log_amplitude - distance * distance / 2);
  }

  /// The Cholesky factor of the samples' covariance.
  [[nodiscard]] constexpr auto factor(auto x) const {
    return sg::linalg::cholesky(covariance(x, x) + sg::exp(2 * log_noise) * sg::eye<double, points>());
  }

  /// The negative logarithm of the marginal likelihood.
  constexpr auto forward(auto x, auto y) const {
    const auto l = factor(x);
    const auto white = sg::linalg::solve_triangular<{.upper = false}>(l, y);
    return sg::sum(white * white / 2 + sg::log(sg::diagonal(l) * root_of_two_pi));
  }
};

/// The mean and the variance of the function at the queries.
constexpr auto posterior = [](auto queries, auto x, auto y, const auto& process) {
  const auto l = process.factor(x);
  const auto weights = sg::linalg::solve_triangular<{.upper = false}>(l, process.covariance(x, queries));
  const auto white = sg::linalg::solve_triangular<{.upper = false}>(l, y);
  return std::tuple{sg::matmul(white, weights), sg::exp(2 * process.log_amplitude) - sg::sum<0>(weights * weights)};
};

double truth(double x) { return std::sin(2 * x) + 0.5 * std::cos(0.7 * x); }

/// Noisy samples on both sides of a gap.
std::tuple<Samples, Samples> measure(sg::Index count, sg::Random random) {
  Samples x(count);
  Samples y = Samples::randn(random, count);
  for (sg::Index i = 0; i < count; ++i) {
    x(i) = i % 2 == 0 ? random.uniform(-5, -1) : random.uniform(1, 4);
    y(i) = truth(x(i)) + 0.15 * y(i);
  }
  return {x, y};
}

support::Picture draw(const GaussianProcess& process, const Samples& x, const Samples& y) {
  constexpr int width = 720;
  Queries queries(width);
  for (int i = 0; i < width; ++i) queries(i) = -6 + 12 * (i + 0.5) / width;
  const auto [mean, variance] = sg::compile(posterior).predict(queries, x, y, process);

  support::Plot plot(width, 320, {-6, -2.5}, {6, 2.5});
  for (int i = 0; i < width; ++i) {
    const double margin = 2 * std::sqrt(std::fmax(variance(i), 0));
    plot.line({queries(i), mean(i) - margin}, {queries(i), mean(i) + margin}, support::light_blue);
  }
  plot.curve(width, [&](sg::Index i) { return support::Point{queries(i), truth(queries(i))}; }, support::grey, 2);
  plot.curve(width, [&](sg::Index i) { return support::Point{queries(i), mean(i)}; }, support::red, 2);
  for (sg::Index i = 0; i < x.size(); ++i) plot.dot({x(i), y(i)}, {0, 0, 0}, 4);
  return plot.picture();
}

void write_samples(const Samples& x, const Samples& y, const std::string& path) {
  std::ofstream file(path);
  file.precision(17);
  for (sg::Index i = 0; i < x.size(); ++i) file << x(i) << ',' << y(i) << '\n';
  if (!file.flush()) throw std::runtime_error(path + ": cannot be written");
}

int main(int argc, char** argv) {
  int count = 80;
  std::string picture = "gaussian_process.png";
  std::string samples;
  support::Command command("Fits a Gaussian process to noisy samples of a function.");
  command.option("--points", count, "How many samples to draw", 10);
  command.option("--picture", picture, "The PNG file to write");
  command.option("--samples", samples, "A CSV file to write the samples to");

  return command.run(argc, argv, [&] {
    const auto [x, y] = measure(count, sg::Random(command.seed));
    if (!samples.empty()) write_samples(x, y, samples);

    const GaussianProcess process;
    const auto loss = process(x, y);
    auto optimizer = sg::lbfgs({.max_iter = 100});
    const double first = sg::train(loss, optimizer).item();
    const double last = sg::predict(loss).item();

    support::write_png(draw(process, x, y), picture);
    std::printf("log marginal likelihood %.8f, from %.8f; length %.8f, amplitude %.8f, noise %.8f\n", -last, -first,
                std::exp(process.log_length.item()), std::exp(process.log_amplitude.item()),
                std::exp(process.log_noise.item()));
  });
}
