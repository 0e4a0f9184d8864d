#pragma once

#include <charconv>
#include <string>
#include <string_view>

#include <statigrad/support/error.hpp>

// Throughout io/, functions that run once for a file or a name are marked cold. That keeps the optimizer from inlining
// strings into them, which would cost every program that reads a file seconds of compile time.
namespace statigrad::detail::io {

inline bool is_control(char letter) { return static_cast<unsigned char>(letter) < ' ' || letter == '\x7f'; }

/// The text with its control characters spelled out, so that a message that holds it stays one line.
[[gnu::cold]] inline std::string printable(std::string_view text) {
  constexpr const char* digits = "0123456789abcdef";
  std::string result;
  for (const char letter : text) {
    if (is_control(letter)) {
      const char escape[] = {'\\', 'x', digits[letter / 16], digits[letter % 16], '\0'};
      append_to(result, escape);
    } else {
      result += letter;
    }
  }
  return result;
}

/// Text from a file, in quotes and of bounded length.
[[gnu::cold]] inline std::string excerpt(std::string_view text) {
  constexpr std::size_t limit = 120;
  std::string result;
  append_all(result, {"\"", printable(text.substr(0, limit)), text.size() > limit ? "...\"" : "\""});
  return result;
}

/// Of ASCII letters only, whatever the locale.
[[gnu::cold]] inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

[[gnu::cold]] inline std::string number_text(double value) {
  char letters[32]{};
  std::to_chars(letters, letters + sizeof letters - 1, value);
  return letters;
}

[[gnu::cold]] inline void append_to_list(std::string& list, const std::string& item) {
  if (!list.empty()) append_to(list, ", ");
  append_to(list, item);
}

/// Runs `action`, and puts `subject` (a file, or a tensor in it) before the message of any Error.
auto concerning(const std::string& subject, auto action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(printable(subject), ": ", error.what());
  }
}

}  // namespace statigrad::detail::io
