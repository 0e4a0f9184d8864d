#pragma once

#include <algorithm>
#include <cstdint>

#include <statigrad/ops/concat.hpp>
#include <statigrad/support/deferred.hpp>

namespace statigrad {

/// How 1 2 3 continues by two elements: with 2 1, with 3 3, with 1 2, or with 0 0. `border` and `reflection` are the
/// names that PyTorch's `grid_sample` has for two of these.
enum class PadMode : std::uint8_t { reflect, replicate, circular, zeros, border = replicate, reflection = reflect };

namespace detail::ir {

/// Before and after each axis, from the last one on.
using Widths = Small<int, 2 * max_rank>;

constexpr bool check_widths(Value x, const Widths& widths) {
  return x.graph().require(widths.size % 2 == 0 && widths.size <= 2 * x.rank(),
                           "give two widths for each padded axis, from the last one on");
}

/// Negative widths cut off.
constexpr Value crop(Value x, const Widths& widths) {
  Graph& graph = x.graph();
  for (int i = 0, axis = x.rank() - 1; i < widths.size; i += 2, --axis) {
    const int before = widths[i] < 0 ? -widths[i] : 0;
    const int cut = before + (widths[i + 1] < 0 ? -widths[i + 1] : 0);
    if (cut == 0) continue;
    graph.require_at_least(x[axis], cut, "negative widths must not cut off more than there is");
    x = narrow(x, axis, before, graph.symbols.add(x[axis], -cut));
  }
  return x;
}

constexpr Value pad_with_zeros(Value x, const Widths& widths) {
  if (!check_widths(x, widths)) return x;
  x = crop(x, widths);
  Dims dims = x.dims();
  Striding striding = Striding::identity(x.rank());
  for (int i = 0; i < widths.size; ++i) {
    if (widths[i] <= 0) continue;
    const int axis = x.rank() - 1 - i / 2;
    dims[axis] = x.graph().symbols.add(dims[axis], widths[i]);
    if (i % 2 == 0) striding.start[axis] = widths[i];
  }
  return dims == x.dims() ? x : embed(x, dims, striding);
}

constexpr Value pad_with_value(Value x, Value value, const Widths& widths) {
  if (!check_widths(x, widths) || !x.graph().require(value.rank() == 0, "the value must be one number")) return x;
  value = cast(value, common_type(x, value));
  x = crop(cast(x, value.dtype()), widths);
  for (int i = 0, axis = x.rank() - 1; i < widths.size; i += 2, --axis) {
    Values parts;
    Dims margin = x.dims();
    for (int side = 0; side < 2; ++side) {
      margin[axis] = widths[i + side];
      if (side == 1) parts.push(x);
      if (widths[i + side] > 0) parts.push(broadcast(value, margin));
    }
    x = concat(parts, axis);
  }
  return x;
}

struct Margins {
  PadMode mode = PadMode::circular;
  Widths widths;

  constexpr bool operator==(const Margins&) const = default;

  [[nodiscard]] constexpr Numbers numbers() const {
    Numbers all = numbers_in(widths);
    all.push(static_cast<Index>(mode));
    return all;
  }

  /// Checks that an interior of this shape can fill the margins, and returns the padded shape.
  [[nodiscard]] constexpr Dims around(Graph& graph, const Dims& interior) const {
    Dims dims = interior;
    for (int i = 0; i < widths.size; ++i) {
      const int axis = dims.size - 1 - i / 2;
      if (!graph.require(widths[i] >= 0, "only constant padding takes negative widths") || widths[i] == 0) continue;
      const int least = mode == PadMode::replicate ? 1 : widths[i] + int{mode == PadMode::reflect};
      graph.require_at_least(interior[axis], least, "the axis is too short to fill the padding from it");
      dims[axis] = graph.symbols.add(dims[axis], widths[i]);
    }
    return dims;
  }
};

/// Padding with the input's own elements writes the input once, and then fills thin margins from the result so far. Its
/// adjoint takes the same moves in reverse, and adds each margin to where it came from.
template <bool IsAdjoint>
struct PadFromInside {
  static constexpr const char* name = IsAdjoint ? "pad_gradient" : "pad";
  static constexpr Form form = Form::kernel;
  static constexpr bool takes_batches = true;
  static constexpr bool fuses_inputs = true;
  using Attributes = Margins;

  static constexpr Value derive(const Derivation& d, int /*input*/) {
    return record<PadFromInside<!IsAdjoint>>(d.input[0].dims(), {d.gradient.node},
                                             attributes_of<PadFromInside>(d.node));
  }

