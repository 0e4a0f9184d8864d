#pragma once

#include <statigrad/ops/axes.hpp>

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

  /// The one view that `next` gives of this one.
  constexpr Striding followed_by(const Striding& next, Symbols& symbols) const {
    Striding both{{}, {}, start};
    for (int j = 0; j < next.step.size; ++j) {
      both.source_axis.push(source_axis[next.source_axis[j]]);
      both.step.push(step[next.source_axis[j]] * next.step[j]);
    }
    for (int j = 0; j < step.size; ++j)
      both.start[source_axis[j]] = symbols.add(both.start[source_axis[j]], step[j] * next.start[j]);
    return both;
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

  /// A layout for the source that keeps the view's, so that channels stay last. Axes that the order lacks come first.
  [[nodiscard]] constexpr AxisOrder source_order(const AxisOrder& view_order) const {
    AxisOrder inner_first;
    AxisSet placed = 0;
    const auto place = [&](int axis) {
      if (!has_axis(placed, axis)) inner_first.push(axis);
      placed |= only_axis(axis);
    };
    for (int i = view_order.size - 1; i >= 0; --i) place(source_axis[view_order[i]]);
    for (int axis = start.size - 1; axis >= 0; --axis) place(axis);
    AxisOrder order;
    for (int i = inner_first.size - 1; i >= 0; --i) order.push(inner_first[i]);
    return order;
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

}  // namespace statigrad::detail::ir
