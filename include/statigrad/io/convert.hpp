#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/message.hpp>
#include <statigrad/io/stored_array.hpp>
#include <statigrad/support/floats.hpp>
#include <statigrad/tensor/handle.hpp>

// From a file's elements to a tensor's. Going by way of double or int64 takes one reader and one writer for each type,
// where a loop for each pair of types would take seconds to compile.
namespace statigrad::detail::io {

inline double value_of(std::uint64_t bits, StoredType type) {
  using enum StoredType::Kind;
  switch (type.kind) {
    case boolean: return bits != 0 ? 1 : 0;
    case integer: return static_cast<double>(sign_extended(bits, type.width));
    case bfloat: return std::bit_cast<bfloat16>(static_cast<std::uint16_t>(bits));
    case real:
      if (type.width == 2) return std::bit_cast<float16>(static_cast<std::uint16_t>(bits));
      return type.width == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
    default: return static_cast<double>(bits);
  }
}

template <Storable T>
bool holds(std::int64_t value) {
  return !std::is_integral_v<T> || static_cast<std::int64_t>(static_cast<T>(value)) == value;
}

/// A floating-point type may round a value but not overflow. An integer type must keep it exactly.
template <Storable T>
bool holds(double value) {
  if constexpr (std::is_integral_v<T>) {
    return value >= -0x1p63 && value < 0x1p63 && value == std::trunc(value) &&
           holds<T>(static_cast<std::int64_t>(value));
  } else if constexpr (std::is_same_v<T, float>) {
    constexpr double rounds_to_infinity = 0x1.ffffffp127;
    return std::abs(value) < rounds_to_infinity || !is_finite(value);
  } else if constexpr (NarrowFloat<T>) {
    return !is_finite(value) || (holds<float>(value) && is_finite(float{T(value)}));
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
  // A double would round large integers.
  if ((type.kind == integer || type.kind == natural) && !stored_type(dtype).is_real()) {
    const auto whole = type.kind == integer ? sign_extended(bits, type.width) : static_cast<std::int64_t>(bits);
    return (type.kind == integer || whole >= 0) && store(whole, dtype, out);
  }
  return store(value_of(bits, type), dtype, out);
}

/// Never for booleans, as a file may spell true with any byte but 0.
inline bool is_copied_as_it_is(StoredType type, std::endian endian, DType dtype) {
  return type == stored_type(dtype) && endian == std::endian::native && dtype != DType::boolean;
}

/// Whether no element of a file's type can be refused.
inline bool holds_all(DType dtype, StoredType type) {
  return type == stored_type(dtype) || dtype == DType::float64 ||
         (dtype == DType::float32 && type != stored_type(DType::float64));
}

/// The loop between float and 16 bits, which whole models take. False if a finite number has become infinite.
template <class From, class To>
[[gnu::noinline]] bool convert_quickly(std::string_view bytes, void* out) {
  int overflows = 0;
  for (std::size_t i = 0; i < bytes.size() / sizeof(From); ++i) {
    From given{};
    std::memcpy(static_cast<void*>(&given), bytes.data() + i * sizeof(From), sizeof given);
    const To converted = static_cast<To*>(out)[i] = float{given};
    if constexpr (NarrowFloat<To>) overflows |= int{is_finite(given)} & int{!is_finite(float{converted})};
  }
  return overflows == 0;
}

/// Writes packed elements to `out` as `dtype`, or throws at one that does not fit.
[[gnu::noinline]] inline void convert_elements(std::string_view bytes, StoredType type, std::endian endian, DType dtype,
                                               void* out) {
  auto* next = static_cast<char*>(out);
  if (is_copied_as_it_is(type, endian, dtype)) {
    bytes.copy(next, bytes.size());
    return;
  }
  const auto goes = [&](DType from, DType to) { return dtype == to && is_copied_as_it_is(type, endian, from); };
  if ((goes(DType::bfloat16, DType::float32) && convert_quickly<bfloat16, float>(bytes, out)) ||
      (goes(DType::float16, DType::float32) && convert_quickly<float16, float>(bytes, out)) ||
      (goes(DType::float32, DType::bfloat16) && convert_quickly<float, bfloat16>(bytes, out))) {
    return;
  }
  for (std::size_t at = 0; at < bytes.size(); at += type.width, next += size_of(dtype)) {
    const std::uint64_t bits = integer_from({bytes.data() + at, type.width}, endian);
    if (!convert_element(bits, type, dtype, next)) {
      fail("the value ", number_text(value_of(bits, type)), " does not fit in ", name_of(dtype));
    }
  }
}

inline void require_convertible(const StoredArray& array) {
  if (array.type.kind == StoredType::Kind::unsupported) fail("its element type is not supported");
  if (array.extents.size > max_rank) fail("it has ", array.extents.size, " axes; the limit is ", max_rank);
}

/// A new block, packed in C order, with the array's elements as `dtype`.
[[gnu::noinline, gnu::cold]] inline Handle convert(const StoredArray& array, DType dtype) {
  require_convertible(array);
  Handle handle = Handle::allocate(dtype, array.shape());
  const Block source = array.as_block();
  const Handle packed = source.packed ? Handle() : Handle::allocate(source.dtype, array.shape());
  if (packed) copy_elements(source, *packed);
  convert_elements({static_cast<const char*>(packed ? packed->address : source.address), source.bytes()}, array.type,
                   array.endian, dtype, handle->address);
  return handle;
}

}  // namespace statigrad::detail::io
