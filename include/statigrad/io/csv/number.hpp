#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

// Numbers as spreadsheets write them, read without the locale.
namespace statigrad::detail::io::csv {

inline std::size_t leading_digits(std::string_view text) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

/// Moves the integer part of `text` to `digits`, less any separators between well-formed groups of three.
inline void take_integer_part(std::string_view& text, char decimal, std::string& digits) {
  const std::size_t count = leading_digits(text);
  const bool may_be_grouped = count >= 1 && count <= 3 && text[0] != '0';
  digits += text.substr(0, count);
  text.remove_prefix(count);
  if (!may_be_grouped) return;
  // After the ASCII ones: the no-break space, the narrow one, and the typographic apostrophe.
  for (const std::string_view separator :
       {decimal == '.' ? "," : ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"}) {
    if (!text.starts_with(separator)) continue;
    while (text.starts_with(separator) && leading_digits(text.substr(separator.size())) == 3) {
      digits += text.substr(separator.size(), 3);
      text.remove_prefix(separator.size() + 3);
    }
    return;
  }
}

/// The cell's value if `decimal` is the decimal mark. NaN is no number, but a missing value.
inline std::optional<double> parse_number(std::string_view text, char decimal) {
  std::string plain;
  for (const std::string_view sign : {"+", "-", "\xe2\x88\x92"}) {  // The last is the typographic minus.
    if (!text.starts_with(sign)) continue;
    if (sign != "+") plain += '-';
    text.remove_prefix(sign.size());
    break;
  }
  if (text.starts_with('-')) return std::nullopt;
  take_integer_part(text, decimal, plain);
  if (text.starts_with('.') && decimal != '.') return std::nullopt;
  if (text.starts_with(decimal) && text != ",") {
    plain += '.';
    text.remove_prefix(1);
  }
  plain += text;

  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc() || end != plain.data() + plain.size() || std::isnan(value)) return std::nullopt;
  return value;
}

inline bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

/// Whether a cell is empty, or one of the usual ways to say so.
inline bool is_missing(std::string_view cell) {
  constexpr std::string_view spellings[] = {"",    "-",   "?",    "NA",  "N/A",  "n/a",  "#N/A",
                                            "nan", "NaN", "-nan", "NAN", "None", "null", "NULL"};
  return std::ranges::find(spellings, cell) != std::end(spellings);
}

}  // namespace statigrad::detail::io::csv
