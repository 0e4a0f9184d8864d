#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include <statigrad/expr/call.hpp>
#include <statigrad/model/model.hpp>

// The value of a model is a copy of it. No program computes that, so `predict` takes the models out of an operand, and
// puts their copies among the results.
namespace statigrad::detail {

template <class A>
inline constexpr bool holds_model = is_module<A>;
template <class Maker, class... A>
inline constexpr bool holds_model<Group<Maker, A...>> = (holds_model<A> || ...);

/// The operand as nested tuples, with an empty one for each model.
template <class A>
auto without_models(const A& whole) {
  if constexpr (is_module<A>) {
    return Group<AsTuple>();
  } else if constexpr (holds_model<A>) {
    return hana::unpack(whole.parts, [](const auto&... part) { return group<AsTuple>(without_models(part)...); });
  } else {
    return whole;
  }
}

/// The value of the operand, from that of `without_models`.
template <class A>
auto with_models(const A& /*whole*/, auto value) {
  return value;
}

template <class L>
L with_models(const Module<L>& model, std::tuple<> /*value*/) {
  return statigrad::clone<L>(Twin<L>(model.handles.items));
}

template <class Maker, class... A, class... Value>
  requires(holds_model<A> || ...)
auto with_models(const Group<Maker, A...>& whole, std::tuple<Value...> values) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return Maker::make(with_models(hana::at_c<I>(whole.parts), std::move(std::get<I>(values)))...);
  }(std::index_sequence_for<A...>{});
}

}  // namespace statigrad::detail
