#pragma once

#include <statigrad/ops/axes.hpp>

namespace statigrad::detail::ir {

/// A leaf, read through its own strides. The attributes are those of them that are constants.
struct StridedLeaf {
  static constexpr const char* name = "in_place";
  static constexpr Form form = Form::view;

  static constexpr Value derive(const Derivation& d, int /*input*/) { return d.gradient; }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    lowering.set_place(node, lowering.strided_leaf(node.inputs[0], node.attributes));
  }
};

/// A vector or a matrix whose last stride is this one, which may be `unknown`.
constexpr Value strided_leaf(Value leaf, Index inner_stride) {
  Attributes strides;
  if (leaf.rank() == 2) strides.push(unknown);
  strides.push(inner_stride);
  return record<StridedLeaf>(leaf.dims(), {leaf.node}, strides);
}

}  // namespace statigrad::detail::ir
