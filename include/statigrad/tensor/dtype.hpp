#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <boost/mp11/algorithm.hpp>

#include <statigrad/support/error.hpp>
#include <statigrad/support/index.hpp>
#include <statigrad/tensor/narrow_floats.hpp>

namespace statigrad::detail {

/// The last two are only for storage. No node of a program has them: see ops/widening.hpp.
enum class DType : std::uint8_t { boolean, uint8, int8, int16, int32, int64, float32, float64, bfloat16, float16 };

/// In the order of DType, like the next.
using ElementTypes =
    boost::mp11::mp_list<bool, std::uint8_t, std::int8_t, std::int16_t, std::int32_t, std::int64_t, float, double>;
using StorableTypes = boost::mp11::mp_push_back<ElementTypes, bfloat16, float16>;

/// A type in which programs compute.
template <class T>
concept Element = boost::mp11::mp_contains<ElementTypes, std::remove_const_t<T>>::value;

template <class T>
concept Storable = Element<T> || NarrowFloat<T>;

template <Storable T>
inline constexpr auto dtype_of = static_cast<DType>(boost::mp11::mp_find<StorableTypes, std::remove_const_t<T>>::value);

template <DType D>
using TypeOf = boost::mp11::mp_at_c<StorableTypes, static_cast<std::size_t>(D)>;

/// The type that stored elements have in an expression.
template <class T>
using ComputedAs = std::conditional_t<NarrowFloat<T>, float, T>;

/// Calls `visit(std::type_identity<T>{})` with the element type that `dtype` stands for. The switch has no default, so
/// the compiler points here when a dtype is added.
template <class Visit>
constexpr decltype(auto) visit_dtype(DType dtype, Visit&& visit) {
  switch (dtype) {
    case DType::boolean: return visit(std::type_identity<bool>{});
    case DType::uint8: return visit(std::type_identity<std::uint8_t>{});
    case DType::int8: return visit(std::type_identity<std::int8_t>{});
    case DType::int16: return visit(std::type_identity<std::int16_t>{});
    case DType::int32: return visit(std::type_identity<std::int32_t>{});
    case DType::int64: return visit(std::type_identity<std::int64_t>{});
    case DType::float32: return visit(std::type_identity<float>{});
    case DType::float64: return visit(std::type_identity<double>{});
    case DType::bfloat16: return visit(std::type_identity<bfloat16>{});
    case DType::float16: return visit(std::type_identity<float16>{});
  }
  __builtin_unreachable();
}

constexpr bool is_floating(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

constexpr Index size_of(DType dtype) {
  constexpr Index sizes[] = {1, 1, 1, 2, 4, 8, 4, 8, 2, 2};
  return sizes[static_cast<int>(dtype)];
}

constexpr const char* name_of(DType dtype) {
  constexpr const char* names[] = {"bool",  "uint8", "int8",   "int16",    "int32",
                                   "int64", "float", "double", "bfloat16", "float16"};
  return names[static_cast<int>(dtype)];
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_dtype(DType dtype) {
  fail("float or double elements are needed here, not ", name_of(dtype));
}

/// `visit_dtype` for code that exists for the floating-point types alone.
template <class Visit>
void visit_floating(DType dtype, Visit&& visit) {
  visit_dtype(dtype, [&]<class T>([[maybe_unused]] std::type_identity<T> type) {
    if constexpr (is_floating(dtype_of<T>)) {
      visit(type);
    } else {
      refuse_dtype(dtype);
    }
  });
}

}  // namespace statigrad::detail
