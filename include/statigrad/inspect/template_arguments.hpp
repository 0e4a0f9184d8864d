#pragma once

#include <type_traits>

#include <boost/mp11/list.hpp>

// The template arguments of a type, if they are up to six values and then types.
namespace statigrad::detail {

namespace mp = boost::mp11;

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

// The layers of nn/sizes.hpp have the type of each size before it.
template <template <class, auto, auto, class, class> class L, class X, auto A, auto B, class T, class S>
TemplateArguments<mp::mp_list<T>, A, B> arguments_of(Exactly<L<X, A, B, T, S>>, Priority<1>);
template <template <auto, class, auto, auto, class, class> class L, auto A, class X, auto B, auto C, class T, class S>
TemplateArguments<mp::mp_list<T>, A, B, C> arguments_of(Exactly<L<A, X, B, C, T, S>>, Priority<1>);
template <template <class, auto, class, auto, class, class> class L, class X, auto A, class Y, auto B, class T, class S>
TemplateArguments<mp::mp_list<T>, A, B> arguments_of(Exactly<L<X, A, Y, B, T, S>>, Priority<1>);
template <template <class, auto, class, auto, auto, class, class> class L, class X, auto A, class Y, auto B, auto C,
          class T, class S>
TemplateArguments<mp::mp_list<T>, A, B, C> arguments_of(Exactly<L<X, A, Y, B, C, T, S>>, Priority<1>);
template <template <class, auto, class, auto, auto, auto, class, class> class L, class X, auto A, class Y, auto B,
          auto C, auto D, class T, class S>
TemplateArguments<mp::mp_list<T>, A, B, C, D> arguments_of(Exactly<L<X, A, Y, B, C, D, T, S>>, Priority<1>);

template <class L>
using TemplateArgumentsOf = decltype(arguments_of(Exactly<L>{}, Priority<7>{}));

}  // namespace statigrad::detail
