// Compares sentences by their meaning, with the published ONNX file of all-MiniLM-L6-v2. The layer `Encoder` is written
// from that file when this program is built: see statigrad_import_onnx in CMakeLists.txt.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

#include <Encoder.hpp>

#include "support/command.hpp"
#include "support/hub.hpp"
#include "support/tokens.hpp"

namespace sg = statigrad;

/// The mean state of each sentence's tokens, with a length of 1.
constexpr auto embed = [](auto tokens, auto mask, const auto& encoder) {
  const auto states = encoder(tokens, mask, sg::zeros_like(tokens));
  const auto sums = sg::sum<1>(states * sg::unsqueeze<2>(mask));
  return sums / sg::norm<1>(sums, sg::keepdim);
};

int main(int argc, char** argv) {
  // "The wing stalls at a steep angle.", "Lift collapses when the aircraft climbs too sharply.", "I like warm soup."
  std::string text =
      "101 1996 3358 19753 2012 1037 9561 6466 1012 102, 101 6336 25938 2043 1996 2948 18881 2205 9249 1012 102, "
      "101 1045 2066 4010 11350 1012 102";
  std::string path;
  support::Command command("Prints the start of each sentence's embedding, and its cosine with every other.");
  command.option("--sentences", text, "Token ids, with spaces between them and commas between sentences");
  command.option("--model", path, "The ONNX file that was imported; by default the published one");

  return command.run(argc, argv, [&] {
    std::vector<std::vector<std::int64_t>> sentences;
    sg::Index longest = 0;
    std::istringstream parts(text);
    for (std::string part; std::getline(parts, part, ',');)
      longest = std::max(longest, std::ssize(sentences.emplace_back(support::ids_in(part))));
    const sg::Index count = std::ssize(sentences);
    auto tokens = Encoder::InputIds::zeros(count, longest);
    auto mask = Encoder::AttentionMask::zeros(count, longest);
    for (sg::Index row = 0; const auto& sentence : sentences) {
      std::ranges::copy(sentence, &tokens(row, 0));
      std::fill_n(&mask(row++, 0), sentence.size(), 1);
    }

    if (path.empty()) path = support::from_hub("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx");
    const auto vectors = sg::compile(embed).predict(tokens, mask, sg::load_model<Encoder>(path));
    const auto cosines = sg::predict(sg::matmul(vectors, sg::transpose(vectors)));
    for (sg::Index row = 0; row < count; ++row) {
      for (sg::Index i = 0; i < 4; ++i) std::printf("%9.6f ", double{vectors(row, i)});
      std::printf("...  cosines:");
      for (sg::Index other = 0; other < count; ++other) std::printf(" %9.6f", double{cosines(row, other)});
      std::printf("\n");
    }
  });
}
