#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

// Floats of 16 bits, which only store numbers: all arithmetic is in float. Eigen has such types, but including it would
// cost a program that only reads files 0.6 s, or 1.3 s with -march=native. The conversions work on integers, so neither
// the rounding mode nor the flushing of denormal numbers changes them.
namespace statigrad {
namespace detail {

/// Drops the lowest bits, and rounds to the nearest, with halves to even.
constexpr std::uint32_t shift_rounding(std::uint32_t bits, std::uint32_t count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1U)) >> count;
}

inline constexpr std::uint32_t float_infinity_bits = 0x7f800000;

}  // namespace detail

/// The upper half of a float: the same range, with 8 significant bits. A weight of these takes half the memory.
struct bfloat16 {  // NOLINT(readability-identifier-naming): the name is PyTorch's.
  std::uint16_t bits = 0;

  constexpr bfloat16() = default;
  constexpr bfloat16(float number) {
    const auto wide = std::bit_cast<std::uint32_t>(number);
    const bool is_nan = (wide & 0x7fffffffU) > detail::float_infinity_bits;
    bits = static_cast<std::uint16_t>(is_nan ? wide >> 16U | 0x40U : detail::shift_rounding(wide, 16));
  }
  template <class T>
    requires std::integral<T> || std::same_as<T, double>
  constexpr bfloat16(T number) : bfloat16(static_cast<float>(number)) {}

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

/// IEEE's half precision: numbers up to 65,504, with 11 significant bits.
struct float16 {  // NOLINT(readability-identifier-naming): the name is PyTorch's.
  std::uint16_t bits = 0;

  constexpr float16() = default;
  constexpr float16(float number) {
    constexpr std::uint32_t least_normal = 113;  // as a float's exponent
    const auto wide = std::bit_cast<std::uint32_t>(number);
    const std::uint32_t magnitude = wide & 0x7fffffffU;
    const std::uint32_t exponent = magnitude >> 23U;
    std::uint32_t narrow = 0;
    if (exponent > 142) {
      narrow = magnitude > detail::float_infinity_bits ? 0x7e00 : 0x7c00;
    } else if (exponent >= least_normal) {
      narrow = detail::shift_rounding(magnitude - ((least_normal - 1) << 23U), 13);
    } else if (exponent >= least_normal - 11) {
      narrow = detail::shift_rounding((magnitude & 0x7fffffU) | 0x800000U, 13 + least_normal - exponent);
    }
    bits = static_cast<std::uint16_t>(narrow | (wide >> 16U & 0x8000U));
  }
  template <class T>
    requires std::integral<T> || std::same_as<T, double>
  constexpr float16(T number) : float16(static_cast<float>(number)) {}

  constexpr operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t normal = (magnitude << 13U) + (magnitude >= 0x7c00 ? 224U << 23U : 112U << 23U);
    const auto denormal = std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
    return std::bit_cast<float>((magnitude < 0x400 ? denormal : normal) | (bits & 0x8000U) << 16U);
  }
};

namespace detail {

template <class T>
concept NarrowFloat = std::same_as<const T, const bfloat16> || std::same_as<const T, const float16>;

}  // namespace detail
}  // namespace statigrad
