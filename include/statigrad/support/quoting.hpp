#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace statigrad::detail {

enum class Language : std::uint8_t { json, dot };

/// Any text as a string of that language, in quotes. Letters beyond ASCII stay as they are.
[[gnu::cold]] inline std::string quoted_in(Language language, std::string_view text) {
  constexpr const char* hex = "0123456789abcdef";
  std::string result = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') {
      (result += '\\') += letter;
    } else if (letter == '\n') {
      result += "\\n";
    } else if (letter == '&' && language == Language::dot) {
      result += "&amp;";
    } else if (code >= 0x20) {
      result += letter;
    } else {
      const char escape[] = {'\\', 'u', '0', '0', hex[code / 16], hex[code % 16], '\0'};
      result += language == Language::json ? escape : " ";
    }
  }
  result += '"';
  return result;
}

}  // namespace statigrad::detail
