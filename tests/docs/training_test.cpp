// The code of docs/training.md, but for TensorBoard (in tests/onnx), L-BFGS and the outside solver (in tests/lbfgs).
#include <cmath>
#include <cstdint>
#include <sstream>
#include <string>
#include <tuple>
#include <utility>

#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"
#include "support/training.hpp"

namespace sg = statigrad;

namespace {

constexpr auto batch = sg::dim<"batch">;

struct Model {
  sg::Linear<1, 3> backbone;
  sg::Linear<3, 1> head;
  STATIGRAD_LAYER(Model, backbone, head);

  constexpr auto forward(auto x) const { return head(backbone(x)); }
};

struct Line {
  Line() { sg::initialize(model, 1); }

  Model model;
  sg::Tensor<float, batch, 1> inputs{{-1}, {0}, {1}, {2}};
  sg::Tensor<float, batch, 1> targets{{-1}, {1}, {3}, {5}};
  decltype(sg::mse_loss(model(inputs), targets)) loss = sg::mse_loss(model(inputs), targets);
};

struct Lion {
  double beta1 = 0.9;
  double beta2 = 0.99;

  auto elementwise(sg::Step /*step*/) const {
    return [*this](auto& gradient, auto /*weight*/, auto& mean) {
      const auto direction = sign(beta1 * mean + (1 - beta1) * gradient);
      mean = beta2 * mean + (1 - beta2) * gradient;
      gradient = direction;
    };
  }
};

struct SkipNonFinite {
  int skipped = 0;

  bool apply(sg::Gradients& gradients) {
    bool finite = true;
    gradients.for_each([&](auto parameter) {
      for (const auto element : parameter.gradient) finite = finite && std::isfinite(element);
    });
    if (!finite) ++skipped;
    return finite;
  }
  static void checkpoint(auto& self, auto&& keep) { keep("skipped", self.skipped); }
};

struct Squares {
  int size() const { return 100; }
  auto operator[](int i) const {
    const auto x = static_cast<float>(i) / 100;
    return std::tuple(sg::Tensor<float, 2>{x, 1}, x * x);
  }
};

}  // namespace

TEST_CASE_METHOD(Line, "docs: a training loop") {
  auto optimizer = sg::adam({.learning_rate = 0.05});
  sg::DataLoader loader(sg::TensorDataset(inputs, targets), {.batch_size = 3, .shuffle = true, .seed = 1});
  while (loader.epoch() < 200) {
    for (auto [x, y] : loader) sg::train(sg::mse_loss(model(x), y), optimizer);
  }
  CHECK(sg::predict(loss).item() < 1e-4);
}

TEST_CASE_METHOD(Line, "docs: a chain, and its settings") {
  auto optimizer = sg::chain(sg::Accumulate(4), sg::ClipByNorm{1.0}, sg::adamw({.learning_rate = 3e-4}),
                             sg::WarmUp{.steps = 100}, sg::CosineDecay{.steps = 10'000});
  optimizer.get<sg::LearningRate>().value /= 2;
  for (int i = 0; i < 9; ++i) sg::train(loss, optimizer);
  CHECK(optimizer.steps() == 2);
  CHECK(optimizer.get<4>().value == 1.5e-4);
}

TEST_CASE("docs: the user's plugins") {
  auto optimizer = sg::chain(SkipNonFinite{}, Lion{}, sg::LearningRate{1e-4});
  const sg::Weight<double, 2> w;
  optimizer.step(w, {100, 1});
  optimizer.step(w, {NAN, 1});
  optimizer.step(w, {-1, -1});  // Outweighed by the mean in the first element only.
  CHECK(w(0) == -2e-4);
  CHECK(w(1) == 0);
  CHECK(optimizer.get<SkipNonFinite>().skipped == 1);
}

TEST_CASE_METHOD(Line, "docs: parts of a model") {
  const Model before = sg::clone(model);
  auto optimizer = sg::sgd({.learning_rate = 0.01});

  SECTION("frozen") {
    sg::freeze(model.backbone);
    sg::train(loss, optimizer);
    CHECK(support::distance(model.backbone, before.backbone) == 0);
    CHECK(support::distance(model.head, before.head) > 0);
  }
  SECTION("with optimizers of their own") {
    auto slow = sg::sgd({.learning_rate = 1e-4});
    auto fast = sg::adam({.learning_rate = 1e-2});
    auto [gradients] = sg::grad(loss, model);  // a Model whose weights hold the gradients
    sg::for_each_weight(gradients, [](const std::string& name, auto& gradient) {
      if (name.ends_with("bias")) gradient.value().fill(0);
    });
    slow.step(model.backbone, gradients.backbone);
    fast.step(model.head, gradients.head);
    CHECK(support::distance(model.head.bias, before.head.bias) == 0);
    CHECK_THAT(support::distance(model.head, before.head), WithinAbs(1e-2, 1e-6));
    CHECK(support::distance(model.backbone, before.backbone) > 0);
  }
  SECTION("averaged") {
    auto average = sg::clone(model);
    sg::train(loss, optimizer);
    sg::soft_update(average, model, /*tau=*/0.01);
    CHECK_THAT(support::distance(average, before), WithinRel(0.01 * support::distance(model, before), 1e-3));
  }
}

TEST_CASE_METHOD(Line, "docs: logging") {
  std::ostringstream out;
  const auto print = [&](const sg::WeightReport& report) {
    out << report.step << ' ' << report.name << ' ' << report.gradient.norm << '\n';
  };
  auto optimizer = sg::chain(sg::LogWeights(model, print, 100), sg::adam());
  sg::train(loss, optimizer);
  CHECK_THAT(out.str(), ContainsSubstring("\n0 head.weight "));
}

TEST_CASE("docs: the user's dataset") {
  const auto add_noise = [](auto x, auto y, sg::Random& random) {
    for (float& element : x.span()) element += static_cast<float>(random.normal(0, 0.01));
    return std::tuple(x, y);
  };
  sg::DataLoader loader(Squares{}, {.batch_size = 32, .shuffle = true}, add_noise);
  const auto [x, y] = *loader.begin();
  CHECK(x(31, 1) != 1);
  CHECK_THAT(x(31, 0), WithinAbs(std::sqrt(y(31)), 0.05));
}
