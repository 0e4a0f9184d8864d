#pragma once

#include <cstddef>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include <boost/hana/at.hpp>

#include <statigrad/inspect/fields.hpp>
#include <statigrad/nn/options.hpp>
#include <statigrad/ops/window.hpp>

// A layer's type as its user would write it: "Conv2d<1, 32, 3, {.padding = 1}>". Compilers spell template arguments in
// ways of their own, and without the names of options, so only identifiers are taken from them.
namespace statigrad::detail {

using Spelling = Text<240>;

/// The template argument in a function's `__PRETTY_FUNCTION__`.
constexpr std::string_view argument_in(std::string_view signature) {
  signature.remove_prefix(signature.find(" = ") + 3);
  signature.remove_suffix(1);
  return signature;
}

template <class T>
constexpr auto compilers_type() {
  return argument_in(__PRETTY_FUNCTION__);
}
template <auto V>
constexpr auto compilers_value() {
  return argument_in(__PRETTY_FUNCTION__);
}

constexpr bool is_in_identifier(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0;
}

constexpr std::string_view last_identifier(std::string_view text) {
  while (!text.empty() && !is_in_identifier(text.back())) text.remove_suffix(1);
  std::size_t start = text.size();
  while (start > 0 && is_in_identifier(text[start - 1])) --start;
  return text.substr(start);
}

/// Without namespaces and template arguments.
template <class T>
constexpr std::string_view plain_name() {
  std::string_view name = compilers_type<T>();
  for (int depth = 0; name.back() == '>' || depth > 0; name.remove_suffix(1)) {
    depth += name.back() == '>' ? 1 : name.back() == '<' ? -1 : 0;
  }
  return last_identifier(name);
}

constexpr void append_view(auto& text, std::string_view view) { text.append(view.data(), view.size()); }

/// As printf's "%g", which is not constexpr.
constexpr void append_real(auto& text, double number) {
  if (number < 0) text.append("-");
  number = number < 0 ? -number : number;
  if (number == 0 || !(number <= std::numeric_limits<double>::max())) {
    text.append(number == 0 ? "0" : number > 0 ? "inf" : "nan");
    return;
  }
  int exponent = 0;
  for (; number >= 9.999995; ++exponent) number /= 10;
  for (; number < 0.9999995; --exponent) number *= 10;
  const bool is_plain = exponent >= -4 && exponent < 6;
  auto digits = static_cast<Index>(number * 1e6 + 5) / 10;
  Index unit = 100000;
  for (int shift = is_plain ? exponent : 0; shift != 0; shift += shift < 0 ? 1 : -1)
    unit = shift < 0 ? unit * 10 : unit / 10;
  text.append_number(digits / unit).append(digits % unit != 0 ? "." : "");
  for (digits %= unit; digits != 0; digits %= unit) text.append_number(digits / (unit /= 10));
  if (!is_plain) text.append("e").append_number(exponent);
}

/// Adds an item to a list between commas.
constexpr Spelling& next_item(Spelling& list) { return list.append(list.size() > 0 ? ", " : ""); }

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
  return Spelling().append("{").append(list.data()).append("}");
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
  } else if constexpr (std::is_same_v<T, Pair>) {
    if (V.height == V.width) return spell_value<V.height>();
    text.append("{").append_number(V.height).append(", ").append_number(V.width).append("}");
  } else if constexpr (requires { V.letters; }) {
    text.append("\"").append(V.data()).append("\"");
  } else if constexpr (requires { Axis(V.axes[0]); }) {
    for (int axis = 0; axis < V.rank; ++axis) append_axis(next_item(text), V.axes[axis]);
    if (V.rank != 1) return Spelling().append("{").append(text.data()).append("}");
  } else if constexpr (requires { Index{*V.begin()}; }) {
    for (const auto item : V) next_item(text).append_number(item);
    if (V.end() - V.begin() != 1) return Spelling().append("{").append(text.data()).append("}");
  } else if constexpr (requires { requires std::is_aggregate_v<T> && field_count<T>() <= max_fields; }) {
    return spell_options<V>(std::make_index_sequence<field_count<T>()>{});
  } else {
    append_view(text, std::is_enum_v<T> ? last_identifier(compilers_value<V>()) : compilers_value<V>());
  }
  return text;
}

/// A template's arguments: values, and then types.
template <class Types, auto... V>
struct TemplateArguments {};

template <class T>
using Exactly = std::type_identity<T>;

/// Of two overloads that fit, that with the higher priority wins.
template <int N>
struct Priority : Priority<N - 1> {};
template <>
struct Priority<0> {};

// C++ has no pattern for a mix of values and types, so there is one for each count of values.
template <template <auto, auto, auto, auto, auto, auto, class...> class L, auto A, auto B, auto C, auto D, auto E,
          auto F, class... T>
TemplateArguments<mp::mp_list<T...>, A, B, C, D, E, F> arguments_of(Exactly<L<A, B, C, D, E, F, T...>>, Priority<7>);
template <template <auto, auto, auto, auto, auto, class...> class L, auto A, auto B, auto C, auto D, auto E, class... T>
TemplateArguments<mp::mp_list<T...>, A, B, C, D, E> arguments_of(Exactly<L<A, B, C, D, E, T...>>, Priority<6>);
template <template <auto, auto, auto, auto, class...> class L, auto A, auto B, auto C, auto D, class... T>
TemplateArguments<mp::mp_list<T...>, A, B, C, D> arguments_of(Exactly<L<A, B, C, D, T...>>, Priority<5>);
template <template <auto, auto, auto, class...> class L, auto A, auto B, auto C, class... T>
TemplateArguments<mp::mp_list<T...>, A, B, C> arguments_of(Exactly<L<A, B, C, T...>>, Priority<4>);
template <template <auto, auto, class...> class L, auto A, auto B, class... T>
TemplateArguments<mp::mp_list<T...>, A, B> arguments_of(Exactly<L<A, B, T...>>, Priority<3>);
template <template <auto, class...> class L, auto A, class... T>
TemplateArguments<mp::mp_list<T...>, A> arguments_of(Exactly<L<A, T...>>, Priority<2>);
template <template <class...> class L, class... T>
TemplateArguments<mp::mp_list<T...>> arguments_of(Exactly<L<T...>>, Priority<1>);
template <class L>
TemplateArguments<mp::mp_list<>> arguments_of(Exactly<L>, Priority<0>);

/// Leaves out what is there by default, float and empty options, and layers, which have lines of their own.
template <class L, class... T, auto... V>
constexpr Spelling spell_layer(TemplateArguments<mp::mp_list<T...>, V...> /*arguments*/) {
  Spelling list;
  const Spelling values[] = {spell_value<V>()..., {}};
  std::size_t count = sizeof...(V);
  while (count > 0 && std::string_view(values[count - 1].data()) == "{}") --count;
  for (std::size_t i = 0; i < count; ++i) next_item(list).append(values[i].data());
  ((std::is_same_v<T, float> || Listed<T> ? void() : append_view(next_item(list), plain_name<T>())), ...);

  Spelling text;
  append_view(text, plain_name<L>());
  return list.size() > 0 ? text.append("<").append(list.data()).append(">") : text;
}

template <class L>
inline constexpr Spelling spelling_of = spell_layer<L>(decltype(arguments_of(Exactly<L>{}, Priority<7>{})){});

}  // namespace statigrad::detail
