#include <cmath>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <statigrad/io/model.hpp>
#include <statigrad/io/named_tensors.hpp>
#include <statigrad/support/eigen.hpp>

#include "io/common.hpp"
#include "io/model.hpp"

using namespace std::string_literals;
namespace io = sg::detail::io;

namespace {

std::string safetensors_with(const std::string& header, const std::string& data = "") {
  std::string bytes;
  io::append_little_endian(bytes, header.size(), 8);
  return bytes + header + data;
}

std::string entry(const std::string& name, const std::string& shape, const std::string& offsets) {
  return '"' + name + R"(":{"dtype":"U8","shape":)" + shape + R"(,"data_offsets":)" + offsets + '}';
}

struct Tied {
  sg::Weight<float, 2> embedding, head;
  STATIGRAD_STRUCT(Tied, embedding, head);
};

}  // namespace

TEST_CASE("safetensors: converts each precision, and an unknown type spoils only its own tensor") {
  for (const char* name : {"f16", "bf16", "f64", "x"}) {
    CHECK(values_of(sg::load_tensor<sg::Tensor<float, 2, 3>>(sample("types.safetensors"), name)) == sample_values);
  }
  CHECK_THROWS_WITH(sg::load_tensor<Matrix>(sample("types.safetensors"), "f8"),
                    ContainsSubstring("tensor \"f8\": its element type is not supported"));
}

TEST_CASE("safetensors: reads metadata, padding, rank 0, an empty tensor and unaligned data") {
  const ScratchFolder folder;
  const std::string header = R"(  {"__metadata__":{"shape":"round"},)" + entry("byte", "[]", "[0,1]") + ',' +
                             entry("empty", "[0,3]", "[1,1]") +
                             R"(,"odd":{"data_offsets":[1,5],"shape":[1],"more":[{"shape":null}],"dtype":"F32"}}   )";
  const auto file = folder.file("x.safetensors", safetensors_with(header, "\7\0\0\xc0\x3f"s));
  CHECK(sg::load_tensor<sg::Tensor<int>>(file, "byte").item() == 7);
  CHECK(sg::load_tensor<Matrix>(file, "empty").shape() == Matrix::Indices{0, 3});
  CHECK(sg::load_tensor<sg::Tensor<float, 1>>(file, "odd").item() == 1.5f);
}

TEST_CASE("safetensors: names the file and its fault") {
  const auto two = [](const std::string& name, const std::string& offsets, const std::string& data) {
    return safetensors_with('{' + entry("x", "[2]", "[0,2]") + ',' + entry(name, "[2]", offsets) + '}', data);
  };
  const auto one = [](const std::string& shape, const std::string& offsets) {
    return safetensors_with('{' + entry("x", shape, offsets) + '}', "ab");
  };
  const auto [contents, cause] = GENERATE_COPY(table<std::string, std::string>({
      {two("y", "[1,3]", "abc"), "tensor \"y\" overlaps another"},
      {two("y", "[3,5]", "abcde"), "there is a gap of 1 bytes before tensor \"y\""},
      {two("y", "[2,4]", "abcde"), "there is a gap of 1 bytes after the last tensor"},
      {two("y", "[2,4]", "abc"), "tensor \"y\": the file is cut short"},
      {two("x", "[2,4]", "abcd"), "two tensors are named \"x\""},
      {one("[3]", "[0,2]"), "tensor \"x\": its offsets span 2 bytes, but shape [3] of U8 takes 3"},
      {one("[2]", "[2,0]"), "tensor \"x\": its data_offsets are not a beginning and an end"},
      {one("[-2]", "[0,2]"), "tensor \"x\": its shape must be a list of natural numbers"},
      {one("[[2]]", "[0,2]"), "tensor \"x\": its shape must be a list of natural numbers"},
      {one("[4294967296,4294967296]", "[0,0]"), "tensor \"x\": the shape [4294967296, 4294967296] is too large"},
      {safetensors_with(R"({"x":{"dtype":"U8"}})"), "tensor \"x\": it lacks"},
      {safetensors_with(R"({"__metadata__":{"epoch":3}})"), "the metadata must map names to strings"},
      {safetensors_with("[]"), "the header is not a JSON object"},
      {safetensors_with("{\n"), "the header is not valid JSON"},
      {safetensors_with("{}"), "there is no tensor \"x\"; the file has none"},
      {"\x01\xe1\xf5\x05\0\0\0\0{}"s, "not a safetensors file: its header would take 100000001 bytes"},
      {"\x00\xe1\xf5\x05\0\0\0\0{}"s, "the file is cut short: the header takes 100000000 bytes"},
  }));
  const ScratchFolder folder;
  CHECK_THROWS_WITH(sg::load_tensor<Vector>(folder.file("bad", contents), "x"), ContainsSubstring("bad: " + cause));
}

