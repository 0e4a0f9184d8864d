#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/message.hpp>
#include <statigrad/io/stored_array.hpp>
#include <statigrad/support/floats.hpp>
#include <statigrad/tensor/handle.hpp>

// From a file's elements to a tensor's. Going by way of double or int64 takes one reader and one writer for each type,
// where a loop for each pair of types would take seconds to compile.
namespace statigrad::detail::io {

/// Eigen has half and bfloat16, but including it would cost a program that only reads files 0.6 s, or 1.3 s with
/// -march=native.
inline double half_to_double(std::uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10U & 0x1fU);
  const auto fraction = static_cast<double>(bits & 0x3ffU);
  double magnitude = fraction == 0 ? infinity<double> : not_a_number;
  if (exponent < 31) magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

inline std::int64_t sign_extended(std::uint64_t bits, std::size_t width) {
  const std::size_t spare = 64 - 8 * width;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

inline double value_of(std::uint64_t bits, StoredType type) {
  using enum StoredType::Kind;
  switch (type.kind) {
    case boolean: return bits != 0 ? 1 : 0;
    case integer: return static_cast<double>(sign_extended(bits, type.width));
    case bfloat: return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16U));
    case real:
      if (type.width == 2) return half_to_double(bits);
      return type.width == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
    default: return static_cast<double>(bits);
  }
}

template <Element T>
bool holds(std::int64_t value) {
  return std::is_floating_point_v<T> || static_cast<std::int64_t>(static_cast<T>(value)) == value;
}

/// A floating-point type may round a value but not overflow. An integer type must keep it exactly.
template <Element T>
bool holds(double value) {
  if constexpr (std::is_integral_v<T>) {
    return value >= -0x1p63 && value < 0x1p63 && value == std::trunc(value) &&
           holds<T>(static_cast<std::int64_t>(value));
  } else if constexpr (std::is_same_v<T, float>) {
    constexpr double rounds_to_infinity = 0x1.ffffffp127;
    return std::abs(value) < rounds_to_infinity || !is_finite(value);
  } else {
    static_assert(std::is_same_v<T, double>, "say which values a new element type holds");
    return true;
  }
}

inline bool holds(DType dtype, double value) {
  return visit_dtype(dtype, [&]<class T>(std::type_identity<T>) { return holds<T>(value); });
}

bool store(auto value, DType dtype, void* out) {
  return visit_dtype(dtype, [=]<class T>(std::type_identity<T>) {
    if (!holds<T>(value)) return false;
    *static_cast<T*>(out) = static_cast<T>(value);
    return true;
  });
}

/// Writes one element to `out`. False if `dtype` cannot hold it.
inline bool convert_element(std::uint64_t bits, StoredType type, DType dtype, void* out) {
  using enum StoredType::Kind;
  if (!is_floating(dtype) && (type.kind == integer || type.kind == natural)) {  // A double would round large ones.
    const auto whole = type.kind == integer ? sign_extended(bits, type.width) : static_cast<std::int64_t>(bits);
    return (type.kind == integer || whole >= 0) && store(whole, dtype, out);
  }
  return store(value_of(bits, type), dtype, out);
}

/// A new block, packed in C order, with the array's elements as `dtype`.
[[gnu::noinline]] inline Handle convert(const StoredArray& array, DType dtype) {
  if (array.type.kind == StoredType::Kind::unsupported) fail("its element type is not supported");
  if (array.extents.size > max_rank) fail("it has ", array.extents.size, " axes; the limit is ", max_rank);
  Handle handle = Handle::allocate(dtype, array.shape(), array.order);
  auto* out = static_cast<char*>(handle->data());
  // Booleans take the slow way, as a file may spell true with any byte but 0.
  if (array.type == stored_type(dtype) && array.endian == std::endian::native && dtype != DType::boolean) {
    array.bytes.copy(out, handle->bytes());
  } else {
    const StoredType type = array.type;
    for (std::size_t at = 0; at < array.bytes.size(); at += type.width, out += size_of(dtype)) {
      const std::uint64_t bits = integer_from({array.bytes.data() + at, type.width}, array.endian);
      if (!convert_element(bits, type, dtype, out)) {
        fail("the value ", number_text(value_of(bits, type)), " does not fit in ", name_of(dtype));
      }
    }
  }
  return in_c_order(handle);
}

}  // namespace statigrad::detail::io
