#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

#include <statigrad/eval/evaluation.hpp>

// The gradient at an expression. An expression is copied into each one that uses it, so the compiler taps every part of
// the loss that has its type, and the leaves tell at run time which of those parts are copies of it.
namespace statigrad::detail {

/// The operand A, whose uses get a node of their own. `First` is its first leaf in the whole expression.
template <class A, int Type, std::size_t First>
struct Tapped : A {
  [[nodiscard]] constexpr ir::Value record(ir::Graph& graph) const {
    const ir::Value value = A::record(graph);
    const ir::Value own = ir::variable(value);
    graph.taps.push({own.node, static_cast<int>(First), Type});
    return {own.node, value.is_number};
  }
  [[nodiscard]] constexpr auto enter(ir::Graph& graph) const { return Traced<typename A::Type>(record(graph)); }
};

/// A, whose leaves start at `First`, with taps on its parts of the types in `Wanted`.
template <class A, class Wanted, std::size_t First>
struct TapsInside : std::type_identity<A> {};

template <class A, class Wanted, std::size_t First, class Inner = typename TapsInside<A, Wanted, First>::type>
using WithTaps = std::conditional_t<mp::mp_contains<Wanted, A>::value,
                                    Tapped<Inner, static_cast<int>(mp::mp_find<Wanted, A>::value), First>, Inner>;

template <class A>
inline constexpr std::size_t leaves_in = 0;
template <Operand A>
inline constexpr std::size_t leaves_in<A> = slot_count<A>;

template <template <class...> class Inner, class... A, class Wanted, std::size_t First>
  requires InnerNode<Inner<A...>>
struct TapsInside<Inner<A...>, Wanted, First> {
  /// From the end, because a call has a leaf before those of its template's arguments.
  static constexpr std::size_t first_leaf(std::size_t argument) {
    const std::size_t counts[] = {leaves_in<A>...};
    std::size_t first = First + slot_count<Inner<A...>>;
    while (argument < sizeof...(A)) first -= counts[argument++];
    return first;
  }

  template <std::size_t... I>
  static auto rebuild(std::index_sequence<I...>) -> std::type_identity<Inner<WithTaps<A, Wanted, first_leaf(I)>...>>;

  using type = typename decltype(rebuild(std::index_sequence_for<A...>{}))::type;
};

template <class C, std::size_t Position, class A, class Wanted, std::size_t First>
struct TapsInside<Output<C, Position, A>, Wanted, First>
    : std::type_identity<Output<WithTaps<C, Wanted, First>, Position, A>> {};

/// The goal G, and the gradients at the expressions of these types.
template <class G, class... Wanted>
struct GoalWithTaps : G {
  template <class E>
  using Twin = WithTaps<E, mp::mp_list<Wanted...>, 0>;
};

/// The leaves of an operand, in a form in which they can be compared with those of another.
template <class E>
class LeafIdentities {
 public:
  LeafIdentities(const E& expression, bool tells_calls_apart) : tells_calls_apart_(tells_calls_apart) {
    for_each_slot(expression, *this);
  }

  void operator()(const Handle& handle) { items_[count_++] = {&*handle, 0}; }
  void operator()(const CallId& call_id) { items_[count_++] = {nullptr, tells_calls_apart_ ? call_id.serial : 0}; }
  template <class T>
  void operator()(const Number<T>& number) {
    std::memcpy(&items_[count_++].bits, &number.value, sizeof(T));
  }

  /// Whether these are the leaves of `whole` from `first` on. Memory that is borrowed twice is one leaf.
  template <class Whole>
  [[nodiscard]] bool lie_in(const LeafIdentities<Whole>& whole, int first) const {
    for (std::size_t i = 0; i < count_; ++i) {
      const Argument& own = items_[i];
      const Argument& other = whole.items_[static_cast<std::size_t>(first) + i];
      if (own.bits != other.bits || (own.block != nullptr && !is_same_view(*own.block, *other.block))) return false;
    }
    return true;
  }

 private:
  template <class>
  friend class LeafIdentities;

  Argument items_[slot_count<E> + 1]{};
  std::size_t count_ = 0;
  bool tells_calls_apart_;
};

/// The sum of the gradients at the copies of `part` in `whole`. `type` is its position among the tapped types.
/// If the part is not given, but made by a `forward`, its layer calls are new each time, and their ids do not count.
template <class E, class V>
Handle tapped_gradient(const auto& evaluation, const E& whole, const V& part, int type, bool is_given) {
  const LeafIdentities<E> all(whole, is_given);
  const LeafIdentities<V> own(part, is_given);
  Handle sum;
  for (int result = 0; result < evaluation.result_count(); ++result) {
    const ir::Result& entry = evaluation.run.program().results[result];
    if (entry.purpose == ir::Purpose::tapped && entry.call == type && own.lie_in(all, entry.leaf))
      add_result(sum, evaluation, result);
  }
  if (!sum) fail("grad: a variable is an expression that the differentiated one does not use");
  return sum;
}

}  // namespace statigrad::detail
