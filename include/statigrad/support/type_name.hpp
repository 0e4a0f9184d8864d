#pragma once

#include <cstddef>
#include <string_view>

// The names of types and values, as the compiler spells them.
namespace statigrad::detail {

/// The template argument in a function's `__PRETTY_FUNCTION__`.
constexpr std::string_view argument_in(std::string_view signature) {
  signature.remove_prefix(signature.find(" = ") + 3);
  signature.remove_suffix(1);
  return signature;
}

template <class T>
constexpr auto compilers_type() {
  return argument_in(__PRETTY_FUNCTION__);
}
template <auto V>
constexpr auto compilers_value() {
  return argument_in(__PRETTY_FUNCTION__);
}

constexpr bool is_in_identifier(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0;
}

constexpr std::string_view last_identifier(std::string_view text) {
  while (!text.empty() && !is_in_identifier(text.back())) text.remove_suffix(1);
  std::size_t start = text.size();
  while (start > 0 && is_in_identifier(text[start - 1])) --start;
  return text.substr(start);
}

/// Without namespaces and template arguments.
template <class T>
constexpr std::string_view plain_name() {
  std::string_view name = compilers_type<T>();
  for (int depth = 0; name.back() == '>' || depth > 0; name.remove_suffix(1)) {
    depth += name.back() == '>' ? 1 : name.back() == '<' ? -1 : 0;
  }
  return last_identifier(name);
}

}  // namespace statigrad::detail
