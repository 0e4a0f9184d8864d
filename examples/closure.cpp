// Learns what a coarse grid misses of the Allen-Cahn equation, u' = D * laplacian(u) + u - u^3, in a periodic cube.
// Its walls between the phases -1 and 1 move by their curvature, but stick to a grid whose cells are wider than they.
// A convolutional closure inside the coarse solver is trained through all 1,000 steps, against a finer grid.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <numbers>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/picture.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

constexpr int cells = 12;  // along each side of the coarse grid, whose spacing is 1
constexpr int refinement = 3;
constexpr int steps = 1000;
constexpr float dt = 0.025F;
constexpr float diffusivity = 0.09F;

using Field = sg::Tensor<float, 1, 1, cells, cells, cells>;
using History = sg::Tensor<float, steps, 1, 1, cells, cells, cells>;

// Without biases the closure is odd in u, as the equation is.
using Closure =
    sg::Sequential<sg::Conv3d<1, 16, 3, {.padding = 1, .bias = false, .padding_mode = sg::PadMode::circular}>,
                   sg::Tanh<>, sg::Conv3d<16, 1, 1, {.bias = false}>>;

// One step of Euler's method. Its output is the squared error against the reference.
constexpr auto step = [](auto u, auto reference, const auto& closure, auto stencil) {
  auto laplacian = sg::conv3d<{.padding = 1, .padding_mode = sg::PadMode::circular}>(u, stencil);
  auto next = u + dt * (diffusivity * laplacian + u - u * u * u + closure(u));
  return std::tuple{next, sg::mse_loss(next, reference)};
};

/// The reference: the same scheme in plain loops, on a grid of any size.
class Cube {
 public:
  explicit Cube(int side) : side_(side), values_(static_cast<std::size_t>(side * side * side)) {}

  /// Patches of both phases, from a few random waves.
  static Cube random(sg::Random& random) {
    Cube cube(cells * refinement);
    const double unit = 2 * std::numbers::pi / cube.side_;
    for (int wave = 0; wave < 12; ++wave) {
      const auto number = [&] { return unit * std::round(random.uniform(-2.5, 2.5)); };
      const double k[] = {number(), number(), number(), random.uniform(0, 2 * std::numbers::pi)};
      cube.for_each([&](int z, int y, int x) {
        cube(z, y, x) += std::sin(static_cast<float>(k[0] * z + k[1] * y + k[2] * x + k[3]));
      });
    }
    for (float& u : cube.values_) u = std::tanh(u);
    return cube;
  }

  static Cube of(const Field& field) {
    Cube cube(cells);
    cube.for_each([&](int z, int y, int x) { cube(z, y, x) = field(0, 0, z, y, x); });
    return cube;
  }

  [[nodiscard]] int side() const { return side_; }
  float& operator()(int z, int y, int x) { return values_.data()[(z * side_ + y) * side_ + x]; }
  float operator()(int z, int y, int x) const { return values_.data()[(z * side_ + y) * side_ + x]; }

  /// Takes all steps, and returns the mean of each coarse cell after each.
  History solve() {
    const float rate = diffusivity * static_cast<float>(side_ * side_) / (cells * cells);
    const auto before = [this](int i) { return i == 0 ? side_ - 1 : i - 1; };
    const auto after = [this](int i) { return i == side_ - 1 ? 0 : i + 1; };
    History history;
    Cube next(side_);
    for (int time = 0; time < steps; ++time) {
      const Cube& u = *this;
      for_each([&](int z, int y, int x) {
        const float own = u(z, y, x);
        const float around = u(before(z), y, x) + u(after(z), y, x) + u(z, before(y), x) + u(z, after(y), x) +
                             u(z, y, before(x)) + u(z, y, after(x));
        next(z, y, x) = own + dt * (rate * (around - 6 * own) + own - own * own * own);
      });
      std::swap(values_, next.values_);
      add_means_to(&history(time, 0, 0, 0, 0, 0));
    }
    return history;
  }

  [[nodiscard]] Field coarse() const {
    Field field;
    add_means_to(field.data());
    return field;
  }

 private:
  void for_each(const auto& visit) const {
    for (int z = 0; z < side_; ++z) {
      for (int y = 0; y < side_; ++y) {
        for (int x = 0; x < side_; ++x) visit(z, y, x);
      }
    }
  }

