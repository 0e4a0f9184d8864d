#pragma once

#include <limits>

// Products for the rules of plugins, which may meet infinite weights, such as masked logits, and overflowed gradients.
namespace statigrad::detail {

/// `factor * x`, except that a factor of 0 turns the term off: it gives 0 for an infinite `x` too.
template <class Number>
Number scaled(double factor, Number x) {
  return factor == 0 ? Number(0.0) : factor * x;
}

/// `x`, with the largest finite number in place of infinity.
template <template <class> class Number, class T>
Number<T> saturated(Number<T> x) {
  constexpr double largest = std::numeric_limits<T>::max();
  return min(max(x, -largest), largest);
}

}  // namespace statigrad::detail
