#pragma once

#include <cstddef>

#include <statigrad/support/index.hpp>

namespace statigrad::detail {

/// A string that can be a template argument. What does not fit is cut off.
template <std::size_t Capacity>
struct Text {
  char letters[Capacity]{};

  constexpr Text() = default;
  constexpr Text(const char (&literal)[Capacity]) { append(literal); }

  [[nodiscard]] constexpr const char* data() const { return letters; }

  [[nodiscard]] constexpr std::size_t size() const {
    std::size_t count = 0;
    while (letters[count] != '\0') ++count;
    return count;
  }

  constexpr Text& append(const char* text, std::size_t limit = Capacity) {
    std::size_t end = size();
    for (std::size_t i = 0; i < limit && text[i] != '\0' && end + 1 < Capacity; ++i) letters[end++] = text[i];
#if defined(__clang__)
    letters[end] = '\0';  // Unless this is written, Clang quotes some texts as numbers. GCC would quote it too.
#endif
    return *this;
  }

  constexpr Text& append_number(Index number) {
    if (number < 0) return append("-").append_number(-number);
    if (number >= 10) append_number(number / 10);
    const char digit = static_cast<char>('0' + number % 10);
    return append(&digit, 1);
  }

  constexpr bool operator==(const Text&) const = default;
};

/// Puts words into a signature that the compiler quotes.
template <Text>
struct Advice {};

}  // namespace statigrad::detail
