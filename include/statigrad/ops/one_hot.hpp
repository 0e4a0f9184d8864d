#pragma once

#include <statigrad/ops/compare.hpp>
#include <statigrad/ops/indexing.hpp>
#include <statigrad/ops/iota.hpp>
#include <statigrad/ops/overloading.hpp>

namespace statigrad {
namespace detail::ir {

/// Passes a label on if it is one of so many classes.
struct CheckedClass {
  static constexpr const char* name = "check_class";

  static auto refuses(auto label, auto classes) { return (label < 0) | (classes <= label); }

  static Index on_host(Index label, Index classes) {
    if (refuses(label, classes)) fail("one_hot: label ", label, " is out of range for ", classes, " classes");
    return label;
  }
};

constexpr Value one_hot(Value labels, ShapeSpec shape) {
  Graph& graph = labels.graph();
  const Extent classes = resolve(graph, shape)[0];
  if (!graph.require(classes.factor > 0, "the number of classes must be positive")) return labels;
  const Value checked =
      pointwise<CheckedClass>(DType::int64, {as_indices(labels).node, value_of(graph, DType::int64, classes).node});
  return cast(equal(unsqueeze(checked, -1), positions(graph, DType::int64, classes, 0, 1)), DType::int64);
}

}  // namespace detail::ir

namespace outside_adl {

/// For each integer label, a last axis of int64 zeros with a 1 at that position. `Classes` may be a name that some
/// operand has.
template <auto Classes, class... X>
  requires detail::OwnOperands<1, X...>
constexpr auto one_hot(const X&... labels) {
  return detail::apply<detail::Op<"one_hot", detail::ir::one_hot, detail::NormalShape<Classes>{}>>(labels...);
}

}  // namespace outside_adl
}  // namespace statigrad
