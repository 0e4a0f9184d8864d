#pragma once

#include <statigrad/transforms/contraction.hpp>

namespace statigrad::detail::ir {

/// What a program with inner derivatives gets before its outer one, which would treble any needless work.
template <class Unused = void>
constexpr void simplify_derivatives(Graph& graph, Values& outputs) {
  Rewriting<Unused> rewriting(graph, outputs);
  rewriting.merge();
  const ContractionChoice<Unused> choice(graph, rewriting);
  rewriting.restore_order();
  rewriting.sweep([&](const Node* node, const List<int>& uses) {
    if (!rewriting.is_replaceable(node)) return Value{};
    return rewriting.in_place_of(node, [&] { return RowwiseRule<Unused>::simpler(*node, uses); });
  });
  if (rewriting.restore_order()) rewriting.merge();
}

}  // namespace statigrad::detail::ir
