#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <statigrad/io/encoding.hpp>
#include <statigrad/io/message.hpp>
#include <statigrad/io/named_array.hpp>
#include <statigrad/support/quoting.hpp>

// The JSON that begins a safetensors file:
//   {"__metadata__": {"key": "text"}, "name": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}
namespace statigrad::detail::io {

using Metadata = std::map<std::string, std::string>;

inline constexpr std::string_view metadata_key = "__metadata__";

struct SafetensorsHeader {
  struct Entry {
    std::string name;
    std::optional<std::string> dtype;
    std::optional<std::vector<Index>> shape;
    std::optional<std::vector<Index>> offsets;
  };

  std::vector<Entry> entries;
  Metadata metadata;
};

/// Receives the JSON parser's events. Unlike a document tree, it sees repeated names and keeps nothing unneeded.
class SafetensorsEvents {
 public:
  explicit SafetensorsEvents(SafetensorsHeader& header) : header_(header) {}

  bool key(std::string& text) {
    if (depth_ <= in_entry) (depth_ == in_root ? name_ : field_) = std::move(text);
    return true;
  }

  bool start_object(std::size_t /*size*/) {
    if (depth_ == in_root && !in_metadata()) header_.entries.push_back({name_, {}, {}, {}});
    if (depth_ >= in_entry) other_value();
    return descend();
  }

  bool start_array(std::size_t /*size*/) {
    if (auto* list = current_list(); list != nullptr && depth_ == in_entry) {
      list->emplace();
    } else {
      other_value();
    }
    return descend();
  }

  bool end_object() { return ascend(); }
  bool end_array() { return ascend(); }

  bool string(std::string& text) {
    if (depth_ != in_entry) return other_value();
    if (in_metadata()) {
      header_.metadata[field_] = std::move(text);
    } else if (field_ == "dtype") {
      header_.entries.back().dtype = std::move(text);
    } else {
      other_value();
    }
    return true;
  }

  bool number_unsigned(std::uint64_t number) {
    auto* list = current_list();
    if (list == nullptr || depth_ != in_list || !std::in_range<Index>(number)) return other_value();
    if (std::ssize(**list) == longest_list) fail(tensor_called(name_), ": its ", excerpt(field_), " is too long");
    (*list)->push_back(static_cast<Index>(number));
    return true;
  }

  bool null() { return (depth_ == in_root && in_metadata()) || other_value(); }
  bool boolean(bool /*value*/) { return other_value(); }
  bool number_integer(std::int64_t /*negative*/) { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return other_value(); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return other_value(); }

  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const std::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error at ..."
    fail("the header is not valid JSON:", printable(message.substr(message.find(']') + 1, 200)));
  }

 private:
  static constexpr int in_root = 1;
  static constexpr int in_entry = 2;
  static constexpr int in_list = 3;
  static constexpr int deepest = 64;
  static constexpr Index longest_list = 64;

  [[nodiscard]] bool in_metadata() const { return name_ == metadata_key; }

  std::optional<std::vector<Index>>* current_list() {
    if (depth_ < in_entry || in_metadata()) return nullptr;
    SafetensorsHeader::Entry& entry = header_.entries.back();
    return field_ == "shape" ? &entry.shape : field_ == "data_offsets" ? &entry.offsets : nullptr;
  }

  /// A value that means nothing here. Like the reference reader, this allows one in a tensor's unknown field.
  bool other_value() {
    if (depth_ < in_root) fail("the header is not a JSON object");
    if (in_metadata()) fail("the metadata must map names to strings");
    if (depth_ == in_root) fail(tensor_called(name_), ": its description is not a JSON object");
    if (field_ == "dtype") fail(tensor_called(name_), ": its dtype is not a string");
    if (current_list() != nullptr) fail(tensor_called(name_), ": its ", field_, " must be a list of natural numbers");
    return true;
  }

  bool descend() {
    if (++depth_ > deepest) fail("the header is nested too deeply");
    return true;
  }
  bool ascend() {
    --depth_;
    return true;
  }

  SafetensorsHeader& header_;
  int depth_ = 0;
  std::string name_;
  std::string field_;
};

[[gnu::cold]] inline SafetensorsHeader parse_safetensors_header(std::string_view json) {
  SafetensorsHeader header;
  SafetensorsEvents events(header);
  nlohmann::json::sax_parse(json.data(), json.data() + json.size(), &events);
  return header;
}

/// The JSON library could do this, but only by instantiating its whole serializer.
[[gnu::cold]] inline std::string json_string(const std::string& text) {
  check_utf8(text);
  return quoted_in(Language::json, text);
}

}  // namespace statigrad::detail::io
