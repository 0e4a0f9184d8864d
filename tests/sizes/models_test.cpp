#include <array>
#include <cmath>
#include <vector>

#include <statigrad/io/checkpoint.hpp>
#include <statigrad/io/named_tensors.hpp>

#include "sizes/networks.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/training.hpp"

namespace models {

using namespace networks;
using support::weights_of;

TEST_CASE("constructors take run-time extents, and check them") {
  sg::Weight<double, sg::dim<"horizon">, 2> controls(50);
  sg::Linear<sg::dim<"in">, hidden> layer(16, 64);
  sg::Sequential<sg::Linear<16, hidden>, sg::Tanh<>, sg::Linear<hidden, 4>> mlp({64}, {}, {64});
  sg::Repeat<sg::Linear<hidden, hidden>, 3> blocks(64, 64);

  CHECK(controls.shape() == std::array<sg::Index, 2>{50, 2});
  CHECK(controls(49, 1) == 0);
  CHECK(layer.weight.shape() == std::array<sg::Index, 2>{64, 16});
  CHECK(blocks[2].bias.size() == 64);
  CHECK(weights_of(blocks[1]) != weights_of(blocks[2]));
  CHECK(sg::Linear<16, hidden>(16, 5).bias.extent(0) == 5);
  CHECK(sg::ConvTranspose3d<2, hidden, {1, 2, 3}>(5).weight.shape() == std::array<sg::Index, 5>{2, 5, 1, 2, 3});
  CHECK(sg::BatchNorm2d<hidden>(5).running_var(4) == 1);
  // A bias is drawn within 1 / sqrt(inputs), even if its own extent is a constant.
  CHECK(sg::as_eigen(mlp.get<2>().bias.value()).cwiseAbs().maxCoeff() <= 1.0F / 8);
  CHECK(sg::as_eigen(layer.bias.value()).cwiseAbs().maxCoeff() > 1.0F / 8);

  CHECK_THROWS_WITH((sg::Linear<16, hidden>(15, 5)), "the sizes [15, 5] do not fit the extents [16, hidden]");
  CHECK_THROWS_WITH((sg::Linear<hidden, 4 * hidden>(2, 12)), ContainsSubstring("do not fit"));
  CHECK_THROWS_WITH((sg::Weight<float, hidden>(-1)), ContainsSubstring("do not fit"));
  CHECK_THROWS_WITH((sg::GroupNorm<2, hidden>(3)), ContainsSubstring("must divide"));
  CHECK_THROWS_WITH((sg::Conv1d<hidden, 4, 3, {.groups = 2}>(3)), ContainsSubstring("got 2 groups for 3 and 4"));
  CHECK_THROWS_WITH((sg::Embedding<hidden, 2, {.padding_idx = 3}>(3)), ContainsSubstring("padding_idx"));
}

TEST_CASE("initializers count the fans of run-time extents") {
  sg::Weight<double, hidden, sg::dim<"in">> sized(sg::init::xavier_normal(), 4, 9);
  sg::Weight<double, 4, 9> constant = sg::init::xavier_normal();
  sg::initialize(sized, 1);
  sg::initialize(constant, 1);
  CHECK(weights_of(sized) == weights_of(constant));
}

TEST_CASE("models of one type and different widths train side by side as they do alone") {
  const Data data;
  const auto& x = data.x;
  const auto& y = data.y;
  std::vector<std::vector<double>> alone;
  for (const int width : {4, 16, 64}) {
    Net model(width);
    sg::initialize(model, /*seed=*/1);
    auto optimizer = sg::adam({.learning_rate = 0.01});
    for (int step = 0; step < 100; ++step) sg::train(sg::mse_loss(model(x), y), optimizer);
    alone.push_back(weights_of(model));
    CHECK(sg::train(data.loss(model), optimizer).item() < 0.7 * sg::train(data.loss(seeded(width)), optimizer).item());
  }

  const std::array models{seeded(4), seeded(16), seeded(64)};
  auto shared = sg::adam({.learning_rate = 0.01});
  for (int step = 0; step < 100; ++step) {
    for (const Net& model : models) sg::train(data.loss(model), shared);
  }
  for (std::size_t i = 0; i < models.size(); ++i) CHECK(weights_of(models[i]) == alone[i]);
}

TEST_CASE("a model with run-time sizes is cloned, averaged, tied and summarised") {
  Net model = seeded(4);
  Net copy = sg::clone(model);
  CHECK(weights_of(copy) == weights_of(model));
  sg::soft_update(copy, seeded(4, 2), 1);
  CHECK(weights_of(copy) == weights_of(seeded(4, 2)));
  CHECK_THROWS_WITH(sg::soft_update(copy, seeded(5), 1), ContainsSubstring("got [4, 3] and [5, 3]"));

  sg::tie_weights(model.gain, model.norm.weight);
  CHECK(sg::parameters_to_vector(model).size() == 34);
  Net wider(5);
  CHECK_THROWS_WITH(sg::tie_weights(wider.gain, model.gain), ContainsSubstring("got [5] and [4]"));

  const Data data;
  static_assert(sg::summary<Net, decltype(data.x)>().parameters == -1);
  const auto summary = sg::summary(wider, data.x);
  CHECK(summary.parameters == 47);
  CHECK(summary["last"].parameter_bytes == 48);
  CHECK(summary["first"].output == "float[batch, hidden]");
}

TEST_CASE("a weight without sizes, or with others than its neighbours', says so when it is used") {
  const support::ScratchFolder folder;
  const Data data;
  Net model;
  sg::initialize(model, 1);
  auto optimizer = sg::adam();
  const auto has_none = ContainsSubstring("a weight has no sizes yet in first.weight");
  CHECK_THROWS_WITH(sg::train(data.loss(model), optimizer), has_none);
  CHECK_THROWS_WITH(sg::train(data.loss(sg::clone(model)), optimizer), has_none);
  CHECK_THROWS_WITH(sg::save(model, "model.safetensors"), has_none);
  CHECK_THROWS_WITH(sg::parameters_to_vector(model), ContainsSubstring("no sizes"));
  CHECK_THROWS_WITH(optimizer.step(model, model), ContainsSubstring("no sizes"));

  model = Net(4);
  model.last = {5};
  CHECK_THROWS_WITH(sg::train(data.loss(model), optimizer), ContainsSubstring("[2, 5] (axis 1) in last.weight"));
}

TEST_CASE("a model takes its sizes from a file, and so do its ties and the expressions that hold it") {
  const support::ScratchFolder folder;
  const Data data;
  Net saved = seeded(6);
  sg::tie_weights(saved.gain, saved.norm.weight);
  sg::save(saved, "net.safetensors");

  Net model;
  sg::tie_weights(model.gain, model.norm.weight);
  const auto loss = data.loss(model);
  sg::load(model, "net.safetensors");
  const sg::Index width = model.gain.extent(0);

  CHECK(width == 6);
  CHECK(model.gain.data() == model.norm.weight.data());
  CHECK(sg::train(loss, sg::adam()).item() == sg::train(data.loss(saved), sg::adam()).item());
  sg::initialize(model, 5);
  sg::initialize(saved, 5);
  CHECK(weights_of(model) == weights_of(saved));

  Net narrow(4);
  CHECK_THROWS_WITH(sg::load(narrow, "net.safetensors"),
                    ContainsSubstring("[6, 3] in the file and [4, 3] in the model"));

  std::array<Net, 2> both;
  sg::save(std::array{Net(2), Net(3)}, "both.safetensors");
  sg::load(both, "both.safetensors");
  CHECK(both[1].norm.running_var.size() == 3);
}

TEST_CASE("a load that fails gives no sizes") {
  const support::ScratchFolder folder;
  sg::Linear<3, hidden> layer;
  const auto require_refusal = [&](const std::vector<sg::NamedTensor>& tensors, const std::string& cause) {
    sg::save_tensors(tensors, "layer.safetensors");
    CHECK_THROWS_WITH(sg::load(layer, "layer.safetensors"), ContainsSubstring(cause));
    CHECK(!layer.weight.has_sizes());
    CHECK(layer.weight.size() + layer.bias.size() == 0);
  };
  const sg::Tensor<float, 4> bias;
  require_refusal({{"weight", sg::Tensor<float, 4, 2>()}, {"bias", bias}}, "[4, 2] in the file and [hidden, 3] in");
  require_refusal({{"weight", sg::Tensor<float, 12>()}, {"bias", bias}}, "[12] in the file and [hidden, 3] in");
  require_refusal({{"weight", sg::Tensor<float, 5, 3>()}, {"bias", bias}}, "\"hidden\" must be the same throughout");
  require_refusal({{"bias", bias}}, "missing from the file");

  CHECK(sg::load(layer, "layer.safetensors", {.strict = false}).missing_keys == std::vector<std::string>{"weight"});
  CHECK(layer.bias.size() == 4);
  CHECK(!layer.weight.has_sizes());
}

TEST_CASE("a checkpoint gives a model its sizes, and training goes on bit for bit") {
  const support::ScratchFolder folder;
  const Data data;
  const Net whole = seeded(7);
  auto optimizer = sg::adam();
  sg::train(data.loss(whole), optimizer);
  sg::save_checkpoint("run.safetensors", whole, optimizer);

  Net resumed;
  auto restored = sg::adam();
  int surplus = 0;
  CHECK_THROWS_WITH(sg::load_checkpoint("run.safetensors", resumed, restored, surplus), ContainsSubstring("number.0"));
  CHECK(!resumed.gain.has_sizes());
  CHECK(resumed.norm.running_mean.size() == 0);

  sg::load_checkpoint("run.safetensors", resumed, restored);
  for (int step = 0; step < 3; ++step) {
    sg::train(data.loss(whole), optimizer);
    sg::train(data.loss(resumed), restored);
  }
  CHECK(weights_of(resumed) == weights_of(whole));
  CHECK(resumed.norm.running_var(6) == whole.norm.running_var(6));
}

}  // namespace models
