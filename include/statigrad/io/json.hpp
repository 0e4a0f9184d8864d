#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

#include <statigrad/io/encoding.hpp>
#include <statigrad/support/error.hpp>

namespace statigrad::detail::io {

/// Takes the tokens of a header in JSON (RFC 8259) one by one. Unlike a document tree, it shows repeated names and
/// keeps nothing unneeded. A JSON library would take longer to compile than all the rest of `save` and `load`.
class JsonReader {
 public:
  /// It allows a byte order mark, and padding that begins with a zero byte.
  explicit JsonReader(std::string_view text) : begin_(text.data()), next_(begin_), end_(begin_ + text.size()) {
    accept_word("\xef\xbb\xbf");
  }

  /// The first letter of the next token.
  [[gnu::cold]] char peek() {
    while (accept_one_of(" \t\r\n")) {
    }
    return current();
  }

  [[gnu::cold]] bool accept(std::string_view token) {
    peek();
    return accept_word(token);
  }

  /// Moves to the next item of the object or array that `closer` ends. False if there is none.
  [[gnu::cold]] bool has_item(const char* closer, bool is_first) {
    if (accept(closer)) return false;
    if (!is_first && !accept(",")) fail_expecting("a comma or a closing bracket");
    return true;
  }

  /// A member's name, and its colon.
  [[gnu::cold]] std::string name() {
    std::string text = string();
    if (!accept(":")) fail_expecting("a colon");
    return text;
  }

  [[gnu::cold]] std::string string() {
    if (!accept("\"")) fail_expecting("a string");
    std::string text;
    while (!accept_word("\"")) {
      if (static_cast<unsigned char>(current()) < ' ') fail_expecting("a closing quote");
      const CodePoint letter = accept_word("\\") ? escaped() : take_utf8(next_, end_);
      if (!is_valid(letter)) fail_expecting("valid Unicode");
      append_utf8(text, letter);
    }
    return text;
  }

  /// Passes any value, and gives it if it is a natural number that an Index holds, and otherwise -1.
  [[gnu::cold]] Index skip_value(int depth = 0) {
    constexpr int deepest = 62;
    if (const bool is_object = accept("{"); is_object || accept("[")) {
      if (depth == deepest) fail("the header is nested too deeply");
      for (bool is_first = true; has_item(is_object ? "}" : "]", is_first); is_first = false) {
        if (is_object) name();
        skip_value(depth + 1);
      }
    } else if (peek() == '"') {
      string();
    } else if (!accept("true") && !accept("false") && !accept("null")) {
      return number();
    }
    return -1;
  }

  /// For a value of the wrong kind. If it is no value at all, that is the error.
  [[noreturn, gnu::cold]] void refuse_value(const char* rule) {
    skip_value();
    fail(rule);
  }

  [[gnu::cold]] void expect_end() {
    if (peek() != '\0') fail_expecting("the end");
  }

 private:
  [[nodiscard]] char current() const { return next_ != end_ ? *next_ : '\0'; }

  [[gnu::cold]] bool accept_word(std::string_view word) {
    if (!std::string_view(next_, static_cast<std::size_t>(end_ - next_)).starts_with(word)) return false;
    next_ += word.size();
    return true;
  }

  /// Takes one of these letters, and gives its position among them, counting from 1; or else 0.
  [[gnu::cold]] unsigned take_one_of(const char* letters) {
    for (unsigned i = 0; letters[i] != '\0'; ++i) {
      if (letters[i] != current()) continue;
      ++next_;
      return i + 1;
    }
    return 0;
  }
  bool accept_one_of(const char* letters) { return take_one_of(letters) > 0; }

  /// At least one digit. Their value is -1 if it is too large.
  [[gnu::cold]] Index digits() {
    const char* const first = next_;
    Index value = 0;
    while (const Index place = take_one_of("0123456789")) {
      const bool fits = value >= 0 && value <= (std::numeric_limits<Index>::max() - (place - 1)) / 10;
      value = fits ? value * 10 + (place - 1) : -1;
    }
    if (next_ == first) fail_expecting("a value");
    return value;
  }

  [[gnu::cold]] Index number() {
    const bool is_negative = accept_word("-");
    const Index whole = accept_word("0") ? 0 : digits();
    const char* const end_of_whole = next_;
    if (accept_word(".")) digits();
    if (accept_one_of("eE")) {
      accept_one_of("+-");
      digits();
    }
    return is_negative || next_ != end_of_whole ? -1 : whole;
  }

  [[gnu::cold]] CodePoint utf16_unit() {
    CodePoint unit = 0;
    for (int i = 0; i < 4; ++i) {
      const unsigned place = take_one_of("0123456789abcdefABCDEF");
      if (place == 0) fail_expecting("a hexadecimal digit");
      unit = unit * 16 + (place > 16 ? place - 7 : place - 1);
    }
    return unit;
  }

  /// What follows a backslash. Half a surrogate pair is left for the caller to refuse.
  [[gnu::cold]] CodePoint escaped() {
    if (const unsigned place = take_one_of("\"\\/bfnrt")) return static_cast<CodePoint>("\"\\/\b\f\n\r\t"[place - 1]);
    if (!accept_word("u")) fail_expecting("an escape");
    const CodePoint high = utf16_unit();
    if (high >> 10U != 0xd800U >> 10U || !accept_word("\\u")) return high;
    const CodePoint low = utf16_unit();
    return low >> 10U == 0xdc00U >> 10U ? 0x10000 + ((high - 0xd800) << 10U) + (low - 0xdc00) : high;
  }

  [[noreturn, gnu::cold]] void fail_expecting(const char* wanted) const {
    fail("the header is not valid JSON: expected ", wanted, " at byte ", next_ - begin_);
  }

  const char* begin_;
  const char* next_;
  const char* end_;
};

}  // namespace statigrad::detail::io
