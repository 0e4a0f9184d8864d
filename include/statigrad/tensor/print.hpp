#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iosfwd>
#include <limits>
#include <string>
#include <type_traits>

#include <statigrad/support/floats.hpp>
#include <statigrad/tensor/tensor.hpp>

// Tensors as text, by NumPy's rules and with its default options. No locale has a say.
namespace statigrad {
namespace detail {

template <class = void>
std::string padded_left(const std::string& text, std::size_t width, char filler = ' ') {
  return std::string(width - std::min(width, text.size()), filler) + text;
}

/// A finite number in three parts, such as "-1", "25" and "+03".
struct Digits {
  static constexpr std::size_t most_decimals = 8;

  std::string whole;
  std::string decimals;
  std::string exponent;

  /// Without a precision, there are as many digits as tell the number from its neighbours.
  static Digits of(auto number, bool is_scientific, auto... precision) {
    char buffer[64];
    const auto format = is_scientific ? std::chars_format::scientific : std::chars_format::fixed;
    const std::string text(
        buffer, std::to_chars(buffer, buffer + sizeof buffer, number, format, static_cast<int>(precision)...).ptr);
    const std::string mantissa = text.substr(0, text.find('e'));
    const std::size_t point = mantissa.find('.');
    return {mantissa.substr(0, point), point == std::string::npos ? "" : mantissa.substr(point + 1),
            is_scientific ? text.substr(mantissa.size() + 1) : ""};
  }

  static Digits rounded(auto number, bool is_scientific) {
    Digits digits = of(number, is_scientific);
    if (digits.decimals.size() > most_decimals) digits = of(number, is_scientific, most_decimals);
    digits.decimals.erase(digits.decimals.find_last_not_of('0') + 1);
    return digits;
  }
};

template <class T>
std::string number_text(T number) {
  if constexpr (std::is_same_v<T, bool>) {
    return number ? "True" : "False";
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(number);
  } else {
    if (!is_finite(number)) return is_nan(number) ? "nan" : number < 0 ? "-inf" : "inf";
    const bool is_scientific = number != 0 && (std::abs(number) < 1e-4 || std::abs(number) >= 1e16);
    const auto [whole, decimals, exponent] = Digits::of(number, is_scientific);
    if (!is_scientific) return whole + '.' + (decimals.empty() ? "0" : decimals);
    return whole + (decimals.empty() ? "" : ".") + decimals + 'e' + exponent;
  }
}

/// Writes numbers so that they line up. `for_each(visit)` goes through all that will be written.
template <class T>
class Column {
 public:
  explicit Column(const auto& for_each) {
    if constexpr (std::is_floating_point_v<T>) {
      choose_notation(for_each);
      for_each([&](T number) {
        if (!is_finite(number)) return;
        const Digits digits = Digits::rounded(number, is_scientific_);
        decimals_ = std::max(decimals_, digits.decimals.size());
        exponent_ = std::max(exponent_, digits.exponent.size());
      });
    }
    for_each([&](T number) { width_ = std::max(width_, text(number).size()); });
  }

  [[nodiscard]] std::string text(T number) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (is_finite(number)) return padded_left(finite_text(number), width_);
    }
    return padded_left(number_text(number), width_);
  }

 private:
  void choose_notation(const auto& for_each) {
    T least = std::numeric_limits<T>::max();
    T most = 0;
    for_each([&](T number) {
      if (!is_finite(number) || number == 0) return;
      least = std::min(least, std::abs(number));
      most = std::max(most, std::abs(number));
    });
    constexpr T large = std::is_same_v<T, float> ? 1e6 : 1e8;
    is_scientific_ = most >= large || least < static_cast<T>(1e-4) || most / least > 1000;
  }

  [[nodiscard]] std::string finite_text(T number) const {
    const auto [whole, decimals, exponent] =
        is_scientific_ ? Digits::of(number, true, decimals_) : Digits::rounded(number, false);
    if (!is_scientific_) return whole + '.' + decimals + std::string(decimals_ - decimals.size(), ' ');
    return whole + '.' + decimals + 'e' + exponent[0] + padded_left(exponent.substr(1), exponent_ - 1, '0');
  }

  bool is_scientific_ = false;
  std::size_t decimals_ = 0;
  std::size_t exponent_ = 0;
  std::size_t width_ = std::is_same_v<T, bool> ? 5 : 0;
};

/// Lays out a block that has axes and elements. Of a large one it shows only the ends of each axis.
template <class T>
class Printer {
 public:
  explicit Printer(const Block& block)
      : block_(block), column_([&](const auto& visit) { for_each_shown(first(), 0, visit); }) {}

  [[nodiscard]] std::string text() const {
    std::string out;
    write(out, first(), 0);
    return out;
  }

 private:
  static constexpr Index most_elements = 1000;
  static constexpr Index edge = 3;
  static constexpr std::size_t line_width = 75;

  [[nodiscard]] const T* first() const { return static_cast<const T*>(block_.data()); }

  /// Calls `visit` with the start of each part that is shown, and with null for the gap.
  void for_each_part(const T* start, int axis, const auto& visit) const {
    const Index extent = block_.extents[axis];
    for (Index i = 0; i < extent; ++i) {
      if (i == edge && block_.size > most_elements && extent > 2 * edge) {
        visit(nullptr);
        i = extent - edge;
      }
      visit(start + i * block_.strides[axis]);
    }
  }

  void for_each_shown(const T* start, int axis, const auto& visit) const {
    if (axis == block_.rank) return visit(*start);
    for_each_part(start, axis, [&](const T* part) {
      if (part != nullptr) for_each_shown(part, axis + 1, visit);
    });
  }

  void write(std::string& out, const T* start, int axis) const {
    const auto depth = static_cast<std::size_t>(axis) + 1;
    const auto inner_axes = static_cast<std::size_t>(block_.rank) - depth;
    out += '[';
    for_each_part(start, axis, [&](const T* part) {
      const std::string word = part == nullptr ? "..." : inner_axes == 0 ? column_.text(*part) : "";
      if (out.back() != '[') {
        const std::size_t used = out.size() - (out.rfind('\n') + 1);
        if (inner_axes > 0 || used + 1 + word.size() > line_width - depth) {
          out.erase(out.find_last_not_of(' ') + 1);
          out.append(std::max<std::size_t>(inner_axes, 1), '\n').append(depth - 1, ' ');
        }
        out += ' ';
      }
      out += word;
      if (word.empty()) write(out, part, axis + 1);
    });
    out += ']';
  }

  const Block& block_;
  Column<T> column_;
};

}  // namespace detail

/// The text that `print` gives for the same array in NumPy.
template <class T, auto... E>
std::string to_string(const Tensor<T, E...>& tensor) {
  if constexpr (detail::NarrowFloat<T>) {
    const auto wide = detail::Access::wrap<Tensor<float, E...>>(
        detail::Handle::allocate(detail::DType::float32, detail::Access::handle(tensor)->shape()));
    std::copy_n(tensor.contiguous().data(), wide.size(), wide.data());
    return to_string(wide);
  } else if constexpr (sizeof...(E) == 0) {
    return detail::number_text(tensor.item());
  } else {
    return tensor.size() == 0 ? "[]" : detail::Printer<std::remove_const_t<T>>(*detail::Access::handle(tensor)).text();
  }
}

/// Prints `to_string(tensor)`.
template <class Traits, class T, auto... E>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Tensor<T, E...>& tensor) {
  return stream << to_string(tensor);
}

}  // namespace statigrad
