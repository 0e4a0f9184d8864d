#pragma once

#include <utility>

#include <statigrad/ops/axes.hpp>

namespace statigrad {

/// Zeros, with the shape and element type of `x`.
template <detail::Array X>
constexpr auto zeros_like(X&& x) {
  return detail::apply<detail::Op<"zeros_like", detail::ir::full_like, 0>>(std::forward<X>(x));
}

/// Ones, with the shape and element type of `x`.
template <detail::Array X>
constexpr auto ones_like(X&& x) {
  return detail::apply<detail::Op<"ones_like", detail::ir::full_like, 1>>(std::forward<X>(x));
}

}  // namespace statigrad
