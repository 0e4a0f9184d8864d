#pragma once

#include <cmath>
#include <limits>

#include <statigrad/onnx/importer/operation.hpp>

namespace statigrad::detail::onnx::importer {

inline Value vector_of(Program& program, const Sizes& sizes) {
  Numbers elements;
  for (const Size& size : sizes) elements.push_back({size});
  return known(program, DType::int64, {sizes.count()}, elements);
}

inline Value constant(Operation& op) {
  if (const Attribute* value = op.find("value"); value != nullptr && value->tensor) return op.constant(*value->tensor);
  if (op.find("value_int") != nullptr) return size_value(op.program, op.integer("value_int"));
  if (op.find("value_float") != nullptr) return full(op.program, DType::float32, {}, op.real("value_float", 0));
  if (op.find("value_ints") != nullptr) return vector_of(op.program, op.sizes("value_ints", 0));
  if (op.find("value_floats") == nullptr) fail("a sparse constant, or one of text, is not supported");
  Numbers elements;
  for (const double real : op.attribute("value_floats").reals) elements.push_back({1, real});
  return known(op.program, DType::float32, {elements.count()}, elements);
}

inline Value constant_of_shape(Operation& op) {
  const Attribute* value = op.find("value");
  if (value == nullptr || !value->tensor) return full(op.program, DType::float32, sizes_of(op[0]), 0);
  const DType dtype = dtype_from(value->tensor->type);
  return known(op.program, dtype, sizes_of(op[0]), {elements_of(op.constant(*value->tensor))[0]});
}

inline Value shape_of(Operation& op) {
  const Index rank = op[0].rank();
  const auto bound = [&](Index given) { return given < 0 ? given + rank : given; };
  return vector_of(op.program, op[0].shape().part(bound(op.integer("start", 0)), bound(op.integer("end", rank))));
}

inline Value reshape_as_told(Operation& op) {
  Sizes shape = sizes_of(op[1]);
  const bool allows_zero = op.flag("allowzero");
  for (Index axis = 0; axis < shape.count(); ++axis) {
    if (shape[axis] == 0 && !allows_zero) shape[axis] = op[0][axis];
  }
  for (Index axis = 0; axis < shape.count(); ++axis) {
    if (shape[axis] != -1) continue;
    // Factor by factor, so that equal extents cancel even if they are sums.
    Sizes left = op[0].shape();
    Sizes others;
    for (const Size& extent : shape.with(axis, 1)) {
      const auto same = std::ranges::find(left, extent);
      same != left.end() && extent != 0 ? void(left.erase(same)) : others.push_back(extent);
    }
    shape[axis] = product(left) / product(others);
  }
  return reshape(op[0], shape);
}

inline Value flatten_around(Operation& op) {
  const Sizes& shape = op[0].shape();
  const Index given = op.integer("axis", 1);
  const Index axis = given == shape.count() ? given : op[0].axis(given);
  return reshape(op[0], {product(shape.part(0, axis)), product(shape.part(axis))});
}

inline Value squeeze_as_told(Operation& op) {
  const bool names_axes = op.find("axes") != nullptr || op.optional(1);
  // Without axes, the rank would depend on a run-time extent being 1. It is taken not to be.
  return names_axes ? squeeze(op[0], values_of(op.sizes("axes", 1))) : reshape(op[0], without_ones(op[0].shape()));
}

inline Value unsqueeze_as_told(Operation& op) {
  const Integers given = values_of(op.sizes("axes", 1));
  const Value like = op.program.value(DType::boolean, Sizes::filled(op[0].rank() + given.count(), 1));
  Sizes shape = op[0].shape();
  for (const Index axis : checked_axes(like, given)) shape.insert(shape.begin() + axis, 1);
  return reshape(op[0], shape);
}

/// A bound of a slice that runs forwards, as a position from 0 to the extent. One that is not negative, and is known
/// only at run time, is taken to lie within a constant extent, so that `table[:length]` has the extent `length`; if it
/// does not, the layer throws.
inline Size clipped(const Size& bound, const Size& extent) {
  constexpr Index far = std::numeric_limits<int>::max();
  if (bound.is_static() && (bound.value() >= far || bound.value() <= -far)) return bound.value() > 0 ? extent : 0;
  if (Size(-1).is_at_least(bound)) return maximum(bound + extent, 0);
  if (bound.is_at_least(0)) return extent.is_static() && !bound.is_static() ? bound : minimum(bound, extent);
  const Size is_negative = minimum(maximum(bound * -1, 0), 1);
  return minimum(maximum(bound + extent * is_negative, 0), extent);
}

inline Value slice_along(Value x, Index axis, Size start, Size end, Index step) {
  constexpr Index far = std::numeric_limits<int>::max();
  if (step == 0) fail("its step is 0");
  if (step < 0) {
    // Position p is position -1 - p of the flipped axis. A start before the axis counts as its first position.
    const auto mirrored = [](const Size& p) { return p.is_static() ? Size(~p.value()) : Size(-1) - p; };
    start = minimum(clipped(mirrored(start), x[axis]), maximum(x[axis] - 1, 0));
    return slice_along(flip(x, axis), axis, start, mirrored(end), -std::max(step, -far));
  }
  step = std::min(step, far);
  const Size first = clipped(start, x[axis]);
  const Size count = (maximum(clipped(end, x[axis]) - first, 0) + step - 1) / step;
  return narrow(x, axis, first, count, step);
}

inline Value slice(Operation& op) {
  const Sizes starts = op.sizes("starts", 1);
  const Sizes ends = op.sizes("ends", 2);
  const Integers all = counting(0, starts.count());
  const Sizes axes = op.sizes("axes", 3, {all.begin(), all.end()});
  const Sizes steps = op.sizes("steps", 4, Sizes::filled(starts.count(), 1));
  Value x = op[0];
  for (const Index i : all) x = slice_along(x, x.axis(axes[i].value()), starts[i], ends[i], steps[i].value());
  return x;
}

inline Values split_into(Value x, Index axis, const Sizes& sizes) {
  Values parts;
  Size first = 0;
  for (const Size& size : sizes) {
    parts.push_back(narrow(x, axis, first, size));
    first = first + size;
  }
  x.program().equal(first, x[axis]);
  return parts;
}

/// So many parts of one size, of which the last takes what is left.
inline Sizes even_parts(const Size& whole, const Size& size, Index count) {
  constexpr Index most_parts = 1 << 16;
  if (count > most_parts) fail("it makes more than ", most_parts, " parts");
  return Sizes::filled(count, size).with(-1, whole - size * (count - 1));
}

inline Values split(Operation& op) {
  const Index axis = op.integer("axis", 0);
  const Index count = op.integer("num_outputs", op.node.outputs.count());
  const Sizes sizes = op.sizes("split", 1);
  const Size& whole = op[0][axis];
  return split_into(op[0], axis, sizes.empty() ? even_parts(whole, (whole + count - 1) / count, count) : sizes);
}

inline Value sequence_of(Program& program, const Values& items) {
  const Value sequence = program.value(DType::boolean, {});
  sequence->sequence = items;
  return sequence;
}

inline const Values& items_of(Value sequence) {
  if (!sequence->sequence) fail("it is given a tensor in place of a sequence");
  return *sequence->sequence;
}

inline Value split_to_sequence(Operation& op) {
  const Index axis = op.integer("axis", 0);
  const bool keeps_axis = op.flag("keepdims", true) || op.optional(1);
  Sizes sizes = op.optional(1) ? sizes_of(op[1]) : Sizes{1};
  if (!op.optional(1) || op[1].rank() == 0)
    sizes = even_parts(op[0][axis], sizes[0], ((op[0][axis] + sizes[0] - 1) / sizes[0]).value());
  Values parts = split_into(op[0], axis, sizes);
  for (Value& part : parts) part = keeps_axis ? part : squeeze(part, {axis});
  return sequence_of(op.program, parts);
}

inline Value tile(Operation& op) {
  const Sizes copies = sizes_of(op[1]);
  Value x = op[0];
  for (Index axis = 0; axis < x.rank(); ++axis) {
    const Sizes shape = x.shape().with(axis, x[axis] * copies[axis]);
    if (copies[axis] == 1) continue;
    if (copies[axis].is_static() && !x->known) {
      x = call("tile", listed_integers({axis, copies[axis].value()}), {x}, shape);
    } else {
      const Value raised = unsqueeze(x, axis);
      x = reshape(broadcast_to(raised, raised.shape().with(axis, copies[axis])), shape);
    }
  }
  return x;
}

inline Value range(Operation& op) {
  const Number start = elements_of(op[0])[0];
  const Number limit = elements_of(op[1])[0];
  const double delta = elements_of(op[2])[0].real();
  const std::optional<Size> step = Number{1, std::abs(delta)}.as_size();
  Size count;
  if (start.as_size() && limit.as_size() && step) {
    count = ((*limit.as_size() - *start.as_size()) * (delta < 0 ? -1 : 1) + *step - 1) / *step;
  } else {
    count = held_as(DType::int64, {1, std::ceil((limit.real() - start.real()) / delta)}).whole;
  }
  count = maximum(count, 0);
  const DType dtype = op[0].dtype();
  const auto position = [](const Integers& at) { return Number{at[0]}; };
  const bool is_list_of_axes = count.is_static() && count.value() <= max_rank && !is_floating(dtype);
  const Value steps =
      (is_list_of_axes ? tabulated(op.program, dtype, {count}, position) : arange(op.program, count, dtype)) * delta;
  return start == held_as(dtype, {0}) ? steps : steps + known(op.program, dtype, {}, {start});
}

/// Each element's column less its row, in the last two axes of `x`.
inline Value diagonal_offsets(Value x) { return arange(x.program(), x[-1]) - along(arange(x.program(), x[-2]), 0, 2); }

inline Value triangle(Operation& op) {
  const bool is_upper = op.flag("upper", true);
  const Value offset = op.optional(1) ? reshape(op[1], {}) : size_value(op.program, 0);
  if (uniform_of(offset))
    return call(is_upper ? "triu" : "tril", joined(sizes_of(offset)[0].value()), {op[0]}, op[0].shape());
  return where(is_upper ? less_equal(offset, diagonal_offsets(op[0])) : less_equal(diagonal_offsets(op[0]), offset),
               op[0], 0);
}

inline Value eye_like(Operation& op) {
  const DType dtype = op.find("dtype") != nullptr ? dtype_from(op.integer("dtype")) : op[0].dtype();
  return cast(equal(diagonal_offsets(op[0]), size_value(op.program, op.integer("k", 0))), dtype);
}

inline Value depth_to_space(Operation& op) {
  const Value x = op[0];
  const Size block = op.integer("blocksize");
  const Size channels = x[1] / (block * block);
  const Value spread = op.word("mode", "DCR") == "DCR"
                           ? permute(reshape(x, {x[0], block, block, channels, x[2], x[3]}), {0, 3, 4, 1, 5, 2})
                           : permute(reshape(x, {x[0], channels, block, block, x[2], x[3]}), {0, 1, 4, 2, 5, 3});
  return reshape(spread, {x[0], channels, x[2] * block, x[3] * block});
}

inline Value space_to_depth(Operation& op) {
  const Value x = op[0];
  const Size block = op.integer("blocksize");
  const Value blocks = reshape(x, {x[0], x[1], x[2] / block, block, x[3] / block, block});
  return reshape(permute(blocks, {0, 3, 5, 1, 2, 4}), {x[0], x[1] * block * block, x[2] / block, x[3] / block});
}

/// An exporter stores equal weights once, and gives each its name back with an Identity.
inline Value identity(Operation& op) {
  if (!is_weight(op[0]) || op[0]->known) return op[0];
  const Value copy = op.program.value(op[0].dtype(), op[0].shape());
  copy->parameter = op[0]->parameter;
  copy->parameter->name = op.node.outputs[0];
  return copy;
}

inline Values dropout(Operation& op) {
  op.find("seed");
  op.find("ratio");
  const bool drops = op.optional(2) && uniform_of(op[2]) != 0 && (!op.optional(1) || uniform_of(op[1]) != 0);
  if (drops) fail("it is in training mode; export the model after eval()");
  return {op[0], full(op.program, DType::boolean, op[0].shape(), 1)};
}

inline Rules shape_rules() {
  return {
      {"Concat", [](Operation& op) { return concat(op.inputs, op.integer("axis")); }},
      {"ConcatFromSequence",
       [](Operation& op) {
         return op.flag("new_axis") ? stack(items_of(op[0]), op.integer("axis"))
                                    : concat(items_of(op[0]), op.integer("axis"));
       }},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace", depth_to_space},
      {"Dropout", dropout},
      {"Expand", [](Operation& op) { return broadcast_to(op[0], sizes_of(op[1])); }},
      {"EyeLike", eye_like},
      {"Flatten", flatten_around},
      {"Identity", identity},
      {"Range", range},
      {"Reshape", reshape_as_told},
      {"SequenceAt", [](Operation& op) { return items_of(op[0])[sizes_of(op[1])[0].value()]; }},
      {"SequenceConstruct", [](Operation& op) { return sequence_of(op.program, op.inputs); }},
      {"Shape", shape_of},
      {"Size", [](Operation& op) { return size_value(op.program, product(op[0].shape())); }},
      {"Slice", slice},
      {"SpaceToDepth", space_to_depth},
      {"Split", split},
      {"SplitToSequence", split_to_sequence},
      {"Squeeze", squeeze_as_told},
      {"Tile", tile},
      {"Transpose",
       [](Operation& op) {
         const Integers all = counting(0, op[0].rank());
         return permute(op[0], op.integers("perm", {all.rbegin(), all.rend()}));
       }},
      {"Trilu", triangle},
      {"Unsqueeze", unsqueeze_as_told},
  };
}

}  // namespace statigrad::detail::onnx::importer
