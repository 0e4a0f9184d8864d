#pragma once

#include <string>
#include <string_view>

#include <statigrad/io/encoding.hpp>
#include <statigrad/io/json.hpp>
#include <statigrad/support/error.hpp>
#include <statigrad/support/list.hpp>
#include <statigrad/support/quoting.hpp>

// The JSON that begins a safetensors file:
//   {"__metadata__": {"key": "text"}, "name": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}
namespace statigrad::detail::io {

inline constexpr std::string_view metadata_key = "__metadata__";

struct Note {
  std::string key;
  std::string text;
};

using Metadata = List<Note>;

/// The last text under the key, or null.
[[gnu::cold]] inline const std::string* find_note(const Metadata& metadata, std::string_view key) {
  for (int i = metadata.size - 1; i >= 0; --i) {
    if (metadata[i].key == key) return &metadata[i].text;
  }
  return nullptr;
}

[[gnu::cold]] inline void read_metadata(JsonReader& json, Metadata& metadata,
                                        const char* rule = "the metadata must map names to strings") {
  if (json.accept("null")) return;
  if (!json.accept("{")) json.refuse_value(rule);
  for (bool is_first = true; json.has_item("}", is_first); is_first = false) {
    Note note{json.name(), {}};
    if (json.peek() != '"') json.refuse_value(rule);
    note.text = json.string();
    metadata.push(note);
  }
}

/// What the header says of one tensor.
class TensorDescription {
 public:
  std::string dtype;
  List<Index> shape;
  List<Index> offsets;

  /// Like the reference reader, it allows any value in an unknown field.
  [[gnu::cold]] explicit TensorDescription(JsonReader& json) {
    if (!json.accept("{")) json.refuse_value("its description is not a JSON object");
    bool has_dtype = false;
    bool has_shape = false;
    bool has_offsets = false;
    for (bool is_first = true; json.has_item("}", is_first); is_first = false) {
      const std::string name = json.name();
      const std::string_view field = name;
      if (field == "dtype") {
        if (json.peek() != '"') json.refuse_value("its dtype is not a string");
        dtype = json.string();
        has_dtype = true;
      } else if (field == "shape") {
        read_list(json, "shape", shape);
        has_shape = true;
      } else if (field == "data_offsets") {
        read_list(json, "data_offsets", offsets);
        has_offsets = true;
      } else {
        json.skip_value();
      }
    }
    if (!has_dtype || !has_shape || !has_offsets) fail("it lacks one of dtype, shape and data_offsets");
  }

 private:
  [[gnu::cold]] static void read_list(JsonReader& json, const char* field, List<Index>& list) {
    constexpr int longest = 64;
    constexpr const char* rule = " must be a list of natural numbers";
    list.size = 0;
    if (!json.accept("[")) {
      json.skip_value();
      fail("its ", field, rule);
    }
    for (bool is_first = true; json.has_item("]", is_first); is_first = false) {
      const Index number = json.skip_value();
      if (number < 0) fail("its ", field, rule);
      if (list.size == longest) fail("its \"", field, "\" is too long");
      list.push(number);
    }
  }
};

[[gnu::cold]] inline std::string json_string(std::string_view text) {
  check_utf8(text);
  return quoted_in(Language::json, text);
}

}  // namespace statigrad::detail::io
