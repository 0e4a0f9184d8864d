#pragma once

#include <statigrad/ops/axes.hpp>

namespace statigrad::detail::ir {

/// A leaf, read through its own strides.
struct StridedLeaf {
  static constexpr const char* name = "in_place";
  static constexpr Form form = Form::view;

  struct Attributes {
    Dims strides;  ///< `unknown` for those that are no constants.

    constexpr bool operator==(const Attributes&) const = default;
    [[nodiscard]] constexpr Numbers numbers() const { return numbers_in(strides); }
  };

  static constexpr Value derive(const Derivation& d, int /*input*/) { return d.gradient; }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    lowering.set_place(node, lowering.strided_leaf(node.inputs[0], attributes_of<StridedLeaf>(node).strides));
  }
};

/// A leaf whose last stride is this one, which may be `unknown`.
constexpr Value strided_leaf(Value leaf, Index inner_stride) {
  Dims strides;
  while (strides.size < leaf.rank()) strides.push(strides.size + 1 < leaf.rank() ? unknown : inner_stride);
  return record<StridedLeaf>(leaf.dims(), {leaf.node}, {strides});
}

}  // namespace statigrad::detail::ir
