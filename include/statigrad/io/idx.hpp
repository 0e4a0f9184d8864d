#pragma once

#include <bit>
#include <filesystem>
#include <string>
#include <string_view>

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/compression.hpp>
#include <statigrad/io/file.hpp>
#include <statigrad/io/typed.hpp>

// IDX, the format of MNIST: two zero bytes, a type, a rank, 32-bit extents and the elements, all big-endian.
namespace statigrad {
namespace detail::io {

inline StoredType idx_type(std::uint64_t code) {
  using enum StoredType::Kind;
  switch (code) {
    case 0x08: return {natural, 1};
    case 0x09: return {integer, 1};
    case 0x0b: return {integer, 2};
    case 0x0c: return {integer, 4};
    case 0x0d: return {real, 4};
    case 0x0e: return {real, 8};
    default: fail("not an IDX file: the element type ", static_cast<Index>(code), " is unknown");
  }
}

inline StoredArray read_idx_header(ByteReader& reader) {
  if (reader.integer(2, "the header") != 0) fail("not an IDX file: it does not begin with two zero bytes");
  StoredArray array{idx_type(reader.integer(1, "the header")), {}, {}, std::endian::big};
  for (std::uint64_t axes = reader.integer(1, "the header"); axes > 0; --axes) {
    array.extents.push(static_cast<Index>(reader.integer(4, "an extent", std::endian::big)));
  }
  return array;
}

/// Inflates one byte more than the header calls for: enough to notice a surplus, and to reach the checksum.
inline std::string decompress_idx(std::string_view bytes) {
  constexpr std::uint64_t longest_header = 4 + 255 * 4;
  const std::string start = decompress(bytes, Wrapper::gzip, longest_header);
  ByteReader reader(start);
  const std::uint64_t data_size = read_idx_header(reader).byte_count();
  return decompress(bytes, Wrapper::gzip, start.size() - reader.rest().size() + data_size + 1);
}

inline Handle decode_idx(std::string_view bytes, const Request& request) {
  const std::string inflated = is_gzip(bytes) ? decompress_idx(bytes) : std::string();
  ByteReader reader(is_gzip(bytes) ? inflated : bytes);
  StoredArray array = read_idx_header(reader);
  array.bytes = reader.take_last(array.byte_count(), "the data");
  return request.fulfil(array);
}

}  // namespace detail::io

/// Reads an IDX file, gzipped or not, as the given Tensor type.
template <class TensorType>
[[nodiscard]] TensorType load_idx(const std::filesystem::path& path) {
  using namespace detail::io;
  return load_as<TensorType>([&](const Request& request) {
    return parse_file(path.native(), {Format::idx, Format::gzip},
                      [&](std::string_view bytes) { return decode_idx(bytes, request); });
  });
}

}  // namespace statigrad
