#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <boost/mp11/algorithm.hpp>

#include <statigrad/support/index.hpp>

namespace statigrad::detail {

enum class DType : std::uint8_t { boolean, uint8, int8, int16, int32, int64, float32, float64 };

/// In the order of DType.
using ElementTypes =
    boost::mp11::mp_list<bool, std::uint8_t, std::int8_t, std::int16_t, std::int32_t, std::int64_t, float, double>;

template <class T>
concept Element = boost::mp11::mp_contains<ElementTypes, std::remove_const_t<T>>::value;

template <Element T>
inline constexpr auto dtype_of = static_cast<DType>(boost::mp11::mp_find<ElementTypes, std::remove_const_t<T>>::value);

template <DType D>
using TypeOf = boost::mp11::mp_at_c<ElementTypes, static_cast<std::size_t>(D)>;

constexpr bool is_floating(DType dtype) { return dtype >= DType::float32; }

constexpr Index size_of(DType dtype) {
  constexpr Index sizes[] = {1, 1, 1, 2, 4, 8, 4, 8};
  return sizes[static_cast<int>(dtype)];
}

constexpr const char* name_of(DType dtype) {
  constexpr const char* names[] = {"bool", "uint8", "int8", "int16", "int32", "int64", "float", "double"};
  return names[static_cast<int>(dtype)];
}

}  // namespace statigrad::detail
