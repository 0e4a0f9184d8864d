// The layers that the importer writes for the samples of tests/oracle/onnx_samples.py.

#include <cmath>
#include <cstdint>
#include <string>
#include <tuple>

#include <Bounds.hpp>
#include <Cnn.hpp>
#include <OddNames.hpp>
#include <Recurrent.hpp>
#include <Unet.hpp>
#include <statigrad/io.hpp>

#include "support/files.hpp"
#include "support/gradient.hpp"

namespace {

std::string sample(const std::string& name) { return "tests/onnx/samples/" + name; }

template <class T>
T stored(const std::string& model, const char* name) {
  return sg::load_tensor<T>(sample(model + ".safetensors"), name);
}

template <class T>
void require_as_stored(const T& actual, const std::string& model, const char* name) {
  const auto expected = stored<T>(model, name);
  REQUIRE(actual.shape() == expected.shape());
  for (sg::Index i = 0; i < actual.size(); ++i) {
    INFO(model << ", " << name << ", element " << i);
    REQUIRE_THAT(actual.data()[i], WithinAbs(expected.data()[i], 2e-5 + 1e-4 * std::abs(expected.data()[i])));
  }
}

}  // namespace

TEST_CASE("an imported CNN with external data has PyTorch's value and gradient, and can be fine-tuned") {
  auto cnn = sg::load_model<Cnn>(sample("cnn.onnx"));
  static_assert(std::tuple_size_v<decltype(cnn.blocks)> == 3);
  const auto image = stored<Cnn::Image>("cnn", "input.0");
  const auto loss = sg::sum(sg::pow(cnn(image), 2));
  require_as_stored(sg::predict(cnn(image)), "cnn", "output.0");
  require_as_stored(std::get<0>(sg::grad(loss, image)), "cnn", "gradient.0");

  auto optimizer = sg::sgd({.learning_rate = 1e-5});
  const float before = sg::train(loss, optimizer).item();
  CHECK(sg::train(loss, optimizer).item() < before);
}

TEST_CASE("an imported U-Net takes other sizes than it was exported with") {
  const auto unet = sg::load_model<Unet>(sample("unet.onnx"));
  require_as_stored(sg::predict(unet(stored<Unet::Field>("unet", "input.0"))), "unet", "output.0");
  CHECK_THROWS_AS(sg::predict(unet(Unet::Field::zeros(1, 10, 12))), sg::Error);
}

TEST_CASE("an imported recurrent network gives both of its outputs") {
  const auto network = sg::load_model<Recurrent>(sample("recurrent.onnx"));
  const auto [logits, cells] = sg::predict(network(stored<Recurrent::Tokens>("recurrent", "input.0")));
  require_as_stored(logits, "recurrent", "output.0");
  require_as_stored(cells, "recurrent", "output.1");
}

TEST_CASE("imported slices and quotients take sizes of either sign") {
  const auto outputs =
      sg::predict(Bounds{}(stored<Bounds::InputX>("bounds", "input.0"), stored<Bounds::InputY>("bounds", "input.1")));
  int position = 0;
  const auto check = [&](const auto& y) {
    require_as_stored(y, "bounds", ("output." + std::to_string(position++)).c_str());
  };
  std::apply([&](const auto&... y) { (check(y), ...); }, outputs);
  CHECK(position == 8);
}

TEST_CASE("names in an ONNX file stay text") {
  using Rows = sg::Tensor<float, batch, 3>;
  const auto layer = sg::load_model<OddNames>(sample("odd_names.onnx"));
  require_as_stored(sg::predict(layer(stored<Rows>("odd_names", "input.0"), stored<Rows>("odd_names", "input.1"))),
                    "odd_names", "output.0");
}

TEST_CASE("an imported layer is saved and loaded as any other, and refuses a file that it was not made from") {
  const std::string own = support::contents_of(sample("cnn.onnx"));
  const std::string other = support::contents_of(sample("unet.onnx"));
  const auto cnn = sg::load_model<Cnn>(sample("cnn.onnx"));
  const support::ScratchFolder folder;
  sg::save(cnn, "cnn.safetensors");
  auto again = sg::load_model<Cnn>("cnn.safetensors");

  CHECK_THROWS_WITH(sg::load(again, folder.file("other.onnx", other)), ContainsSubstring("import it again"));
  CHECK_THROWS_WITH(sg::load(again, folder.file("alone.onnx", own)), ContainsSubstring("cnn.onnx.data: cannot open"));
  CHECK_THROWS_WITH(sg::load(again, folder.file("short.onnx", own.substr(0, own.size() / 2))),
                    ContainsSubstring("cut short"));
  std::string escaping = own;
  escaping.replace(escaping.find("cnn.onnx.data"), 3, "../");
  CHECK_THROWS_WITH(sg::load(again, folder.file("escaping.onnx", escaping)),
                    ContainsSubstring("not within its own folder"));
  CHECK(values(sg::predict(again.blocks[2].conv2.weight)) == values(sg::predict(cnn.blocks[2].conv2.weight)));
}
