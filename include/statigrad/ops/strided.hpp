#pragma once

#include <statigrad/ops/embed_sum.hpp>

// One view for slices, flips and sliding windows, and its derivative, which is also padding and col2im.
namespace statigrad::detail::ir {

constexpr Value strided(Value x, const Dims& dims, const Striding& striding);

/// Zeros, to which each element of the input is added where the view would have read it.
struct Embed {
  static constexpr const char* name = "embed";
  static constexpr Form form = Form::kernel;
  static constexpr bool fuses_inputs = true;
  using Attributes = Striding;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return strided(d.gradient, d.input[0].dims(), attributes_of<Embed>(d.node));
  }

  static constexpr Value batch(const Batching& b) {
    return record<Embed>(b.dims(), {b.input[0].node}, attributes_of<Embed>(b.node).batched());
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Node* input = node.inputs[0];
    const Striding& striding = attributes_of<Embed>(node);
    const Place whole = lowering.allocate(node, striding.source_order(lowering.natural_order(input)));
    const AxisSet clashing = striding.overlapping();
    const Place to = striding.place_in(whole, lowering.symbols());
    if (clashing != 0 || product(*input->dims) != product(*node.dims)) lowering.clear(whole);
    if (clashing == 0) {
      lowering.store(input, to);
    } else if (lowering.target().scatter == Scatter::in_order) {
      lowering.accumulate(node.dtype, input->dims, lowering.in_memory(input), to, clashing);
    } else {
      accumulate_in_passes(lowering, node, *input->dims, lowering.in_memory(input), to);
    }
  }

 private:
  /// Takes the shortest overlapping axis one position at a time, until none is left. If the overlapping extents are not
  /// constants, what is left becomes a serial step.
  static constexpr void accumulate_in_passes(Lowering& lowering, const Node& node, const Dims& dims, const Place& from,
                                             const Place& to) {
    const Axes& source_axis = attributes_of<Embed>(node).source_axis;
    bool overlaps = false;
    int shortest = -1;
    for (int j = 0; j < dims.size; ++j) {
      for (int k = 0; k < dims.size; ++k) {
        if (k == j || source_axis[j] != source_axis[k] || is_one(dims[j]) || is_one(dims[k])) continue;
        overlaps = true;
        if (dims[j].is_static() && (shortest < 0 || dims[j].factor < dims[shortest].factor)) shortest = j;
      }
    }
    if (shortest < 0) {
      lowering.accumulate(node.dtype, node.graph->intern(dims), from, to, overlaps ? all_axes(dims.size) : 0);
      return;
    }
    Dims pass = dims;
    pass[shortest] = 1;
    for (Index position = 0; position < dims[shortest].factor; ++position) {
      const auto moved = [&](const Place& place) {
        return Place{place.buffer, lowering.symbols().add(place.offset, place.strides[shortest] * position),
                     place.strides};
      };
      accumulate_in_passes(lowering, node, pass, moved(from), moved(to));
    }
  }
};

/// The array with these extents of which `x` is the view, and which is zero elsewhere. Where the view overlaps, it
/// sums.
constexpr Value embed(Value x, const Dims& dims, const Striding& striding) {
  x.graph().merge_embeds = merge_embeds<Embed>;
  return record<Embed>(dims, {x.node}, striding);
}

struct Strided {
  static constexpr const char* name = "strided";
  static constexpr Form form = Form::view;
  using Attributes = Striding;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return embed(d.gradient, d.input[0].dims(), attributes_of<Strided>(d.node));
  }

  static constexpr Value batch(const Batching& b) {
    return record<Strided>(b.dims(), {b.input[0].node}, attributes_of<Strided>(b.node).batched());
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    lowering.set_place(node, attributes_of<Strided>(node).place_in(lowering.place(node.inputs[0]), lowering.symbols()));
  }
};

/// The view of `x` with these extents. A view of a view is one, so that its gradient takes one pass.
constexpr Value strided(Value x, const Dims& dims, const Striding& striding) {
  if (!is<Strided>(x.node) || x.graph().failure.happened) return record<Strided>(dims, {x.node}, striding);
  const Striding& first = attributes_of<Strided>(*x.node);
  if (first.overlapping() != 0) return record<Strided>(dims, {x.node}, striding);
  return record<Strided>(dims, {x.node->inputs[0]}, first.followed_by(striding, x.graph().symbols));
}

}  // namespace statigrad::detail::ir
