#pragma once

#include <iconv.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <statigrad/io/message.hpp>

namespace statigrad::detail::io {

/// Converts from "UTF-8" or "UTF-16". Gives nothing if the bytes are not in that encoding.
[[gnu::cold]] inline std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  std::string text(bytes.size() + bytes.size() / 2, '\0');
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) fail("this system cannot read ", encoding);
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

/// Python refuses a whole file for one name that is not UTF-8.
inline void check_utf8(std::string_view text) {
  if (!to_utf8(text, "UTF-8")) fail("the text ", excerpt(text), " is not valid UTF-8");
}

/// A text file's contents, without a byte order mark. They lie in `buffer` if they were UTF-16, as Excel may write.
inline std::string_view text_of(std::string_view bytes, std::string& buffer) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    std::optional<std::string> text = to_utf8(bytes, "UTF-16");
    if (!text) fail("the UTF-16 text is damaged");
    bytes = buffer = std::move(*text);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  if (bytes.ends_with('\x1a')) bytes.remove_suffix(1);  // DOS's end of file
  if (bytes.find('\0') != std::string_view::npos) fail("not a text file; save it as text in UTF-8");
  return bytes;
}

}  // namespace statigrad::detail::io
