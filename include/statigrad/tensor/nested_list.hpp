#pragma once

#include <initializer_list>

#include <statigrad/support/error.hpp>

namespace statigrad::detail {

template <class T, int Rank>
struct Nesting {
  using Type = std::initializer_list<typename Nesting<T, Rank - 1>::Type>;
};
template <class T>
struct Nesting<T, 0> {
  using Type = T;
};

/// Braces nested `Rank` deep around values of type T; at rank 0, one value.
template <class T, int Rank>
using NestedList = typename Nesting<T, Rank>::Type;

/// Writes the extents that the first row of each level has.
template <class T>
void measure_list(const T& /*value*/, Index* /*extents*/) {}
template <class Row>
void measure_list(std::initializer_list<Row> rows, Index* extents) {
  *extents = static_cast<Index>(rows.size());
  if (rows.size() > 0) measure_list(*rows.begin(), extents + 1);
}

template <class T>
T* copy_list(const T& value, const Index* /*extents*/, T* out) {
  *out = value;
  return out + 1;
}
template <class T, class Row>
T* copy_list(std::initializer_list<Row> rows, const Index* extents, T* out) {
  const auto count = static_cast<Index>(rows.size());
  if (count != *extents) fail("a nested list has a row of ", count, " entries beside one of ", *extents);
  for (const Row& row : rows) out = copy_list(row, extents + 1, out);
  return out;
}

}  // namespace statigrad::detail
