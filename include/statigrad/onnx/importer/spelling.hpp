#pragma once

#include <charconv>
#include <limits>
#include <string>
#include <string_view>

#include <statigrad/onnx/distinct_names.hpp>
#include <statigrad/onnx/importer/several.hpp>
#include <statigrad/support/floats.hpp>
#include <statigrad/tensor/dtype.hpp>

// Spells numbers and names as C++. Text from a file enters the source only through `identifier` and `string_literal`.
namespace statigrad::detail::onnx::importer {

/// The parts with commas between them. Empty ones are left out.
inline std::string listed(const std::vector<std::string>& parts) {
  std::string all;
  for (const std::string& part : parts) all += (all.empty() || part.empty() ? "" : ", ") + part;
  return all;
}

inline std::string listed_integers(const Integers& numbers) {
  std::vector<std::string> parts;
  for (const Index number : numbers) parts.push_back(joined(number));
  return listed(parts);
}

/// Designated options, or nothing if there are none.
inline std::string options(const std::vector<std::string>& given) {
  return listed(given).empty() ? "" : '{' + listed(given) + '}';
}

inline std::string type_name(DType dtype) {
  return dtype == DType::boolean || is_floating(dtype) ? name_of(dtype) : joined("std::", name_of(dtype), "_t");
}

/// The fewest digits that give a finite number back in this type.
inline std::string digits_of(double number, DType dtype) {
  char letters[32]{};
  char* const end = letters + sizeof letters - 1;
  dtype == DType::float32 ? std::to_chars(letters, end, static_cast<float>(number))
                          : std::to_chars(letters, end, number);
  return joined(letters, std::string_view(letters).find_first_of(".e") == std::string_view::npos ? ".0" : "");
}

inline std::string real_literal(double number, DType dtype) {
  const std::string limits = joined("std::numeric_limits<", name_of(dtype), ">::");
  if (is_nan(number)) return limits + "quiet_NaN()";
  if (is_infinite(number)) return joined(number < 0 ? "-" : "", limits, "infinity()");
  return digits_of(number, dtype) + (dtype == DType::float32 ? "F" : "");
}

inline std::string integer_literal(Index number) {
  return number == std::numeric_limits<Index>::min() ? "std::numeric_limits<std::int64_t>::min()" : joined(number);
}

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
inline bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
inline bool is_alphanumeric(char letter) { return is_digit(letter) || is_lower(letter) || is_upper(letter); }
inline bool is_number(std::string_view word) { return !word.empty() && std::ranges::all_of(word, is_digit); }

/// A std::string_view of any bytes. All but a few harmless ones are octal escapes.
inline std::string string_literal(std::string_view bytes) {
  std::string literal = "\"";
  for (const char letter : bytes) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_plain = is_alphanumeric(letter) || std::string_view("_.:/- ").find(letter) != std::string_view::npos;
    literal += is_plain ? std::string(1, letter) : joined("\\", code / 64, code / 8 % 8, code % 8);
  }
  literal += '"';
  return bytes.find('\0') == std::string_view::npos ? literal : joined("{", literal, ", ", std::ssize(bytes), "}");
}

/// Keywords, the names that the source itself uses, and the macros of the usual headers that are not all capitals.
inline bool is_reserved(std::string_view word) {
  constexpr std::string_view words =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
      " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
      " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline"
      " int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
      " reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template"
      " this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile"
      " wchar_t while xor xor_eq"
      " forward item handle handles parts node onnx_origin onnx_sources sg std"
      " alloca assert assert_perror errno i386 issubnormal linux major makedev math_errhandling minor offsetof"
      " sched_priority setjmp sigmask stderr stdin stdout strdupa strndupa unix va_arg va_copy va_end va_start ";
  for (const char* family : {"statigrad", "Statigrad", "eigen_", "protozero_", "pthread_", "st_", "sa_", "si_",
                             "sigev_", "htobe", "htole", "L_", "P_", "M_"}) {
    if (word.starts_with(family)) return true;
  }
  return word.ends_with("toh") || words.find(joined(" ", std::string(word), " ")) != std::string_view::npos;
}

/// Letters, digits and single underscores that resemble the name, and mean nothing else to a compiler.
inline std::string identifier(std::string_view name, const char* fallback) {
  constexpr std::size_t longest = 48;
  std::string word;
  // A word of capitals may be a macro.
  const bool keeps_case = std::ranges::any_of(name.substr(0, longest), is_lower);
  for (const char letter : name.substr(0, longest)) {
    if (is_alphanumeric(letter))
      word += is_upper(letter) && !keeps_case ? static_cast<char>(letter - 'A' + 'a') : letter;
    if (!is_alphanumeric(letter) && !word.empty() && word.back() != '_') word += '_';
  }
  if (word.ends_with('_')) word.pop_back();
  if (word.empty()) return fallback;
  return is_digit(word[0]) || is_reserved(word) ? joined(fallback, "_", word) : word;
}

inline std::string type_identifier(std::string_view name, const char* fallback) {
  std::string word;
  bool begins = true;
  for (const char letter : identifier(name, fallback)) {
    if (letter != '_') word += begins && is_lower(letter) ? static_cast<char>(letter - 'a' + 'A') : letter;
    begins = letter == '_';
  }
  return std::ranges::any_of(word, is_lower) && !is_reserved(word) ? word : fallback + word;
}

/// The names of one C++ scope.
using Identifiers = DistinctNames<2>;

}  // namespace statigrad::detail::onnx::importer