TEST_CASE("safetensors: metadata stays text") {
  const ScratchFolder folder;
  const io::Metadata metadata{{"a\"b", "\"},\"x\":{\\\n\0é"s}, {"", ""}};
  io::write_safetensors({}, metadata, "x.safetensors");
  const io::Metadata read = io::parse_safetensors(contents_of("x.safetensors")).metadata;
  REQUIRE(read.size == 2);
  for (int i = 0; i < 2; ++i) CHECK((read[i].key == metadata[i].key && read[i].text == metadata[i].text));
}

TEST_CASE("npz: reads plain and compressed archives") {
  const auto file = sample(GENERATE("plain.npz", "compressed.npz"));
  CHECK(values_of(sg::load_tensor<Matrix>(file, "x")) == sample_values);
  CHECK(values_of(sg::load_tensor<sg::Tensor<bool, 2>>(file, "flags")) == Values{1, 0});
  CHECK_THROWS_WITH(sg::load_tensor<Matrix>(file, "y"),
                    ContainsSubstring(R"(no tensor "y"; the file has "x", "flags")"));
}

TEST_CASE("npz: notices a changed element") {
  std::string bytes = contents_of(sample("plain.npz"));
  bytes[bytes.find('\n', bytes.find("'shape'")) + 1] ^= 1;
  const ScratchFolder folder;
  CHECK_THROWS_WITH(sg::load_tensor<Matrix>(folder.file("x.npz", bytes), "x"), ContainsSubstring("checksum is wrong"));
}

TEST_CASE("save_tensors: keeps any name, and the logical order of a view") {
  const ScratchFolder folder;
  const std::string file = GENERATE("x.safetensors", "x.npz");
  const std::string name = "a/\"b\"\\\n é";
  const sg::Weight<float, 2> weight{5, 6};
  sg::save_tensors({{name, sg::Tensor<std::int16_t, 2, 2>{{1, 2}, {3, 4}}.permute<1, 0>()}, {"w", weight}}, file);
  CHECK(values_of(sg::load_tensor<Matrix>(file, name)) == Values{1, 3, 2, 4});
  CHECK(values_of(sg::load_tensor<Vector>(file, "w")) == Values{5, 6});
}

TEST_CASE("safetensors: names are escaped only where JSON requires it") {
  const ScratchFolder folder;
  std::string name = "\"\\&\x7f";
  for (char letter = 0; letter < ' '; ++letter) name += letter;
  name += "é温𝑥";
  sg::save_tensors({{name, Vector{1}}}, "x.safetensors");
  const std::string bytes = contents_of("x.safetensors");
  const std::string header = bytes.substr(8, bytes.size() - 8 - sizeof(double));
  CHECK(nlohmann::json::parse(header).contains(name));
  CHECK_THAT(header, ContainsSubstring("é温𝑥"));
}

