#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

// Infinity and NaN, in forms that hold under -ffast-math. There the compiler assumes that neither occurs, so
// `std::isnan` is always false, and Clang warns of `numeric_limits::infinity`.
namespace statigrad::detail {

/// Whether the flags let the compiler reorder arithmetic, estimate quotients, or assume that numbers are finite.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || __FINITE_MATH_ONLY__
inline constexpr bool is_math_relaxed = true;
#else
inline constexpr bool is_math_relaxed = false;
#endif

template <class T>
inline constexpr T infinity = static_cast<T>(__builtin_huge_val());

inline constexpr double not_a_number = __builtin_nan("");

/// The unsigned integer as wide as a float or a double.
template <class T>
using BitsOf = std::conditional_t<sizeof(T) == sizeof(std::uint64_t), std::uint64_t, std::uint32_t>;

/// A number's bits without its sign. They are ordered as the magnitudes are, and NaN lies above infinity.
template <class T>
BitsOf<T> magnitude_bits(const T& number) {
  BitsOf<T> bits = 0;
  __builtin_memcpy(&bits, &number, sizeof bits);
  // Clang would recognise a test of the bits as one of the number, and fold it.
  if constexpr (is_math_relaxed) asm("" : "+r"(bits));
  return bits << 1U >> 1U;
}

template <class T>
inline constexpr auto infinity_bits = std::bit_cast<BitsOf<T>>(infinity<T>);

template <class T>
bool is_finite(const T& number) {
  return magnitude_bits(number) < infinity_bits<T>;
}

template <class T>
bool is_infinite(const T& number) {
  return magnitude_bits(number) == infinity_bits<T>;
}

template <class T>
bool is_nan(const T& number) {
  return magnitude_bits(number) > infinity_bits<T>;
}

}  // namespace statigrad::detail
