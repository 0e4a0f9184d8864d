#pragma once

#include <concepts>
#include <type_traits>

#include <statigrad/model/model.hpp>

// How a layer takes sizes that are either constants or run-time extents. See nn/linear.hpp for the pattern:
// - Its public name is an alias that puts each size's type before the size. So `Linear<3, 5>` is one type whichever
//   integers spell it, and templates can deduce its sizes as `int` or as `auto`.
// - With constants the layer is an aggregate. Its last template argument selects, for run-time extents, a
//   specialisation that derives from that aggregate and adds a constructor. That does nothing inside the compiler,
//   and must not say so by an early return, which GCC 12 does not see in a constructor.
namespace statigrad::detail {

template <auto Size>
using SizeType = std::conditional_t<std::is_same_v<std::remove_const_t<decltype(Size)>, Dim>, Dim, int>;

template <class S>
concept RunTimeShape = S::dynamic_rank > 0;

template <class S>
using IfRunTime = std::conditional_t<RunTimeShape<S>, S, Shape<>>;

/// The sizes that a layer's constructor takes: none if all are constants.
template <auto... Size>
using RunTimeSizes = IfRunTime<Shape<static_cast<SizeType<Size>>(Size)...>>;

/// Gives a layer's member all its extents, unless they are constants or an option has turned it off.
template <class Member>
void size_member([[maybe_unused]] Member& member, [[maybe_unused]] std::integral auto... extents) {
  if constexpr (requires { requires RunTimeShape<typename Member::Shape>; }) {
    const Index shape[] = {extents...};
    give_sizes(*Access::handle(member), {shape, sizeof...(extents)});
  }
}

}  // namespace statigrad::detail
