#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include <statigrad/io/checkpoint.hpp>
#include <statigrad/io/named_tensors.hpp>
#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/training.hpp"

namespace sg = statigrad;

namespace {

/// Has every kind of state.
struct Network {
  sg::Linear<3, 5> hidden;
  sg::BatchNorm1d<5> norm;
  sg::Dropout<0.25> dropout;
  sg::Linear<5, 1> head;
  STATIGRAD_LAYER(Network, hidden, norm, dropout, head);

  constexpr auto forward(auto x) const { return head(dropout(norm(hidden(x)))); }
};

struct Jitter {
  auto operator()(auto x, auto y, sg::Random& random) const {
    x(0, 0) += static_cast<float>(random.normal());
    return std::tuple(x, y);
  }
};

auto loader_of(sg::Index batch_size, std::uint64_t seed) {
  sg::Random random(7);
  const auto x = sg::Tensor<float, 11, 3>::randn(random);
  const auto y = sg::Tensor<float, 11, 1>::randn(random);
  return sg::DataLoader(sg::TensorDataset(x, y), {.batch_size = batch_size, .shuffle = true, .seed = seed}, Jitter{});
}

auto full_chain() {
  return sg::chain(sg::Accumulate(2), sg::ClipByNorm{0.5}, sg::adamw({.learning_rate = 0.1}), sg::CosineDecay{8});
}

struct Training {
  explicit Training(std::uint64_t seed) : loader(loader_of(4, seed)), random(seed) { sg::initialize(model, seed); }

  /// Trains up to a step, and saves there.
  void run(std::size_t last_step, const std::string& path) {
    while (steps < last_step) {
      for (auto [x, y] : loader) {
        y(0, 0) += static_cast<float>(random.normal());
        // The head joins the optimizer first, so that its order is not the model's.
        sg::freeze(model.hidden, steps == 0);
        sg::train(sg::mse_loss(model(x), y), optimizer);
        optimizer.get<sg::LearningRate>().value *= 0.9;
        model.dropout.p = model.dropout.p.item() * 0.9F;
        if (++steps == last_step) break;
      }
    }
    save(path);
  }

  void save(const std::string& path) const { sg::save_checkpoint(path, model, optimizer, loader, random, steps); }
  void load(const std::string& path) { sg::load_checkpoint(path, model, optimizer, loader, random, steps); }

  Network model;
  decltype(full_chain()) optimizer = full_chain();
  decltype(loader_of(0, 0)) loader;
  sg::Random random;
  std::size_t steps = 0;
};

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  return text.replace(text.find(old), old.size(), with);
}

}  // namespace

TEST_CASE("training resumed from a checkpoint is bit-identical") {
  // Before any step, within and at the end of an epoch, and within and at the end of an accumulation.
  const std::size_t stop = GENERATE(0U, 1U, 3U, 4U, 6U, 7U);
  const support::ScratchFolder folder;
  Training unbroken(1);
  unbroken.run(11, "unbroken");
  Training(1).run(stop, "stopped");

  Training resumed(2);
  resumed.run(2, "other");
  resumed.load("stopped");
  resumed.run(11, "resumed");
  CHECK(support::weights_of(resumed.model) == support::weights_of(unbroken.model));
  CHECK(support::contents_of("resumed") == support::contents_of("unbroken"));
  CHECK(support::contents_of("resumed") != support::contents_of("stopped"));
}

TEST_CASE("a checkpoint that does not fit names the cause, and changes nothing") {
  const support::ScratchFolder folder;
  Training(1).run(3, "good");
  const std::string good = support::contents_of("good");
  Training own(2);
  own.run(2, "before");

  CHECK_THROWS_WITH(own.load(folder.file("cut", good.substr(0, good.size() - 1))), ContainsSubstring("cut short"));
  CHECK_THROWS_WITH(own.load(folder.file("new", replaced(good, R"(checkpoint": "1")", R"(checkpoint": "2")"))),
                    ContainsSubstring("new: it is a checkpoint of version \"2\""));
  CHECK_THROWS_WITH(own.load(folder.file("odd", replaced(good, "head.bias.state", "head.bias.other"))),
                    ContainsSubstring("missing from the file: \"optimizer.0.model.0.head.bias.state\""));
  sg::save(own.model, "weights");
  CHECK_THROWS_WITH(own.load("weights"), ContainsSubstring("not a checkpoint"));
  CHECK_THROWS_WITH(sg::load_checkpoint("good", own.model, own.optimizer), ContainsSubstring("\"loader.0\""));

  auto larger = loader_of(5, 1);
  CHECK_THROWS_WITH(sg::load_checkpoint("good", own.model, own.optimizer, larger, own.random, own.steps),
                    ContainsSubstring("[11, 4, 1, 0] in the file and [11, 5, 1, 0] in the program"));
  auto other = sg::sgd();
  CHECK_THROWS_WITH(sg::load_checkpoint("good", own.model, other, own.loader, own.random, own.steps),
                    ContainsSubstring("\"L2, Momentum, LearningRate\" in the program"));
  CHECK_THROWS_WITH(sg::save_checkpoint("before", own.model.head, own.optimizer),
                    ContainsSubstring("in none of the given models"));

  own.save("after");
  CHECK(support::contents_of("after") == support::contents_of("before"));
}

// Never write this sample anew: it stands for the files that users already have.
TEST_CASE("a checkpoint of version 1 loads") {
  const std::string path = "tests/optim/samples/version1.safetensors";
  sg::Linear<2, 1, double> model;
  auto optimizer = sg::chain(sg::sgd({.momentum = 0.5}), sg::StepDecay{.step_size = 1, .gamma = 0.5});
  auto loader = sg::DataLoader(sg::TensorDataset(sg::Tensor<double, 3>::arange()));
  sg::Random random(0);
  double best = 0;
  sg::load_checkpoint(path, model, optimizer, loader, random, best);

  // It was saved after one batch, and one step at rate 1 from zeros, with the gradients 1, 2 and 3.
  CHECK(support::weights_of(model) == std::vector{-1.0, -2.0, -3.0});
  optimizer.step(model.weight, {{0, 0}});
  CHECK(support::weights_of(model) == std::vector{-1.25, -2.5, -3.0});
  CHECK(std::get<0>(*loader.begin()).item() == 1);
  CHECK(random() == sg::Random(5)());
  CHECK(best == 0.75);
  CHECK(sg::load_tensor<sg::Tensor<double, 1>>(path, "model.0.bias").item() == -3);
}

TEST_CASE("docs: checkpoints") {
  const support::ScratchFolder folder;
  Training training(1);
  auto& model = training.model;
  auto& optimizer = training.optimizer;
  auto& loader = training.loader;
  const auto train_until = [&](sg::Index epochs) {
    if (std::filesystem::exists("run.safetensors")) sg::load_checkpoint("run.safetensors", model, optimizer, loader);
    while (loader.epoch() < epochs) {
      for (auto [x, y] : loader) sg::train(sg::mse_loss(model(x), y), optimizer);
      sg::save_checkpoint("run.safetensors", model, optimizer, loader);
    }
  };
  train_until(2);
  optimizer = full_chain();
  train_until(4);
  CHECK(optimizer.steps() == 6);
}
