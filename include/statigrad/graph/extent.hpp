#pragma once

#include <statigrad/support/index.hpp>
#include <statigrad/support/list.hpp>

namespace statigrad::detail::ir {

/// An integer times a product of run-time symbols. Each symbol is a prime, so that multiplying, dividing and comparing
/// products is integer arithmetic. Strides and offsets are Extents too.
struct Extent {
  Index factor = 0;
  Index symbols = 1;

  constexpr Extent() = default;
  constexpr Extent(Index constant) : factor(constant) {}
  constexpr Extent(Index times, Index primes) : factor(times), symbols(times == 0 ? 1 : primes) {}

  [[nodiscard]] constexpr bool is_static() const { return symbols == 1; }
  /// Whether the quotient is whole for every value of the symbols.
  friend constexpr bool divides(Extent divisor, Extent multiple) {
    return divisor.factor != 0 && multiple.factor % divisor.factor == 0 && multiple.symbols % divisor.symbols == 0;
  }

  friend constexpr bool operator==(Extent a, Extent b) { return a.factor == b.factor && a.symbols == b.symbols; }
  friend constexpr Extent operator*(Extent a, Extent b) { return {a.factor * b.factor, a.symbols * b.symbols}; }
  /// Needs `divides(b, a)`.
  friend constexpr Extent operator/(Extent a, Extent b) { return {a.factor / b.factor, a.symbols / b.symbols}; }
};

/// A shape, or the strides that go with one.
using Dims = Small<Extent, max_rank>;

/// The number of elements in the axes from `begin` up to `end`.
constexpr Extent product(const Dims& dims, int begin = 0, int end = max_rank) {
  Extent result = 1;
  for (int axis = begin; axis < end && axis < dims.size; ++axis) result = result * dims.items[axis];
  return result;
}

/// The extents from `begin` up to `end`.
constexpr Dims part(const Dims& dims, int begin, int end = max_rank) {
  Dims result;
  for (int axis = begin < 0 ? 0 : begin; axis < end && axis < dims.size; ++axis) result.push(dims.items[axis]);
  return result;
}

constexpr Dims join(Dims front, const Dims& back) {
  for (const Extent extent : back) front.push(extent);
  return front;
}

}  // namespace statigrad::detail::ir
