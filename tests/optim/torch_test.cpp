#include <string>

#include <statigrad/statigrad.hpp>

#include "optim/sample.hpp"
#include "support/catch.hpp"
#include "support/training.hpp"

namespace sg = statigrad;

namespace {

template <class T>
void check_twenty_steps(const std::string& recipe, auto optimizer, double tolerance) {
  using Model = sg::Linear<7, 3, T>;
  const auto model = recorded::model<Model>("start");
  sg::DataLoader loader(sg::TensorDataset(recorded::rows<T, 7>("x"), recorded::rows<T, 3>("y")), {.batch_size = 4});
  REQUIRE(loader.size() == 20);
  for (auto [x, y] : loader) sg::train(sg::mse_loss(model(x), y), optimizer);
  INFO(recipe);
  CHECK(support::distance(model, recorded::model<Model>(recipe)) < tolerance);
}

void check(const std::string& recipe, auto make_optimizer) {
  check_twenty_steps<double>(recipe, make_optimizer(), 1e-13);
  check_twenty_steps<float>(recipe, make_optimizer(), 1e-6);
}

constexpr sg::LearningRate tenth{0.1};

}  // namespace

TEST_CASE("twenty steps of each optimizer agree with torch.optim") {
  check("sgd", [] { return sg::sgd({.learning_rate = 0.1}); });
  check("momentum", [] { return sg::sgd({.learning_rate = 0.1, .momentum = 0.9, .dampening = 0.2}); });
  check("nesterov", [] { return sg::sgd({.learning_rate = 0.1, .momentum = 0.8, .nesterov = true}); });
  check("l2", [] { return sg::sgd({.learning_rate = 0.1, .weight_decay = 0.3}); });
  check("l1", [] { return sg::chain(sg::L1{0.05}, tenth); });
  check("adagrad", [] { return sg::adagrad(); });
  check("rmsprop", [] { return sg::rmsprop(); });
  check("rmsprop_options", [] {
    return sg::rmsprop({.learning_rate = 0.02, .alpha = 0.9, .eps = 1e-3, .weight_decay = 0.1, .momentum = 0.5});
  });
  check("adam", [] { return sg::adam(); });
  check("adam_options", [] {
    return sg::adam({.learning_rate = 0.05, .beta1 = 0.7, .beta2 = 0.95, .eps = 1e-3, .weight_decay = 0.1});
  });
  check("adamw", [] { return sg::adamw(); });
}

TEST_CASE("twenty steps of each schedule agree with torch.optim") {
  check("step", [] { return sg::chain(tenth, sg::StepDecay{.step_size = 6, .gamma = 0.5}); });
  check("cosine", [] { return sg::chain(tenth, sg::CosineDecay{.steps = 20, .end_factor = 0.1}); });
  check("warm_up", [] { return sg::chain(sg::WarmUp{.steps = 8, .start_factor = 0.25}, tenth); });
  check("callable",
        [] { return sg::chain(tenth, sg::Schedule{[](sg::Index t) { return 1 / static_cast<double>(1 + t); }}); });
}

TEST_CASE("twenty steps with clipping and accumulation agree with torch.optim") {
  check("clip_value", [] { return sg::chain(sg::ClipByValue{0.3}, tenth); });
  check("clip_norm", [] { return sg::chain(sg::ClipByNorm{2.0}, tenth); });
  check("accumulate", [] { return sg::chain(sg::Accumulate(4), sg::adam({.learning_rate = 0.05})); });
  check("all", [] {
    return sg::chain(sg::Accumulate(2), sg::ClipByNorm{1.0}, sg::adamw({.learning_rate = 0.05, .weight_decay = 0.1}),
                     sg::WarmUp{.steps = 2}, sg::CosineDecay{.steps = 10});
  });
}
