#pragma once

#include <cstdio>
#include <initializer_list>
#include <stdexcept>
#include <string>

#include <statigrad/support/index.hpp>

namespace statigrad {

/// What the library throws for a mistake that only shows at run time. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// Several values that print as one shape: "[2, 3]".
struct Extents {
  const Index* values;
  int count;
};

/// A text, an integer or a shape in a message. One function spells them all, so a message costs little to compile.
struct MessagePart {
  const char* text = nullptr;
  Extents shape{nullptr, -1};
  Index number = 0;

  MessagePart(const char* letters) : text(letters) {}
  MessagePart(const std::string& letters) : text(letters.c_str()) {}
  MessagePart(Extents extents) : shape(extents) {}
  MessagePart(Index value) : number(value) {}
};

[[gnu::cold, gnu::noinline]] inline void append_to(std::string& text, const MessagePart& part) {
  if (part.shape.count >= 0) {
    append_to(text, "[");
    for (int axis = 0; axis < part.shape.count; ++axis) {
      append_to(text, axis > 0 ? ", " : "");
      append_to(text, part.shape.values[axis]);
    }
    append_to(text, "]");
  } else {
    char digits[24];
    if (part.text == nullptr) std::snprintf(digits, sizeof digits, "%lld", static_cast<long long>(part.number));
    text += part.text != nullptr ? part.text : digits;
  }
}

[[gnu::cold, gnu::noinline]] inline void append_all(std::string& text, std::initializer_list<MessagePart> parts) {
  for (const MessagePart& part : parts) append_to(text, part);
}

/// Texts, integers and shapes as one text.
std::string joined(const auto&... parts) {
  std::string text;
  append_all(text, {MessagePart(parts)...});
  return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_error(std::initializer_list<MessagePart> parts) {
  std::string message;
  append_all(message, parts);
  throw Error(message);
}

/// Throws an Error made of texts, integers and shapes. It is kept out of line, so a check costs its caller one branch.
/// The parts come by value, so that texts of all lengths share their code.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {
  throw_error({MessagePart(parts)...});
}

}  // namespace detail
}  // namespace statigrad
