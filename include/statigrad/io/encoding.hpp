#pragma once

#include <bit>
#include <cstddef>
#include <string>
#include <string_view>

// It warns where a program has not marked Boost as a system header.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include <boost/locale/encoding_utf.hpp>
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

template <class Unit = char16_t>
[[gnu::cold]] std::string from_utf16(std::string_view bytes, std::endian endian) {
  if (bytes.size() % 2 != 0) fail("the UTF-16 text is damaged");
  std::basic_string<Unit> units(bytes.size() / 2, Unit{});
  for (std::size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<Unit>(integer_from(bytes.substr(2 * i, 2), endian));
  }
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    fail("the UTF-16 text is damaged");
  }
}

/// A text file's contents, without a byte order mark. They lie in `buffer` if they were UTF-16, as Excel may write.
template <class Unit = char16_t>
std::string_view text_of(std::string_view bytes, std::string& buffer) {
  if (const bool is_big = bytes.starts_with("\xfe\xff"); is_big || bytes.starts_with("\xff\xfe")) {
    bytes = buffer = from_utf16<Unit>(bytes.substr(2), is_big ? std::endian::big : std::endian::little);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  if (bytes.ends_with('\x1a')) bytes.remove_suffix(1);  // DOS's end of file
  if (bytes.find('\0') != std::string_view::npos) fail("not a text file; save it as text in UTF-8");
  return bytes;
}

}  // namespace statigrad::detail::io