TEST_CASE("safetensors: every half and bfloat16 reads as Eigen reads it") {
  std::string patterns;
  for (unsigned bits = 0; bits < 65536; ++bits) patterns += {static_cast<char>(bits), static_cast<char>(bits >> 8U)};
  const ScratchFolder folder;
  const auto mismatches = [&]<class T>(const std::string& dtype, T /*reference*/) {
    const std::string header = R"({"x": {"dtype": ")" + dtype + R"(", "shape": [65536], "data_offsets": [0, 131072]}})";
    const auto read = sg::load_tensor<Vector>(folder.file("x.safetensors", safetensors_with(header, patterns)), "x");
    int count = 0;
    for (int bits = 0; bits < 65536; ++bits) {
      const double right = static_cast<float>(Eigen::numext::bit_cast<T>(static_cast<std::uint16_t>(bits)));
      const bool is_equal = std::isnan(right) ? std::isnan(read(bits)) : read(bits) == right;
      if (!is_equal || std::signbit(read(bits)) != std::signbit(right)) ++count;
    }
    return count;
  };
  CHECK(mismatches("F16", Eigen::half{}) == 0);
  CHECK(mismatches("BF16", Eigen::bfloat16{}) == 0);
}

TEST_CASE("save_tensors: compresses on request") {
  const ScratchFolder folder;
  sg::save_tensors({{"x", Vector::arange(100000)}}, "x.npz", {.compress = true});
  CHECK(std::filesystem::file_size("x.npz") < 400000);
  CHECK(sg::load_tensor<Vector>("x.npz", "x")(99999) == 99999);
}

