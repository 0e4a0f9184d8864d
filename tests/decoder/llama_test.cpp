// The model of examples/generate_text.cpp at a small size, against transformers: see tests/oracle/decoder.py.
#include <cstdint>
#include <vector>

#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>

#include "../../examples/support/llama.hpp"
#include "support/gradient.hpp"

namespace llama_checks {

constexpr llama::Config small{37, 24, 20, 2, 6, 2, 100, 1e-5};
constexpr const char* outputs = "tests/decoder/samples/llama_outputs.safetensors";
constexpr int prompt_length = 15;

TEST_CASE("a Llama in bfloat16 gives transformers' logits and greedy tokens, however its prompt is cut") {
  const auto model = sg::load_model<llama::Model<small, sg::bfloat16>>("tests/decoder/samples/llama.safetensors");
  const auto tokens = values(sg::load_tensor<sg::Tensor<std::int64_t, 27>>(outputs, "tokens"));
  const auto logits = sg::load_tensor<sg::Tensor<float, 27, 37>>(outputs, "logits");

  const llama::Caches<small> caches(27);
  for (sg::Index done = 0; const sg::Index length : {1, 14, 2, 1, 9}) {
    const auto part = llama::Tokens::from(std::span(tokens.data() + done, static_cast<std::size_t>(length)));
    const auto actual = sg::predict(model(part, caches));
    done += length;
    for (int i = 0; i < 37; ++i) REQUIRE_THAT(actual(0, i), WithinAbs(logits(done - 1, i), 1e-4));
  }

  std::vector<std::int64_t> generated(tokens.begin(), tokens.begin() + prompt_length);
  llama::generate(model, std::span(tokens.data(), prompt_length), 12, [&](std::int64_t token) {
    generated.push_back(token);
    return true;
  });
  CHECK(generated == tokens);
}

}  // namespace llama_checks
