#pragma once

#include <utility>

#include <statigrad/ops/axes.hpp>

namespace statigrad {
namespace detail::ir {

constexpr Value named(Value x) { return x.graph().observer != nullptr ? x.graph().observer->named(x) : x; }

}  // namespace detail::ir

/// `x` itself, under a name by which `log_values` reports it and its gradient. Elsewhere it adds nothing to a program.
template <detail::Text Name, detail::Array X>
constexpr auto named(X&& x) {
  return detail::apply<detail::Op<Name, detail::ir::named>>(std::forward<X>(x));
}

}  // namespace statigrad