TEST_CASE("save_tensors: writes nothing that could not be read") {
  const ScratchFolder folder;
  const Vector x{1, 2};
  CHECK_THROWS_WITH(sg::save_tensors({{"x", x}}, "x.pt"), "x.pt: the name must end in .safetensors or .npz");
  CHECK_THROWS_WITH(sg::save_tensors({{"x", x}, {"x", x}}, "x.npz"), "x.npz: two tensors are named \"x\"");
  CHECK_THROWS_WITH(sg::save_tensors({{"__metadata__", x}}, "x.safetensors"), ContainsSubstring("cannot be named"));
  for (const char* file : {"x.safetensors", "x.npz"}) {
    // No lead byte, cut short, overlong, a surrogate, and beyond U+10FFFF.
    for (const char* name : {"\xff", "\xe6\xb8", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
      CHECK_THROWS_WITH(sg::save_tensors({{name, x}}, file), ContainsSubstring("not valid UTF-8"));
    }
  }
  CHECK_THROWS_AS(sg::save_tensors({{"x", x}}, "x.safetensors", {.compress = true}), sg::Error);
  CHECK(folder.file_count() == 0);
}

TEST_CASE("a PyTorch state_dict loads, and is written back whole") {
  twin::Network model;
  sg::load(model, sample("network.safetensors"));
  CHECK(values_of(model.stem.weight) == sample_values);
  CHECK(model.norm.num_batches_tracked.item() == 2);

  const std::string their_bytes = contents_of(sample("network.safetensors"));
  const ScratchFolder folder;
  sg::save(model, "x.safetensors");
  const std::string our_bytes = contents_of("x.safetensors");
  const auto theirs = io::parse_safetensors(their_bytes).tensors;
  const auto ours = io::parse_safetensors(our_bytes).tensors;
  CHECK(ours.size == theirs.size);
  for (const auto& [name, array] : theirs) {
    const io::StoredArray written = io::find_named(ours, name).array;
    CHECK((written.type == array.type && written.has_shape(array.shape()) && written.bytes == array.bytes));
  }
}

TEST_CASE("load: lists every mismatch, and changes nothing") {
  const ScratchFolder folder;
  using Three = sg::Tensor<float, 3>;
  sg::save_tensors({{"weight", Three::full(2)},
                    {"bias", sg::Tensor<float, 4>()},
                    {"running_mean", Three::ones()},
                    {"num_batches_tracked", sg::Tensor<float>::full(0.5f)},
                    {"extra", Three()}},
                   "x.safetensors");
  sg::BatchNorm1d<3> norm;
  CHECK_THROWS_WITH(sg::load(norm, "x.safetensors"),
                    R"(x.safetensors: it does not fit the model; tensor "bias": its shape is [4] in the file and [3] )"
                    R"(in the model; tensor "num_batches_tracked": the value 0.5 does not fit in int64; )"
                    R"(missing from the file: "running_var"; not in the model: "extra")");
  CHECK_THROWS_AS(sg::load(norm, "x.safetensors", {.strict = false}), sg::Error);
  CHECK(values_of(norm.weight) == Values{1, 1, 1});
  CHECK(values_of(norm.running_mean) == Values{0, 0, 0});
}

TEST_CASE("load: renames, and loads a part") {
  const auto file = sample("network.safetensors");
  twin::Linear<2, 3> layer;
  const auto only_weight = [](const std::string& name) {
    return name == "stem.weight" ? "weight" : name == "stem.bias" ? "other" : "";
  };
  const sg::LoadReport report = sg::load(layer, file, {.strict = false, .rename = only_weight});
  CHECK(values_of(layer.weight) == sample_values);
  CHECK(report.missing_keys == std::vector{"bias"s});
  CHECK(report.unexpected_keys == std::vector{"stem.bias"s});

  CHECK_THROWS_WITH(sg::load(layer, file, {.strict = false}), ContainsSubstring("missing from the file: \"weight\""));
  CHECK_THROWS_WITH(sg::load(layer, file, {.rename = [](const std::string&) { return "bias"; }}),
                    ContainsSubstring("two tensors are renamed to \"bias\""));
}

TEST_CASE("load: a tied weight needs one of its names, and one value") {
  const ScratchFolder folder;
  Tied model;
  sg::tie_weights(model.head, model.embedding);
  sg::save_tensors({{"head", Vector{1, 2}}}, "x.safetensors");
  sg::load(model, "x.safetensors");
  CHECK(values_of(model.embedding) == Values{1, 2});
  sg::save_tensors({{"head", Vector{1, 2}}, {"embedding", Vector{3, 4}}}, "x.safetensors");
  CHECK_THROWS_WITH(sg::load(model, "x.safetensors"), ContainsSubstring("ties it to another"));
}

TEST_CASE("load: like PyTorch, does without a batch count, and takes [1] for a scalar") {
  const ScratchFolder folder;
  const Vector two{2, 3};
  std::vector<sg::NamedTensor> tensors{{"0.weight", two}, {"0.bias", two}, {"0.running_mean", two}};
  sg::Sequential<sg::BatchNorm1d<2>> model;
  sg::save_tensors(tensors, "x.safetensors");
  CHECK_THROWS_WITH(sg::load(model, "x.safetensors"),
                    R"(x.safetensors: it does not fit the model; missing from the file: "0.running_var")");

  sg::BatchNorm1d<2> norm;
  tensors = {{"weight", two}, {"bias", two}, {"running_mean", two}, {"running_var", two}};
  sg::save_tensors(tensors, "without.safetensors");
  tensors.emplace_back("num_batches_tracked", Vector{7});
  sg::save_tensors(tensors, "with.safetensors");
  CHECK(sg::load(norm, "without.safetensors").missing_keys.empty());
  CHECK(values_of(norm.running_var) == Values{2, 3});
  sg::load(norm, "with.safetensors");
  sg::load(norm, "without.safetensors");
  CHECK(norm.num_batches_tracked.item() == 7);
}

TEST_CASE("npz: an empty archive is the one that NumPy writes, and that of 0.1 opens too") {
  const ScratchFolder folder;
  sg::save_tensors({}, "x.npz");
  CHECK(contents_of("x.npz") == "PK\5\6" + std::string(18, '\0'));
  const std::string zip64 = "PK\6\6\x2c\0\0\0\0\0\0\0\x2d\0\x2d"s + std::string(41, '\0') + "PK\6\7" +
                            std::string(12, '\0') + "\1\0\0\0PK\5\6\0\0\0\0"s + std::string(12, '\xff') + "\0\0"s;
  for (const std::string& file : {"x.npz"s, folder.file("old.npz", zip64)}) {
    CHECK_THROWS_WITH(sg::load_tensor<Vector>(file, "x"), file + ": there is no tensor \"x\"; the file has none");
  }
}