  static constexpr void lower(Lowering& lowering, const Node& node) {
    const Node* input = node.inputs[0];
    const Margins& margins = attributes_of<PadFromInside>(node);
    const bool is_in_place = IsAdjoint && lowering.may_overwrite(input, node);
    const Place whole =
        is_in_place
            ? lowering.place(input)
            : lowering.new_buffer(node.dtype, *(IsAdjoint ? input : &node)->dims,
                                  Striding::identity(input->dims->size).source_order(lowering.natural_order(input)));
    List<Move> moves;
    const Place interior = list_moves(lowering.symbols(), margins, *(IsAdjoint ? &node : input)->dims, whole, moves);
    lowering.own(node, IsAdjoint ? interior : whole);
    if (!is_in_place) lowering.store(input, IsAdjoint ? whole : interior);
    for (int i = 0; i < moves.size; ++i) {
      const Move& move = moves[IsAdjoint ? moves.size - 1 - i : i];
      if constexpr (IsAdjoint) {
        lowering.accumulate(node.dtype, node.graph->intern(move.dims), move.margin, move.source);
      } else {
        lowering.copy(node.dtype, node.graph->intern(move.dims), move.source, move.margin);
      }
    }
  }

 private:
  struct Move {
    Dims dims;
    Place source, margin;
  };

  /// Lists the moves in the order in which they fill the margins, and returns where the interior lies.
  static constexpr Place list_moves(Symbols& symbols, const Margins& margins, const Dims& interior, const Place& whole,
                                    List<Move>& moves) {
    const auto moved = [&](const Place& place, int axis, Extent by) {
      return Place{place.buffer, symbols.add(place.offset, place.strides[axis] * by), place.strides};
    };
    const PadMode mode = margins.mode;
    const Widths& widths = margins.widths;
    Place start = whole;
    for (int i = 0, axis = interior.size - 1; i < widths.size; i += 2, --axis) start = moved(start, axis, widths[i]);

    Place corner = start;  // of what is filled so far
    Dims filled = interior;
    for (int i = 0, axis = interior.size - 1; i < widths.size; i += 2, --axis) {
      const int before = widths[i];
      const int after = widths[i + 1];
      const Place end = moved(corner, axis, interior[axis]);
      const auto fill = [&](const Place& margin, int count, const Place& source) {
        Move move{filled, source, margin};
        move.dims[axis] = count;
        if (mode == PadMode::reflect) move.source.strides[axis] = source.strides[axis] * -1;
        if (count > 0) moves.push(move);
      };
      if (mode == PadMode::replicate) {
        // The edge doubles with each move, so that no move reads an element twice, and no adjoint adds to one twice.
        for (int done = 0; done < before; done = 2 * done + 1) {
          const int count = std::min(done + 1, before - done);
          fill(moved(corner, axis, -done - count), count, moved(corner, axis, -done));
        }
        for (int done = 0; done < after; done = 2 * done + 1) {
          const int count = std::min(done + 1, after - done);
          fill(moved(end, axis, done), count, moved(end, axis, done - count));
        }
      } else {
        const bool wraps = mode == PadMode::circular;
        fill(moved(corner, axis, -before), before, wraps ? moved(end, axis, -before) : moved(corner, axis, before));
        fill(end, after, wraps ? corner : moved(end, axis, -2));
      }
      corner = moved(corner, axis, -before);
      filled[axis] = symbols.add(filled[axis], before + after);
    }
    return start;
  }
};

template <class = void>
constexpr Value pad_from_inside(Value x, PadMode mode, const Widths& widths) {
  if (mode == PadMode::zeros) return pad_with_zeros(x, widths);
  if (!check_widths(x, widths)) return x;
  const Margins margins{mode, widths};
  const Dims dims = margins.around(x.graph(), x.dims());
  return dims == x.dims() ? x : record<PadFromInside<false>>(dims, {x.node}, margins);
}

}  // namespace detail::ir

/// Adds zeros before and after the last axis, then the one before it, and so on. A negative width cuts off.
template <int... Widths, detail::Array X>
constexpr auto pad(X&& x) {
  return detail::apply<detail::Op<"pad", detail::ir::pad_with_zeros, detail::Ints<Widths...>{}>>(std::forward<X>(x));
}

/// With a `value`, it adds that number.
template <int... Widths, detail::Array X, detail::Array V>
constexpr auto pad(X&& x, V&& value) {
  return detail::apply<detail::Op<"pad", detail::ir::pad_with_value, detail::Ints<Widths...>{}>>(
      std::forward<X>(x), std::forward<V>(value));
}

/// With a PadMode, it adds elements of `x`.
template <PadMode Mode, int... Widths, detail::Array X>
constexpr auto pad(X&& x) {
  return detail::apply<
      detail::Op<"pad", detail::ir::pad_from_inside<detail::Deferred<void, X>>, Mode, detail::Ints<Widths...>{}>>(
      std::forward<X>(x));
}

}  // namespace statigrad
