#include <filesystem>
#include <string>

#include <statigrad/io.hpp>

#include "io/common.hpp"

using namespace std::string_literals;

TEST_CASE("every reader says what a file of another format is") {
  const auto [contents, what] = GENERATE(table<std::string, std::string>({
      {"\x08\x08\x12\x07pytorch\x1a\x05"
       "2.9.0:\0"s,
       "an ONNX model"},
      {"\x08\x03\x3a\0\0\0\0\0\0"s, "an ONNX model"},
      {"PK\3\4" + std::string(26, '\0') + "model/data.pkl", "a PyTorch pickle from torch.save"},
      {"\x80\x02\x8a\x0al\xfc\x9c\x46\xf9 j\xa8P\x19.\0"s, "a Python pickle"},
      {"{\n  \"weight_map\": {\"w\": \"a.safetensors\"}\n}\n", "the JSON index of a sharded model"},
      {"{}", "JSON"},
      {"\x89HDF\r\n\x1a\n\0"s, "an HDF5 file"},
      {"GGUF\3\0\0\0"s, "a GGUF model"},
      {"PAR1\0PAR1"s, "a Parquet table"},
      {"PK\3\4" + std::string(26, '\0') + "[Content_Types].xml", "a spreadsheet"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:ab\n", "a Git LFS pointer"},
      {"<!DOCTYPE html>\n<p>Not found", "an HTML page"},
  }));
  const ScratchFolder folder;
  folder.file("x", contents);
  sg::Weight<float> weight;
  const auto says = ContainsSubstring("x: it is " + what);
  // These two try to read pickles, and the first an index too.
  const bool is_pickle = what.find("pickle") != std::string::npos;
  if (!is_pickle && what.find("index") == std::string::npos) CHECK_THROWS_WITH(sg::load(weight, "x"), says);
  if (!is_pickle) CHECK_THROWS_WITH(sg::load_tensor<Vector>("x", "w"), says);
  CHECK_THROWS_WITH(sg::load_checkpoint("x", weight), says);
  CHECK_THROWS_WITH(sg::load_npy<Vector>("x"), says);
  CHECK_THROWS_WITH(sg::load_idx<Vector>("x"), says);
  CHECK_THROWS_WITH(sg::load_csv("x"), says);
}

TEST_CASE("a file for another reader names that reader") {
  sg::Weight<float> weight;
  CHECK_THROWS_WITH(sg::load(weight, sample("plain.npz")), ContainsSubstring("read it with load_tensor"));
  CHECK_THROWS_WITH(sg::load_tensor<Vector>(sample("scalar.npy"), "x"), ContainsSubstring("read it with load_npy"));
  CHECK_THROWS_WITH(sg::load_npy<Vector>(sample("int16.idx")), ContainsSubstring("read it with load_idx"));
  CHECK_THROWS_WITH(sg::load_idx<Vector>(sample("types.safetensors")), ContainsSubstring("it is a safetensors file"));
  CHECK_THROWS_WITH(sg::load_csv(sample("float64.idx.gz")), ContainsSubstring("compressed with gzip"));
}

TEST_CASE("nothing is saved under another format's name, but a file loads under any") {
  const ScratchFolder folder;
  const std::string name = GENERATE("x.onnx", "x.pkl", "x.H5", "x.npz", "x.index.json");
  sg::Weight<float> weight = 3.F;
  folder.file(name, "old");
  CHECK_THROWS_WITH(sg::save(weight, name), ContainsSubstring(name + ": this function writes .safetensors, not ."));
  CHECK_THROWS_WITH(sg::save_checkpoint(name, weight), ContainsSubstring("end the name in .safetensors"));
  CHECK_THROWS_WITH(sg::save_npy(weight, name), ContainsSubstring("end the name in .npy"));
  CHECK(contents_of(name) == "old");

  const std::string allowed = GENERATE("y.ckpt", "y.pt");
  sg::save(weight, allowed);
  std::filesystem::rename(allowed, name);
  weight = 0.F;
  sg::load(weight, name);
  CHECK(weight.item() == 3);
}
