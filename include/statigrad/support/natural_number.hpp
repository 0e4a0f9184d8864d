#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace statigrad::detail {

/// The number that the whole text spells in decimal digits, if a T holds it.
template <class T = int>
[[gnu::cold]] std::optional<T> natural_number(std::string_view digits) {
  const char* const end = digits.data() + digits.size();
  T number = 0;
  const std::from_chars_result read = std::from_chars(digits.data(), end, number);
  if (read.ec != std::errc() || read.ptr != end || digits[0] == '-') return std::nullopt;
  return number;
}

}  // namespace statigrad::detail
