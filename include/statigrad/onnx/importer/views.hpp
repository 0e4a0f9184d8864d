#pragma once

#include <string>

#include <statigrad/onnx/importer/reduce.hpp>

// Values that are made of other values' elements. Where it can, each takes the op of statigrad that names no run-time
// extent, so that the result's type keeps the names that the caller's inputs have.
namespace statigrad::detail::onnx::importer {

inline Value permute(Value x, Integers order) {
  if (checked_axes(x, order) != counting(0, x.rank())) fail("the order must name every axis once");
  Sizes shape;
  for (Index& axis : order) shape.push_back(x[axis = x.axis(axis)]);
  if (const Statement* earlier = made_by(x, "permute")) {
    for (Index& axis : order) axis = earlier->axes[axis];
    x = earlier->inputs[0];
  }
  if (order == counting(0, x.rank())) return x;
  const auto source = [&](const Integers& position) {
    Integers before = position;
    for (Index axis = 0; axis < order.count(); ++axis) before[order[axis]] = position[axis];
    return before;
  };
  if (const auto value = known_view(x, shape, source)) return *value;
  const std::string code = joined("sg::permute<", listed_integers(order), ">($0)");
  return natural_if(x->is_natural, emit({"permute", code, {x}, order}, x.dtype(), shape));
}

inline Value transpose(Value x, Index first = -2, Index second = -1) {
  return permute(x, counting(0, x.rank()).with(first, x.axis(second)).with(second, x.axis(first)));
}

inline Sizes without_ones(Sizes shape) {
  std::erase(shape, Size(1));
  return shape;
}

/// Replaces the axes from `first` up to `last` by others.
inline Value reshape_axes(Value x, Index first, Index last, const Sizes& given) {
  const auto around = [&](const Sizes& middle) { return x.shape().part(0, first) + middle + x.shape().part(last); };
  const Sizes own = x.shape().part(first, last);
  if (without_ones(own) == without_ones(given) && (own.count() < 2 || given.count() != 1)) {
    Integers dropped;
    for (Index axis = first; axis < last; ++axis) {
      if (x[axis] == 1) dropped.push_back(axis);
    }
    if (!dropped.empty()) x = call("squeeze", listed_integers(dropped), {x}, around(without_ones(own)));
    for (Index i = 0; i < given.count(); ++i) {
      if (given[i] == 1)
        x = call("unsqueeze", joined(first + i), {x},
                 x.shape().part(0, first + i) + Sizes{1} + x.shape().part(first + i));
    }
    return x;
  }
  const Sizes shape = around(given);
  const auto open = std::ranges::count(given, false, &Size::is_static);
  const bool is_plain = open == 0 || (open == 1 && product(own) == product(given) && product(given).is_product());
  if (own.empty() || given.empty() || (given.count() > 1 && !is_plain) || product(given) == 0)
    return x.program().add(SpelledShape(x.program(), shape).apply("reshape", x), x.dtype(), shape);
  if (own.count() > 1) x = call("flatten", listed_integers({first, last - 1}), {x}, around({product(own)}));
  if (given.count() == 1 && (!given[0].is_static() || x[first] == given[0])) return x;
  Integers extents{first};
  for (const Size& extent : given) extents.push_back(extent.is_static() ? extent.value() : -1);
  return call("unflatten", listed_integers(extents), {x}, shape);
}

inline Value reshape(Value x, const Sizes& shape) {
  x.program().equal(product(x.shape()), product(shape));
  if (x->known && (is_uniform(x) || is_static(shape))) return known(x.program(), x.dtype(), shape, *x->known);
  if (const Statement* earlier = made_by(x, "reshaped")) x = earlier->inputs[0];
  if (x.shape() == shape) return x;
  // Exporters swap the last two axes of a batch by way of one with a single axis in front.
  const Statement* swap = made_by(x, "permute");
  if (swap != nullptr && swap->axes == Integers{0, 2, 1} && made_by(swap->inputs[0], "reshaped") != nullptr) {
    const Value source = swap->inputs[0]->statement->inputs[0];
    if (source.rank() > 2 && source[-2] == x[2] && source[-1] == x[1] &&
        source.shape().with(-2, x[1]).with(-1, x[2]) == shape)
      return transpose(source);
  }

  Index front = 0;
  Index back = 0;
  const Index shared = std::min(x.rank(), shape.count());
  while (front < shared && x[front] == shape[front]) ++front;
  while (front + back < shared && x[-1 - back] == shape[-1 - back]) ++back;
  const Value source = spelled(x);
  const Value result = is_static(shape) && is_static(x.shape())
                           ? call("reshape", listed_integers(values_of(shape)), {source}, shape)
                           : reshape_axes(source, front, x.rank() - back, shape.part(front, shape.count() - back));
  return result == source ? x : natural_if(x->is_natural, regarded_as("reshaped", {x}, result));
}

inline Value unsqueeze(Value x, Index axis) {
  if (axis < 0) axis += x.rank() + 1;
  return reshape(x, x.shape().part(0, axis) + Sizes{1} + x.shape().part(axis));
}

inline Value squeeze(Value x, const Integers& axes) {
  return reshape(x, reduced_shape(x, checked_axes(x, axes), false));
}
inline Value flatten(Value x) { return reshape(x, {product(x.shape())}); }

/// A vector, shaped to broadcast along one axis of a value of this rank.
inline Value along(Value vector, Index axis, Index rank) {
  return reshape(vector, Sizes{product(vector.shape())} + Sizes::filled(rank - 1 - axis, 1));
}

inline Value broadcast_to(Value x, const Sizes& given) {
  const Sizes shape = broadcast_shape(x.program(), x.shape(), given);
  if (shape == x.shape()) return x;
  if (const auto value = known_view(x, shape, [](const Integers& position) { return position; })) return *value;
  const Value source = spelled(x);
  return natural_if(x->is_natural,
                    x.program().add(SpelledShape(x.program(), shape).apply("broadcast_to", source), x.dtype(), shape));
}

/// 0, 1, 2 and so on.
inline Value arange(Program& program, const Size& count, DType dtype = DType::int64) {
  const SpelledShape shape(program, {count});
  const std::string code =
      joined("sg::arange<", type_name(dtype), ", ", shape.extents, ">(", holes(shape.lengths.count()), ")");
  const Value range =
      program.add({.op = "range", .text = code, .inputs = {}, .operands = shape.lengths}, dtype, {count});
  range->is_natural = true;
  return range;
}

inline Value flip(Value x, Index axis) {
  const auto source = [&](const Integers& at) { return at.with(axis, x[axis].value() - 1 - at[axis]); };
  if (const auto value = known_view(x, x.shape(), source)) return *value;
  return natural_if(x->is_natural, call("flip", joined(x.axis(axis)), {x}, x.shape()));
}

/// `count` positions along an axis, from `first` on, in steps that are positive.
inline Value narrow(Value x, Index axis, const Size& first, const Size& count, Index step = 1) {
  axis = x.axis(axis);
  if (count == x[axis] && first == 0 && step == 1) return x;
  const Sizes shape = x.shape().with(axis, count);
  if (first.is_static() || is_uniform(x)) {
    const auto source = [&](const Integers& at) { return at.with(axis, first.value() + step * at[axis]); };
    if (const auto value = known_view(x, shape, source)) return *value;
  }
  Program& program = x.program();
  const bool is_natural = x->is_natural;
  Size start = first;
  const Size span = count == 0 ? count : (count - 1) * step + 1;
  if (!first.is_static() || !count.is_static() || !x[axis].is_static()) {
    const Values lengths{SizeWriter(program).write(first), SizeWriter(program).write(maximum(span, 0))};
    x = call("narrow", joined(axis), Values{x} + lengths, shape.with(axis, step == 1 ? count : maximum(span, 0)));
    // Its type says `dynamic`, and only a constant 1 would broadcast.
    if (span.is_static()) x = call("unflatten", listed_integers({axis, span.value()}), {x}, x.shape());
    if (step == 1) return natural_if(is_natural, x);
    start = 0;
  }
  const std::string end = span.is_static() ? joined((start + span).value()) : "sg::to_end";
  return natural_if(
      is_natural,
      call("slice", listed({joined(axis), joined(start.value()), end, step == 1 ? "" : joined(step)}), {x}, shape));
}

/// One position of an axis, without the axis. A negative one counts from the end.
inline Value select(Value x, Index axis, const Size& position) {
  axis = x.axis(axis);
  const Size first = Size(-1).is_at_least(position) ? position + x[axis] : position;
  if (first.is_static() && x[axis].is_static() && (first.value() < 0 || first.value() >= x[axis].value()))
    fail("the index ", position.key(), " is out of range");
  if (x->known || !position.is_static()) return squeeze(narrow(x, axis, first, 1), {axis});
  return natural_if(x->is_natural,
                    call("select", listed_integers({axis, position.value()}), {x}, reduced_shape(x, {axis}, false)));
}

inline Value concat(const Values& given, Index axis) {
  Values parts;
  for (const Value part : given) {
    if (part.shape() != Sizes{0} && part[axis] != 0) parts.push_back(part);
  }
  if (parts.count() < 2) return parts.empty() ? given[0] : parts[0];
  axis = parts[0].axis(axis);
  Sizes shape = parts[0].shape();
  for (const Value part : parts.part(1)) {
    require_same_type(parts[0], part);
    if (part.rank() != shape.count()) fail("its inputs have different ranks");
    for (Index i = 0; i < shape.count(); ++i)
      shape[i] = i == axis ? shape[i] + part[i] : part.program().equal(shape[i], part[i]);
  }
  if (is_small(shape) && std::ranges::all_of(parts, [&](Value x) { return x->known && x[axis].is_static(); })) {
    return tabulated(parts[0].program(), parts[0].dtype(), shape, [&](Integers position) {
      Index part = 0;
      while (position[axis] >= parts[part][axis].value()) position[axis] -= parts[part++][axis].value();
      return element_at(parts[part], position);
    });
  }
  return natural_if(std::ranges::all_of(parts, [](Value x) { return x->is_natural; }),
                    call("concat", joined(axis), parts, shape));
}

inline Value stack(Values parts, Index axis) {
  for (Value& part : parts) part = unsqueeze(part, axis);
  return concat(parts, axis);
}

/// Adds elements of this value before and after each axis. A negative width cuts off.
inline Value pad(Value x, const Sizes& before, const Sizes& after, Value value) {
  if (is_static(before + after) && !x->known) {
    Integers widths;
    Sizes shape = x.shape();
    for (Index axis = x.rank() - 1; axis >= 0; --axis) {
      widths = widths + values_of({before[axis], after[axis]});
      shape[axis] = shape[axis] + before[axis] + after[axis];
    }
    while (!widths.empty() && widths[-1] == 0 && widths[-2] == 0) widths.resize(widths.size() - 2);
    if (widths.empty()) return x;
    return call("pad", listed_integers(widths), uniform_of(value) == 0 ? Values{x} : Values{x, value}, shape);
  }
  for (Index axis = 0; axis < x.rank(); ++axis) {
    const Size extent = x[axis] + before[axis] + after[axis];
    const Size cut = maximum(before[axis] * -1, 0);
    const Value kept = narrow(x, axis, cut, x[axis] - cut - maximum(after[axis] * -1, 0));
    const auto margin = [&](const Size& width) { return broadcast_to(value, x.shape().with(axis, maximum(width, 0))); };
    const Value padded = concat({margin(before[axis]), kept, margin(after[axis])}, axis);
    if (padded != x && !padded->known) padded->shape[axis] = extent;
    x = padded;
  }
  return x;
}

/// Indices that count from the start of an axis of this extent, from those that may count from its end.
inline Value from_start(Value index, const Size& extent) {
  index = cast(index, DType::int64);
  if (index->is_natural) return index;
  return natural_if(true, where(less(index, 0), index + size_value(index.program(), extent), index));
}

/// The rows along an axis that the indices name, whose axes take its place. They count from the start.
inline Value take(Value x, Value index, Index axis) {
  axis = x.axis(axis);
  const Sizes shape = x.shape().part(0, axis) + index.shape() + x.shape().part(axis + 1);
  if (index->known && are_constants(*index->known) && is_static(index.shape())) {
    const auto source = [&](const Integers& at) {
      const Index row = element_at(index, at.part(axis, axis + index.rank())).whole.value();
      if (row < 0 || row >= x[axis].value()) fail("the index ", row, " is out of range");
      return at.part(0, axis) + Integers{row} + at.part(axis + index.rank());
    };
    if (const auto value = known_view(x, shape, source)) return *value;
  }
  if (axis == 0 && x.rank() == 2) return emit({"rows", "sg::embedding($0, $1)", {index, x}}, x.dtype(), shape);
  const Value rows =
      call("index_select", joined(axis), {x, flatten(index)}, x.shape().with(axis, product(index.shape())));
  return natural_if(x->is_natural, reshape(rows, shape));
}

}  // namespace statigrad::detail::onnx::importer
