#include <array>
#include <filesystem>
#include <string>

#include <statigrad/io.hpp>

#include "io/common.hpp"
#include "io/model.hpp"

namespace loading_checks {

using namespace std::string_literals;

std::string saved(const auto& model) {
  const ScratchFolder folder;
  sg::save(model, "model.safetensors");
  return contents_of("model.safetensors");
}

TEST_CASE("torch.save's two formats and a sharded model give the weights of the safetensors file") {
  const std::string expected = saved(sg::load_model<twin::Network>(sample("network.safetensors")));
  CHECK(saved(sg::load_model<twin::Network>(sample("network.pt"))) == expected);
  CHECK(saved(sg::load_model<twin::Network>(sample("network.index"))) == expected);
  const auto inner = [](const std::string& name) { return name.substr("model."s.size()); };
  CHECK(saved(sg::load_model<twin::Network>(sample("old.pt"), {.rename = inner})) == expected);
  CHECK(values_of(sg::load_tensor<Matrix>(sample("network.pt"), "stem.weight")) == sample_values);
}

TEST_CASE("a pickle runs nothing, and what it cannot be is named") {
  const std::string preamble = "\x80\x02\x8a\x0al\xfc\x9c\x46\xf9 j\xa8P\x19.K\1.}.";
  std::string doubling = "]q\0"s;  // Each list holds the one before, twice.
  for (int i = 0; i < 30; ++i) doubling += "h\0h\0\x86q\0"s;
  const auto [contents, complaint] = GENERATE_COPY(table<std::string, std::string>({
      {preamble + "cbuiltins\nopen\nU\7createdU\1w\x86R.", R"(its pickle needs "builtins.open", but only tensors)"},
      {preamble + "]q\0h\0a."s, "nested too deeply"},
      {preamble + doubling + '.', "more than 1048576 objects"},
      {preamble + "]r\xff\xff\xff\x7f.", "the pickle is damaged"},
      {preamble + "I1\n.", "the opcode 73"},
      {"\x80\x04}.", "a Python pickle that torch.save did not write"},
  }));
  const ScratchFolder folder;
  sg::Weight<float> weight;
  CHECK_THROWS_WITH(sg::load(weight, folder.file("x.pt", contents)), ContainsSubstring(complaint));
  CHECK(folder.file_count() == 1);
}

TEST_CASE("an index names files of its own folder, which hold what it says") {
  const std::string shard = contents_of(sample("network-0.shard"));
  const auto [file, complaint] = GENERATE(table<std::string, std::string>({
      {R"("../x")", "which is not within its own folder"},
      {R"("/x")", "which is not within its own folder"},
      {R"("gone")", "index.json: gone: cannot open"},
      {R"("shard")", R"(shard: the index says that it holds tensor "w", but it does not)"},
      {"3", "its weight_map must map the names of tensors to those of files"},
  }));
  const ScratchFolder folder;
  folder.file("shard", shard);
  sg::Weight<float> weight;
  CHECK_THROWS_WITH(sg::load(weight, folder.file("index.json", R"({"weight_map": {"w": )" + file + "}}")),
                    ContainsSubstring(complaint));
}

int draws = 0;

struct Counted {
  sg::Weight<float, 2> first = counting(), second = counting();
  STATIGRAD_STRUCT(Counted, first, second);

  static constexpr sg::Initializer counting() {
    return sg::init::custom([](auto values, auto /*shape*/, sg::Random& /*random*/) { values[1] = ++draws; });
  }
};

TEST_CASE("load_model draws only the weights that the file lacks, and save renames") {
  const ScratchFolder folder;
  draws = 0;
  const Counted model;
  sg::save(model, "whole.bin");
  sg::save(model, "part.bin", {.rename = [](const std::string& name) { return name == "second" ? "first" : ""; }});
  CHECK(sg::load_model<Counted>("whole.bin").second(1) == 2);
  const auto partial = sg::load_model<Counted>("part.bin", {.strict = false});
  CHECK(partial.first(1) == 2);
  CHECK(partial.second(1) == 3);
  CHECK_THROWS_WITH(sg::load_model<Counted>("part.bin"), ContainsSubstring(R"(missing from the file: "second")"));
  CHECK(Counted().first(1) == 4);
  CHECK_THROWS_WITH(sg::save(model, "twice.bin", {.rename = [](const std::string&) { return "same"; }}),
                    ContainsSubstring(R"(two tensors are named "same")"));
}

TEST_CASE("16-bit weights are saved as such, and a value that does not fit changes none") {
  const ScratchFolder folder;
  constexpr int long_row = 300'000;  // more than one piece
  const std::array<sg::Weight<float, long_row>, 2> wide{sg::init::constant(1.5), sg::init::constant(-3)};
  sg::save(wide, "wide.bin");
  auto narrow = sg::load_model<std::array<sg::Weight<sg::float16, long_row>, 2>>("wide.bin");
  sg::save(narrow, "narrow.bin");
  CHECK(std::filesystem::file_size("narrow.bin") < 4 * long_row + 1000);
  CHECK(sg::load_model<std::array<sg::Weight<sg::bfloat16, long_row>, 2>>("narrow.bin")[1](long_row - 1) == -3);

  sg::save_tensors({{"0", sg::Tensor<float, long_row>::zeros()}, {"1", sg::Tensor<float, long_row>::arange()}},
                   "large.safetensors");
  CHECK_THROWS_WITH(sg::load(narrow, "large.safetensors"),
                    ContainsSubstring("the value 65520 does not fit in float16"));
  CHECK(narrow[0](0) == 1.5F);
  CHECK_THROWS_WITH(sg::save_npy(sg::Tensor<sg::bfloat16, 1>(), "x.npy"), ContainsSubstring("NumPy has no bfloat16"));
}

}  // namespace loading_checks
