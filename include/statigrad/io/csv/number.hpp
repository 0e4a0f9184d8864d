#pragma once

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <locale>  // for strtod_l, whose own header differs between systems
#include <new>
#include <optional>
#include <string>
#include <string_view>

#include <statigrad/io/message.hpp>

// Numbers as spreadsheets write them, read without the locale.
namespace statigrad::detail::io::csv {

inline std::size_t leading_digits(std::string_view text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  return count;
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

struct Number {
  double value = 0;
  bool overflows = false;                              ///< The text is finite, but `value` is not.
  std::optional<std::int64_t> integer = std::nullopt;  ///< The exact value, if the text is an integer that fits.
};

/// The number that the whole text spells in C's notation. Not every standard library has from_chars for doubles.
inline std::optional<Number> number_from(const std::string& text) {
  static const locale_t classic = ::newlocale(LC_ALL_MASK, "C", locale_t{});
  if (classic == locale_t{}) throw std::bad_alloc();
  char* end = nullptr;
  errno = 0;
  Number number{::strtod_l(text.c_str(), &end, classic)};
  if (end != text.c_str() + text.size()) return std::nullopt;
  number.overflows = errno == ERANGE && std::abs(number.value) > 1;
  std::int64_t integer = 0;
  const auto [last, error] = std::from_chars(text.c_str(), end, integer);
  if (error == std::errc() && last == end) number.integer = integer;
  return number;
}

/// Keeps from strtod what it would read but a table does not mean: a second sign, spaces, hexadecimal and NaN.
inline bool may_be_magnitude(std::string_view text) {
  if (text.find_first_of("0123456789.,") == 0) return text.find_first_of("xX") == std::string_view::npos;
  const std::string word = lower_case(text);
  return word == "inf" || word == "infinity";
}

/// The cell's value if `decimal` is the decimal mark. NaN is no number, but a missing value.
inline std::optional<Number> parse_number(std::string_view text, char decimal) {
  std::string plain;
  for (const std::string_view sign : {"+", "-", "\xe2\x88\x92"}) {  // The last is the typographic minus.
    if (!text.starts_with(sign)) continue;
    if (sign != "+") plain += '-';
    text.remove_prefix(sign.size());
    break;
  }
  if (!may_be_magnitude(text)) return std::nullopt;
  take_integer_part(text, decimal, plain);
  if (text.starts_with('.') && decimal != '.') return std::nullopt;
  if (text.starts_with(decimal) && text != ",") {
    plain += '.';
    text.remove_prefix(1);
  }
  return number_from(plain += text);
}

inline bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

/// 1 for "true" and 0 for "false", in any case.
inline std::optional<Number> parse_boolean(std::string_view cell) {
  const std::string word = lower_case(cell);
  if (word != "true" && word != "false") return std::nullopt;
  return Number{word == "true" ? 1.0 : 0.0};
}

inline bool is_boolean(std::string_view cell) { return parse_boolean(cell).has_value(); }

/// Whether a cell is empty, or one of the usual ways to say so, among which are all that pandas knows.
inline bool is_missing(std::string_view cell) {
  constexpr std::string_view spellings[] = {
      "",    "-",    "?",    "NA",  "<NA>", "N/A",  "n/a",  "#NA",    "#N/A",    "#N/A N/A", "nan",
      "NaN", "-nan", "-NaN", "NAN", "None", "null", "NULL", "1.#IND", "-1.#IND", "1.#QNAN",  "-1.#QNAN"};
  for (const std::string_view spelling : spellings) {
    if (cell == spelling) return true;
  }
  return false;
}

inline bool is_value(std::string_view cell) { return is_missing(cell) || is_number(cell) || is_boolean(cell); }

}  // namespace statigrad::detail::io::csv
