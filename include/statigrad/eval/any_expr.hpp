#pragma once

#include <type_traits>

#include <statigrad/eval/tape.hpp>
#include <statigrad/ops/pointwise.hpp>

namespace statigrad {
namespace detail {

constexpr ir::Value hand_over(ir::Value value, DType dtype) {
  return ir::record<Handover>(value.dims(), {ir::cast(value, dtype).node});
}

/// A subgraph is compiled before anyone asks for a gradient, so it can give them all.
struct EveryGradient : Training {
  template <class L>
  static constexpr bool wants = std::is_floating_point_v<typename L::value_type> && L::role != Role::number;
};

template <class S>
void require_fit(Extents shape) {
  if (!fits<S>(shape)) fail("an AnyExpr of shape ", shape_text<S>.data(), " cannot have the extents ", shape);
}

template <class T, class S, class X>
SubgraphHandle make_subgraph(const X& x) {
  using A = typename OperandOf<const X&>::Type;
  constexpr bool is_traced = OperandOf<const X&>::is_traced;
  constexpr bool agrees = (A::is_number || std::is_same_v<typename A::value_type, T>) &&
                          constants_agree<typename A::Shape, S> && names_agree<typename A::Shape, S>;
  static_assert(
      !is_traced,
      "an AnyExpr cannot be made inside a traced function such as forward, and outside one, a lambda cannot capture");
  static_assert(agrees || !OperandOf<const X&>::is_valid,
                "an AnyExpr must have the element type and the shape of the expression that it holds");
  if constexpr (agrees && !is_traced && OperandOf<const X&>::is_valid) {
    using E = Expr<Op<"AnyExpr", hand_over, dtype_of<T>>, OperandOf<const X&>>;
    return SubgraphHandle(
        {slots_of(operand(x)), choose_binding<E, Prediction>, choose_binding<E, EveryGradient>, require_fit<S>});
  } else {
    return {};
  }
}

}  // namespace detail

/// Holds any expression of this element type and shape, as std::function holds any function, so that structure can be
/// built at run time. Copies share the expression, which runs once in each evaluation however often it is used.
template <class T, auto... E>
class AnyExpr : public detail::methods::Refused<> {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "an AnyExpr holds float or double");

 public:
  using value_type = T;
  using Shape = detail::NormalShape<E...>;

  /// Holds nothing, and can only be assigned to.
  AnyExpr() = default;

  template <class X>
    requires(!std::is_same_v<X, AnyExpr>) && detail::Array<const X&>
  AnyExpr(const X& expression) : subgraph_(detail::make_subgraph<T, Shape>(expression)) {}

 private:
  friend DeepLearning<AnyExpr>;

  detail::SubgraphHandle subgraph_;
};

template <class T, auto... E>
struct DeepLearning<AnyExpr<T, E...>> : detail::ArrayInstance<detail::ArrayType<T, detail::NormalShape<E...>>> {
  static detail::Joined<T, detail::NormalShape<E...>> forward(const AnyExpr<T, E...>& any) {
    if (any.subgraph_.get() == nullptr) detail::fail("an AnyExpr was used before an expression was assigned to it");
    return {{}, any.subgraph_};
  }
};

}  // namespace statigrad
