#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include <statigrad/support/index.hpp>
#include <statigrad/support/text.hpp>

namespace statigrad {
namespace detail {

using Names = Text<40>;

/// Calls `visit` with each name of a product such as "batch*time".
constexpr void for_each_name(const Names& names, auto visit) {
  const std::size_t size = names.size();
  for (std::size_t begin = 0, end = 0; begin < size; begin = ++end) {
    while (end < size && names.letters[end] != '*') ++end;
    visit(Names{}.append(names.letters + begin, end - begin));
  }
}

}  // namespace detail

/// An extent that is known at run time: an integer times a product of names. Make one with `dim<"name">`.
struct Dim {
  Index factor = 1;
  detail::Names names;  ///< Sorted and joined by '*', so that equal products are equal values.

  constexpr bool operator==(const Dim&) const = default;

  friend constexpr Dim operator*(const Dim& a, Index b) { return {a.factor * b, a.names}; }
  friend constexpr Dim operator*(Index a, const Dim& b) { return b * a; }
  friend constexpr Dim operator*(Dim a, const Dim& b) {
    if (a.names.size() + b.names.size() + 2 > sizeof(a.names)) names_of_one_extent_must_fit_in_39_letters();
    detail::for_each_name(b.names, [&](const detail::Names& name) { a.names = with_name(a.names, name); });
    return a * b.factor;
  }

 private:
  // Not constexpr, so that a call stops the compiler, which then quotes the name.
  static void names_of_one_extent_must_fit_in_39_letters() {}

  static constexpr detail::Names with_name(const detail::Names& names, const detail::Names& added) {
    detail::Names result;
    const auto put = [&](const detail::Names& name) {
      result.append(result.size() > 0 ? "*" : "").append(name.data());
    };
    bool placed = false;
    detail::for_each_name(names, [&](const detail::Names& name) {
      if (!placed && std::string_view(added.data()) < name.data()) {
        put(added);
        placed = true;
      }
      put(name);
    });
    if (!placed) put(added);
    return result;
  }
};

namespace detail {

template <Text Name>
constexpr Dim named_dim() {
  static_assert(Name.size() > 0 && Name.size() < sizeof(Names), "dim: a name has 1 to 39 letters");
  static_assert(std::string_view(Name.data()).find('*') == std::string_view::npos,
                "dim: a name has no '*'; multiply two dims instead");
  return {1, Names{}.append(Name.data())};
}

}  // namespace detail

/// A named extent. All extents of one name in an expression are equal, and two different names never match.
template <detail::Text Name>
inline constexpr Dim dim = detail::named_dim<Name>();

/// A run-time extent without a name, such as what a strided convolution makes of a named height. It may match any
/// other.
inline constexpr Dim dynamic{};

namespace detail {

template <class T>
concept ExtentType = std::integral<std::remove_cvref_t<T>> || std::same_as<std::remove_cvref_t<T>, Dim>;

constexpr Index static_extent(std::integral auto extent) { return static_cast<Index>(extent); }
constexpr Index static_extent(const Dim&) { return unknown; }

/// Lets constants and names stand in one array: a constant is a factor without names.
struct Axis {
  Dim dim;
  bool is_static = true;

  constexpr Axis() = default;
  constexpr Axis(std::integral auto extent) : dim{static_cast<Index>(extent), {}} {}
  constexpr Axis(const Dim& extent) : dim(extent), is_static(false) {}
  [[nodiscard]] constexpr bool is_named() const { return dim.names.letters[0] != '\0'; }
  constexpr bool operator==(const Axis&) const = default;
};

constexpr void append_axis(auto& text, const Axis& axis) {
  if (axis.is_static) {
    text.append_number(axis.dim.factor);
    return;
  }
  text.append(axis.is_named() ? axis.dim.names.data() : "dynamic");
  if (axis.dim.factor != 1) text.append("*").append_number(axis.dim.factor);
}

/// The one spelling of an extent, as `3` and `std::size_t{3}` make different types.
constexpr int normalize(std::integral auto extent) { return static_cast<int>(extent); }
constexpr Dim normalize(const Dim& extent) { return extent; }

}  // namespace detail

/// The extents of a tensor or an expression, as a type.
template <auto... E>
struct Shape {
  static_assert((detail::ExtentType<decltype(E)> && ...), "an extent is an integer or a statigrad::dim");

  static constexpr int rank = sizeof...(E);
  /// How many extents are known only at run time.
  static constexpr int dynamic_rank = (0 + ... + (detail::static_extent(E) == detail::unknown ? 1 : 0));
};

namespace detail {

template <auto... E>
using NormalShape = Shape<normalize(E)...>;

/// The axes of a shape, and a spare one so that rank 0 is no special case.
template <class S>
inline constexpr auto axes_of = nullptr;
template <auto... E>
inline constexpr std::array<Axis, sizeof...(E) + 1> axes_of<Shape<E...>>{Axis(E)..., Axis()};

template <const auto& Axes, std::size_t I>
constexpr auto extent_at() {
  if constexpr (Axes[I].is_static) {
    return static_cast<int>(Axes[I].dim.factor);
  } else {
    return Axes[I].dim;
  }
}

template <const auto& Axes, std::size_t... I>
Shape<extent_at<Axes, I>()...> shape_from(std::index_sequence<I...>);

/// The Shape of the first `Rank` of these axes.
template <const auto& Axes, int Rank>
using ShapeFrom = decltype(shape_from<Axes>(std::make_index_sequence<static_cast<std::size_t>(Rank)>{}));

}  // namespace detail
}  // namespace statigrad
