#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace statigrad::detail {

/// The number that the whole text spells in decimal digits, if a T holds it.
template <class T = int>
[[gnu::cold]] std::optional<T> natural_number(std::string_view digits) {
  T number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size() || digits[0] == '-') return std::nullopt;
  return number;
}

}  // namespace statigrad::detail
