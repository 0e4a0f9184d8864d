#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/input_files.hpp>
#include <statigrad/io/named_array.hpp>
#include <statigrad/onnx/message.hpp>
#include <statigrad/support/natural_number.hpp>

namespace statigrad::detail::onnx {

/// A TensorProto, whose elements are not looked at until they are asked for.
struct TensorMessage {
  std::string_view message;
  std::string_view name;
  Index type = 0;
  List<Index> extents;

  TensorMessage() = default;
  [[gnu::cold]] explicit TensorMessage(std::string_view bytes) : message(bytes) {
    for (Message fields(message); fields.next();) {
      if (fields.field() == tensor_proto::name) name = fields.bytes();
      if (fields.field() == tensor_proto::data_type) type = fields.integer();
      for (std::string_view rest = fields.bytes(); fields.field() == tensor_proto::dims && !rest.empty();) {
        if (extents.size == 64) Message::refuse();
        extents.push(Message::take_varint(rest));
      }
    }
  }

  /// The elements, wherever they lie: in the message, in another file, or as numbers that must be decoded.
  [[gnu::cold]] io::StoredArray array(io::InputFiles& files) const {
    return io::concerning(io::tensor_called(name), [&] {
      io::StoredArray array{element_type(type).stored, extents, field_of(message, tensor_proto::raw_data)};
      if (array.type == io::StoredType{}) fail("it holds ", element_type(type).name, ", which is not supported");
      const std::uint64_t size = array.byte_count();
      if (field_of(message, tensor_proto::data_location) == "\1") {
        array.bytes = external(files, size);
      } else if (array.bytes.empty() && size <= 8 * message.size()) {
        array.bytes = decoded(files, array.type.width, size);
      }
      if (array.bytes.size() != size) fail("its data does not have the size that its shape ", array.shape(), " takes");
      return array;
    });
  }

 private:
  [[gnu::cold]] std::string_view external(io::InputFiles& files, std::uint64_t size) const {
    std::string location;
    std::uint64_t offset = 0;
    for (Message fields(message); fields.next();) {
      if (fields.field() != tensor_proto::external_data) continue;
      const std::string_view key = field_of(fields.bytes(), entry_proto::key);
      const std::string_view value = field_of(fields.bytes(), entry_proto::value);
      if (key == "location") location = value;
      if (key != "offset" && key != "length") continue;
      const std::optional<std::uint64_t> number = natural_number<std::uint64_t>(value);
      if (!number) fail("its external data has the number ", io::excerpt(value));
      (key == "offset" ? offset : size) = *number;
    }
    if (size == 0) return {};
    io::ByteReader data(files.open_beside(location));
    return io::concerning(location, [&] {
      data.take(offset, "what precedes the tensor");
      return data.take(size, "the tensor");
    });
  }

  /// Floats and doubles are spelled as in raw data. All other types are varints.
  [[gnu::cold]] std::string_view decoded(io::InputFiles& files, std::size_t width, std::uint64_t size) const {
    const auto room = static_cast<Index>(size);
    files.decoded.push(Handle::allocate(DType::uint8, {&room, 1}));
    char* const out = static_cast<char*>(files.decoded[files.decoded.size - 1]->address);
    std::size_t done = 0;
    const auto append = [&](const void* bytes, std::size_t count) {
      if (count > size - done) fail("it has more elements than its shape");
      std::memcpy(out + done, bytes, count);
      done += count;
    };
    for (Message fields(message); fields.next();) {
      const Field field = fields.field();
      std::string_view rest = fields.bytes();
      if (field == tensor_proto::float_data || field == tensor_proto::double_data) append(rest.data(), rest.size());
      if (field != tensor_proto::int32_data && field != tensor_proto::int64_data && field != tensor_proto::uint64_data)
        continue;
      while (!rest.empty()) {
        const Index element = Message::take_varint(rest);
        append(&element, width);
      }
    }
    return {out, done};
  }
};

}  // namespace statigrad::detail::onnx
