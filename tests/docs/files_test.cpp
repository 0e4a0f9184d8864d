#include <cstdint>
#include <string>
#include <vector>

#include <statigrad/io.hpp>
#include <statigrad/statigrad.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace sg = statigrad;

namespace {

struct Backbone {
  sg::Weight<float, 2> scale;
  STATIGRAD_STRUCT(Backbone, scale);
};

struct Pretrained {
  Backbone encoder;
  sg::Weight<float, 1000> head;
  STATIGRAD_STRUCT(Pretrained, encoder, head);
};

struct Tuned {
  Backbone backbone;
  sg::Weight<float, 10> head;
  STATIGRAD_STRUCT(Tuned, backbone, head);
};

}  // namespace

TEST_CASE("docs/files.md: models") {
  const support::ScratchFolder folder;
  Pretrained model;
  model.encoder.scale(1) = 7;
  Tuned tuned;

  sg::save(model, "model.safetensors");
  sg::load(model, "model.safetensors");

  const auto rename = [](const std::string& name) {
    return name.starts_with("encoder.") ? "backbone." + name.substr(8) : "";  // "" leaves a tensor out
  };
  const sg::LoadReport report = sg::load(tuned, "model.safetensors", {.strict = false, .rename = rename});

  CHECK(tuned.backbone.scale(1) == 7);
  CHECK(report.missing_keys == std::vector<std::string>{"head"});
}

TEST_CASE("docs/files.md: tensors") {
  const support::ScratchFolder folder;
  folder.file("images.idx", std::string("\0\0\x08\3\0\0\0\1\0\0\0\x1c\0\0\0\x1c", 16) + std::string(784, 9));
  const sg::Tensor<std::uint8_t, 1> labels{4};

  constexpr auto n = sg::dim<"n">;
  auto images = sg::load_idx<sg::Tensor<float, n, 28, 28>>("images.idx");
  sg::save_npy(images, "images.npy");
  sg::save_tensors({{"x", images}, {"y", labels}}, "data.npz", {.compress = true});
  auto y = sg::load_tensor<sg::Tensor<std::int64_t, n>>("data.npz", "y");

  CHECK(images(0, 27, 27) == 9);
  CHECK(y(0) == 4);
}

TEST_CASE("docs/files.md: CSV") {
  const support::ScratchFolder folder;
  folder.file("runs.csv", "site;speed;drag\nnorth;2,5;0,25\n");

  const auto table = sg::load_csv("runs.csv", {.columns = {"speed", "drag"}});
  const float first_drag = table.values(0, table.column("drag"));

  CHECK(first_drag == 0.25f);
}
