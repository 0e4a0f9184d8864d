#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include <statigrad/expr/layer.hpp>
#include <statigrad/model/model.hpp>

// A variable of `grad` comes down to atoms: models and operands. Its Delta is built from their gradients, on the way
// back. An atom is *given* if the user's variable holds it. Otherwise an instance's `forward` makes it anew each time.
namespace statigrad::detail {

template <class W>
concept TupleOfParts = mp::mp_similar<W, std::tuple<>>::value || mp::mp_similar<W, std::pair<int, int>>::value;

template <class W>
concept ArrayOfParts = is_std_array<W> && !Array<W>;

template <class W>
concept Borrows = requires(const W& variable) { DeepLearning<W>::borrow(variable); };

/// What an instance stands for as a variable.
template <class W>
decltype(auto) stand_in(const W& variable) {
  if constexpr (Borrows<W>) {
    return DeepLearning<W>::borrow(variable);
  } else {
    return DeepLearning<W>::forward(variable);
  }
}

/// A model is known by its blocks. Tensors that are not given may have new blocks each time, so they go on to operands.
template <class W, bool IsGiven>
constexpr bool is_atom() {
  if constexpr (is_tree<W> && !IsGiven && (Leaf<W> || is_record<W> || is_std_array<W>)) {
    return !Leaf<W> && !trains_data<W>;
  } else {
    return is_tree<W> || Operand<W>;
  }
}

/// Calls `visit` with each atom, and returns their types.
template <bool IsGiven = true, class W>
auto for_each_atom(const W& variable, const auto& visit) {
  [[maybe_unused]] const auto each = [&](const auto&... part) {
    (for_each_atom<IsGiven>(part, visit), ...);
    return mp::mp_append<mp::mp_list<>, decltype(for_each_atom<IsGiven>(part, visit))...>{};
  };
  if constexpr (is_atom<W, IsGiven>()) {
    visit(variable);
    return mp::mp_list<W>{};
  } else if constexpr (TupleOfParts<W> || ArrayOfParts<W>) {
    return std::apply(each, variable);
  } else if constexpr (is_record<W>) {
    return W::statigrad_members(variable, each);
  } else {
    return for_each_atom<false>(stand_in(variable), visit);
  }
}

struct IgnoreAtom {
  void operator()(const auto& /*atom*/) const {}
};

template <class... W>
using AtomsOf = mp::mp_append<mp::mp_list<>, decltype(for_each_atom(std::declval<const W&>(), IgnoreAtom{}))...>;

/// Throws if an instance copies its elements into a new tensor each time, so that none of its uses can be found.
template <class W>
void require_lasting(const W& variable) {
  if constexpr (!is_atom<W, true>()) {
    for_each_atom(variable, [&]<class A>(const A& first) {
      if constexpr (mp::mp_similar<A, Stored<void>>::value) {
        bool lasts = false;
        for_each_atom(variable, [&]<class B>(const B& second) {
          if constexpr (std::is_same_v<A, B>) lasts = lasts || first.handle->address == second.handle->address;
        });
        if (!lasts)
          fail("grad: a variable's forward copies its elements, so its uses cannot be found; let it borrow them");
      }
    });
  }
}

template <template <class...> class Struct, class... X>
auto maker_of(const Struct<X...>&) -> AsStruct<Struct>;

/// The variable's Delta, from `gradient(atom, is_given)`.
template <bool IsGiven = true, class W>
auto delta_of(const W& variable, const auto& gradient) {
  if constexpr (is_atom<W, IsGiven>()) {
    return gradient(variable, IsGiven);
  } else if constexpr (TupleOfParts<W>) {
    return std::apply([&](const auto&... part) { return AsTuple::make(delta_of<IsGiven>(part, gradient)...); },
                      variable);
  } else if constexpr (ArrayOfParts<W>) {
    return std::apply([&](const auto&... part) { return AsArray::make(delta_of<IsGiven>(part, gradient)...); },
                      variable);
  } else if constexpr (is_record<W>) {
    return W::statigrad_members(variable, [&](const auto&... part) {
      return decltype(maker_of(variable))::make(delta_of<IsGiven>(part, gradient)...);
    });
  } else if constexpr (requires { DeepLearning<W>::to_delta(delta_of<false>(stand_in(variable), gradient)); }) {
    return DeepLearning<W>::to_delta(delta_of<false>(stand_in(variable), gradient));
  } else {
    return delta_of<false>(stand_in(variable), gradient);
  }
}

}  // namespace statigrad::detail
