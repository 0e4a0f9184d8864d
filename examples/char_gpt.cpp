// Trains a small transformer to predict the next byte of a text, and lets it write.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <tuple>
#include <vector>

#include <statigrad/statigrad.hpp>

#include "support/command.hpp"
#include "support/device.hpp"
#include "support/progress.hpp"

namespace sg = statigrad;

constexpr int symbols = 256;
constexpr int context = 64;
constexpr int width = 128;

using Bytes = sg::Tensor<std::uint8_t, sg::dynamic>;
constexpr auto length = sg::dim<"length">;

struct Block {
  sg::LayerNorm<width> norm1, norm2;
  sg::MultiheadAttention<width, 4, {.batch_first = true, .is_causal = true}> attention;
  sg::Sequential<sg::Linear<width, 4 * width>, sg::GELU<"tanh">, sg::Linear<4 * width, width>> mlp;
  STATIGRAD_LAYER(Block, norm1, norm2, attention, mlp);

  constexpr auto forward(auto x) const {
    const auto mixed = x + attention(norm1(x));
    return mixed + mlp(norm2(mixed));
  }
};

/// From bytes `[batch, length]`, at most `context` long, to the logits of each next one, `[batch, length, symbols]`.
struct Gpt {
  sg::Weight<float, symbols, width> token = sg::init::normal(0, 0.1);
  sg::Weight<float, context, width> position = sg::init::normal(0, 0.1);
  sg::Repeat<Block, 3> blocks;
  sg::LayerNorm<width> norm;
  sg::Linear<width, symbols> head;
  STATIGRAD_LAYER(Gpt, token, position, blocks, norm, head);

  template <class X>
  constexpr auto forward(X bytes) const {
    return head(norm(blocks(sg::embedding(bytes, token) + sg::slice<0, 0, sg::extent_of<X, 1>>(position))));
  }
};

/// A dataset of stretches of the text, each with the stretch that starts one byte later.
struct Windows {
  Bytes text;
  sg::Index stride = 1;

  [[nodiscard]] sg::Index size() const { return (text.size() - context - 1) / stride + 1; }
  auto operator[](sg::Index i) const { return std::tuple{window(i * stride), window(i * stride + 1)}; }
  [[nodiscard]] sg::Tensor<std::uint8_t, context> window(sg::Index at) const { return text.slice<0>(at, at + context); }
};

auto loss_of(const Gpt& model, const auto& bytes, const auto& next) {
  return sg::cross_entropy(sg::transpose(model(bytes)), next);  // the classes go on axis 1
}

void fit(Gpt& model, const Bytes& text, int steps, std::uint64_t seed, const support::Device& device) {
  auto optimizer = sg::chain(sg::adamw({.learning_rate = 4e-3, .beta2 = 0.99, .weight_decay = 0.1}),
                             sg::WarmUp{steps / 10}, sg::CosineDecay{steps});
  sg::DataLoader loader(Windows{text}, {.batch_size = 16, .shuffle = true, .seed = seed});
  support::Progress progress("training", steps, "bytes");
  for (int step = 0; step < steps;) {
    for (const auto [bytes, next] : loader) {
      progress.step(device.train(loss_of(model, bytes, next), optimizer).item(), bytes.size());
      if (++step == steps) break;
    }
  }
}

double mean_loss(const Gpt& model, const Bytes& text) {
  const Windows windows{text, context};
  double sum = 0;
  for (const auto [bytes, next] : sg::DataLoader(windows, {.batch_size = 16})) {
    sum += sg::predict(loss_of(model, bytes, next)).item() * static_cast<double>(bytes.extent(0));
  }
  return sum / static_cast<double>(windows.size());
}

/// The loss of a model that only counts which byte follows which.
double bigram_loss(const Bytes& training, const Bytes& validation) {
  const auto counts = sg::Tensor<double, symbols, symbols>::full(0.02);  // so that no pair is impossible
  for (sg::Index i = 1; i < training.size(); ++i) counts(training(i - 1), training(i)) += 1;
  const auto shares = sg::predict(counts / sg::sum<1>(counts, sg::keepdim));
  double sum = 0;
  for (sg::Index i = 1; i < validation.size(); ++i) sum -= std::log(shares(validation(i - 1), validation(i)));
  return sum / static_cast<double>(validation.size() - 1);
}

std::string write(const Gpt& model, int count, sg::Random random) {
  constexpr double temperature = 0.7;
  std::string text = "\n";
  while (std::ssize(text) <= count) {
    const auto recent =
        sg::Tensor<std::uint8_t, 1, length>::from(text.substr(text.size() > context ? text.size() - context : 0));
    const auto shares = sg::predict(sg::softmax(sg::select<1, -1>(model(recent)) / temperature));
    int byte = 0;
    for (double left = random.uniform(); byte + 1 < symbols && (left -= shares(0, byte)) > 0;) ++byte;
    text += static_cast<char>(byte);
  }
  return text;
}

int main(int argc, char** argv) {
  int steps = 1000;
  int sample = 300;
  std::string path = "/usr/share/games/fortunes/computers";
  std::string device = "cpu";
  support::Command command("Trains a transformer on the bytes of a text file. Its last tenth is kept for validation.");
  command.option("--steps", steps, "Batches to train on");
  command.option("--sample", sample, "How many bytes to write");
  command.option("--text", path, "The text file; the default is in Debian's package fortunes");
  command.option("--device", device, support::device_help);

  return command.run(argc, argv, [&] {
    std::ifstream file(path, std::ios::binary);
    if (!file || std::filesystem::is_directory(path)) throw sg::Error(path + ": cannot be opened as a file");
    const auto text = Bytes::from(std::vector(std::istreambuf_iterator<char>(file), {}));
    if (text.size() < 1000) throw sg::Error(path + ": has fewer than 1000 bytes");
    const Bytes training = text.slice<0>(0, text.size() * 9 / 10);
    const Bytes validation = text.slice<0>(training.size(), text.size());

    Gpt model;
    sg::initialize(model, command.seed);
    fit(model, training, steps, command.seed, support::Device(device));

    std::printf("%s\n\n", write(model, sample, sg::Random(command.seed)).c_str());
    std::printf("bigram loss %.3f\n", bigram_loss(training, validation));
    std::printf("validation loss %.3f\n", mean_loss(model, validation));
  });
}
