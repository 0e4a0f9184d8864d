#pragma once

#include <utility>

#include <statigrad/ops/pointwise.hpp>

namespace statigrad {

/// The same value, through which no gradient passes.
template <detail::Array X>
constexpr auto stop_gradient(X&& x) {
  return detail::apply<detail::Op<"stop_gradient", detail::ir::stop_gradient>>(std::forward<X>(x));
}

}  // namespace statigrad
