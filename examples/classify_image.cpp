// Names what a photograph shows, with ResNet-18 and the weights that timm has trained for it on ImageNet.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <string>
#include <type_traits>
#include <vector>

#include <nlohmann/json.hpp>

#include <statigrad/io/model.hpp>
#include <statigrad/io/npy.hpp>
#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/hub.hpp"
#include "support/picture.hpp"

namespace sg = statigrad;

// The members have the names of PyTorch's model, so its file loads as it is.

template <int In, int Out, int Kernel, int Stride = 1>
using Conv = sg::Conv2d<In, Out, Kernel, {.stride = Stride, .padding = Kernel / 2, .bias = false}>;

template <int In, int Out, int Stride = Out / In>
struct BasicBlock {
  Conv<In, Out, 3, Stride> conv1;
  Conv<Out, Out, 3> conv2;
  sg::BatchNorm2d<Out> bn1, bn2;
  std::conditional_t<In == Out, sg::Identity<>, sg::Sequential<Conv<In, Out, 1, Stride>, sg::BatchNorm2d<Out>>>
      downsample;
  STATIGRAD_LAYER(BasicBlock, conv1, conv2, bn1, bn2, downsample);

  constexpr auto forward(auto x) const { return sg::relu(bn2(conv2(sg::relu(bn1(conv1(x))))) + downsample(x)); }
};

template <int In, int Out>
using Stage = sg::Sequential<BasicBlock<In, Out>, BasicBlock<Out, Out>>;

struct ResNet18 {
  Conv<3, 64, 7, 2> conv1;
  sg::BatchNorm2d<64> bn1;
  Stage<64, 64> layer1;
  Stage<64, 128> layer2;
  Stage<128, 256> layer3;
  Stage<256, 512> layer4;
  sg::Linear<512, 1000> fc;
  STATIGRAD_LAYER(ResNet18, conv1, bn1, layer1, layer2, layer3, layer4, fc);

  constexpr auto forward(auto images) const {
    const auto stem = sg::max_pool2d<{.kernel = 3, .stride = 2, .padding = 1}>(sg::relu(bn1(conv1(images))));
    return fc(sg::mean<2, 3>(layer4(layer3(layer2(layer1(stem))))));
  }
};

/// The square in the middle of the picture, scaled to the size and the colours that the network was trained on.
sg::Tensor<float, 1, 3, 224, 224> prepare(const support::Picture& picture) {
  using Pixels = sg::Tensor<const std::uint8_t, 1, sg::dim<"height">, sg::dim<"width">, 3>;
  const int side = std::min(picture.height, picture.width);
  const int top = (picture.height - side) / 2;
  const int left = (picture.width - side) / 2;
  const auto whole = Pixels::borrow(picture.bytes, picture.height, picture.width);
  const auto square = whole.slice<1>(top, top + side).slice<2>(left, left + side);
  const auto mean = sg::Tensor<float, 3>{0.485F, 0.456F, 0.406F}.reshape<3, 1, 1>();
  const auto deviation = sg::Tensor<float, 3>{0.229F, 0.224F, 0.225F}.reshape<3, 1, 1>();
  return sg::predict((sg::adaptive_avg_pool2d<224>(sg::permute<0, 3, 1, 2>(square) / 255) - mean) / deviation);
}

void print_top_five(const sg::Tensor<float, 1, 1000>& logits, const std::string& labels) {
  std::ifstream file(labels);
  if (!file) throw sg::Error(labels + ": cannot be opened");
  const auto names = nlohmann::json::parse(file).at("id2label");
  const auto shares = sg::predict(sg::softmax(logits));
  std::vector<int> classes(1000);
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::stable_sort(classes, std::greater{}, [&](int i) { return logits(0, i); });
  classes.resize(5);
  for (const int i : classes) {
    const std::string name = names.value(std::to_string(i), "");
    std::printf("%5.1f%%  class %3d  %s\n", 100.0 * shares(0, i), i, name.c_str());
  }
}

int main(int argc, char** argv) {
  std::string image;
  std::string weights;
  std::string labels;
  std::string arrays;
  support::Command command("Prints the five likeliest ImageNet classes of a photograph.");
  command.option("image", image, "A JPEG or PNG file", true);
  command.option("--weights", weights, "A safetensors file; by default timm/resnet18.a1_in1k is downloaded");
  command.option("--labels", labels,
                 "A JSON file with an id2label table; by default microsoft/resnet-50's is downloaded");
  command.option("--arrays", arrays, "A folder into which to write input.npy and logits.npy");

  return command.run(argc, argv, [&] {
    const auto input = prepare(support::read_picture(image));
    if (weights.empty()) weights = support::from_hub("timm/resnet18.a1_in1k", "model.safetensors");
    if (labels.empty()) labels = support::from_hub("microsoft/resnet-50", "config.json");

    ResNet18 model;
    sg::load(model, weights);
    const auto logits = sg::predict(model(input));
    print_top_five(logits, labels);
    if (arrays.empty()) return;
    sg::save_npy(input, arrays + "/input.npy");
    sg::save_npy(logits, arrays + "/logits.npy");
  });
}
