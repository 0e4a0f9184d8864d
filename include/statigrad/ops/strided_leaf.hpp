#pragma once

#include <utility>

#include <statigrad/ops/axes.hpp>

namespace statigrad {
namespace detail::ir {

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

}  // namespace detail::ir

/// The tensor as an operand that is read where it lies. Any other tensor with gaps is packed first at each evaluation.
/// `InnerStride` is the stride of its last axis, or 0 if that is known only at run time.
template <Index InnerStride = 0, class T, auto... E>
auto read_in_place(Tensor<T, E...> tensor) {
  if constexpr (InnerStride != 0 && sizeof...(E) > 0) {
    if (tensor.shape().back() > 1 && tensor.strides().back() != InnerStride) {
      detail::fail("read_in_place: the last stride must be ", InnerStride, ", not ", tensor.strides().back());
    }
  }
  constexpr Index stride = InnerStride != 0 ? InnerStride : detail::unknown;
  return detail::apply<detail::Op<"in_place", detail::ir::strided_leaf, stride>>(std::move(tensor));
}

}  // namespace statigrad
