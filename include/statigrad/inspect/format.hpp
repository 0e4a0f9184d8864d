#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

#include <statigrad/support/index.hpp>

namespace statigrad::detail {

constexpr void append_view(auto& text, std::string_view view) { text.append(view.data(), view.size()); }

/// As printf's "%g", which is not constexpr, but with a bare exponent: 1e-5 and 1e6.
constexpr void append_real(auto& text, double number) {
  if (number < 0) text.append("-");
  number = number < 0 ? -number : number;
  if (number == 0 || !(number <= std::numeric_limits<double>::max())) {
    text.append(number == 0 ? "0" : number > 0 ? "inf" : "nan");
    return;
  }
  int exponent = 0;
  for (; number >= 9.999995; ++exponent) number /= 10;
  for (; number < 0.9999995; --exponent) number *= 10;
  const bool is_plain = exponent >= -4 && exponent < 6;
  auto digits = static_cast<Index>(number * 1e6 + 5) / 10;
  Index unit = 100000;
  for (int shift = is_plain ? exponent : 0; shift != 0; shift += shift < 0 ? 1 : -1)
    unit = shift < 0 ? unit * 10 : unit / 10;
  text.append_number(digits / unit).append(digits % unit != 0 ? "." : "");
  for (digits %= unit; digits != 0; digits %= unit) text.append_number(digits / (unit /= 10));
  if (!is_plain) text.append("e").append_number(exponent);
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
