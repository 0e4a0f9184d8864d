#pragma once

#include <array>
#include <cstddef>
#include <iosfwd>
#include <string>
#include <utility>

#include <statigrad/support/error.hpp>

namespace statigrad::detail {

/// A tensor's extents or strides: a std::array that can be printed.
template <std::size_t Rank>
struct Sizes : std::array<Index, Rank> {
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Sizes& sizes) {
    std::string text;
    append_to(text, Extents{sizes.data(), Rank});
    return stream << text;
  }
};

}  // namespace statigrad::detail

template <std::size_t Rank>
struct std::tuple_size<statigrad::detail::Sizes<Rank>> : std::integral_constant<std::size_t, Rank> {};

template <std::size_t Position, std::size_t Rank>
struct std::tuple_element<Position, statigrad::detail::Sizes<Rank>> : std::type_identity<statigrad::Index> {};
