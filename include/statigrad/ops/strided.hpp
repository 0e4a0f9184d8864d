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

  /// The same view of each row of a batch.
  [[nodiscard]] constexpr Striding batched() const {
    Striding striding{{0}, join({1}, step), join({0}, start)};
    for (const int axis : source_axis) striding.source_axis.push(axis + 1);
    return striding;
  }

  constexpr bool operator==(const Striding&) const = default;

  [[nodiscard]] constexpr Numbers numbers() const {
    Numbers all;
    for (int j = 0; j < step.size; ++j) {
      all.push(source_axis[j]);
      all.push(step[j]);
    }
    for (const Extent first : start) all.push(first);
    return all;
  }

  /// Where the view lies if its source lies at `source`.
  constexpr Place place_in(const Place& source, Symbols& symbols) const {
    Place place{source.buffer, source.offset, {}};
    for (int j = 0; j < step.size; ++j) place.strides.push(source.strides.items[source_axis.items[j]] * step.items[j]);
    for (int axis = 0; axis < start.size; ++axis) {
      place.offset = symbols.add(place.offset, source.strides.items[axis] * start.items[axis]);
    }
    return place;
  }

  /// The axes of the view that share their axis of the source with another.
  [[nodiscard]] constexpr AxisSet overlapping() const {
    AxisSet axes = 0;
    for (int j = 0; j < step.size; ++j) {
      for (int k = 0; k < j; ++k) {
        if (source_axis.items[j] == source_axis.items[k]) axes |= only_axis(j) | only_axis(k);
      }
    }
    return axes;
  }
};

/// Zeros, to which each element of the input is added where the view would have read it.
struct Embed {
  static constexpr const char* name = "embed";
  static constexpr Form form = Form::kernel;
  using Attributes = Striding;

  static constexpr Value derive(const Derivation& d, int input);

  static constexpr Value batch(const Batching& b) {
    return record<Embed>(b.dims(), {b.input[0].node}, attributes_of<Embed>(b.node).batched());
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Node* input = node.inputs[0];
    const Striding& striding = attributes_of<Embed>(node);
    const Place from = lowering.place(input);
    const Place whole = lowering.allocate(node, order_following(node, order_of(*input->dims, from.strides)));
    const AxisSet clashing = striding.overlapping();
    const Place to = striding.place_in(whole, lowering.symbols());
    if (clashing != 0 || product(*input->dims) != product(*node.dims)) lowering.clear(whole);
    if (clashing == 0) {
      lowering.copy(node.dtype, input->dims, from, to);
    } else if (lowering.target().scatter == Scatter::in_order) {
      lowering.accumulate(node.dtype, input->dims, from, to, clashing);
    } else {
      accumulate_in_passes(lowering, node, *input->dims, from, to);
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

  /// The result is laid out like the input, so that channels stay last. Axes that the input lacks come first.
  static constexpr AxisOrder order_following(const Node& node, const AxisOrder& input_order) {
    AxisOrder inner_first;
    AxisSet placed = 0;
    const auto place = [&](int axis) {
      if (!has_axis(placed, axis)) inner_first.push(axis);
      placed |= only_axis(axis);
    };
    for (int i = input_order.size - 1; i >= 0; --i) place(attributes_of<Embed>(node).source_axis[input_order[i]]);
    for (int axis = node.dims->size - 1; axis >= 0; --axis) place(axis);
    AxisOrder order;
    for (int i = inner_first.size - 1; i >= 0; --i) order.push(inner_first[i]);
    return order;
  }
};

struct Strided {
  static constexpr const char* name = "strided";
  static constexpr Form form = Form::view;
  using Attributes = Striding;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return record<Embed>(d.input[0].dims(), {d.gradient.node}, attributes_of<Strided>(d.node));
  }

  static constexpr Value batch(const Batching& b) {
    return record<Strided>(b.dims(), {b.input[0].node}, attributes_of<Strided>(b.node).batched());
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    lowering.set_place(node, attributes_of<Strided>(node).place_in(lowering.place(node.inputs[0]), lowering.symbols()));
  }
};

constexpr Value Embed::derive(const Derivation& d, int /*input*/) {
  return record<Strided>(d.input[0].dims(), {d.gradient.node}, attributes_of<Embed>(d.node));
}

/// The view of `x` with these extents.
constexpr Value strided(Value x, const Dims& dims, const Striding& striding) {
  return record<Strided>(dims, {x.node}, striding);
}

/// The array with these extents of which `x` is the view, and which is zero elsewhere. Where the view overlaps, it
/// sums.
constexpr Value embed(Value x, const Dims& dims, const Striding& striding) {
  return record<Embed>(dims, {x.node}, striding);
}

}  // namespace statigrad::detail::ir
