#pragma once

#include <type_traits>

#include <statigrad/eval/memory_gradient.hpp>
#include <statigrad/eval/subgraph.hpp>
#include <statigrad/model/model.hpp>

namespace statigrad::detail {

/// The sum of the gradients of all leaves that are this block; zeros if there are none.
[[gnu::noinline]] Handle gradient_of(const auto& evaluation, const Block& block) {
  Handle sum;
  for (int result = 0; result < evaluation.result_count(); ++result) {
    if (evaluation.differentiated(result) == &block) add_result(sum, evaluation, result);
  }
  return sum ? sum : Handle::zeros(block.dtype, block.shape());
}

/// Notes the results that are gradients of the blocks for which `matches` holds.
void ask_where(const auto& evaluation, bool* asked, const auto& matches) {
  for (int result = 0; result < evaluation.result_count(); ++result) {
    const Block* block = evaluation.differentiated(result);
    if (block != nullptr && matches(*block)) asked[result] = true;
  }
}

template <class L>
using IsData = mp::mp_bool<L::role != Role::weight && std::is_floating_point_v<typename L::value_type>>;

/// How `grad` gets the gradient of an atom. Each kind has
///   Wanted                            the leaves whose gradients the program must have, and `all_weights`;
///   ask(atom, evaluation, asked)      which notes the results that it needs, before they are computed;
///   gradient(atom, evaluation)        unless it is an expression, for which see taps.hpp.
/// This one is a model, whose leaves are told apart by type at compile time, and by storage at run time.
template <class W>
struct Gradient {
  static constexpr bool all_weights = !Leaf<W>;
  // A layer's tensors are its state, but those of a struct are variables.
  using Wanted = std::conditional_t<
      Leaf<W>, LeavesOf<W>,
      std::conditional_t<mp::mp_valid<LayerOf, W>::value, mp::mp_list<>, mp::mp_copy_if<LeavesOf<W>, IsData>>>;

  static void ask(const W& model, const auto& evaluation, bool* asked) {
    ask_where(evaluation, asked, [blocks = blocks_of(model)](const Block& block) { return contains(blocks, &block); });
  }

  static auto gradient(const W& model, const auto& evaluation) {
    if constexpr (Leaf<W>) {
      static_assert(std::is_floating_point_v<typename W::value_type>, "grad: only float and double have gradients");
      return Access::wrap<DataOf<LeafTypeOf<W>>>(gradient_of(evaluation, *Access::handle(model)));
    } else {
      return map_leaves(model, [&](const Handle& leaf) { return gradient_of(evaluation, *leaf); });
    }
  }
};

/// What the atoms that are one array share.
template <class A, class... Leaves>
struct ArrayGradient {
  static_assert(std::is_floating_point_v<typename A::Type::value_type>, "grad: only float and double have gradients");

  static constexpr bool all_weights = false;
  using Wanted = mp::mp_list<Leaves...>;
};

/// An expression.
template <ArrayOperand A>
struct Gradient<A> : ArrayGradient<A> {
  static void ask(const A& /*expression*/, const auto& /*evaluation*/, bool* /*asked*/) {}
};

/// A leaf that an instance stands for. A tensor is known by its memory.
template <class L>
struct Gradient<Stored<L>>
    : ArrayGradient<Stored<L>, std::conditional_t<L::role == Role::tensor, AnyTensor<typename L::value_type>, L>> {
  static void ask(const Stored<L>& leaf, const auto& evaluation, bool* asked) {
    ask_where(evaluation, asked, [&](const Block& block) { return may_share_elements(block, *leaf.handle); });
  }

  static auto gradient(const Stored<L>& leaf, const auto& evaluation) {
    return Access::wrap<DataOf<L>>(L::role == Role::tensor
                                       ? gradient_of_memory<typename L::value_type>(evaluation, *leaf.handle)
                                       : gradient_of(evaluation, *leaf.handle));
  }
};

/// An AnyExpr.
template <class T, class S>
struct Gradient<Joined<T, S>> : ArrayGradient<Joined<T, S>, LeafType<Role::subgraph, T, S>> {
  static void ask(const Joined<T, S>& any, auto& tape, bool* /*asked*/) { tape.tap(any.subgraph.get()); }

  static auto gradient(const Joined<T, S>& any, const auto& tape) {
    return Access::wrap<TensorOf<T, S>>(tape.gradient_at(any.subgraph.get()));
  }
};

}  // namespace statigrad::detail
