#pragma once

#include <statigrad/graph/extent.hpp>

// What a node knows besides its inputs, such as an axis or a stride. An op that has any names their struct as
// `Attributes`. The struct has `==`, by which equal nodes merge, and `numbers()`, which a program's listing shows.
namespace statigrad::detail::ir {

using Numbers = Small<Extent, 4 * max_rank>;

template <class T, int Capacity>
constexpr Numbers numbers_in(const Small<T, Capacity>& list) {
  Numbers numbers;
  for (const T& item : list) numbers.push(item);
  return numbers;
}

/// Attributes of any type. They belong to their graph, and nodes may share them.
struct AnyAttributes {
  bool (*equals)(const AnyAttributes& own, const AnyAttributes& other_of_that_type);
  Numbers (*numbers)(const AnyAttributes& own);
  void (*destroy)(const AnyAttributes* own);
};

template <class A>
struct TypedAttributes : AnyAttributes {
  A value;

  static constexpr const A& of(const AnyAttributes& any) { return static_cast<const TypedAttributes&>(any).value; }
  static constexpr bool are_equal(const AnyAttributes& a, const AnyAttributes& b) { return of(a) == of(b); }
  static constexpr Numbers numbers_of(const AnyAttributes& any) { return of(any).numbers(); }
  static constexpr void free(const AnyAttributes* any) { delete static_cast<const TypedAttributes*>(any); }

  static constexpr const AnyAttributes* make(const A& attributes) {
    return new TypedAttributes{{are_equal, numbers_of, free}, attributes};
  }
};

/// Tells apart nodes that are otherwise equal.
struct Serial {
  int number = 0;

  constexpr bool operator==(const Serial&) const = default;
  [[nodiscard]] constexpr Numbers numbers() const { return {number}; }
};

}  // namespace statigrad::detail::ir
