#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace statigrad::detail {

enum class Language : std::uint8_t { json, dot };

/// Any text as a string of that language, in quotes.
inline std::string quoted_in(Language language, std::string_view text) {
  constexpr const char* hex = "0123456789abcdef";
  std::string result = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') {
      result += {'\\', letter};
    } else if (letter == '\n') {
      result += "\\n";
    } else if (letter == '&' && language == Language::dot) {
      result += "&amp;";
    } else if (code >= 0x20) {
      result += letter;
    } else {
      result += language == Language::json ? std::string{'\\', 'u', '0', '0', hex[code / 16], hex[code % 16]} : " ";
    }
  }
  return result + '"';
}

/// Cells, row by row, in columns. `alignment` has an 'l' or an 'r' for each.
template <std::size_t Size>
std::string tabulate(const char (&alignment)[Size], const auto& cells) {
  constexpr std::size_t columns = Size - 1;
  std::size_t widths[columns]{};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].size() > widths[i % columns]) widths[i % columns] = cells[i].size();
  }
  std::string text;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string padding(widths[i % columns] - cells[i].size(), ' ');
    text += (alignment[i % columns] == 'l' ? cells[i] + padding : padding + cells[i]) + "  ";
    if (i % columns + 1 == columns) text.erase(text.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

}  // namespace statigrad::detail
