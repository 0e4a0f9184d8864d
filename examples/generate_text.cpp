// Continues a prompt with SmolLM2-135M-Instruct, whose weights stay in bfloat16.

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include <statigrad/io/model.hpp>

#include "support/command.hpp"
#include "support/hub.hpp"
#include "support/llama.hpp"
#include "support/tokens.hpp"

namespace sg = statigrad;

constexpr const char* repository = "HuggingFaceTB/SmolLM2-135M-Instruct";
constexpr std::int64_t end_of_turn = 2;

/// The tokens as the vocabulary spells them, but for its signs for a space and a new line. That is their text if it is
/// ASCII; for any other, give the ids to the model's tokenizer.
std::string spelling_of(const std::vector<std::int64_t>& ids, const std::string& vocabulary) {
  std::ifstream file(vocabulary);
  if (!file) throw sg::Error(vocabulary + ": cannot be opened");
  std::map<std::int64_t, std::string> pieces;
  for (const auto& [piece, id] : nlohmann::json::parse(file).get<std::map<std::string, std::int64_t>>())
    pieces[id] = piece;
  std::string text;
  for (const std::int64_t id : ids) text += pieces[id];
  boost::replace_all(text, "Ġ", " ");
  boost::replace_all(text, "Ċ", "\n");
  return text;
}

int main(int argc, char** argv) {
  // A user's turn, "What is a derivative?", and the start of the assistant's.
  std::string prompt = "1 4093 198 1780 314 253 19650 47 2 198 1 520 9531 198";
  std::string weights;
  std::string vocabulary;
  int most = 64;
  support::Command command("Prints the likeliest continuation of a prompt, as token ids and as text.");
  command.option("--prompt", prompt, "Token ids, with spaces between them");
  command.option("--tokens", most, "The most tokens to add", 1);
  command.option("--weights", weights, "A safetensors file; by default the published one is downloaded");
  command.option("--vocabulary", vocabulary, "The model's vocab.json; by default it is downloaded");

  return command.run(argc, argv, [&] {
    const std::vector<std::int64_t> given = support::ids_in(prompt);
    if (weights.empty()) weights = support::from_hub(repository, "model.safetensors");
    if (vocabulary.empty()) vocabulary = support::from_hub(repository, "vocab.json");
    const auto model = sg::load_model<llama::Model<llama::smollm2_135m, sg::bfloat16>>(weights);

    std::vector<std::int64_t> answer;
    const auto start = std::chrono::steady_clock::now();
    llama::generate(model, given, most, [&](std::int64_t token) {
      std::printf("%ld ", static_cast<long>(answer.emplace_back(token)));
      std::fflush(stdout);
      return token != end_of_turn;
    });
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::printf("\n\n%s\n\n%.1f tokens a second\n", spelling_of(answer, vocabulary).c_str(),
                static_cast<double>(answer.size()) / time.count());
  });
}
