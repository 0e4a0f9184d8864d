#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/file.hpp>
#include <statigrad/io/named_array.hpp>
#include <statigrad/io/output.hpp>
#include <statigrad/io/safetensors_header.hpp>

// safetensors: the header's length in eight bytes, the header, and little-endian arrays in C order without gaps.
namespace statigrad::detail::io {

inline constexpr std::uint64_t safetensors_header_limit = 100'000'000;

struct SafetensorsType {
  const char* name;
  StoredType type;
};

inline constexpr SafetensorsType safetensors_types[] = {
    {"BOOL", {StoredType::Kind::boolean, 1}}, {"U8", {StoredType::Kind::natural, 1}},
    {"U16", {StoredType::Kind::natural, 2}},  {"U32", {StoredType::Kind::natural, 4}},
    {"U64", {StoredType::Kind::natural, 8}},  {"I8", {StoredType::Kind::integer, 1}},
    {"I16", {StoredType::Kind::integer, 2}},  {"I32", {StoredType::Kind::integer, 4}},
    {"I64", {StoredType::Kind::integer, 8}},  {"BF16", {StoredType::Kind::bfloat, 2}},
    {"F16", {StoredType::Kind::real, 2}},     {"F32", {StoredType::Kind::real, 4}},
    {"F64", {StoredType::Kind::real, 8}}};

/// A file's contents. The arrays point into memory that someone else holds.
struct Safetensors {
  List<NamedArray> tensors;
  Metadata metadata;
};

/// An unknown type is an error only once the tensor is read, so that the rest of such a file stays of use.
[[gnu::cold]] inline StoredArray locate(const TensorDescription& entry, std::string_view data) {
  const List<Index>& offsets = entry.offsets;
  if (offsets.size != 2 || offsets[0] > offsets[1]) fail("its data_offsets are not a beginning and an end");
  if (offsets[1] > std::ssize(data)) {
    fail("the file is cut short: its data ends at offset ", offsets[1], ", but there are ", std::ssize(data), " bytes");
  }
  StoredArray array{{}, entry.shape, {data.data() + offsets[0], static_cast<std::size_t>(offsets[1] - offsets[0])}};
  for (const auto& [name, type] : safetensors_types) {
    if (std::string_view(name) == entry.dtype) array.type = type;
  }
  if (array.type.kind != StoredType::Kind::unsupported && array.byte_count() != array.bytes.size()) {
    fail("its offsets span ", std::ssize(array.bytes), " bytes, but shape ", array.shape(), " of ", entry.dtype,
         " takes ", static_cast<Index>(array.byte_count()));
  }
  return array;
}

/// A tensor's bytes, and its position in the header.
struct PlacedBytes {
  std::string_view bytes;
  int position = 0;
};

inline int compare_offsets(const PlacedBytes& a, const PlacedBytes& b) {
  const Index distance = a.bytes.data() - b.bytes.data();
  return (distance != 0 ? distance : a.position - b.position) < 0 ? -1 : 1;
}

[[gnu::cold]] inline void check_tiling(const List<NamedArray>& tensors, std::string_view data) {
  List<PlacedBytes> by_offset;
  for (int i = 0; i < tensors.size; ++i) {
    if (!tensors[i].array.bytes.empty()) by_offset.push({tensors[i].array.bytes, i});
  }
  sort_by<compare_offsets>(by_offset);
  const char* end = data.data();
  for (const auto& [bytes, position] : by_offset) {
    const std::string& name = tensors[position].name;
    if (bytes.data() < end) fail(tensor_called(name), " overlaps another");
    if (bytes.data() > end) fail("there is a gap of ", bytes.data() - end, " bytes before ", tensor_called(name));
    end += bytes.size();
  }
  const Index left = data.data() + data.size() - end;
  if (left > 0) fail("there is a gap of ", left, " bytes after the last tensor");
}

[[gnu::cold]] inline Safetensors parse_safetensors(std::string_view bytes) {
  ByteReader reader(bytes);
  const std::uint64_t header_size = reader.integer(8, "the header's length");
  if (header_size > safetensors_header_limit) {
    fail("not a safetensors file: its header would take ", unsigned_text(header_size), " bytes; the limit is 100 MB");
  }
  JsonReader json(reader.take(header_size, "the header"));
  if (!json.accept("{")) json.refuse_value("the header is not a JSON object");
  Safetensors file;
  for (bool is_first = true; json.has_item("}", is_first); is_first = false) {
    const std::string name = json.name();
    if (name == metadata_key) {
      read_metadata(json, file.metadata);
    } else {
      concerning(tensor_called(name),
                 [&] { file.tensors.push({name, locate(TensorDescription(json), reader.rest())}); });
    }
  }
  json.expect_end();
  check_distinct_names(file.tensors);
  check_tiling(file.tensors, reader.rest());
  return file;
}

/// Adds a member's name to the text of an object that is still open.
[[gnu::cold]] inline void begin_member(std::string& json, std::string_view name) {
  append_all(json, {json.back() == '{' ? "" : ", ", json_string(name), ": "});
}

[[gnu::cold]] inline void describe_in_json(std::string& json, const StoredArray& array, Index offset) {
  const SafetensorsType* spelling = safetensors_types;
  while (spelling->type != array.type) ++spelling;
  const Index ends[] = {offset, offset + std::ssize(array.bytes)};
  append_all(json, {R"({"dtype": ")", spelling->name, R"(", "shape": )", array.shape(), R"(, "data_offsets": )",
                    Extents{ends, 2}, "}"});
}

/// Writes little-endian arrays in C order, as `stored_array` makes them.
[[gnu::cold]] inline void write_safetensors(const List<NamedArray>& tensors, const Metadata& metadata,
                                            const Path& path) {
  check_extension(extension_of(path), ".safetensors");
  check_distinct_names(tensors);
  std::string json = "{";
  if (metadata.size > 0) {
    begin_member(json, metadata_key);
    json += '{';
    for (const auto& [key, text] : metadata) {
      begin_member(json, key);
      append_to(json, json_string(text));
    }
    json += '}';
  }

  Pieces pieces(2);  // The places of the header's length and of the header.
  Index offset = 0;
  for (std::size_t width = 8; width > 0; width /= 2) {  // Widest first, so that every element is aligned.
    for (const auto& [name, array] : tensors) {
      if (array.type.width != width) continue;
      if (name == metadata_key) fail("a tensor cannot be named ", name);
      begin_member(json, name);
      describe_in_json(json, array, offset);
      pieces.push(array.bytes);
      offset += std::ssize(array.bytes);
    }
  }

  json += '}';
  while (json.size() % 8 != 0) json += ' ';
  if (json.size() > safetensors_header_limit) fail("the names and metadata take more than the header's 100 MB");
  std::string length;
  append_little_endian(length, json.size(), 8);
  pieces[0] = length;
  pieces[1] = json;
  write_file(path, pieces);
}

}  // namespace statigrad::detail::io
