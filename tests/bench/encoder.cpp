// Times predict of an encoder of all-MiniLM-L6-v2's shape on one sentence, for peers/encoder.py: encoder WEIGHTS LENGTH
// It prints the median microseconds, and then the states of the tokens 0, 7, 14 and so on.

#include <cstdint>
#include <cstdio>
#include <string>

#include <statigrad/io/model.hpp>
#include <statigrad/statigrad.hpp>

#include "timing.hpp"

namespace sg = statigrad;

constexpr int width = 384;
using Norm = sg::LayerNorm<width, {.eps = 1e-12}>;
using Sentence = sg::Tensor<std::int64_t, 1, sg::dim<"length">>;

struct Block {
  sg::MultiheadAttention<width, 12, {.batch_first = true}> attention;
  sg::Linear<width, 1536> up;
  sg::Linear<1536, width> down;
  Norm norm1, norm2;
  STATIGRAD_LAYER(Block, attention, up, down, norm1, norm2);

  constexpr auto forward(auto x) const {
    const auto mixed = norm1(x + attention(x));
    return norm2(mixed + down(sg::gelu(up(mixed))));
  }
};

struct Encoder {
  sg::Embedding<30522, width> token;
  sg::Embedding<512, width> position;
  sg::Embedding<2, width> segment;
  Norm norm;
  sg::Repeat<Block, 6> blocks;
  STATIGRAD_LAYER(Encoder, token, position, segment, norm, blocks);

  constexpr auto forward(auto tokens, auto positions, auto segments) const {
    return blocks(norm(token(tokens) + segment(segments) + position(positions)));
  }
};

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  Encoder model;
  sg::load(model, argv[1]);
  const sg::Index length = std::stol(argv[2]);
  auto tokens = Sentence::zeros(length);
  auto positions = Sentence::zeros(length);
  const auto segments = Sentence::zeros(length);
  for (sg::Index i = 0; i < length; ++i) {
    tokens(0, i) = 7 * i;
    positions(0, i) = i;
  }
  const auto encode = [&] { return sg::predict(model(tokens, positions, segments)); };
  std::printf("%.0f\n", bench::median_seconds(0.3, encode) * 1e6);
  const auto states = encode();
  for (sg::Index i = 0; i < length * width; ++i) std::printf("%.8g\n", states.data()[i]);
}
