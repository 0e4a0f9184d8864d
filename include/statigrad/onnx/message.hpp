#pragma once

#include <cstdint>
#include <string_view>

#include <protozero/pbf_reader.hpp>

#include <statigrad/onnx/schema.hpp>

namespace statigrad::detail::onnx {

/// The fields of a protobuf message, one after another. protozero only asserts that a field has the wire type that is
/// asked of it, so this checks, and turns all damage into an Error.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field, and says whether there is one.
  [[gnu::cold]] bool next() {
    try {
      if (!reader_.next()) return false;
      field_ = reader_.tag();
      const char* const start = reader_.data().data();
      if (is_delimited()) {
        const protozero::data_view view = reader_.get_view();
        bytes_ = {view.data(), view.size()};
      } else {
        reader_.skip();
        bytes_ = {start, reader_.data().data()};
      }
      return true;
    } catch (const protozero::exception&) {
      refuse();
    }
  }

  [[nodiscard]] Field field() const { return field_; }

  /// Those of a text or a message; or of one number or several, packed or not.
  [[nodiscard]] std::string_view bytes() const { return bytes_; }

  [[nodiscard, gnu::cold]] Index integer() const {
    if (reader_.wire_type() != protozero::pbf_wire_type::varint) refuse();
    std::string_view rest = bytes_;
    return take_varint(rest);
  }

  [[gnu::cold]] static Index take_varint(std::string_view& bytes) {
    const char* next = bytes.data();
    try {
      const std::uint64_t value = protozero::decode_varint(&next, next + bytes.size());
      bytes.remove_prefix(static_cast<std::size_t>(next - bytes.data()));
      return static_cast<Index>(value);
    } catch (const protozero::exception&) {
      refuse();
    }
  }

  [[noreturn, gnu::cold]] static void refuse() { fail("it is no ONNX model, or it is damaged or cut short"); }

 private:
  [[nodiscard]] bool is_delimited() const { return reader_.wire_type() == protozero::pbf_wire_type::length_delimited; }

  protozero::pbf_reader reader_;
  Field field_ = 0;
  std::string_view bytes_;
};

/// The last field of that number, or nothing.
[[gnu::cold]] inline std::string_view field_of(std::string_view message, Field wanted) {
  std::string_view found;
  for (Message fields(message); fields.next();) {
    if (fields.field() == wanted) found = fields.bytes();
  }
  return found;
}

/// How deeply graphs may lie in the attributes of others.
inline constexpr int deepest_graph = 16;

}  // namespace statigrad::detail::onnx
