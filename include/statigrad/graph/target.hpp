#pragma once

#include <cstdint>

#include <statigrad/graph/node.hpp>

namespace statigrad::detail::ir {

class Loop;

/// How a step may add to an element that several of its positions reach, as the gradients of overlapping windows do.
enum class Scatter : std::uint8_t {
  in_order,   ///< In one step, because a row's positions run one after another.
  in_passes,  ///< In several steps, none of which reaches an element twice.
};

constexpr bool has_every_kernel(const Node& /*node*/) { return true; }
constexpr void prepare_nothing(Lowering& /*lowering*/, const Node& /*kernel*/, const Loop& /*loop*/) {}

/// What the passes must know of the back end for which they make a plan.
struct Target {
  /// Whether the back end runs this node of a fused op. If not, the op's composite form is recorded in its place.
  bool (*has_kernel)(const Node&) = has_every_kernel;
  int max_fused_ops = 0;       ///< How many pointwise ops may join another in its loop.
  bool has_epilogues = false;  ///< Whether a kernel can run the next loop on each part of its output.
  bool has_channels_last =
      false;  ///< Whether the kernels of windows take images as [N, ..., C] and not as [N, C, ...].
  Scatter scatter = Scatter::in_passes;
  bool has_chains = false;             ///< Whether it runs steps on parts of their rows: see backend/chain_finder.hpp.
  bool has_indexed_maps = false;       ///< Whether a map can read and add at positions that are data: see `Offsets`.
  bool has_widening_products = false;  ///< See ops/widening.hpp.
  bool writes_leaves = false;          ///< Whether what a step writes into a packed leaf is there after the run.
  /// May emit steps just before a loop, which do once what a kernel inside it would do in every iteration.
  void (*prepare_kernel)(Lowering&, const Node& kernel, const Loop&) = prepare_nothing;
};

}  // namespace statigrad::detail::ir
