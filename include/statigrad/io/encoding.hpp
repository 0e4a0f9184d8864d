#pragma once

#include <bit>
#include <cstddef>
#include <string>
#include <string_view>

// It warns where a program has not marked Boost as a system header.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include <boost/locale/utf.hpp>
#pragma GCC diagnostic pop

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/message.hpp>

namespace statigrad::detail::io {

using CodePoint = boost::locale::utf::code_point;
using Utf8 = boost::locale::utf::utf_traits<char>;

/// False for a surrogate, and for what decoding gives where the text is damaged.
inline bool is_valid(CodePoint letter) { return boost::locale::utf::is_valid_codepoint(letter); }

[[gnu::cold]] inline CodePoint take_utf8(const char*& next, const char* end) { return Utf8::decode(next, end); }

[[gnu::cold]] inline void append_utf8(std::string& text, CodePoint letter) {
  char bytes[Utf8::max_width];
  text.append(bytes, static_cast<std::size_t>(Utf8::encode(letter, +bytes) - bytes));
}

/// Python refuses a whole file for one name that is not UTF-8.
[[gnu::cold]] inline void check_utf8(std::string_view text) {
  for (const char *next = text.data(), *end = next + text.size(); next != end;) {
    if (!is_valid(take_utf8(next, end))) fail("the text ", excerpt(text), " is not valid UTF-8");
  }
}

inline std::string from_utf16(std::string_view bytes, std::endian endian) {
  if (bytes.size() % 2 != 0) fail("the UTF-16 text is damaged");
  std::string text;
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t count = bytes.size() - at >= 4 ? 2 : 1;
    char16_t units[2]{};
    for (std::size_t i = 0; i < count; ++i) {
      units[i] = static_cast<char16_t>(integer_from(bytes.substr(at + 2 * i, 2), endian));
    }
    char16_t* next = units;
    const CodePoint letter = boost::locale::utf::utf_traits<char16_t>::decode(next, units + count);
    if (!is_valid(letter)) fail("the UTF-16 text is damaged");
    append_utf8(text, letter);
    at += 2 * static_cast<std::size_t>(next - units);
  }
  return text;
}

/// A text file's contents, without a byte order mark. They lie in `buffer` if they were UTF-16, as Excel may write.
inline std::string_view text_of(std::string_view bytes, std::string& buffer) {
  if (const bool is_big = bytes.starts_with("\xfe\xff"); is_big || bytes.starts_with("\xff\xfe")) {
    bytes = buffer = from_utf16(bytes.substr(2), is_big ? std::endian::big : std::endian::little);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  if (bytes.ends_with('\x1a')) bytes.remove_suffix(1);  // DOS's end of file
  if (bytes.find('\0') != std::string_view::npos) fail("not a text file; save it as text in UTF-8");
  return bytes;
}

}  // namespace statigrad::detail::io
