#pragma once

#include <statigrad/ops/pointwise.hpp>

namespace statigrad {
namespace detail::ir {

constexpr Value negate(Value x);
constexpr Value multiply(Value a, Value b);
constexpr Value divide(Value a, Value b);

struct Add : Cheap {
  static constexpr const char* name = "add";
  static auto apply(auto /*math*/, auto a, auto b) { return a + b; }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return d.gradient; }
};

struct Subtract : Cheap {
  static constexpr const char* name = "subtract";
  static auto apply(auto /*math*/, auto a, auto b) { return a - b; }
  static constexpr Value partial(const Derivation& d, int input) {
    return input == 0 ? d.gradient : negate(d.gradient);
  }
};

struct Negate : Cheap {
  static constexpr const char* name = "negate";
  static auto apply(auto /*math*/, auto x) { return -x; }
  static constexpr Value partial(const Derivation& d, int /*input*/) { return negate(d.gradient); }
};

struct Multiply : Cheap {
  static constexpr const char* name = "multiply";
  static auto apply(auto /*math*/, auto a, auto b) { return a * b; }
  static constexpr Value partial(const Derivation& d, int input) { return multiply(d.gradient, d.input[1 - input]); }
};

struct Divide {
  static constexpr const char* name = "divide";
  static auto apply(auto math, auto a, auto b) { return math.divide(a, b); }
  static constexpr Value partial(const Derivation& d, int input) {
    const Value share = divide(d.gradient, d.input[1]);
    return input == 0 ? share : negate(multiply(share, d.output));
  }
};

/// A number that is added to uint8 or taken from it may be negative, since `x + -1` is `x - 1`.
constexpr Value as_offset(Value x, Value beside) {
  if (beside.dtype() != DType::uint8 || beside.is_number || !may_wrap(x, DType::uint8)) return x;
  constexpr Index most = range_of(DType::uint8).highest;
  return cast(checked_number(x, {-most, most}), DType::uint8);
}

constexpr Value add(Value a, Value b) { return binary<Add>(as_offset(a, b), as_offset(b, a), numeric_type); }
constexpr Value subtract(Value a, Value b) { return binary<Subtract>(a, as_offset(b, a), numeric_type); }
constexpr Value divide(Value a, Value b) { return binary<Divide>(a, b, floating_type); }

constexpr Value negate(Value x) {
  x = cast(x, numeric_type(x.dtype()));
  return pointwise<Negate>(x.dtype(), {x.node});
}

constexpr Value multiply(Value a, Value b) {
  const Value result = binary<Multiply>(a, b, numeric_type);
  // Every derivative starts from a seed of ones.
  for (int i = 0; i < 2; ++i) {
    Node* other = result.node->inputs.items[1 - i];
    if (result.node->inputs.items[i]->number == 1 && other->dims == result.node->dims) return {other};
  }
  return result;
}

constexpr Value operator-(Value x) { return negate(x); }
constexpr Value operator+(Value a, Value b) { return add(a, b); }
constexpr Value operator-(Value a, Value b) { return subtract(a, b); }
constexpr Value operator*(Value a, Value b) { return multiply(a, b); }
constexpr Value operator/(Value a, Value b) { return divide(a, b); }
constexpr Value operator+(Value a, double b) { return a + number(a, b); }
constexpr Value operator-(Value a, double b) { return a - number(a, b); }
constexpr Value operator*(Value a, double b) { return a * number(a, b); }
constexpr Value operator/(Value a, double b) { return a / number(a, b); }
constexpr Value operator+(double a, Value b) { return number(b, a) + b; }
constexpr Value operator-(double a, Value b) { return number(b, a) - b; }
constexpr Value operator*(double a, Value b) { return number(b, a) * b; }
constexpr Value operator/(double a, Value b) { return number(b, a) / b; }

}  // namespace detail::ir

/// The sum, element by element. All operators broadcast, and take a number on either side.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator+(A&& a, B&& b) {
  return detail::apply<detail::Op<"add", detail::ir::add>>(std::forward<A>(a), std::forward<B>(b));
}

/// The difference, or with one operand the negative.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator-(A&& a, B&& b) {
  return detail::apply<detail::Op<"subtract", detail::ir::subtract>>(std::forward<A>(a), std::forward<B>(b));
}

/// Element by element. For the matrix product, see `matmul`.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator*(A&& a, B&& b) {
  return detail::apply<detail::Op<"multiply", detail::ir::multiply>>(std::forward<A>(a), std::forward<B>(b));
}

/// The quotient. Integers give floats.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto operator/(A&& a, B&& b) {
  return detail::apply<detail::Op<"divide", detail::ir::divide>>(std::forward<A>(a), std::forward<B>(b));
}

template <class X>
  requires detail::Operands<X, X>
constexpr auto operator-(X&& x) {
  return detail::apply<detail::Op<"negate", detail::ir::negate>>(std::forward<X>(x));
}

// Expressions are types of this namespace, so this is where their operators are looked up.
namespace detail {
using statigrad::operator+, statigrad::operator-, statigrad::operator*, statigrad::operator/;

// These rebind a variable. No array changes, so other names for the old value keep it.
template <Operand A, Array B>
constexpr A& operator+=(A& a, const B& b) {
  return a = a + b;
}
template <Operand A, Array B>
constexpr A& operator-=(A& a, const B& b) {
  return a = a - b;
}
template <Operand A, Array B>
constexpr A& operator*=(A& a, const B& b) {
  return a = a * b;
}
template <Operand A, Array B>
constexpr A& operator/=(A& a, const B& b) {
  return a = a / b;
}
}  // namespace detail

}  // namespace statigrad
