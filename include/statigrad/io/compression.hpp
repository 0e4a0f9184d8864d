#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include <statigrad/support/error.hpp>

namespace statigrad::detail::io {

/// What surrounds deflated data. The values are zlib's `windowBits`.
enum class Wrapper : int { none = -MAX_WBITS, gzip = MAX_WBITS + 16 };

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

inline std::uint32_t checksum(std::string_view bytes, std::uint32_t so_far = 0) {
  if (bytes.empty()) return so_far;  // To zlib, a null pointer means "start again".
  return static_cast<std::uint32_t>(crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

/// Runs `code` (inflate or deflate) once, moving data from `input` to at most `room` more bytes of `output`.
inline int pump(z_stream& stream, int (*code)(z_streamp, int), std::string_view& input, std::string& output,
                std::uint64_t room, bool is_last_input) {
  constexpr std::size_t chunk = 1U << 14U;
  const auto offered = static_cast<uInt>(std::min(input.size(), chunk));
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
  stream.avail_in = offered;
  stream.avail_out = static_cast<uInt>(std::min<std::uint64_t>(room, chunk));
  char produced[chunk];
  stream.next_out = reinterpret_cast<Bytef*>(produced);
  const int status = code(&stream, is_last_input && offered == input.size() ? Z_FINISH : Z_NO_FLUSH);
  input.remove_prefix(offered - stream.avail_in);
  output.append(produced, reinterpret_cast<char*>(stream.next_out));
  return status;
}

/// The inflated data, or its first `limit` bytes. Memory grows with what arrives, not with what a header claims.
inline std::string decompress(std::string_view input, Wrapper wrapper, std::uint64_t limit) {
  z_stream stream{};
  if (inflateInit2(&stream, static_cast<int>(wrapper)) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> closer(&stream, inflateEnd);
  std::string output;
  while (output.size() < limit) {
    const int status = pump(stream, inflate, input, output, limit - output.size(), false);
    if (status == Z_STREAM_END) {
      if (wrapper != Wrapper::gzip || !is_gzip(input)) break;
      inflateReset(&stream);  // Parallel compressors write several gzip streams in a row.
    } else if (status == Z_BUF_ERROR) {
      fail("the compressed data is cut short");
    } else if (status != Z_OK) {
      fail("the compressed data is damaged: ", stream.msg != nullptr ? stream.msg : zError(status));
    }
  }
  return output;
}

/// Deflates `head` followed by `body`, with no wrapper.
inline std::string compress_raw(std::string_view head, std::string_view body) {
  constexpr int default_memory_level = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, static_cast<int>(Wrapper::none), default_memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_streamp)> closer(&stream, deflateEnd);
  std::string output;
  while (!head.empty()) pump(stream, deflate, head, output, UINT64_MAX, false);
  for (int status = Z_OK; status != Z_STREAM_END;) status = pump(stream, deflate, body, output, UINT64_MAX, true);
  return output;
}

}  // namespace statigrad::detail::io
