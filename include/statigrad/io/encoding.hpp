#pragma once

#include <bit>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

// It warns where a program has not marked Boost as a system header.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include <boost/locale/encoding_utf.hpp>
#pragma GCC diagnostic pop

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/message.hpp>

namespace statigrad::detail::io {

/// Converts from UTF-8 or UTF-16, by the width of `Unit`. Gives nothing if the units are not valid in that encoding.
template <class Unit>
[[gnu::cold]] std::optional<std::string> to_utf8(std::basic_string_view<Unit> units) {
  namespace conv = boost::locale::conv;
  try {
    return conv::utf_to_utf<char>(units.data(), units.data() + units.size(), conv::stop);
  } catch (const conv::conversion_error&) {
    return std::nullopt;
  }
}

/// Python refuses a whole file for one name that is not UTF-8.
inline void check_utf8(std::string_view text) {
  if (!to_utf8(text)) fail("the text ", excerpt(text), " is not valid UTF-8");
}

inline std::string from_utf16(std::string_view bytes, std::endian endian) {
  std::u16string units(bytes.size() / 2, u'\0');
  for (std::size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<char16_t>(integer_from(bytes.substr(2 * i, 2), endian));
  }
  std::optional<std::string> text = to_utf8<char16_t>(units);
  if (!text || bytes.size() % 2 != 0) fail("the UTF-16 text is damaged");
  return std::move(*text);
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
