#pragma once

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

[[gnu::cold, gnu::noinline]] inline void append_to(std::string& text, const char* part) { text += part; }
[[gnu::cold, gnu::noinline]] inline void append_to(std::string& text, const std::string& part) { text += part; }
[[gnu::cold, gnu::noinline]] inline void append_to(std::string& text, Index part) { text += std::to_string(part); }
[[gnu::cold, gnu::noinline]] inline void append_to(std::string& text, Extents part) {
  append_to(text, "[");
  for (int axis = 0; axis < part.count; ++axis) {
    append_to(text, axis > 0 ? ", " : "");
    append_to(text, part.values[axis]);
  }
  append_to(text, "]");
}

/// Throws an Error made of texts, integers and shapes. It is kept out of line, so a check costs its caller one branch.
/// The parts come by value, so that texts of all lengths share their code.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {
  std::string message;
  (append_to(message, parts), ...);
  throw Error(message);
}

}  // namespace detail
}  // namespace statigrad
