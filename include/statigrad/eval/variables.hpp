#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include <statigrad/expr/layer.hpp>

// A variable of `grad` comes down to atoms: models and operands. Its Delta is built from their
// gradients, on the way back.
namespace statigrad::detail {

template <class W>
concept TupleOfParts = mp::mp_similar<W, std::tuple<>>::value || mp::mp_similar<W, std::pair<int, int>>::value;

template <class W>
concept ArrayOfParts = is_std_array<W> && !Array<W>;

template <class W>
concept Borrows = requires(const W& variable) { DeepLearning<W>::borrow(variable); };

/// What an instance stands for as a variable. A tensor may be borrowed anew each time, so it goes on as an operand.
template <class W>
decltype(auto) stand_in(const W& variable) {
  if constexpr (Borrows<W>) {
    return operand(DeepLearning<W>::borrow(variable));
  } else if constexpr (Leaf<decltype(DeepLearning<W>::forward(variable))>) {
    return operand(variable);
  } else {
    return DeepLearning<W>::forward(variable);
  }
}

template <class W>
concept Atom = is_tree<W> || Operand<W>;

/// Calls `visit` with each atom, and returns their types.
template <class W>
auto for_each_atom(const W& variable, const auto& visit) {
  [[maybe_unused]] const auto each = [&](const auto&... part) {
    (for_each_atom(part, visit), ...);
    return mp::mp_append<mp::mp_list<>, decltype(for_each_atom(part, visit))...>{};
  };
  if constexpr (Atom<W>) {
    visit(variable);
    return mp::mp_list<W>{};
  } else if constexpr (TupleOfParts<W> || ArrayOfParts<W>) {
    return std::apply(each, variable);
  } else if constexpr (is_record<W>) {
    return W::statigrad_members(variable, each);
  } else {
    return for_each_atom(stand_in(variable), visit);
  }
}

struct IgnoreAtom {
  void operator()(const auto& /*atom*/) const {}
};

template <class... W>
using AtomsOf = mp::mp_append<mp::mp_list<>, decltype(for_each_atom(std::declval<const W&>(), IgnoreAtom{}))...>;

template <template <class...> class Struct, class... X>
auto maker_of(const Struct<X...>&) -> AsStruct<Struct>;

/// The variable's Delta, given `gradient(atom)`.
template <class W>
auto delta_of(const W& variable, const auto& gradient) {
  if constexpr (Atom<W>) {
    return gradient(variable);
  } else if constexpr (TupleOfParts<W>) {
    return std::apply([&](const auto&... part) { return AsTuple::make(delta_of(part, gradient)...); }, variable);
  } else if constexpr (ArrayOfParts<W>) {
    return std::apply([&](const auto&... part) { return AsArray::make(delta_of(part, gradient)...); }, variable);
  } else if constexpr (is_record<W>) {
    return W::statigrad_members(
        variable, [&](const auto&... part) { return decltype(maker_of(variable))::make(delta_of(part, gradient)...); });
  } else if constexpr (requires { DeepLearning<W>::to_delta(delta_of(stand_in(variable), gradient)); }) {
    return DeepLearning<W>::to_delta(delta_of(stand_in(variable), gradient));
  } else {
    return delta_of(stand_in(variable), gradient);
  }
}

}  // namespace statigrad::detail
