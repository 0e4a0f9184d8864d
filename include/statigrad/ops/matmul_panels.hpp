#pragma once

#include <statigrad/graph/loop.hpp>
#include <statigrad/ops/matmul.hpp>

namespace statigrad::detail::ir {

/// The step that copies the right operand of a product into a layout of the back end's choice. It has no node.
struct PackPanels {
  static constexpr const char* name = "pack_panels";
  static constexpr Form form = Form::kernel;
};

/// For `Target::prepare_kernel`: if the kernel is a product whose right operand the loop does not change, packs that.
constexpr void pack_invariant_operand(Lowering& lowering, const Node& kernel, const Loop& loop) {
  if (!is<MatMul>(&kernel) || kernel.dims->size != 2) return;
  const Node* b = kernel.inputs[1];
  const Extent k = (*b->dims)[0];
  const Extent n = (*b->dims)[1];
  if (loop.holds(b) || lowering.prepared(b).buffer >= 0 || !k.is_static() || !n.is_static()) return;
  // The kernels for vectors and for tiny matrices pack nothing.
  const bool is_tiny = n.factor <= tiny_side && k.factor <= tiny_side;
  if (is_one((*kernel.dims)[0]) || n.factor <= 1 || k.factor <= 1 || k.factor > longest_product || is_tiny) return;

  constexpr Index widest_vector = 64;  // in bytes
  const Index lanes = widest_vector / size_of(b->dtype);
  const Place source = lowering.place(b);
  const Place panels = lowering.new_buffer(b->dtype, {k * ((n.factor + lanes - 1) / lanes * lanes)}, c_order(1));
  lowering.emit<PackPanels>(b->dtype, {source}, {panels}, {k, n, source.strides[0], source.strides[1]});
  lowering.set_prepared(b, panels);
}

}  // namespace statigrad::detail::ir