  void add_means_to(float* means) const {
    const auto add = [&]<int Ratio>() {
      for_each([&](int z, int y, int x) {
        means[(z / Ratio * cells + y / Ratio) * cells + x / Ratio] += (*this)(z, y, x) / (Ratio * Ratio * Ratio);
      });
    };
    side_ == cells ? add.operator()<1>() : add.operator()<refinement>();
  }

  int side_;
  std::vector<float> values_;
};

/// The middle slices of some cubes, side by side in rows of `columns`.
support::Picture slices(const std::vector<Cube>& cubes, int columns) {
  constexpr int size = 144;
  constexpr int gap = 4;
  auto images = sg::Tensor<float, sg::dynamic, 1, size + gap, size + gap>::ones(std::ssize(cubes));
  for (int i = 0; const Cube& cube : cubes) {
    for (int y = 0; y < size; ++y) {
      for (int x = 0; x < size; ++x) {
        const int side = cube.side();
        const float u = cube(side / 2 + side / cells / 2, y * side / size, x * side / size);
        images(i, 0, y + gap / 2, x + gap / 2) = 0.5F + 0.4F * std::clamp(u, -1.0F, 1.0F);
      }
    }
    ++i;
  }
  return support::tile(images, columns);
}

int main(int argc, char** argv) {
  int rollouts = 100;
  int fields = 100;
  int tests = 8;
  std::string picture = "closure.png";
  support::Command command("Learns a closure inside a 3-d periodic solver, through 1,000 of its steps.");
  command.option("--rollouts", rollouts, "Training steps, each through a whole rollout", 1);
  command.option("--fields", fields, "Initial fields to train on", 1);
  command.option("--tests", tests, "New initial fields to test on", 1);
  command.option("--picture", picture, "Where to draw the first three of those");

  return command.run(argc, argv, [&] {
    sg::Tensor<float, 1, 1, 3, 3, 3> stencil;
    for (const int i : {0, 2}) stencil(0, 0, i, 1, 1) = stencil(0, 0, 1, i, 1) = stencil(0, 0, 1, 1, i) = 1;
    stencil(0, 0, 1, 1, 1) = -6;
    // The last state, and the error after each step. Only the states are stored for the gradient.
    const auto rollout = [&](const Field& first, const History& references, const Closure& closure) {
      return sg::scan(sg::recompute(step), first, references, closure, stencil);
    };

    Closure closure;
    Closure none;
    for (Closure* each : {&closure, &none}) {
      sg::initialize(*each, command.seed);
      each->template get<2>().weight = sg::init::constant(0);
    }
    auto optimizer =
        sg::chain(sg::ClipByNorm{1}, sg::adam({.learning_rate = 1e-2}), sg::CosineDecay{.steps = rollouts});
    {
      support::Progress progress("training", rollouts, "rollouts");
      for (int i = 0; i < rollouts; ++i) {
        sg::Random random(command.seed + 1 + static_cast<std::uint64_t>(i % fields));
        Cube fine = Cube::random(random);
        const Field first = fine.coarse();
        progress.step(sg::train(sg::mean(std::get<1>(rollout(first, fine.solve(), closure))), optimizer).item());
      }
    }

    sg::Random random(command.seed);
    std::vector<Cube> shown;
    double plain_error = 0;
    double closed_error = 0;
    double disagreement = 0;
    const auto run = [&](const Field& first, const History& references, const Closure& model, double& error) {
      const auto [last, errors] = sg::predict(rollout(first, references, model));
      error += sg::predict(sg::mean(errors)).item() / static_cast<double>(tests);
      return Cube::of(last);
    };
    for (int i = 0; i < tests; ++i) {
      Cube fine = Cube::random(random);
      const Field first = fine.coarse();
      const History references = fine.solve();
      const Cube plain = run(first, references, none, plain_error);
      const Cube closed = run(first, references, closure, closed_error);
      if (i < 3) shown.insert(shown.end(), {Cube::of(first), plain, closed, Cube::of(fine.coarse()), fine});
      run(first, Cube::of(first).solve(), none, disagreement);
    }
    std::printf("without a closure, the solver is within %.1e rms of plain loops on its own grid\n",
                std::sqrt(disagreement));
    if (!(std::sqrt(disagreement) < 1e-4)) throw sg::Error("the solver disagrees with the plain loops");
    std::printf("test rms error against the fine grid: %.3f without the closure, %.3f with it\n",
                std::sqrt(plain_error), std::sqrt(closed_error));
    support::write_png(slices(shown, 5), picture);
  });
}
