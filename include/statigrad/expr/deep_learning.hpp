#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include <statigrad/expr/operand.hpp>

namespace statigrad {

/// The typeclass of all that can stand in an expression. An instance has
///   Data     the type of its value, which `predict` returns;
///   Delta    the type of its gradient, which `grad` returns;
///   forward  which gives what it stands for: a tensor, an expression, or any other Differentiable;
/// and may have
///   to_data, to_delta  which make its Data and its Delta from those of what it stands for;
///   borrow             which gives a tensor on its memory, for `predict_into` and `grad`;
///   is_foreign         true if an operator on two such values is none of this library's business.
/// `Lawful` and `check_laws` tell whether these agree with each other.
template <class T>
struct DeepLearning {};

/// Whether a type has an instance of DeepLearning, and so can stand in an expression.
template <class T>
concept Differentiable = requires(T&& value) {
  typename DeepLearning<std::remove_cvref_t<T>>::Data;
  typename DeepLearning<std::remove_cvref_t<T>>::Delta;
  DeepLearning<std::remove_cvref_t<T>>::forward(std::forward<T>(value));
};

namespace detail {

/// Follows `forward` until it arrives at an operand.
template <class X>
constexpr decltype(auto) operand(X&& x) {
  if constexpr (Operand<X>) {
    return std::forward<X>(x);
  } else {
    using Next = decltype(DeepLearning<std::remove_cvref_t<X>>::forward(std::forward<X>(x)));
    if constexpr (Operand<Next>) {
      return DeepLearning<std::remove_cvref_t<X>>::forward(std::forward<X>(x));
    } else {
      auto result = operand(DeepLearning<std::remove_cvref_t<X>>::forward(std::forward<X>(x)));
      return result;
    }
  }
}

template <class X>
using OperandOf = std::remove_cvref_t<decltype(operand(std::declval<X>()))>;

/// A Differentiable that is one array, and so neither a tuple nor a model.
template <class X>
concept Array = Differentiable<X> && ArrayOperand<OperandOf<X>>;

template <class A>
using DataOf = TensorOf<typename A::value_type, typename A::Shape>;

template <class A>
struct ArrayInstance {
  using Data = DataOf<A>;
  using Delta = Data;
};

template <class T>
using NumberType = std::conditional_t<std::is_floating_point_v<T>, std::conditional_t<sizeof(T) == 4, float, double>,
                                      std::conditional_t<std::is_same_v<T, bool>, bool, Index>>;

/// The Data of an X, from the tensors that its operand has given.
template <class X, class Tensors>
auto as_data(Tensors tensors) {
  if constexpr (requires { typename std::remove_cvref_t<X>::Wrapped; } && Operand<X>) {
    return as_data<const typename std::remove_cvref_t<X>::Wrapped&>(std::move(tensors));
  } else if constexpr (Operand<X>) {
    return tensors;
  } else {
    using Instance = DeepLearning<std::remove_cvref_t<X>>;
    auto inner = as_data<decltype(Instance::forward(std::declval<X>()))>(std::move(tensors));
    if constexpr (requires { Instance::to_data(std::move(inner)); }) {
      return Instance::to_data(std::move(inner));
    } else {
      return inner;
    }
  }
}

template <class Maker, class... X>
constexpr auto group(X&&... x) {
  return Group<Maker, OperandOf<X>...>(std::in_place, operand(std::forward<X>(x))...);
}

template <class Maker, class... X>
struct PartsInstance {
  template <class T>
  static constexpr auto forward(T&& whole) {
    return std::apply([]<class... Y>(Y&&... y) { return group<Maker>(std::forward<Y>(y)...); }, std::forward<T>(whole));
  }

  static auto to_data(auto parts) {
    return std::apply([](auto&... part) { return Maker::make(as_data<X>(std::move(part))...); }, parts);
  }
};

template <class... X>
struct TupleInstance : PartsInstance<AsTuple, X...> {
  using Data = std::tuple<typename DeepLearning<std::remove_cvref_t<X>>::Data...>;
  using Delta = std::tuple<typename DeepLearning<std::remove_cvref_t<X>>::Delta...>;
};

}  // namespace detail

/// Numbers.
template <class T>
  requires std::is_arithmetic_v<T>
struct DeepLearning<T> : detail::ArrayInstance<detail::ArrayType<detail::NumberType<T>, Shape<>>> {
  static constexpr detail::Number<detail::NumberType<T>> forward(T value) {
    if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(Index)) {
      if (static_cast<Index>(value) < 0) detail::fail("the number ", std::to_string(value), " does not fit an int64");
    }
    return {{}, static_cast<detail::NumberType<T>>(value)};
  }
};

/// Tensors, weights and scalars.
template <detail::Leaf T>
struct DeepLearning<T> : detail::ArrayInstance<typename detail::Stored<detail::LeafTypeOf<T>>::Type> {
  static constexpr detail::Stored<detail::LeafTypeOf<T>> forward(const T& leaf) {
    return {{}, detail::Access::handle(leaf)};
  }
};

/// Expressions and layer calls.
template <detail::ArrayOperand T>
struct DeepLearning<T> : detail::ArrayInstance<typename T::Type> {
  static constexpr T forward(T expression) { return expression; }
};

template <Differentiable... X>
struct DeepLearning<std::tuple<X...>> : detail::TupleInstance<X...> {};
template <Differentiable X, Differentiable Y>
struct DeepLearning<std::pair<X, Y>> : detail::TupleInstance<X, Y> {};

/// The Shape of a tensor, weight or expression.
template <detail::Array X>
using ShapeOf = typename detail::OperandOf<X>::Type::Shape;

/// The element type of a tensor, weight or expression.
template <detail::Array X>
using ElementOf = typename detail::OperandOf<X>::Type::value_type;

/// One extent of a tensor, weight or expression: an integer or a Dim. A negative axis counts from the last.
template <detail::Array X, int Axis>
  requires(detail::is_axis(Axis, ShapeOf<X>::rank))
inline constexpr auto extent_of =
    detail::extent_at<detail::axes_of<ShapeOf<X>>,
                      static_cast<std::size_t>(detail::wrap_axis(Axis, ShapeOf<X>::rank))>();

}  // namespace statigrad
