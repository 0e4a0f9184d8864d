#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <statigrad/support/error.hpp>

namespace statigrad::detail::io {

static_assert(std::endian::native == std::endian::little, "statigrad's files need a little-endian processor");

/// The unsigned integer that up to eight bytes spell. Boost.Endian needs the width at compile time.
inline std::uint64_t integer_from(std::string_view bytes, std::endian endian) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8U | static_cast<unsigned char>(bytes[endian == std::endian::big ? i : bytes.size() - 1 - i]);
  }
  return value;
}

inline std::int64_t sign_extended(std::uint64_t bits, std::size_t width) {
  const std::size_t spare = 64 - 8 * width;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

inline void append_little_endian(std::string& bytes, std::uint64_t value, int width) {
  for (int i = 0; i < width; ++i, value >>= 8U) bytes += static_cast<char>(value);
}

/// An error's text takes only signed integers.
[[gnu::cold]] inline std::string unsigned_text(std::uint64_t number) {
  std::string text;
  if (number >= 10) append_to(text, static_cast<Index>(number / 10));
  append_to(text, static_cast<Index>(number % 10));
  return text;
}

/// Takes bytes from the front of a file, and never more than it holds. `what` names them in the error.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  [[gnu::cold]] std::string_view take(std::uint64_t count, const char* what) {
    if (count > rest_.size()) {
      fail("the file is cut short: ", what, " takes ", unsigned_text(count), " bytes, but ", std::ssize(rest_),
           " are left");
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t integer(std::uint64_t width, const char* what, std::endian endian = std::endian::little) {
    return integer_from(take(width, what), endian);
  }

  /// Takes what is left, which must be exactly `count` bytes.
  std::string_view take_last(std::uint64_t count, const char* what) {
    const std::string_view taken = take(count, what);
    if (!rest_.empty()) fail("the file holds more than its header says: bytes follow ", what);
    return taken;
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace statigrad::detail::io
