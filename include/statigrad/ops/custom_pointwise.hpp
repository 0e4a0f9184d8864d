#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/custom.hpp>

namespace statigrad {
namespace detail {

/// A function of numbers inside a fused loop. If it gives several, this is number `Part` of them.
template <Text Name, class F, std::size_t Part = 0>
struct OnNumbers {
  static constexpr const char* name = Name.letters;

  /// Stands in for `apply`. It is the user's own code, and may throw, so it must see real elements and no others.
  template <class T, class... More>
  static T on_host(T x, More... more) {
    return static_cast<T>(part_of(F{}(x, more...)));
  }

 private:
  template <class Result>
  static auto part_of(const Result& result) {
    if constexpr (std::is_arithmetic_v<Result>) {
      static_assert(Part == 0, "pointwise: the derivative of a binary op must return a std::pair");
      return result;
    } else {
      return std::get<Part>(result);
    }
  }
};

/// The element type in which a function of real numbers is computed.
constexpr ir::Value promoted(const ir::Values& operands) {
  return ir::cast(operands[0], ir::floating_type(ir::common_type(operands[0], operands[operands.size - 1])));
}

template <Text Name, class Value, class Derivative>
struct PointwiseDefinition {
  static constexpr auto name = Name;

  template <class... A>
  static constexpr ir::Value value(const ir::Value* operands) {
    static_assert(sizeof...(A) <= 2, "pointwise: an op has one or two operands");
    using T = typename ResultType<Op<Name, promoted>, A...>::value_type;
    const ir::Value x[] = {promoted({operands[0], operands[sizeof...(A) - 1]}),
                           ir::cast(operands[sizeof...(A) - 1], dtype_of<T>)};
    // A function that is written with this library's ops gives an expression even for numbers.
    if constexpr (std::is_arithmetic_v<std::invoke_result_t<Value, mp::mp_first<mp::mp_list<T, A>>...>>) {
      return on_numbers<Value, 0, sizeof...(A)>(x);
    } else {
      const ir::Dims dims = ir::broadcast_dims(x[0].graph(), x[0].dims(), x[1].dims());
      const ir::Value y = trace_value<Value, Converted<T, A>...>(x);
      return x[0].graph().failure.happened ? y : ir::broadcast(ir::cast(y, dtype_of<T>), dims);
    }
  }

  template <class Y, class... A>
  static constexpr ir::Value derive(const ir::Derivation& d, int position) {
    using T = typename Y::value_type;
    const ir::Value x[] = {ir::cast(d.input[1], dtype_of<T>), ir::cast(d.input[sizeof...(A)], dtype_of<T>)};
    ir::Value slope;
    if constexpr (std::is_invocable_v<Derivative, Traced<Converted<T, A>>...>) {
      const auto slopes = call_traced<Converted<T, A>...>(Derivative{}, x);
      d.output.graph().context = {Name.letters, {}};
      slope = pick<sizeof...(A)>(slopes, position, d.output.graph());
    } else {
      slope = position == 0 ? on_numbers<Derivative, 0, sizeof...(A)>(x)
                            : on_numbers<Derivative, sizeof...(A) - 1, sizeof...(A)>(x);
    }
    const ir::Value input = d.input[1 + position];
    return slope ? ir::cast(ir::sum_to(d.gradient * slope, input.dims()), input.dtype()) : slope;
  }

 private:
  template <class T, class A>
  using Converted = ArrayType<T, typename A::Shape>;

  template <class F, std::size_t Part, std::size_t Arity>
  static constexpr ir::Value on_numbers(const ir::Value* x) {
    constexpr auto label =
        Text<Name.size() + 12>().append(Name.letters).append(std::is_same_v<F, Value> ? "" : "_derivative");
    return ir::pointwise<OnNumbers<label, F, Part>>(
        x[0].dtype(), Arity == 1 ? ir::Inputs{x[0].node} : ir::Inputs{x[0].node, x[1].node});
  }
};

}  // namespace detail

/// An op on each element of one operand, or of two that broadcast. `derivative` gives the slope, or a std::pair of
/// both. If it takes `auto` it is traced, and can be differentiated in turn; if it takes numbers it is called on them.
template <detail::Text Name, class Value, class Derivative>
constexpr auto pointwise(Value /*value*/, Derivative /*derivative*/) {
  detail::require_stateless<Value, Derivative>();
  return detail::CustomOp<detail::PointwiseDefinition<Name, Value, Derivative>>{};
}

}  // namespace statigrad
