#pragma once

#include <cstddef>
#include <type_traits>

#include <boost/hana/basic_tuple.hpp>

// The members of a plain struct, such as a layer's options, found without its help. Boost.PFR does this, but it came
// with Boost 1.75, and we support 1.74. It also takes 0.1 s to include.
namespace statigrad::detail {

struct AnyField {
  template <class T>
  constexpr operator T() const;
};

template <class T, class... Known>
constexpr std::size_t field_count() {
  if constexpr (requires { T{Known{}..., AnyField{}}; }) {
    return field_count<T, Known..., AnyField>();
  } else {
    return sizeof...(Known);
  }
}

inline constexpr std::size_t max_fields = 10;

// C++20 has no structured binding of a pack.
#define STATIGRAD_FIELDS(count, ...)           \
  if constexpr (field_count<T>() == (count)) { \
    const auto& [__VA_ARGS__] = value;         \
    return addresses(__VA_ARGS__);             \
  } else

/// A hana::basic_tuple of pointers to the members.
template <class T>
constexpr auto fields_of([[maybe_unused]] const T& value) {
  constexpr auto addresses = [](const auto&... field) { return boost::hana::make_basic_tuple(&field...); };
  STATIGRAD_FIELDS(1, a)
  STATIGRAD_FIELDS(2, a, b)
  STATIGRAD_FIELDS(3, a, b, c)
  STATIGRAD_FIELDS(4, a, b, c, d)
  STATIGRAD_FIELDS(5, a, b, c, d, e)
  STATIGRAD_FIELDS(6, a, b, c, d, e, f)
  STATIGRAD_FIELDS(7, a, b, c, d, e, f, g)
  STATIGRAD_FIELDS(8, a, b, c, d, e, f, g, h)
  STATIGRAD_FIELDS(9, a, b, c, d, e, f, g, h, i)
  STATIGRAD_FIELDS(10, a, b, c, d, e, f, g, h, i, j) { return addresses(); }
}

#undef STATIGRAD_FIELDS

}  // namespace statigrad::detail
