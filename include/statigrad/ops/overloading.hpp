#pragma once

#include <type_traits>
#include <utility>

#include <statigrad/ops/pointwise.hpp>

// Names such as floor, sign and cross belong to <cmath>, to Eigen and to users' programs as well, and their calls must
// not come here. So a function with such a name leaves numbers and other libraries' arrays alone, and takes its
// operands as `const X&...`: no argument fits that better than it fits another function, and any other is more
// specialised.
namespace statigrad::detail {

/// So many arrays, of which one at least is neither a number nor another library's.
template <int Count, class... X>
concept OwnOperands = sizeof...(X) == Count && !(Foreign<X> && ...) && (Array<const X&> && ...);

template <class X>
concept ForeignArray = Foreign<X> && !std::is_arithmetic_v<std::remove_cvref_t<X>>;

template <class A, class B>
concept MixedOperands = (ForeignArray<A> || ForeignArray<B>) && Operands<A, B>;

/// A const reference hides that another library's array is a temporary, which must be copied and not borrowed. So each
/// function of two operands has this overload beside it.
#define STATIGRAD_DETAIL_TAKE_MIXED(name)                                                  \
  template <class A, class B>                                                              \
    requires detail::MixedOperands<A, B>                                                   \
  constexpr auto name(A&& a, B&& b) {                                                      \
    return name(detail::operand(std::forward<A>(a)), detail::operand(std::forward<B>(b))); \
  }

}  // namespace statigrad::detail

namespace statigrad {

// Argument-dependent lookup does not follow a using-directive. So the functions in here, whose names <cmath> lacks,
// cannot take a call from a program's own function, even from one that converts its arguments.
namespace outside_adl {}
using namespace outside_adl;

}  // namespace statigrad
