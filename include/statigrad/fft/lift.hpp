#pragma once

#include <type_traits>
#include <utility>

#include <statigrad/fft/complex.hpp>
#include <statigrad/ops/full_like.hpp>
#include <statigrad/ops/pointwise.hpp>

// A function of complex values is a *formula*: a struct whose `of` combines placeholders by real ops. `lift` makes it a
// function of any operands.
namespace statigrad {
namespace detail {
namespace ir {

/// One of two arrays, in the floating-point type and the shape that they have in common.
constexpr Value complex_part(Value real, Value imag, int part) {
  const DType dtype = floating_type(common_type(real, imag));
  const Dims dims = broadcast_dims(real.graph(), real.dims(), imag.dims());
  return broadcast(relabel(cast(part == 0 ? real : imag, dtype), dims), dims);
}

}  // namespace ir

/// The complex placeholder whose parts are `Rule(operands..., options..., part)`.
template <Text Name, auto Rule, auto... Options>
constexpr auto apply_for_parts(const auto&... operands) {
  return Complex{apply<Op<Name, Rule, Options..., 0>>(operands...), apply<Op<Name, Rule, Options..., 1>>(operands...)};
}

/// A complex placeholder whose parts have one type, as formulas take and give them.
template <class Real, class Imag>
constexpr auto make_complex(const Real& real, const Imag& imag) {
  if constexpr (std::is_same_v<Real, Imag> && std::is_floating_point_v<ElementOf<Real>>) {
    return Complex{real, imag};
  } else {
    return apply_for_parts<"complex", ir::complex_part>(real, imag);
  }
}

template <class Part>
constexpr Complex<Part> as_complex(const Complex<Part>& z) {
  return z;
}
constexpr auto as_complex(const ArrayOperand auto& x) { return make_complex(x, statigrad::zeros_like(x)); }

template <class A>
inline constexpr bool is_complex = false;
template <ArrayOperand Real, ArrayOperand Imag>
inline constexpr bool is_complex<Group<AsStruct<Complex>, Real, Imag>> = true;

template <class A>
constexpr auto placeholder_of(const A& operand, ir::Graph& graph) {
  if constexpr (is_complex<A>) {
    const auto z = operand.enter(graph);
    return make_complex(z.real, z.imag);
  } else {
    return operand.enter(graph);
  }
}

template <class Formula, class... A>
using FormulaResult =
    OperandOf<decltype(Formula::of(placeholder_of(std::declval<const A&>(), std::declval<ir::Graph&>())...))>;

/// A formula and its operands, outside a traced function. A pair of expressions would hold a copy of the operands in
/// each part, and so double in size with each op.
template <class Formula, class... A>
struct [[nodiscard]] Lifted : Composite<A...> {
  using Composite<A...>::Composite;

  [[nodiscard]] constexpr auto enter(ir::Graph& graph) const {
    return hana::unpack(this->parts, [&](const A&... a) { return Formula::of(placeholder_of(a, graph)...); });
  }
  [[nodiscard]] constexpr ir::Values record_results(ir::Graph& graph) const {
    return record_all(operand(enter(graph)), graph);
  }
};

template <class Formula, class... A>
struct Structure<Lifted<Formula, A...>> : Structure<FormulaResult<Formula, A...>> {
  static constexpr void record(const Lifted<Formula, A...>& lifted, ir::Graph& graph, ir::Values& values) {
    const ir::Values results = lifted.record_results(graph);
    for (const ir::Value result : results) values.push(result);
  }
};

template <class Formula, class... A>
inline constexpr bool is_complex<Lifted<Formula, A...>> = true;

/// As `apply`, for a formula.
template <class Formula, class... X>
constexpr auto lift([[maybe_unused]] X&&... x) {
  // NOLINTNEXTLINE(bugprone-branch-clone): the second condition compiles only for valid operands.
  if constexpr (!(OperandOf<X>::is_valid && ...)) {
    return Invalid{};
  } else if constexpr (!FormulaResult<Formula, OperandOf<X>...>::is_valid) {
    return Invalid{};
  } else if constexpr ((OperandOf<X>::is_traced || ...)) {
    ir::Graph& graph = graph_of(operand(x)...);
    return Formula::of(placeholder_of(operand(x), graph)...);
  } else {
    using Result = FormulaResult<Formula, OperandOf<X>...>;
    using Whole = Lifted<Formula, OperandOf<X>...>;
    if constexpr (Whole::is_too_large) {
      return Structure<Result>::build([]<class Type>(auto, Type) { return TooLarge<Type>{}; });
    } else if constexpr (ArrayOperand<Result>) {
      return Output<Whole, 0, typename Result::Type>(std::in_place,
                                                     Whole(std::in_place, operand(std::forward<X>(x))...));
    } else {
      return Whole(std::in_place, operand(std::forward<X>(x))...);
    }
  }
}

template <class X>
concept ComplexArray = Differentiable<X> && is_complex<OperandOf<X>>;

template <class X>
concept RealOrComplex = Array<X> || ComplexArray<X>;

/// Some are complex, and not all are plain numbers or other libraries' arrays.
template <class... X>
concept ComplexOperands = (ComplexArray<X> || ...) && (RealOrComplex<X> && ...) && !(Foreign<X> && ...);

}  // namespace detail

template <class Formula, class... A>
struct DeepLearning<detail::Lifted<Formula, A...>> {
  using Data =
      Complex<detail::DataOf<detail::mp::mp_front<typename detail::Structure<detail::Lifted<Formula, A...>>::Types>>>;
  using Delta = Data;

  static constexpr auto forward(detail::Lifted<Formula, A...> expression) { return expression; }
};

}  // namespace statigrad
