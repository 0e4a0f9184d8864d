#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include <boost/hana/at.hpp>

#include <statigrad/inspect/fields.hpp>
#include <statigrad/inspect/format.hpp>
#include <statigrad/inspect/template_arguments.hpp>
#include <statigrad/nn/options.hpp>
#include <statigrad/ops/window.hpp>
#include <statigrad/support/type_name.hpp>

// A layer's type as its user would write it: "Conv2d<1, 32, 3, {.padding = 1}>". Compilers spell template arguments in
// ways of their own, and without the names of options, so only identifiers are taken from them.
namespace statigrad::detail {

using Spelling = Text<240>;

/// Adds an item to a list between commas.
constexpr Spelling& next_item(Spelling& list) { return list.append(list.size() > 0 ? ", " : ""); }

constexpr Spelling in_braces(const Spelling& list) { return Spelling().append("{").append(list.data()).append("}"); }

template <auto V>
inline constexpr auto value_in_memory = V;

template <class T>
inline constexpr T default_options{};

/// Not every compiler takes the address of a member as a template argument, but all take a struct that holds it.
template <class Pointer>
struct Address {
  Pointer pointer;
};

template <auto V>
constexpr Spelling spell_value();

template <auto V, std::size_t... I>
constexpr Spelling spell_options(std::index_sequence<I...> /*fields*/) {
  using T = std::remove_const_t<decltype(V)>;
  Spelling list;
  [[maybe_unused]] const auto add = [&]<std::size_t Field>(mp::mp_size_t<Field>) {
    constexpr auto* usual = hana::at_c<Field>(fields_of(default_options<T>));
    const Spelling given = spell_value<*hana::at_c<Field>(fields_of(value_in_memory<V>))>();
    if (given == spell_value<*usual>()) return;
    append_view(next_item(list).append("."), last_identifier(compilers_value<Address<decltype(usual)>{usual}>()));
    list.append(" = ").append(given.data());
  };
  (add(mp::mp_size_t<I>{}), ...);
  return in_braces(list);
}

template <auto V>
constexpr Spelling spell_value() {
  using T = std::remove_const_t<decltype(V)>;
  Spelling text;
  if constexpr (std::is_same_v<T, bool>) {
    text.append(V ? "true" : "false");
  } else if constexpr (std::is_integral_v<T>) {
    text.append_number(static_cast<Index>(V));
  } else if constexpr (std::is_floating_point_v<T>) {
    append_real(text, static_cast<double>(V));
  } else if constexpr (std::is_same_v<T, Real>) {
    append_real(text, V.value);
  } else if constexpr (std::is_same_v<T, Dim>) {
    append_axis(text, V);
  } else if constexpr (requires { V.operator PerAxis(); }) {
    const PerAxis sizes = V;
    bool differ = false;
    for (const int size : sizes) differ = differ || size != sizes[0];
    for (int axis = 0; axis < (differ ? sizes.size : 1); ++axis) next_item(text).append_number(sizes[axis]);
    if (differ) return in_braces(text);
  } else if constexpr (requires { V.letters; }) {
    text.append("\"").append(V.data()).append("\"");
  } else if constexpr (requires { Axis(V.axes[0]); }) {
    for (int axis = 0; axis < V.rank; ++axis) append_axis(next_item(text), V.axes[axis]);
    if (V.rank != 1) return in_braces(text);
  } else if constexpr (requires { Index{*V.begin()}; }) {
    for (const auto item : V) next_item(text).append_number(item);
    if (V.end() - V.begin() != 1) return in_braces(text);
  } else if constexpr (requires { requires std::is_aggregate_v<T> && field_count<T>() <= max_fields; }) {
    return spell_options<V>(std::make_index_sequence<field_count<T>()>{});
  } else {
    append_view(text, std::is_enum_v<T> ? last_identifier(compilers_value<V>()) : compilers_value<V>());
  }
  return text;
}

/// What is there by default, float and the sizes of a constructor, and layers, which have lines of their own.
template <class T>
inline constexpr bool goes_unsaid = std::is_same_v<T, float> || Listed<T>;
template <auto... E>
inline constexpr bool goes_unsaid<Shape<E...>> = true;

/// Leaves out those types, and empty options.
template <class L, class... T, auto... V>
constexpr Spelling spell_layer(TemplateArguments<mp::mp_list<T...>, V...> /*arguments*/) {
  Spelling list;
  const Spelling values[] = {spell_value<V>()..., {}};
  std::size_t count = sizeof...(V);
  while (count > 0 && std::string_view(values[count - 1].data()) == "{}") --count;
  for (std::size_t i = 0; i < count; ++i) next_item(list).append(values[i].data());
  ((goes_unsaid<T> ? void() : append_view(next_item(list), plain_name<T>())), ...);

  Spelling text;
  append_view(text, plain_name<L>());
  return list.size() > 0 ? text.append("<").append(list.data()).append(">") : text;
}

template <class L>
inline constexpr Spelling spelling_of = spell_layer<L>(TemplateArgumentsOf<L>{});

}  // namespace statigrad::detail
