#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/file.hpp>
#include <statigrad/io/named_array.hpp>
#include <statigrad/io/output.hpp>
#include <statigrad/io/safetensors_header.hpp>

// safetensors: the header's length in eight bytes, the header, and little-endian arrays in C order without gaps.
namespace statigrad::detail::io {

inline constexpr std::uint64_t safetensors_header_limit = 100'000'000;

inline constexpr std::pair<std::string_view, StoredType> safetensors_types[] = {
    {"BOOL", {StoredType::Kind::boolean, 1}}, {"U8", {StoredType::Kind::natural, 1}},
    {"U16", {StoredType::Kind::natural, 2}},  {"U32", {StoredType::Kind::natural, 4}},
    {"U64", {StoredType::Kind::natural, 8}},  {"I8", {StoredType::Kind::integer, 1}},
    {"I16", {StoredType::Kind::integer, 2}},  {"I32", {StoredType::Kind::integer, 4}},
    {"I64", {StoredType::Kind::integer, 8}},  {"BF16", {StoredType::Kind::bfloat, 2}},
    {"F16", {StoredType::Kind::real, 2}},     {"F32", {StoredType::Kind::real, 4}},
    {"F64", {StoredType::Kind::real, 8}}};

/// A file's contents. The arrays point into memory that someone else holds.
struct Safetensors {
  std::vector<NamedArray> tensors;
  Metadata metadata;
};

/// An unknown type is an error only once the tensor is read, so that the rest of such a file stays of use.
[[gnu::cold]] inline StoredArray locate(const SafetensorsHeader::Entry& entry, std::string_view data) {
  if (!entry.dtype || !entry.shape || !entry.offsets) fail("it lacks one of dtype, shape and data_offsets");
  const std::vector<Index>& offsets = *entry.offsets;
  if (offsets.size() != 2 || offsets[0] > offsets[1]) fail("its data_offsets are not a beginning and an end");
  if (offsets[1] > std::ssize(data)) {
    fail("the file is cut short: its data ends at offset ", offsets[1], ", but there are ", std::ssize(data), " bytes");
  }
  StoredArray array{{}, *entry.shape, {data.data() + offsets[0], data.data() + offsets[1]}};
  for (const auto& [name, type] : safetensors_types) {
    if (name == *entry.dtype) array.type = type;
  }
  if (array.type.kind != StoredType::Kind::unsupported && array.byte_count() != array.bytes.size()) {
    fail("its offsets span ", std::ssize(array.bytes), " bytes, but shape ", array.shape(), " of ", *entry.dtype,
         " takes ", std::to_string(array.byte_count()));
  }
  return array;
}

[[gnu::cold]] inline void check_tiling(const std::vector<NamedArray>& tensors, std::string_view data) {
  std::multimap<const char*, const NamedArray*> by_offset;
  for (const NamedArray& tensor : tensors) {
    if (!tensor.array.bytes.empty()) by_offset.emplace(tensor.array.bytes.data(), &tensor);
  }
  const char* end = data.data();
  for (const auto& [begin, tensor] : by_offset) {
    if (begin < end) fail(tensor_called(tensor->name), " overlaps another");
    if (begin > end) fail("there is a gap of ", begin - end, " bytes before ", tensor_called(tensor->name));
    end += tensor->array.bytes.size();
  }
  const Index left = data.data() + data.size() - end;
  if (left > 0) fail("there is a gap of ", left, " bytes after the last tensor");
}

[[gnu::cold]] inline Safetensors parse_safetensors(std::string_view bytes) {
  ByteReader reader(bytes);
  const std::uint64_t header_size = reader.integer(8, "the header's length");
  if (header_size > safetensors_header_limit) {
    fail("not a safetensors file: its header would take ", std::to_string(header_size), " bytes; the limit is 100 MB");
  }
  SafetensorsHeader header = parse_safetensors_header(reader.take(header_size, "the header"));
  Safetensors file{{}, std::move(header.metadata)};
  for (const SafetensorsHeader::Entry& entry : header.entries) {
    file.tensors.push_back(
        {entry.name, concerning(tensor_called(entry.name), [&] { return locate(entry, reader.rest()); })});
  }
  check_distinct_names(file.tensors);
  check_tiling(file.tensors, reader.rest());
  return file;
}

[[gnu::cold]] inline std::string describe_in_json(const StoredArray& array, std::uint64_t offset) {
  std::string text = R"({"dtype": ")";
  text += std::ranges::find(safetensors_types, array.type, &std::pair<std::string_view, StoredType>::second)->first;
  text += R"(", "shape": )";
  append_to(text, array.shape());
  text += R"(, "data_offsets": [)";
  return text + std::to_string(offset) + ", " + std::to_string(offset + array.bytes.size()) + "]}";
}

/// Writes little-endian arrays in C order, as `stored_array` makes them.
[[gnu::cold]] inline void write_safetensors(const Safetensors& file, const Path& path) {
  check_extension(path.extension().string(), ".safetensors");
  check_distinct_names(file.tensors);
  std::string metadata;
  for (const auto& [key, text] : file.metadata) append_to_list(metadata, json_string(key) + ": " + json_string(text));
  std::string members = metadata.empty() ? "" : json_string(std::string(metadata_key)) + ": {" + metadata + '}';

  Pieces pieces(1);  // The header's place.
  std::uint64_t offset = 0;
  for (const std::size_t width : {8U, 4U, 2U, 1U}) {  // Widest first, so that every element is aligned.
    for (const auto& [name, array] : file.tensors) {
      if (array.type.width != width) continue;
      if (name == metadata_key) fail("a tensor cannot be named ", name);
      append_to_list(members, json_string(name) + ": " + describe_in_json(array, offset));
      pieces.push_back(array.bytes);
      offset += array.bytes.size();
    }
  }

  std::string json = '{' + members + '}';
  json.append((8 - json.size() % 8) % 8, ' ');
  if (json.size() > safetensors_header_limit) fail("the names and metadata take more than the header's 100 MB");
  std::string header;
  append_little_endian(header, json.size(), 8);
  pieces.front() = header += json;
  write_file(path, pieces);
}

}  // namespace statigrad::detail::io
