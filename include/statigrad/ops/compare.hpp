#pragma once

#include <statigrad/ops/pointwise.hpp>

// Comparisons give arrays of bools, for `where` and `cond`. No gradient passes through them.
namespace statigrad {
namespace detail::ir {

struct Less : Cheap {
  static constexpr const char* name = "less";
  static auto apply(auto /*math*/, auto a, auto b) { return a < b; }
};
struct LessEqual : Cheap {
  static constexpr const char* name = "less_equal";
  static auto apply(auto /*math*/, auto a, auto b) { return a <= b; }
};
struct Equal : Cheap {
  static constexpr const char* name = "equal";
  static auto apply(auto /*math*/, auto a, auto b) { return a == b; }
};
struct And : Cheap {
  static constexpr const char* name = "and";
  static auto apply(auto /*math*/, auto a, auto b) { return a & b; }
};
struct Or : Cheap {
  static constexpr const char* name = "or";
  static auto apply(auto /*math*/, auto a, auto b) { return a | b; }
};

constexpr DType compared_type(Value a, Value b) {
  const DType dtype = numeric_type(common_type(a, b));
  // A number may lie outside a small integer type's range.
  return !is_floating(dtype) && (a.is_number || b.is_number) ? DType::int64 : dtype;
}

template <class Rule>
constexpr Value compare(Value a, Value b) {
  const DType dtype = compared_type(a, b);
  return pointwise<Rule>(DType::boolean, {cast(a, dtype).node, cast(b, dtype).node});
}

template <class Rule>
constexpr Value logical(Value a, Value b) {
  a.graph().require(a.dtype() == DType::boolean && b.dtype() == DType::boolean, "the operands must be of bools");
  return pointwise<Rule>(DType::boolean, {a.node, b.node});
}

constexpr Value less(Value a, Value b) { return compare<Less>(a, b); }
constexpr Value less_equal(Value a, Value b) { return compare<LessEqual>(a, b); }
constexpr Value greater(Value a, Value b) { return less(b, a); }
constexpr Value greater_equal(Value a, Value b) { return less_equal(b, a); }
constexpr Value equal(Value a, Value b) { return compare<Equal>(a, b); }
constexpr Value not_equal(Value a, Value b) { return compare<NotEqual>(a, b); }
constexpr Value logical_and(Value a, Value b) { return logical<And>(a, b); }
constexpr Value logical_or(Value a, Value b) { return logical<Or>(a, b); }
constexpr Value logical_not(Value x) { return logical<Equal>(x, constant(x.graph(), DType::boolean, 0)); }

constexpr Value operator<(Value a, double b) { return less(a, number(a, b)); }
constexpr Value operator<=(Value a, double b) { return less_equal(a, number(a, b)); }
constexpr Value operator>(Value a, double b) { return greater(a, number(a, b)); }
constexpr Value operator>=(Value a, double b) { return greater_equal(a, number(a, b)); }

}  // namespace detail::ir

/// Whether each element is less, as bools.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator<(A&& a, B&& b) {
  return detail::apply<detail::Op<"less", detail::ir::less>>(std::forward<A>(a), std::forward<B>(b));
}

/// Whether each is less or equal.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator<=(A&& a, B&& b) {
  return detail::apply<detail::Op<"less_equal", detail::ir::less_equal>>(std::forward<A>(a), std::forward<B>(b));
}

/// Whether each is greater.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator>(A&& a, B&& b) {
  return detail::apply<detail::Op<"greater", detail::ir::greater>>(std::forward<A>(a), std::forward<B>(b));
}

/// Whether each is greater or equal.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator>=(A&& a, B&& b) {
  return detail::apply<detail::Op<"greater_equal", detail::ir::greater_equal>>(std::forward<A>(a), std::forward<B>(b));
}

/// Whether each is equal.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator==(A&& a, B&& b) {
  return detail::apply<detail::Op<"equal", detail::ir::equal>>(std::forward<A>(a), std::forward<B>(b));
}

/// Whether each differs.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator!=(A&& a, B&& b) {
  return detail::apply<detail::Op<"not_equal", detail::ir::not_equal>>(std::forward<A>(a), std::forward<B>(b));
}

/// Logical and, of bools.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator&(A&& a, B&& b) {
  return detail::apply<detail::Op<"logical_and", detail::ir::logical_and>>(std::forward<A>(a), std::forward<B>(b));
}

/// Logical or, of bools.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator|(A&& a, B&& b) {
  return detail::apply<detail::Op<"logical_or", detail::ir::logical_or>>(std::forward<A>(a), std::forward<B>(b));
}

/// Logical not, of bools.
template <class X>
  requires detail::Operands<X, X>
constexpr auto operator~(X&& x) {
  return detail::apply<detail::Op<"logical_not", detail::ir::logical_not>>(std::forward<X>(x));
}

namespace detail {
using statigrad::operator<, statigrad::operator<=, statigrad::operator>, statigrad::operator>=;
using statigrad::operator==, statigrad::operator!=, statigrad::operator&, statigrad::operator|, statigrad::operator~;
}  // namespace detail

}  // namespace statigrad
