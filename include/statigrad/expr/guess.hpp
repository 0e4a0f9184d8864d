#pragma once

#include <array>
#include <cstddef>

#include <statigrad/expr/call.hpp>

// Outside a traced function, a value that is used twice is two copies, and the compiler sees only their type. It
// guesses that inner nodes of one type are one value. The leaves tell at run time whether that holds.
namespace statigrad::detail {

/// Each is the fallback of the one before.
enum class Guess : std::uint8_t { all_nodes, calls, none };

template <class A>
concept InnerNode = requires { typename A::Parts; };

template <class A>
inline constexpr bool is_call = false;
template <class F, class... A>
inline constexpr bool is_call<Call<F, A...>> = true;

template <class A>
struct InnerTypes {
  using type = mp::mp_list<>;
};
template <InnerNode A>
struct InnerTypes<A> {
  template <class... P>
  using Union = mp::mp_set_union<mp::mp_list<A>, typename InnerTypes<P>::type...>;
  using type = mp::mp_apply<Union, typename A::Parts>;
};

template <class A>
inline constexpr std::size_t slot_count = mp::mp_size<typename A::Leaves>::value;

template <class E>
struct Guesser {
  using Types = typename InnerTypes<E>::type;

  Guess guess;
  std::array<std::size_t, slot_count<E>> same{};
  std::array<std::size_t, mp::mp_size<Types>::value> seen_at{};  // 1 + the first leaf of the first node of each type
  std::size_t next = 0;

  template <class A>
  constexpr void walk() {
    if constexpr (InnerNode<A>) {
      std::size_t& seen = seen_at[mp::mp_find<Types, A>::value];
      if (seen != 0 && (guess == Guess::all_nodes || (guess == Guess::calls && is_call<A>))) {
        for (std::size_t i = 0; i != slot_count<A>; ++i) same[next++] = same[seen - 1 + i];
        return;
      }
      seen = next + 1;
      [this]<class... P>(mp::mp_list<P...>) { (this->walk<P>(), ...); }(typename A::Parts{});
    } else {
      for (std::size_t i = 0; i != slot_count<A>; ++i, ++next) same[next] = next;
    }
  }
};

/// For each leaf, the first leaf that it equals if the guess holds.
template <class E, Guess G>
inline constexpr auto same_leaves = [] {
  Guesser<E> guesser{G};
  guesser.template walk<E>();
  return guesser.same;
}();

}  // namespace statigrad::detail
