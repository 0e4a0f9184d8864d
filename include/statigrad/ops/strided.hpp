#pragma once

#include <statigrad/ops/axes.hpp>

// One view for slices, flips and sliding windows, and its derivative, which is also padding and col2im.
namespace statigrad::detail::ir {

/// Position p of the view is the source's element at `start + sum of p[j] * step[j] along source_axis[j]`.
/// Several axes of the view may run along one of the source, and the caller keeps them within it.
struct Striding {
  Axes source_axis;
  Dims step;
  Dims start;  ///< For each axis of the source.

  /// The view that changes nothing.
  static constexpr Striding identity(int rank) {
    Striding striding{c_order(rank), {}, {}};
    for (int axis = 0; axis < rank; ++axis) {
      striding.step.push(1);
      striding.start.push(0);
    }
    return striding;
  }

  [[nodiscard]] constexpr Attributes attributes() const {
    Attributes all;
    for (int j = 0; j < step.size; ++j) {
      all.push(source_axis[j]);
      all.push(step[j]);
    }
    for (const Extent first : start) all.push(first);
    return all;
  }
};

/// Where the view of this rank, described by the node's attributes, lies if its source lies at `source`.
constexpr Place place_of_view(Lowering& lowering, const Node& node, int rank, const Place& source) {
  Place place{source.buffer, source.offset, {}};
  for (int j = 0; j < rank; ++j)
    place.strides.push(source.strides.items[node.attribute(2 * j)] * node.attributes[2 * j + 1]);
  for (int axis = 0; axis < source.strides.size; ++axis) {
    place.offset = lowering.symbols().add(place.offset, source.strides[axis] * node.attributes[2 * rank + axis]);
  }
  return place;
}

/// Zeros, to which each element of the input is added where the view would have read it.
struct Embed {
  static constexpr const char* name = "embed";
  static constexpr Form form = Form::kernel;

  static constexpr Value derive(const Derivation& d, int input);

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Node* input = node.inputs[0];
    const int rank = input->dims->size;
    const Place from = lowering.place(input);
    const Place whole = lowering.allocate(node, order_following(node, order_of(*input->dims, from.strides)));
    AxisSet clashing = 0;
    for (int j = 0; j < rank; ++j) {
      for (int k = 0; k < j; ++k) {
        if (node.attribute(2 * j) == node.attribute(2 * k)) clashing |= only_axis(j) | only_axis(k);
      }
    }
    const Place to = place_of_view(lowering, node, rank, whole);
    if (clashing != 0 || product(*input->dims) != product(*node.dims)) lowering.clear(whole);
    if (clashing != 0) {
      lowering.accumulate(node.dtype, input->dims, from, to, clashing);
    } else {
      lowering.copy(node.dtype, input->dims, from, to);
    }
  }

 private:
  /// The result is laid out like the input, so that channels stay last. Axes that the input lacks come first.
  static constexpr AxisOrder order_following(const Node& node, const AxisOrder& input_order) {
    AxisOrder inner_first;
    AxisSet placed = 0;
    const auto place = [&](int axis) {
      if (!has_axis(placed, axis)) inner_first.push(axis);
      placed |= only_axis(axis);
    };
    for (int i = input_order.size - 1; i >= 0; --i) place(static_cast<int>(node.attribute(2 * input_order[i])));
    for (int axis = node.dims->size - 1; axis >= 0; --axis) place(axis);
    AxisOrder order;
    for (int i = inner_first.size - 1; i >= 0; --i) order.push(inner_first[i]);
    return order;
  }
};

struct Strided {
  static constexpr const char* name = "strided";
  static constexpr Form form = Form::view;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return record<Embed>(d.input[0].dims(), {d.gradient.node}, d.node.attributes);
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    lowering.set_place(node, place_of_view(lowering, node, node.dims->size, lowering.place(node.inputs[0])));
  }
};

constexpr Value Embed::derive(const Derivation& d, int /*input*/) {
  return record<Strided>(d.input[0].dims(), {d.gradient.node}, d.node.attributes);
}

/// The view of `x` with these extents.
constexpr Value strided(Value x, const Dims& dims, const Striding& striding) {
  return record<Strided>(dims, {x.node}, striding.attributes());
}

/// The array with these extents of which `x` is the view, and which is zero elsewhere. Where the view overlaps, it
/// sums.
constexpr Value embed(Value x, const Dims& dims, const Striding& striding) {
  return record<Embed>(dims, {x.node}, striding.attributes());
}

}  // namespace statigrad::detail::ir
