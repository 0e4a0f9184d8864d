// A new head on a frozen backbone that comes from another model's file.
#include <cstdint>
#include <string>
#include <vector>

#include <statigrad/io/model.hpp>
#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

namespace sg = statigrad;

using Inputs = sg::Tensor<float, sg::dim<"batch">, 2>;
using Backbone = sg::Sequential<sg::Linear<2, 32>, sg::BatchNorm1d<32>, sg::ReLU<>>;

struct Pretrained {
  Backbone encoder;
  sg::Linear<32, 2> head;
  STATIGRAD_LAYER(Pretrained, encoder, head);

  constexpr auto forward(auto x) const { return head(encoder(x)); }
};

struct Tuned {
  Backbone backbone;
  sg::Linear<32, 1> head;
  STATIGRAD_LAYER(Tuned, backbone, head);

  constexpr auto forward(auto x) const { return head(sg::eval_mode(backbone)(x)); }
};

/// Every weight and running statistic, bit for bit.
std::string bytes_of(const Backbone& backbone) {
  sg::save(backbone, "backbone.safetensors");
  return support::contents_of("backbone.safetensors");
}

}  // namespace

TEST_CASE("a new head learns on a loaded backbone, whose weights and statistics stay as they were") {
  const support::ScratchFolder folder;
  sg::Random random(1);
  Pretrained pretrained;
  sg::initialize(pretrained, 1);
  auto first_optimizer = sg::adam({.learning_rate = 0.01});
  for (int step = 0; step < 200; ++step) {
    const auto x = Inputs::randn(random, 64);
    sg::train(sg::mse_loss(pretrained(x), x * x), first_optimizer);
  }
  sg::save(pretrained, "pretrained.safetensors");

  Tuned model;
  sg::initialize(model, 2);
  const auto rename = [](const std::string& name) {
    return name.starts_with("encoder.") ? "backbone." + name.substr(8) : "";
  };
  const auto report = sg::load(model, "pretrained.safetensors", {.strict = false, .rename = rename});
  CHECK(report.missing_keys == std::vector<std::string>{"head.weight", "head.bias"});
  sg::freeze(model.backbone);

  const auto loss_on = [&](const Inputs& x) { return sg::mse_loss(model(x), sg::norm<1>(x, sg::ord<2>, sg::keepdim)); };
  const auto held_out = loss_on(Inputs::randn(random, 256));
  CHECK(sg::predict(held_out).item() > 0.5);
  auto optimizer = sg::adamw({.learning_rate = 0.02});  // its decay would move any weight that it met
  for (int step = 0; step < 300; ++step) sg::train(loss_on(Inputs::randn(random, 64)), optimizer);
  CHECK(sg::predict(held_out).item() < 0.02);
  CHECK(bytes_of(model.backbone) == bytes_of(pretrained.encoder));
}
